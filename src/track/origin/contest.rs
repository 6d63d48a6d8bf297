//! Which of the commits that wrote the cited lines, or the lines beside them, is the likeliest culprit.
//!
//! The last change is often a touch-up of one line in many. And many bugs are an omission: new code
//! arrives, and the old line beside it is no longer enough.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use super::edits;
use crate::git::{Blamed, Git};
use crate::source::SourceFile;

/// How many lines on each side count as beside.
pub const REACH: u32 = 10;
/// Commits closer in time than this are one piece of work, and their ages say little.
pub const WEEK: f64 = 7.0 * 86_400.0;
/// What the next line is worth, where a cited one is worth 1.
const ADJACENT: f64 = 0.5;

/// The worth of each line of `code` that is cited, or within reach and in the same function, or likewise in none.
pub fn worth_of_lines(file: &SourceFile, cited: &BTreeSet<u32>, code: &BTreeSet<u32>) -> BTreeMap<u32, f64> {
    let functions = &file.outline().functions;
    let home =
        |line: u32| functions.iter().position(|function| (function.first_line..=function.last_line).contains(&line));
    let Some((&first, &last)) = cited.first().zip(cited.last()) else { return BTreeMap::new() };
    let worth = |line: u32| match line.clamp(first, last) {
        nearest if nearest == line => cited.contains(&line).then_some(1.0),
        nearest => (home(line) == home(nearest)).then(|| ADJACENT / f64::from(line.abs_diff(nearest))),
    };
    code.range(first.saturating_sub(REACH)..=last + REACH).filter_map(|&line| Some((line, worth(line)?))).collect()
}

pub struct Contest<'a> {
    pub git: &'a Git,
    pub file: &'a SourceFile,
    pub worth: BTreeMap<u32, f64>,
    /// The time of the revision under study.
    pub now: i64,
    pub deadline: Instant,
}

impl Contest<'_> {
    /// The commit in `blame`, which comes newest first, that outweighs `author`, who wrote `cited` of the cited lines.
    pub fn winner(&self, author: &Blamed, cited: usize, mut blame: impl Iterator<Item = Blamed>) -> Option<Blamed> {
        let (mut best, mut winner) = (self.weight(cited as f64, author), None);
        let mut unclaimed: f64 = self.worth.values().sum();
        // Without time to compare, every reformatted line would pass for new.
        while let Some(blamed) = blame.next().filter(|_| Instant::now() < self.deadline) {
            let lines: Vec<(u32, f64)> =
                blamed.lines.iter().filter_map(|(now, then)| Some((*then, *self.worth.get(now)?))).collect();
            let at_most: f64 = lines.iter().map(|(_, worth)| worth).sum();
            // At a shallow clone's boundary, a commit's age and size are unknown.
            if self.weight(at_most, &blamed) > best && !self.git.is_shallow_boundary(&blamed.commit) {
                let weight = self.weight(self.really_written(&blamed, &lines), &blamed);
                if weight > best {
                    (best, winner) = (weight, Some(blamed.clone()));
                }
            }
            unclaimed -= at_most;
            // Old history is the slow part of blame, so stop once no older commit can win.
            if self.weight(unclaimed, &blamed) <= best {
                break;
            }
        }
        winner.filter(|winner| winner.commit != author.commit)
    }

    /// More code is more likely to hold the bug, and older code has had longer to show it.
    fn weight(&self, worth: f64, blamed: &Blamed) -> f64 {
        worth / ((self.now as f64 - blamed.time as f64).max(0.0) + WEEK)
    }

    /// The worth of those `lines`, numbered as in this commit, that it did more than reformat.
    fn really_written(&self, blamed: &Blamed, lines: &[(u32, f64)]) -> f64 {
        let numbers: Vec<u32> = lines.iter().map(|(number, _)| *number).collect();
        let edits = edits::of(self.git, blamed, &numbers, self.file.language(), self.deadline);
        let is_real = |number| edits.get(number).is_none_or(|edit| edit.is_real);
        lines.iter().filter(|(number, _)| is_real(number)).map(|(_, worth)| worth).sum()
    }
}
