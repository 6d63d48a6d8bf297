//! A commit that only indented a line, but thereby changed when it runs.

use std::cmp::Ordering;
use std::collections::BTreeSet;
use std::time::Instant;

use super::contest::WEEK;
use super::edits;
use crate::git::{Blamed, Follow, Git};
use crate::source::{RelPath, SourceFile};

/// Each commit that only indented the lines costs two parses and a blame.
const MOST_INDENTED: usize = 3;

enum Shift {
    /// The conditions are the same, and the line had this number before.
    Indented(u32),
    /// The line has fewer conditions around it.
    Unguarded,
    /// It has more, or other ones.
    Reguarded,
}

/// The newest commit since `author` that put `lines` under other conditions, given their plain blame.
pub fn renested(
    git: &Git,
    plain: impl Iterator<Item = Blamed>,
    lines: &BTreeSet<u32>,
    author: &Blamed,
    path: &RelPath,
    deadline: Instant,
) -> Option<Blamed> {
    let is_newer = |blamed: &Blamed| blamed.time >= author.time && blamed.commit != author.commit;
    let (mut blamed, mut line) = plain.take_while(is_newer).find_map(|blamed| {
        let line = blamed.lines.iter().find(|line| lines.contains(&line.0))?.1;
        Some((blamed, line))
    })?;
    for _ in (0..MOST_INDENTED).take_while(|_| Instant::now() < deadline) {
        let old_line = match shift(git, &blamed, line, path, deadline)? {
            Shift::Indented(old_line) => old_line,
            Shift::Unguarded => return Some(blamed),
            // A condition added within days of the line is part of the same work.
            Shift::Reguarded => return (blamed.time as f64 - author.time as f64 > WEEK).then_some(blamed),
        };
        let (parent, old_path) = blamed.previous?;
        let mut older = git.blame(&parent, &old_path, old_line..=old_line, Follow::RenamedFiles, deadline).ok()?;
        blamed = older.next().filter(is_newer)?;
        line = blamed.lines.first()?.1;
    }
    None
}

/// How a commit changed the conditions around its `line`, if the line stayed in its function.
fn shift(git: &Git, blamed: &Blamed, line: u32, path: &RelPath, deadline: Instant) -> Option<Shift> {
    let (parent, old_path) = blamed.previous.as_ref()?;
    let read = |commit, from_top| Some(SourceFile::new(path.clone(), git.text_from_top(commit, from_top)?));
    let (before, after) = (read(parent, old_path)?, read(&blamed.commit, &blamed.path)?);
    let (function, guards) = guards_of(&after, line)?;
    let wanted = [&guards[..], &[line]].concat();
    let edits = edits::of(git, blamed, &wanted, after.language(), deadline);
    // The diff loses a line that moved, so then go by its text, if that is unique.
    let by_text = || {
        let mut same = (1..=before.line_count()).filter(|old| before.line(*old).trim() == after.line(line).trim());
        same.next().filter(|_| same.next().is_none())
    };
    let old_line = by_text().or_else(|| edits.get(&line)?.sources.first().copied())?;
    let (_, old_guards) = guards_of(&before, old_line).filter(|(old, _)| *old == function)?;
    let rewritten = guards.iter().any(|guard| edits.get(guard).is_none_or(|edit| edit.is_real));
    Some(match guards.len().cmp(&old_guards.len()) {
        Ordering::Less => Shift::Unguarded,
        Ordering::Equal if !rewritten => Shift::Indented(old_line),
        _ => Shift::Reguarded,
    })
}

/// A line's function, and where the branches and `#if`s around the line open in it.
fn guards_of(file: &SourceFile, line: u32) -> Option<(&str, Vec<u32>)> {
    let outline = file.outline();
    let function = outline.function_at(file.span(line, line).end.checked_sub(1)?)?;
    let mut guards = Vec::new();
    for above in function.first_line..line {
        match file.line(above).trim_start() {
            text if text.starts_with("#if") => guards.push(above),
            text if text.starts_with("#endif") => drop(guards.pop()),
            _ => {}
        }
    }
    let own = outline.statement_in(file, file.span(line, line))?;
    let around = std::iter::successors(outline.statements[own].parent, |index| outline.statements[*index].parent);
    guards.extend(around.map(|index| &outline.statements[index]).filter(|it| it.branches).map(|it| it.first_line));
    guards.sort_unstable();
    guards.dedup();
    Some((&function.name, guards))
}
