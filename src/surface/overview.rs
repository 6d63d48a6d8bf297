//! The explorer's view beyond the chosen files, so that the map never narrows it.

use std::collections::{BTreeMap, BTreeSet};

use super::ranking::{Exclusion, Ranked};
use super::{Hunted, Memory, Scope};
use crate::source::{RelPath, Tree};
use crate::text;

/// With the folders, these fit in two results.
const SHORTLIST_FILES: usize = 150;
const SHORTLIST_CHARS: usize = 13_000;
const LEAST_SHORTLIST_FILES: usize = 100;
const FOLDER_CHARS: usize = 7_000;
const LEAST_NAMED: usize = 2;

/// `path 320L untrusted-input,unsafe-ffi`, best first.
pub fn shortlist(ranked: &[Ranked], memory: &Memory) -> Vec<String> {
    let mut chars = 0;
    let lines = ranked.iter().take(SHORTLIST_FILES).map(|file| {
        let criteria: Vec<&str> = file.criteria.iter().take(2).map(|criterion| criterion.as_str()).collect();
        let hunted = if memory.of_file(&file.path) == Hunted::Current { " (hunted)" } else { "" };
        format!("{} {}L {}{hunted}", file.path, file.lines, criteria.join(",")).trim_end().to_owned()
    });
    let fitting = lines.enumerate().take_while(|(index, line)| {
        chars += line.len() + 3;
        *index < LEAST_SHORTLIST_FILES || chars < SHORTLIST_CHARS
    });
    fitting.map(|(_, line)| line).collect()
}

/// A line for every folder with files that the shortlist lacks, rolled up as far as it takes to fit.
pub fn folders(rest: &[Ranked], left_out: &[(RelPath, Exclusion)]) -> Vec<String> {
    let files =
        || rest.iter().map(|file| (&file.path, None)).chain(left_out.iter().map(|(path, why)| (path, Some(*why))));
    let deepest = files().map(|(path, _)| path.as_str().matches('/').count()).max().unwrap_or(0);
    let fits = |lines: &Vec<String>| lines.iter().map(|line| line.len() + 3).sum::<usize>() <= FOLDER_CHARS;
    let depth = (2..=deepest).take_while(|depth| fits(&summarise(files(), *depth, LEAST_NAMED))).last().unwrap_or(1);
    // Any room that is left goes to names, since a name is most of what an explorer goes by.
    let with_more_names = [256, 64, 32, 16, 8, 4].into_iter().map(|named| summarise(files(), depth, named)).find(fits);
    with_more_names.unwrap_or_else(|| summarise(files(), depth, LEAST_NAMED))
}

fn summarise<'a>(
    files: impl Iterator<Item = (&'a RelPath, Option<Exclusion>)>,
    depth: usize,
    named: usize,
) -> Vec<String> {
    #[derive(Default)]
    struct Folder<'a> {
        best: Vec<&'a str>,
        counts: BTreeMap<Option<Exclusion>, usize>,
    }
    let mut folders: BTreeMap<&str, Folder> = BTreeMap::new();
    for (path, exclusion) in files {
        let end = path.as_str().match_indices('/').take(depth).last().map_or(0, |(at, _)| at + 1);
        let (name, below) = path.as_str().split_at(end);
        let folder = folders.entry(name).or_default();
        *folder.counts.entry(exclusion).or_default() += 1;
        if exclusion.is_none() && folder.best.len() < named {
            folder.best.push(below);
        }
    }
    let line = |(name, folder): (&&str, &Folder)| {
        let counts = folder.counts.iter().map(|(exclusion, count)| match exclusion {
            Some(exclusion) => format!("{count} {exclusion}"),
            None => format!("{count} more ({})", folder.best.join(", ")),
        });
        text::visible_name(&format!(
            "{} {}",
            if name.is_empty() { "./" } else { name },
            counts.collect::<Vec<_>>().join(", ")
        ))
    };
    folders.iter().map(line).collect()
}

/// The outermost folders that hold source and no part of the scope.
pub fn outside(tree: &Tree, scope: &Scope) -> Vec<RelPath> {
    let leads_in = |folder: &RelPath| scope.areas.iter().any(|area| area.path.is_within(folder));
    let parents: BTreeSet<RelPath> =
        tree.source_files().filter(|path| !scope.contains(path)).map(RelPath::parent).collect();
    let outermost = |parent: RelPath| {
        parent.ancestors().chain([parent]).filter(|folder| !leads_in(folder)).min_by_key(|folder| folder.as_str().len())
    };
    parents.into_iter().filter_map(outermost).collect::<BTreeSet<_>>().into_iter().collect()
}
