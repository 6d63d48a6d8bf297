//! Listing the tree: everything that is tracked or not ignored.

use std::path::Path;
use std::sync::Mutex;

use ignore::{WalkBuilder, WalkState};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::{RelPath, Tree};
use crate::text;

#[derive(Default)]
pub struct Listing {
    /// Regular files, sorted. No symlink leads to any of them.
    pub files: Vec<RelPath>,
    pub symlinks: Vec<RelPath>,
    pub skipped: Vec<Skipped>,
}

/// Something in the tree that could not be examined.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

/// What is no project's own code, for trees with no ignore file to say so. A tracked file is listed all the same.
const NEVER_WALKED: &[&str] = &[".git", ".hg", ".svn", ".jj", "node_modules", "__pycache__", ".venv", ".env"];

impl Tree {
    pub fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| {
            let (mut listing, tracked) = std::thread::scope(|threads| {
                let tracked = threads.spawn(|| self.git().and_then(|git| git.tracked().ok()).unwrap_or_default());
                (self.walk(), tracked.join().unwrap_or_default())
            });
            self.add_hidden(&mut listing, &tracked);
            listing.files.sort_unstable();
            listing.files.dedup();
            listing.symlinks.sort_unstable();
            listing.skipped.sort_unstable();
            listing
        })
    }

    /// The listed files that could hold source code.
    pub fn source_files(&self) -> impl Iterator<Item = &RelPath> {
        self.listing().files.iter().filter(|path| super::Language::of(path).is_some())
    }

    fn walk(&self) -> Listing {
        let listing = Mutex::new(Listing::default());
        let mut walker = WalkBuilder::new(self.root());
        walker.hidden(false).ignore(false).require_git(self.git().is_some()).parents(self.git().is_some());
        walker.filter_entry(|entry| {
            let barred = NEVER_WALKED.iter().any(|name| entry.file_name() == *name);
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            !(barred || (is_folder && has_blocking_ignore_file(entry.path())))
        });
        if has_blocking_ignore_file(self.root()) || (self.git().is_none() && ignores_everything(self.root())) {
            walker.git_ignore(false);
        }
        walker.build_parallel().run(|| {
            Box::new(|entry| {
                let found = match entry {
                    Ok(entry) => self.classify(entry.path(), entry.file_type()),
                    Err(error) => {
                        Found::Skipped(Skipped { path: ".".into(), reason: text::brief(&error.to_string(), 200) })
                    }
                };
                if let Ok(mut listing) = listing.lock() {
                    listing.add(found);
                }
                WalkState::Continue
            })
        });
        listing.into_inner().unwrap_or_default()
    }

    fn classify(&self, absolute: &Path, kind: Option<std::fs::FileType>) -> Found {
        let inside = absolute.strip_prefix(self.root()).unwrap_or(absolute);
        let skipped = |reason: &str| {
            Found::Skipped(Skipped { path: text::visible_name(&inside.to_string_lossy()), reason: reason.into() })
        };
        match (kind, inside.to_str().map(RelPath::new)) {
            (Some(kind), _) if kind.is_dir() => Found::Nothing,
            (Some(kind), Some(Ok(path))) if kind.is_file() => Found::File(path),
            (Some(kind), Some(Ok(path))) if kind.is_symlink() => Found::Symlink(path),
            (_, Some(Ok(_))) => skipped("not a regular file"),
            _ => skipped("its path is too long or not UTF-8"),
        }
    }

    /// A repository must not be able to hide a tracked file from the audit by ignoring it.
    fn add_hidden(&self, listing: &mut Listing, tracked: &[String]) {
        let seen: FxHashSet<&str> = listing.files.iter().chain(&listing.symlinks).map(RelPath::as_str).collect();
        let hidden: Vec<RelPath> = tracked
            .iter()
            .filter(|path| !seen.contains(path.as_str()))
            .filter_map(|path| RelPath::new(path).ok())
            .filter(|path| self.real_file(path).as_ref() == Some(path))
            .collect();
        listing.files.extend(hidden);
    }
}

/// Reading a `.gitignore` that is a FIFO or a device would never end.
fn has_blocking_ignore_file(folder: &Path) -> bool {
    std::fs::metadata(folder.join(".gitignore")).is_ok_and(|about| !about.is_file() && !about.is_dir())
}

/// As in a distribution's source package. With no index to say what is tracked, obeying it would hide all the code.
fn ignores_everything(root: &Path) -> bool {
    std::fs::read_to_string(root.join(".gitignore"))
        .is_ok_and(|rules| rules.lines().any(|rule| ["/*", "*"].contains(&rule.trim())))
}

enum Found {
    File(RelPath),
    Symlink(RelPath),
    Skipped(Skipped),
    Nothing,
}

impl Listing {
    fn add(&mut self, found: Found) {
        match found {
            Found::File(path) => self.files.push(path),
            Found::Symlink(path) => self.symlinks.push(path),
            Found::Skipped(skipped) => self.skipped.push(skipped),
            Found::Nothing => {}
        }
    }
}
