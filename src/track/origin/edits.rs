//! What a commit did to each line that blame gives it, judged token by token.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use similar::{Algorithm, DiffTag, capture_diff_slices_deadline};

use super::renames::{self, Names};
use super::tokens::{Line, code_lines};
use crate::git::{Blamed, Git};
use crate::source::Language;

/// Each search for a declaration in another file costs a diff of the whole commit.
const SEARCHES: usize = 2;

/// What became of older code on one line. A line with none is new.
#[derive(Default)]
pub struct Edit {
    /// The lines of the parent that its surviving tokens stood on.
    pub sources: BTreeSet<u32>,
    /// Whether more than layout, comments and names changed.
    pub is_real: bool,
}

/// The edits to the `wanted` lines of a blamed commit, by their number there.
pub fn of(git: &Git, blamed: &Blamed, wanted: &[u32], language: Language, deadline: Instant) -> BTreeMap<u32, Edit> {
    let mut edits = BTreeMap::new();
    let Some((parent, old_path)) = &blamed.previous else { return edits };
    let read = |commit, path| code_lines(&git.text_from_top(commit, path).unwrap_or_default(), language);
    let (before, after) = (read(parent, old_path), read(&blamed.commit, &blamed.path));
    let names = Names::new(&before, &after);
    let (mut known, mut searches) = (BTreeMap::new(), 0..SEARCHES);
    let mut is_rename = |old: &str, new: &str| {
        let mut redeclared_elsewhere = || {
            searches.next().is_some() && {
                let changed = git.lines_changed_with(parent, &blamed.commit, old, deadline);
                let [removed, added] = changed.map(|side| code_lines(&side, language));
                renames::redeclared(&removed, &added, old, new)
            }
        };
        *known.entry((old.to_owned(), new.to_owned())).or_insert_with(|| {
            names.swept(old, new)
                || (names.displaced(old, new)
                    && (renames::redeclared(&before, &after, old, new) || redeclared_elsewhere()))
        })
    };
    let [old, new] = [&before, &after].map(|lines| lines.iter().map(|line| &line.tokens).collect::<Vec<_>>());
    for step in capture_diff_slices_deadline(Algorithm::Patience, &old, &new, Some(deadline)) {
        let (was, is) = (&before[step.old_range()], &after[step.new_range()]);
        if !is.iter().any(|line| wanted.contains(&line.number)) {
            continue;
        }
        if step.tag() == DiffTag::Equal {
            let unchanged = |was: &Line| Edit { sources: [was.number].into(), ..Edit::default() };
            edits.extend(was.iter().zip(is).map(|(was, is)| (is.number, unchanged(was))));
        } else {
            edits.extend(in_hunk(was, is, wanted, &mut is_rename, deadline));
        }
    }
    edits.retain(|_, edit| !edit.sources.is_empty());
    edits
}

fn in_hunk(
    before: &[Line],
    after: &[Line],
    wanted: &[u32],
    is_rename: &mut impl FnMut(&str, &str) -> bool,
    deadline: Instant,
) -> BTreeMap<u32, Edit> {
    fn flatten(lines: &[Line]) -> (Vec<&str>, Vec<&Line>) {
        lines.iter().flat_map(|line| line.tokens.iter().map(move |token| (token.as_str(), line))).unzip()
    }
    let ((old, old_lines), (new, new_lines)) = (flatten(before), flatten(after));
    let mut edits: BTreeMap<u32, Edit> = BTreeMap::new();
    for step in capture_diff_slices_deadline(Algorithm::Myers, &old, &new, Some(deadline)) {
        let (tag, was, is) = step.as_tag_tuple();
        // A removal shows on the tokens at both sides of the gap.
        let touched = if is.is_empty() { is.start.saturating_sub(1)..is.end + 1 } else { is.clone() };
        for index in touched {
            let Some(line) = new_lines.get(index).filter(|line| wanted.contains(&line.number)) else { continue };
            let edit = edits.entry(line.number).or_default();
            let source = (was.len() == is.len()).then(|| was.start + index.saturating_sub(is.start));
            match source.filter(|source| tag == DiffTag::Equal || is_rename(old[*source], new[index])) {
                Some(source) => {
                    edit.sources.insert(old_lines[source].number);
                }
                None => edit.is_real = true,
            }
        }
    }
    edits
}
