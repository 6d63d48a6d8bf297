//! What git says about fixes: which commits name a bug, and where they still stand.

use std::collections::BTreeMap;

use crate::error::Result;
use crate::finding::{Bug, Change, Commit, Event};
use crate::git::{Git, Message};
use crate::text::{self, pattern};

/// A fix is newer than its bug's discovery, so recent history is enough.
const COMMITS_READ: usize = 20_000;
const SHORTEST_ID: usize = 8;

pub struct Fixes {
    git: Git,
    tracked: Vec<Branch>,
    /// Commits on other branches that no tracked branch has.
    elsewhere: Branch,
}

pub enum FixState {
    /// On every tracked branch.
    Landed(Commit),
    Pending(Commit),
    Reverted(Commit),
    Unknown,
}

struct Branch {
    /// Newest first.
    commits: Vec<Message>,
    /// For the start of an id, the commits with a trailer that holds it.
    by_id: BTreeMap<String, Vec<usize>>,
    reverts: Vec<usize>,
}

impl Fixes {
    pub fn read(git: &Git, tracked: &[String]) -> Result<Self> {
        let tips = tracked.iter().map(|name| git.commit(name)).collect::<Result<Vec<_>>>()?;
        let others: Vec<&str> =
            ["--branches", "--remotes", "HEAD", "--not"].into_iter().chain(tips.iter().map(String::as_str)).collect();
        let tracked =
            tips.iter().map(|tip| git.messages(&[tip], COMMITS_READ).map(Branch::new)).collect::<Result<_>>()?;
        Ok(Self { git: git.clone(), tracked, elsewhere: Branch::new(git.messages(&others, COMMITS_READ)?) })
    }

    /// The state of the fix for a bug and those merged into it.
    pub fn state<'a>(&self, bug: &Bug, ids: impl Iterator<Item = &'a str> + Clone) -> FixState {
        let spent = self.spent_fixes(bug);
        // A commit that the audited code already held cannot be its fix, whatever it is called.
        let is_older =
            |commit: &Message| bug.lead().commit.as_ref().is_some_and(|seen| self.git.is_ancestor(&commit.id, seen));
        let on = |branch: &'_ Branch| {
            let fixes = branch
                .fixes(ids.clone(), bug.fix.as_ref(), is_older)
                .into_iter()
                .filter(|at| !spent.contains(&branch.commits[*at].id.as_str()));
            fixes.map(|at| (branch.commits[at].as_commit(), branch.is_reverted(at))).collect::<Vec<_>>()
        };
        let live = |fixes: &[(Commit, bool)]| {
            fixes.iter().find(|(_, is_reverted)| !is_reverted).map(|(commit, _)| commit.clone())
        };
        let tracked: Vec<Vec<(Commit, bool)>> = self.tracked.iter().map(on).collect();
        let landed: Vec<Commit> = tracked.iter().filter_map(|fixes| live(fixes)).collect();
        let reverted = tracked
            .iter()
            .filter(|fixes| live(fixes).is_none())
            .find_map(|fixes| fixes.first())
            .map(|(commit, _)| commit.clone());
        // The original of a reverted cherry-pick, left on its topic branch, is no new fix.
        let mut elsewhere = on(&self.elsewhere);
        elsewhere.retain(|(commit, _)| reverted.as_ref().is_none_or(|reverted| reverted.subject != commit.subject));
        match (landed.first().cloned(), live(&elsewhere), reverted) {
            (Some(commit), ..) if landed.len() == tracked.len() => FixState::Landed(commit),
            (_, Some(commit), _) | (Some(commit), None, None) => FixState::Pending(commit),
            (_, None, Some(commit)) => FixState::Reverted(commit),
            (None, None, None) => elsewhere.pop().map_or(FixState::Unknown, |(commit, _)| FixState::Reverted(commit)),
        }
    }

    /// Fixes that proved not to be: the bug came back, or a person reopened it, after they were recorded.
    fn spent_fixes<'a>(&self, bug: &'a Bug) -> Vec<&'a str> {
        let disproves = |fix: &str, later: &Event| match &later.change {
            Change::Regressed => true,
            Change::Reopened => later.who != super::sync::WHO,
            // On a branch from before the fix the bug is bound to be seen again.
            Change::Sighted { sighting } => sighting.commit.as_ref().is_none_or(|seen| self.git.is_ancestor(fix, seen)),
            _ => false,
        };
        let spent = |(at, event): (usize, &'a Event)| match &event.change {
            Change::Fixed { commit } => {
                commit.as_ref()?.id.as_deref().filter(|fix| bug.history[at..].iter().any(|later| disproves(fix, later)))
            }
            _ => None,
        };
        bug.history.iter().enumerate().filter_map(spent).collect()
    }
}

