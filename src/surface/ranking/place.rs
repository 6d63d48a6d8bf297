//! The signals in a file's path, and in where it stands among the others.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::sheet::Sheet;
use super::words::{self, Key};
use super::{Candidate, Exclusion, exclusion};
use crate::source::{Language, RelPath};

static WORD_LISTS: LazyLock<Vec<WordList>> = LazyLock::new(|| {
    let written: BTreeMap<String, String> =
        toml::from_str(include_str!("data/paths.toml")).expect("paths.toml is valid");
    let list = |(name, entries): (&String, &String)| WordList {
        name_signal: format!("name.{name}"),
        folder_signal: format!("folder.{name}"),
        marks_outsider: name == "tooling" || name == "borrowed",
        words: words::keys(entries).collect(),
    };
    written.iter().map(list).collect()
});

struct WordList {
    name_signal: String,
    folder_signal: String,
    /// Then only the folders that the user did not name count.
    marks_outsider: bool,
    words: FxHashSet<Key>,
}

pub fn folder(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// What a file is called by the code that uses it: `a/index.js` and `a/src/lib.rs` are `a`.
pub fn module_name(path: &RelPath) -> &str {
    let is_anonymous = ["mod", "index", "__init__", "lib", "main"].contains(&path.stem());
    let owner = || folder(path.as_str()).rsplit('/').find(|folder| !["src", ""].contains(folder));
    is_anonymous.then(owner).flatten().unwrap_or(path.stem())
}

pub fn write_path(candidate: &Candidate, sheet: &mut impl Sheet) {
    let path = candidate.path;
    let [name, folders, unnamed_folders]: [Vec<Key>; 3] =
        [module_name(path), folder(path.as_str()), folder(candidate.unnamed)].map(|part| words::keys(part).collect());
    for list in WORD_LISTS.iter() {
        let is_in = |part: &[Key]| part.iter().any(|word| list.words.contains(word));
        sheet.flag(&list.name_signal, is_in(&name));
        sheet.flag(&list.folder_signal, is_in(if list.marks_outsider { &unnamed_folders } else { &folders }));
    }
    sheet.flag("path.header", ["h", "hh", "hpp", "hxx"].contains(&path.extension()));
    // Unlike a header, which may hold macros and inline functions, these hold nothing that runs.
    sheet.flag("path.declarations", [".d.ts", ".d.mts", ".d.cts"].iter().any(|ending| path.name().ends_with(ending)));
    sheet.flag("path.component", ["tsx", "jsx", "vue", "svelte"].contains(&path.extension()));
    sheet.signal("path.depth", (path.as_str().matches('/').count() as f32).ln_1p());
}

/// What the tree as a whole says about each of its files.
#[derive(Default)]
pub struct Surroundings<'a> {
    bytes_by_language: BTreeMap<Option<Language>, f32>,
    files_by_folder: FxHashMap<&'a str, u32>,
    files_by_last_word: FxHashMap<Option<Key>, u32>,
    /// Module names, as [`subject`] gives them.
    tested: FxHashSet<Vec<Key>>,
    fuzzed: FxHashSet<Vec<Key>>,
}

impl<'a> Surroundings<'a> {
    /// Learns from the names of the tests and fuzz targets among `listed`.
    pub fn new(listed: &[RelPath]) -> Self {
        let mut surroundings = Self::default();
        for path in listed.iter().filter(|path| Language::of(path).is_some()) {
            if path.as_str().contains("fuzz") || path.as_str().contains("Fuzz") {
                surroundings.fuzzed.insert(subject(path));
            } else if exclusion::by_path(path.as_str()) == Some(Exclusion::Test) {
                surroundings.tested.insert(subject(path));
            }
        }
        surroundings
    }

    pub fn add(&mut self, path: &'a RelPath, code_bytes: f32) {
        *self.bytes_by_language.entry(language_group(path)).or_default() += code_bytes;
        *self.files_by_folder.entry(folder(path.as_str())).or_default() += 1;
        *self.files_by_last_word.entry(last_word(path)).or_default() += 1;
    }

    pub fn write(&self, path: &RelPath, sheet: &mut impl Sheet) {
        let main_bytes = self.bytes_by_language.values().copied().fold(1.0, f32::max);
        let own_bytes = self.bytes_by_language.get(&language_group(path)).copied().unwrap_or(0.0);
        sheet.signal("tree.main-language", (own_bytes / main_bytes).sqrt());
        let log = |files: Option<&u32>| files.map_or(0.0, |files| (*files as f32).ln());
        sheet.signal("tree.siblings", log(self.files_by_folder.get(folder(path.as_str()))));
        sheet.signal("tree.namesakes", log(self.files_by_last_word.get(&last_word(path))));
        let name: Vec<Key> = words::keys(module_name(path)).collect();
        sheet.flag("tree.tested", self.tested.contains(&name));
        sheet.flag("tree.fuzzed", self.fuzzed.contains(&name));
    }
}

/// What a test or a fuzz target is named after.
fn subject(path: &RelPath) -> Vec<Key> {
    static MARKS: LazyLock<Vec<Key>> = LazyLock::new(|| words::keys("test tests spec fuzz fuzzer target").collect());
    words::keys(module_name(path)).filter(|word| !MARKS.contains(word)).collect()
}

fn last_word(path: &RelPath) -> Option<Key> {
    words::keys(module_name(path)).last()
}

fn language_group(path: &RelPath) -> Option<Language> {
    let language = Language::of(path)?;
    Language::ALL.iter().copied().find(|first| first.links_with(language))
}
