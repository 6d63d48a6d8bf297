//! The commit that probably introduced some lines.

mod blame;
mod contest;
mod edits;
mod nesting;
mod renames;
mod tokens;

use std::time::Duration;

use crate::error::Result;
use crate::finding::{Bug, Change, Origin};
use crate::git::Git;
use crate::project::Project;
use crate::source::{Citation, SourceFile, Tree};
use crate::text;

/// Long enough that a busy machine seldom changes the answer.
const PATIENCE_WHEN_ASKED: Duration = Duration::from_secs(15);
/// Triage and sync trace many bugs, and their caller is waiting for something else.
const PATIENCE_IN_PASSING: Duration = Duration::from_secs(4);

/// Traces lines of a work-tree file. History that cannot tell gives an origin that says why.
pub fn trace(tree: &Tree, file: &SourceFile, first: u32, last: u32) -> Result<Origin> {
    trace_within(PATIENCE_WHEN_ASKED, tree, file, first, last)
}

fn trace_within(patience: Duration, tree: &Tree, file: &SourceFile, first: u32, last: u32) -> Result<Origin> {
    let Some((git, head)) = tree.git().zip(tree.head()) else {
        return Ok(Origin::unknown("there is no git history here"));
    };
    let lines = committed_lines(tree, &head, file, first, last);
    if lines.is_empty() {
        return Ok(Origin::unknown("these lines are not committed yet"));
    }
    let (commit, method) = blame::suspect(git, &head, &file.path, &lines, patience)?;
    if git.is_shallow_boundary(&commit) {
        return Ok(Origin::shallow());
    }
    describe(git, &commit, method)
}

/// The numbers that these work-tree lines have at `head`, for those that it holds.
fn committed_lines(tree: &Tree, head: &str, file: &SourceFile, first: u32, last: u32) -> Vec<u32> {
    let numbers = tree.file_at(head, &file.path).map(|committed| file.line_numbers_in(&committed)).unwrap_or_default();
    (first..=last).filter_map(|line| *numbers.get((line as usize).checked_sub(1)?)?).collect()
}

pub fn describe(git: &Git, commit: &str, method: String) -> Result<Origin> {
    let subject = text::one_line(&git.subject(commit)?);
    Ok(Origin {
        fixes: Some(format!("Fixes: {} (\"{subject}\")", text::start(commit, 12))),
        first_tag: git.first_tag_with(commit).map(|tag| text::one_line(&tag)),
        commit: Some(commit.to_owned()),
        subject: Some(subject),
        method,
    })
}

/// Records a bug's origin, unless that adds nothing. History that cannot be read never fails the caller.
pub fn note_origin(project: &Project, bug: &Bug) -> Result<()> {
    let Some((file, cited)) = super::present_citation(&project.tree, bug)? else { return Ok(()) };
    let origin = trace_within(PATIENCE_IN_PASSING, &project.tree, &file, cited.line, cited.end_line)
        .unwrap_or_else(|problem| Origin::unknown(&problem.to_string()));
    if bug.origin.as_ref().is_none_or(|known| known.commit.is_none() && *known != origin) {
        project.ledger.record(&bug.id, "server", None, Change::Traced { origin })?;
    }
    Ok(())
}

/// Whether the cited statement is new since `base`, and was not merely moved or reformatted.
pub fn is_introduced_since(tree: &Tree, base: &str, file: &SourceFile, cited: &Citation) -> bool {
    let code_at = |file: &SourceFile| {
        let statement = &file.outline().statements[file.outline().statement_in(file, cited.span(file))?];
        Some((file.outline().symbol_of(statement).to_owned(), statement.code.clone()))
    };
    let stood_in_place = tree.file_at(base, &file.path).zip(code_at(file)).is_some_and(|(before, (symbol, code))| {
        before.outline().statements.iter().any(|old| old.code == code && before.outline().symbol_of(old) == symbol)
    });
    let predates_base = || {
        let (git, head) = tree.git().zip(tree.head())?;
        let line = *committed_lines(tree, &head, file, cited.line, cited.line).first()?;
        Some(git.is_ancestor(&blame::last_change(git, &head, file, line).ok()??, base))
    };
    !stood_in_place && !predates_base().unwrap_or(false)
}

impl Origin {
    pub(super) fn shallow() -> Self {
        Self::unknown("a shallow clone cannot know: the bug is older than its history. Run `git fetch --unshallow`")
    }

    fn unknown(why: &str) -> Self {
        Self { commit: None, subject: None, fixes: None, first_tag: None, method: why.to_owned() }
    }
}
