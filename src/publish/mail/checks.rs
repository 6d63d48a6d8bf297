//! Before a mail goes: is the bug already fixed, or already reported?

use std::path::Path;

use serde::Serialize;

use super::mailbox;
use crate::error::Result;
use crate::finding::{Case, Run, Site, Status};
use crate::git::Git;
use crate::project::Project;
use crate::report::Dossier;
use crate::text;
use crate::time::Moment;
use crate::track::{FixState, Fixes, sync};
use crate::words::word_enum;

const MATCHES_SHOWN: usize = 10;

word_enum! {
    Standing { Clear = "clear", NotChecked = "not_checked", Found = "found" }
}

#[derive(Serialize)]
pub struct Check {
    pub standing: Standing,
    pub detail: String,
}

fn check(standing: Standing, detail: impl Into<String>) -> Check {
    Check { standing, detail: detail.into() }
}

pub fn checks(project: &Project, case: &Case) -> Result<Vec<Check>> {
    let branches = sync::tracked_branches(project);
    let mut checks = match project.tree.git().filter(|_| !branches.is_empty()) {
        Some(git) => fix_checks(project, git, &branches, case)?,
        None => vec![check(Standing::NotChecked, "already fixed? There is no git history to look in")],
    };
    let archives = &project.settings.mail.archives;
    checks.extend(
        archives
            .is_empty()
            .then(|| check(Standing::NotChecked, "already reported? No archive is configured: set `mail.archives`")),
    );
    let terms = Terms::of(&Dossier::of(&project.ledger, case.clone())?);
    for archive in archives {
        let in_home = archive.strip_prefix("~").ok().and_then(|below| Some(dirs::home_dir()?.join(below)));
        checks.extend(archive_checks(in_home.as_ref().unwrap_or(archive), &terms)?);
    }
    Ok(checks)
}

fn fix_checks(project: &Project, git: &Git, branches: &[String], case: &Case) -> Result<Vec<Check>> {
    let bug = &case.bug;
    let ids: Vec<&str> = case.members().map(|member| member.id.as_str()).collect();
    let mut checks = Vec::new();
    if let FixState::Landed(commit) | FixState::Pending(commit) =
        Fixes::read(git, branches)?.state(bug, ids.iter().copied())
    {
        checks.push(check(
            Standing::Found,
            format!(
                "a fix exists: {} (\"{}\")",
                text::start(commit.id.as_deref().unwrap_or_default(), 12),
                commit.subject
            ),
        ));
    } else if bug.status == Status::FixPending || bug.fixed_upstream {
        checks.push(check(Standing::Found, "the ledger says that a fix exists"));
    }
    for branch in branches {
        let tip = git.commit(branch)?;
        let about = format!(
            "{branch} (its newest commit is {})",
            git.time_of(&tip).map_or("of unknown age".into(), |time| Moment::from_seconds(time).age())
        );
        let there = project
            .tree
            .file_at(&tip, &bug.citation.path)
            .and_then(|file| Some(Site::within(&file, &bug.citation.follow(&file)?)));
        checks.push(match there {
            Some(site) if [bug.site.state(), bug.checked.clone()].contains(&site.state()) && bug.flagged.is_none() => {
                check(Standing::Clear, format!("the cited function is unchanged on {about}"))
            }
            Some(_) => check(Standing::Found, format!("the cited function has changed on {about}, so it may be fixed")),
            None => check(Standing::Found, format!("the cited code is not on {about}, so it may be fixed")),
        });
    }
    Ok(checks)
}

/// What another report of the same bug would say.
struct Terms {
    ids: Vec<String>,
    crash: Option<String>,
    /// The file's name and the function's.
    place: Option<(String, String)>,
}

impl Terms {
    fn of(dossier: &Dossier) -> Self {
        let bug = dossier.bug();
        // A bare "hang" would match half of any list.
        let crash =
            dossier.run.as_ref().and_then(Run::telling_failure).filter(|failure| failure.title.contains(" in "));
        let function = bug.site.symbol.rsplit("::").next().filter(|name| !name.is_empty());
        Self {
            ids: dossier.case.members().map(|member| member.id.to_string()).collect(),
            crash: crash.map(|failure| failure.title.clone()),
            place: function.map(|function| (bug.citation.path.name().to_owned(), function.to_owned())),
        }
    }

    fn found_in(&self, mail: &str) -> Option<&'static str> {
        let is_wordy = |c: char| c.is_alphanumeric() || c == '_';
        let has_word = |word: &str| {
            mail.match_indices(word)
                .any(|(at, _)| !mail[..at].ends_with(is_wordy) && !mail[at + word.len()..].starts_with(is_wordy))
        };
        // The title has `N` for every number, so its other words are matched in order.
        let has_crash = |title: &String| {
            let fold = |text: &str| {
                text.split(|c: char| !is_wordy(c))
                    .filter(|word| word.starts_with(char::is_alphabetic) && *word != "N")
                    .collect::<Vec<_>>()
                    .join(" ")
                    .to_lowercase()
            };
            title.rsplit([' ', ':', '.']).next().is_some_and(has_word) && fold(mail).contains(&fold(title))
        };
        if self.ids.iter().any(|id| mail.contains(id)) {
            Some("its id")
        } else if self.crash.as_ref().is_some_and(has_crash) {
            Some("its crash title")
        } else {
            self.place
                .as_ref()
                .filter(|(file, function)| has_word(file) && has_word(function))
                .map(|_| "its file and function")
        }
    }
}

fn archive_checks(archive: &Path, terms: &Terms) -> Result<Vec<Check>> {
    let (mut count, mut newest, mut matches) = (0, None, Vec::new());
    mailbox::read(archive, |mail| {
        let date = mail.date().map(|date| Moment::from_seconds(date.to_timestamp()));
        (count, newest) = (count + 1, newest.max(date));
        let (subject, id) = (mail.subject().unwrap_or_default(), mail.message_id().unwrap_or_default());
        let bodies: String = (0..mail.text_body_count()).filter_map(|index| mail.body_text(index)).collect();
        if let Some(by) = terms.found_in(&format!("{subject}\n{id}\n{bodies}")) {
            matches.push((
                date,
                format!(
                    "\"{}\" <{}> of {} has {by}",
                    text::brief(subject, 100),
                    text::brief(id, 100),
                    date.map_or("no date".into(), Moment::day)
                ),
            ));
        }
    })?;
    let cut = if count >= mailbox::MIRROR_MESSAGES { "the newest " } else { "" };
    let about = format!(
        "{} ({cut}{}; the newest is {})",
        archive.display(),
        text::count(count, "message"),
        newest.map_or("undated".into(), Moment::age)
    );
    matches.sort_by(|a, b| b.cmp(a));
    let summary = match matches.len() {
        _ if count == 0 => {
            check(Standing::NotChecked, format!("already reported? {} holds no mail", archive.display()))
        }
        0 => check(Standing::Clear, format!("no earlier report in {about}")),
        found => check(Standing::Found, format!("{} in {about}", text::count(found, "possible earlier report"))),
    };
    Ok([summary]
        .into_iter()
        .chain(matches.into_iter().take(MATCHES_SHOWN).map(|(_, found)| check(Standing::Found, found)))
        .collect())
}
