//! A newer commit that wrote code beside the cited lines.
//!
//! Many bugs are an omission: new code arrives, and the old line beside it is no longer enough.

use std::collections::BTreeSet;
use std::time::Instant;

use super::edits;
use crate::git::{Blamed, Git};
use crate::source::SourceFile;

/// How many lines on each side count as beside.
pub const REACH: u32 = 10;
const DAY: f64 = 86_400.0;
/// Commits closer in time than this are one piece of work, and their ages say nothing.
pub const WEEK: f64 = 7.0 * DAY;
/// Two lines beside the cited ones count as one of them.
const BESIDE: f64 = 0.5;
const FEWEST_LINES: usize = 2;
const MOST_RIVALS: usize = 4;

/// The lines of `code` within reach of the cited ones and in the same function, or like them in none.
pub fn lines_beside(file: &SourceFile, cited: &[u32], code: &BTreeSet<u32>) -> BTreeSet<u32> {
    let functions = &file.outline().functions;
    let home =
        |line: u32| functions.iter().position(|function| (function.first_line..=function.last_line).contains(&line));
    let (Some(&first), Some(&last)) = (cited.iter().min(), cited.iter().max()) else { return BTreeSet::new() };
    let above = code.range(first.saturating_sub(REACH)..first).filter(|line| home(**line) == home(first));
    let below = code.range(last + 1..=last + REACH).filter(|line| home(**line) == home(last));
    above.chain(below).copied().collect()
}

pub struct Contest<'a> {
    pub git: &'a Git,
    pub file: &'a SourceFile,
    pub beside: BTreeSet<u32>,
    /// The time of the revision under study.
    pub now: i64,
    pub deadline: Instant,
}

impl Contest<'_> {
    /// The commit in `seen` that outweighs `author`, who wrote `cited` of the cited lines.
    pub fn winner<'a>(&self, author: &Blamed, cited: usize, seen: &[&'a Blamed]) -> Option<&'a Blamed> {
        let at_most = |blamed: &Blamed| self.weight(blamed, 0, self.blamed_beside(blamed).len());
        let mut rivals: Vec<&Blamed> = (seen.iter().copied())
            .filter(|rival| rival.time as f64 - author.time as f64 > WEEK)
            .filter(|rival| self.blamed_beside(rival).len() >= FEWEST_LINES)
            .filter(|rival| at_most(rival) > self.weight(author, cited, 0))
            .collect();
        if rivals.is_empty() {
            return None;
        }
        rivals.sort_by(|a, b| at_most(b).total_cmp(&at_most(a)));
        let own =
            seen.iter().filter(|blamed| blamed.commit == author.commit).map(|blamed| self.new_beside(blamed)).sum();
        let (mut best, mut winner) = (self.weight(author, cited, own), None);
        for rival in rivals.into_iter().take(MOST_RIVALS) {
            // Without time to compare, every reformatted line would pass for new.
            if at_most(rival) <= best || Instant::now() > self.deadline {
                break;
            }
            let lines = self.new_beside(rival);
            if lines >= FEWEST_LINES && self.weight(rival, 0, lines) > best {
                (best, winner) = (self.weight(rival, 0, lines), Some(rival));
            }
        }
        winner
    }

    /// More code is more likely to hold the bug, and older code has had longer to show it.
    fn weight(&self, blamed: &Blamed, cited: usize, beside: usize) -> f64 {
        let age = (self.now as f64 - blamed.time as f64).max(0.0);
        (cited as f64 + BESIDE * beside as f64).sqrt() / (age + WEEK)
    }

    fn blamed_beside(&self, blamed: &Blamed) -> Vec<u32> {
        blamed.lines.iter().filter(|(now, _)| self.beside.contains(now)).map(|(_, then)| *then).collect()
    }

    /// Touching up an old line is not writing one.
    fn new_beside(&self, blamed: &Blamed) -> usize {
        let lines = self.blamed_beside(blamed);
        let edits = edits::of(self.git, blamed, &lines, self.file.language(), self.deadline);
        lines.iter().filter(|line| !edits.get(line).is_some_and(edits::Edit::is_mostly_old)).count()
    }
}
