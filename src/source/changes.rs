//! How the work tree differs from a commit, found without letting git read the work tree.

use std::collections::BTreeSet;

use rayon::prelude::*;

use super::{RelPath, SourceFile, Tree};
use crate::error::{Result, refusal};
use crate::git::Git;
use crate::text;

impl Tree {
    pub fn require_git(&self, purpose: &str) -> Result<&Git> {
        self.git().ok_or_else(|| {
            refusal!("{purpose} needs git history, and {} is not in a git repository", self.root().display())
        })
    }

    /// Those of `files` that `commit` lacks or holds with other content.
    pub fn changed_since<'a>(&self, commit: &str, files: &[&'a RelPath]) -> Result<Vec<&'a RelPath>> {
        let then = self.require_git("comparing with a commit")?.files_at(commit)?;
        let changed = files.par_iter().map_init(Vec::new, |content, path| {
            let same = match then.get(path.as_str()) {
                Some(blob) => self.read_listed(path, content).is_err() || blob.holds(content),
                None => self.is_in_submodule(path),
            };
            (!same).then_some(*path)
        });
        Ok(changed.flatten().collect())
    }

    fn is_in_submodule(&self, path: &RelPath) -> bool {
        path.ancestors().any(|folder| !folder.is_root() && self.absolute(&folder).join(".git").exists())
    }

    pub fn file_at(&self, commit: &str, path: &RelPath) -> Option<SourceFile> {
        let content = self.git()?.file_at(commit, path.as_str())?;
        Some(SourceFile::new(path.clone(), text::decode(&content)?))
    }
}

impl SourceFile {
    /// For each line here, its number in `other`, unless it is new or changed. Indentation aside.
    pub fn line_numbers_in(&self, other: &Self) -> Vec<Option<u32>> {
        let trimmed = |file: &'_ Self| {
            (1..=file.line_count()).map(|number| text::without_space(file.line(number))).collect::<Vec<_>>()
        };
        let (ours, theirs) = (trimmed(self), trimmed(other));
        let deadline = std::time::Instant::now() + std::time::Duration::from_secs(2);
        let mut numbers = vec![None; ours.len()];
        for step in similar::capture_diff_slices_deadline(similar::Algorithm::Patience, &ours, &theirs, Some(deadline))
        {
            if let similar::DiffOp::Equal { old_index, new_index, len } = step {
                for offset in 0..len {
                    numbers[old_index + offset] = Some((new_index + offset + 1) as u32);
                }
            }
        }
        numbers
    }

    /// The lines that are new since `before`, and those that follow a removal.
    pub fn lines_changed_from(&self, before: &Self) -> BTreeSet<u32> {
        let mut changed = BTreeSet::new();
        let mut expected = Some(1);
        for (line, then) in (1..).zip(self.line_numbers_in(before)) {
            if then.is_none() || expected.is_some_and(|expected| then != Some(expected)) {
                changed.insert(line);
            }
            expected = then.map(|number| number + 1);
        }
        if expected.is_some_and(|next| next <= before.line_count()) {
            changed.insert(self.line_count());
        }
        changed
    }
}
