//! `bugs sync`: brings the ledger up to date with git and with the code.

use serde::Serialize;

use super::{FixState, Fixes};
use crate::error::Result;
use crate::finding::{Bug, BugId, Case, Change, Commit, Site, Status, Verdict, Whereabouts};
use crate::ledger::Filter;
use crate::progress::Progress;
use crate::project::Project;
use crate::text;

pub(super) const WHO: &str = "sync";

#[derive(Default)]
pub struct Options {
    /// Instead of the configured ones.
    pub branches: Vec<String>,
    /// Run every proof again, also where the cited function is unchanged: a fix may lie in a caller.
    pub rerun: bool,
}

#[derive(Serialize)]
pub struct Update {
    pub id: BugId,
    pub status: Status,
    pub change: String,
    pub why: String,
}

/// The refs that a fix must reach. None without git history.
pub fn tracked_branches(project: &Project) -> Vec<String> {
    match &project.settings.sync.branches[..] {
        [] => project.tree.git().and_then(crate::git::Git::default_branch).into_iter().collect(),
        configured => configured.to_vec(),
    }
}

pub fn sync(project: &Project, options: &Options, progress: &Progress) -> Result<Vec<Update>> {
    let branches = if options.branches.is_empty() { tracked_branches(project) } else { options.branches.clone() };
    let fixes = if branches.is_empty() {
        None
    } else {
        Some(Fixes::read(project.tree.require_git("tracking branches")?, &branches)?)
    };
    let mut sync = Sync { project, branches, rerun: options.rerun, progress, updates: Vec::new() };
    let statuses = Status::ALL.iter().copied().filter(|status| *status != Status::Duplicate).collect();
    for row in project.ledger.list(&Filter { statuses, ..Filter::default() })? {
        progress.check()?;
        let case = || project.ledger.case(project.ledger.bug_named(&row.id)?);
        if row.status == Status::Invalid {
            let bug = case()?.bug;
            super::lapsed_guard(&project.tree, &bug)?
                .map(|why| sync.record(&bug, Change::Reopened, why))
                .transpose()?;
            continue;
        }
        if let Some(fixes) = &fixes {
            sync.follow_fix(&case()?, fixes)?;
        }
        sync.follow_code(&case()?)?;
        let bug = case()?.bug;
        if bug.status.is_open() && bug.origin.as_ref().is_none_or(|origin| origin.commit.is_none()) {
            super::note_origin(project, &bug)?;
        }
    }
    Ok(sync.updates)
}

struct Sync<'a> {
    project: &'a Project,
    branches: Vec<String>,
    rerun: bool,
    progress: &'a Progress,
    updates: Vec<Update>,
}