impl Branch {
    fn new(commits: Vec<Message>) -> Self {
        // Squashing indents the old messages, or makes a list of them.
        let trailer_pattern = pattern!(r"(?m)^[ \t*]*[A-Za-z][A-Za-z0-9-]*:(.*)$");
        let mut by_id: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        let mut reverts = Vec::new();
        for (at, commit) in commits.iter().enumerate() {
            if commit.body.contains("This reverts commit ") || commit.subject.starts_with("Revert \"") {
                reverts.push(at);
            }
            for trailer in trailer_pattern.captures_iter(&commit.body) {
                // In a note such as `TODO: still need to fix ID`, the id comes late and is in no address.
                let values = trailer[1].split_whitespace().enumerate().filter(|(place, value)| {
                    *place < 3 || value.contains(['@', '/', ',']) || trailer[1].contains(&format!(", {value}"))
                });
                let words = values.flat_map(|(_, value)| value.split(|c: char| !c.is_ascii_alphanumeric()));
                for id in words.filter(|word| {
                    (SHORTEST_ID..=crate::finding::BugId::DIGITS).contains(&word.len())
                        && word.bytes().all(|b| b.is_ascii_hexdigit())
                }) {
                    by_id.entry(id.to_lowercase()).or_default().push(at);
                }
            }
        }
        Self { commits, by_id, reverts }
    }

    /// By trailer, or as the known fix after a rebase or a squash took its trailer away.
    fn fixes<'a>(
        &self,
        ids: impl Iterator<Item = &'a str>,
        known: Option<&Commit>,
        is_older: impl Fn(&Message) -> bool,
    ) -> Vec<usize> {
        let starts = ids.flat_map(|id| (SHORTEST_ID..=id.len()).map(move |length| &id[..length]));
        let mut found: Vec<usize> = starts.filter_map(|start| self.by_id.get(start)).flatten().copied().collect();
        if let Some(known) = known.filter(|_| found.is_empty()) {
            // A subject such as "fix" could be any commit's.
            let is_telling = known.id.is_none() || known.subject.split_whitespace().count() >= 3;
            let is_titled = |line: &str| {
                is_telling && line.trim_start_matches([' ', '*', '-']).split(" (#").next() == Some(&known.subject)
            };
            let is_it = |commit: &Message| {
                Some(&commit.id) == known.id.as_ref()
                    || ((is_titled(&commit.subject) || commit.body.lines().any(is_titled)) && !is_older(commit))
            };
            found.extend(
                self.commits
                    .iter()
                    .enumerate()
                    .filter(|(at, commit)| !self.reverts.contains(at) && is_it(commit))
                    .map(|(at, _)| at)
                    .take(1),
            );
        }
        found.sort_unstable();
        found
    }

    /// Reverted by a later commit that still stands. The revert may name the original of a cherry-pick.
    fn is_reverted(&self, at: usize) -> bool {
        let commit = &self.commits[at];
        let undoes = |revert: &Message| {
            revert.body.contains(&format!("This reverts commit {}", text::start(&commit.id, 7)))
                || revert.subject.starts_with(&format!("Revert \"{}\"", commit.subject))
        };
        let newest =
            self.reverts.iter().take_while(|revert| **revert < at).find(|revert| undoes(&self.commits[**revert]));
        newest.is_some_and(|revert| !self.is_reverted(*revert))
    }
}

impl Message {
    fn as_commit(&self) -> Commit {
        Commit { id: Some(self.id.clone()), subject: text::brief(&self.subject, 300) }
    }
}
