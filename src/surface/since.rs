//! The `since` scope: what changed against a ref, and what calls it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::progress::Progress;
use crate::source::{Language, RelPath, SourceFile, Tree};
use crate::text;

/// A name that this many other files define says nothing about who calls this one.
const MAX_NAMESAKES: usize = 2;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Since {
    pub reference: String,
    /// Where the present work left `reference`.
    pub base: String,
    /// Each file that it covers, with a sentence on why for the hunter.
    pub files: BTreeMap<RelPath, String>,
}

impl Since {
    pub(super) fn find(tree: &Tree, reference: &str, sources: &[&RelPath], progress: &Progress) -> Result<Self> {
        let git = tree.require_git("`since`")?;
        let commit = git.commit(reference)?;
        let base = git.merge_base(&commit, "HEAD").unwrap_or(commit);
        let reference = text::brief(reference, 80);
        let mut files = BTreeMap::new();
        let mut changed_functions: BTreeMap<String, Vec<RelPath>> = BTreeMap::new();
        for path in tree.changed_since(&base, sources)? {
            progress.check()?;
            let Ok(file) = tree.read(path) else { continue };
            let before = tree.file_at(&base, path);
            let lines = before
                .as_ref()
                .map_or_else(|| (1..=file.line_count()).collect(), |before| file.lines_changed_from(before));
            for function in
                file.outline().functions.iter().filter(|f| lines.range(f.first_line..=f.last_line).next().is_some())
            {
                changed_functions.entry(function.name.clone()).or_default().push(path.clone());
            }
            let what = match before {
                None => "is new".to_owned(),
                Some(_) if lines.is_empty() => "changed in layout".to_owned(),
                Some(_) => format!("changed at lines {}", ranges(&lines)),
            };
            files.insert(path.clone(), format!("Since {reference} this file {what}; start there."));
        }
        progress.say(&format!("{} changed; finding callers", text::count(files.len(), "file")));
        for (path, names) in callers(tree, &changed_functions, sources, progress)? {
            files.entry(path).or_insert_with(|| {
                format!("It calls {}, changed since {reference}; start there.", text::brief(&names.join(", "), 120))
            });
        }
        Ok(Self { reference, base, files })
    }
}

/// The files that call any of `functions`, with the names that they call.
fn callers(
    tree: &Tree,
    functions: &BTreeMap<String, Vec<RelPath>>,
    sources: &[&RelPath],
    progress: &Progress,
) -> Result<Vec<(RelPath, Vec<String>)>> {
    use rayon::prelude::*;
    let names: Vec<&str> = functions.keys().map(String::as_str).collect();
    let mut paths = BTreeSet::new();
    for some in names.chunks(500) {
        paths.extend(tree.search_words(some, sources)?.into_iter().map(|hit| hit.path));
    }
    let usages: Vec<Usage> = paths
        .par_iter()
        .filter(|_| !progress.is_cancelled())
        .filter_map(|path| Some(Usage::of(&tree.read(path).ok()?, functions)))
        .collect();
    progress.check()?;
    let mut definitions: BTreeMap<&str, usize> = BTreeMap::new();
    usages.iter().flat_map(|usage| &usage.defines).for_each(|name| *definitions.entry(name).or_default() += 1);
    let is_telling = |name: &str| definitions.get(name).is_none_or(|count| *count <= MAX_NAMESAKES);
    let called = |usage: &Usage| {
        let calls = usage
            .calls
            .iter()
            .filter(|(name, names_home)| *names_home || (is_telling(name) && !usage.defines.contains(name)));
        let names: Vec<String> = calls.map(|(name, _)| name.clone()).collect();
        (!names.is_empty()).then(|| (usage.path.clone(), names))
    };
    Ok(usages.iter().filter_map(called).collect())
}

/// What one file does with the changed functions' names.
struct Usage {
    path: RelPath,
    defines: BTreeSet<String>,
    /// Each name that it calls, and whether it also names a file that changed that function.
    calls: Vec<(String, bool)>,
}

impl Usage {
    fn of(file: &SourceFile, functions: &BTreeMap<String, Vec<RelPath>>) -> Self {
        let outline = file.outline();
        let is_own = |name: &String| functions.get(name).is_some_and(|homes| !homes.contains(&file.path));
        let defines = outline.functions.iter().map(|function| function.name.clone()).filter(is_own).collect();
        let words: BTreeSet<&str> = file.text().split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let called: BTreeSet<&str> =
            if outline.parsed { outline.calls.iter().map(|call| call.name.as_str()).collect() } else { words.clone() };
        let calls = called.into_iter().filter_map(|name| {
            let linked =
                |home: &&RelPath| Language::of(home).is_some_and(|language| language.links_with(file.language()));
            let homes: Vec<&RelPath> = functions.get(name)?.iter().filter(linked).collect();
            (!homes.is_empty()).then(|| {
                (
                    name.to_owned(),
                    homes.iter().any(|home| {
                        !["mod", "lib", "main", "index"].contains(&home.stem()) && words.contains(home.stem())
                    }),
                )
            })
        });
        Self { path: file.path.clone(), defines, calls: calls.collect() }
    }
}

/// `3-5, 9`.
fn ranges(lines: &BTreeSet<u32>) -> String {
    let lines: Vec<u32> = lines.iter().copied().collect();
    let spans = lines.chunk_by(|a, b| b - a <= 3).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    text::clip(&spans.collect::<Vec<_>>().join(", "), 160)
}