impl Sync<'_> {
    fn record(&mut self, bug: &Bug, change: Change, why: String) -> Result<()> {
        let label = change.label();
        self.project.ledger.record(&bug.id, WHO, Some(&why), change)?;
        self.updates.push(Update {
            id: bug.id.clone(),
            status: self.project.ledger.bug(&bug.id)?.status,
            change: label,
            why,
        });
        Ok(())
    }

    fn follow_fix(&mut self, case: &Case, fixes: &Fixes) -> Result<()> {
        let (bug, branches) = (&case.bug, self.branches.join(", "));
        let named = |commit: &Commit| {
            format!("{} (\"{}\")", text::start(commit.id.as_deref().unwrap_or_default(), 12), commit.subject)
        };
        let ids: Vec<&str> = case.members().map(|member| member.id.as_str()).collect();
        match (fixes.state(bug, ids.iter().copied()), bug.status) {
            (FixState::Landed(commit), status) if status != Status::Fixed => {
                let why = format!("{} is on {branches}", named(&commit));
                self.record(bug, Change::Fixed { commit: Some(commit) }, why)
            }
            (FixState::Pending(commit), status) if status != Status::Fixed && bug.fix.as_ref() != Some(&commit) => {
                let why = format!("{} is not yet on all of: {branches}", named(&commit));
                self.record(bug, Change::FixPending { commit: Some(commit) }, why)
            }
            (FixState::Reverted(commit), Status::Fixed | Status::FixPending) if bug.fix.is_some() => {
                self.record(bug, Change::Reopened, format!("{} was reverted", named(&commit)))
            }
            (FixState::Unknown, Status::FixPending) => match bug.fix.as_ref().filter(|fix| fix.id.is_some()) {
                Some(commit) => {
                    self.record(bug, Change::Reopened, format!("{} is on no branch any more", named(commit)))
                }
                None => Ok(()),
            },
            _ => Ok(()),
        }
    }

    fn follow_code(&mut self, case: &Case) -> Result<()> {
        let (bug, tree) = (&case.bug, &self.project.tree);
        let (state, stands) = match bug.site.follow(tree, &bug.citation)? {
            Whereabouts::Found(file, citation) => {
                if (&citation.path, citation.line) != (&bug.citation.path, bug.citation.line)
                    || Site::within(&file, &citation).symbol != bug.site.symbol
                {
                    let (why, site) =
                        (format!("from {} to {citation}", bug.citation), Box::new(Site::of(tree, &file, &citation)?));
                    self.record(bug, Change::Moved { citation: citation.clone(), site }, why)?;
                }
                (Site::within(&file, &citation).state(), true)
            }
            Whereabouts::Changed(file, citation) => (Site::within(&file, &citation).state(), false),
            Whereabouts::Gone => ("gone".to_owned(), false),
        };
        // A fix that only the proof vouches for is pending until the work tree is what the tracked branches hold.
        let awaits_landing = bug.status == Status::FixPending && bug.fix.is_none() && self.is_on_tracked_branches(bug);
        let has_changed = state != bug.checked;
        let is_fixed = bug.status == Status::Fixed;
        let can_tell = case.verdict().is_some_and(Verdict::always_fails);
        if !(has_changed || (can_tell && (self.rerun || awaits_landing))) || (is_fixed && !self.has_fix(bug)) {
            return Ok(());
        }
        if !can_tell {
            let why = format!(
                "{} has changed, and no reliable proof can tell whether the bug remains",
                if stands { "its function" } else { "the cited code" }
            );
            let is_live = !is_fixed && bug.status != Status::FixPending;
            return if is_live { self.record(bug, Change::Flagged { code: state }, why) } else { Ok(()) };
        }

        self.progress.say(&format!("Running the proof of {}", bug.id));
        let (member, stored) = super::stored_proof(self.project, case)?;
        // The patch is for the old code.
        let run = super::prove(
            self.project,
            member,
            crate::finding::Proof { patch: None, ..stored.proof },
            WHO,
            self.progress,
        )?;
        let checked = || self.project.ledger.record(&bug.id, WHO, None, Change::Rechecked { code: state.clone() });
        let same_failure =
            run.failure.as_ref().map(|failure| failure.kind) == stored.failure.as_ref().map(|failure| failure.kind);
        match run.verdict {
            Verdict::NotReproduced => {
                checked()?;
                match (bug.status, self.is_on_tracked_branches(bug)) {
                    (Status::Fixed, _) | (Status::FixPending, false) => Ok(()),
                    (_, true) => self.record(
                        bug,
                        Change::Fixed { commit: None },
                        "its proof always failed, and now always passes".into(),
                    ),
                    (_, false) => self.record(
                        bug,
                        Change::FixPending { commit: None },
                        format!("its proof passes in the work tree, which is not yet on {}", self.branches.join(", ")),
                    ),
                }
            }
            verdict if verdict.always_fails() && same_failure => {
                checked()?;
                match bug.status {
                    Status::Fixed => {
                        self.record(bug, Change::Regressed, format!("its proof fails again: {}", run.reason))
                    }
                    Status::FixPending if bug.fix.is_none() => {
                        self.record(bug, Change::Reopened, "its proof fails again".into())
                    }
                    _ => Ok(()),
                }
            }
            _ if is_fixed || !has_changed => checked(),
            verdict => self.record(
                bug,
                Change::Flagged { code: state },
                format!("the code has changed, and its proof is now {verdict}: {}", run.reason),
            ),
        }
    }

    fn is_on_tracked_branches(&self, bug: &Bug) -> bool {
        let tree = &self.project.tree;
        let Some((git, head)) = tree.git().zip(tree.head()) else { return true };
        let is_committed = tree.changed_since(&head, &[&bug.citation.path]).is_ok_and(|changed| changed.is_empty());
        is_committed
            && self.branches.iter().all(|branch| git.commit(branch).is_ok_and(|tip| git.is_ancestor(&head, &tip)))
    }

    /// Whether the work tree is past the bug's fix. On an older checkout the proof fails, and that is no regression.
    fn has_fix(&self, bug: &Bug) -> bool {
        let Some(git) = self.project.tree.git() else { return true };
        let contains = |revision: &str| git.commit(revision).is_ok_and(|commit| git.is_ancestor(&commit, "HEAD"));
        bug.fix.as_ref().and_then(|fix| fix.id.as_deref()).is_some_and(contains)
            || self.branches.iter().all(|branch| contains(branch))
    }
}
