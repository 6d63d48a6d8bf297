//! Orders files by how likely each is to hold a vulnerability. It knows nothing of scopes, pins or audits.

mod exclusion;
mod signals;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::finding::Criterion;
use crate::progress::Progress;
use crate::source::{RelPath, Skipped, SourceFile, Tree};
use crate::text;
use crate::words::word_enum;

/// A listed file to rank.
pub struct Candidate<'a> {
    pub path: &'a RelPath,
    /// The part of the path that the user did not name. Only this part can mark the file as a test
    /// or as vendored, and a file named outright (this is empty) is never left out.
    pub unnamed: &'a str,
}

pub struct Ranked {
    pub path: RelPath,
    pub lines: u32,
    /// Strongest first; empty if the file shows no sign of any.
    pub criteria: Vec<Criterion>,
}

word_enum! {
    /// Why a source file is no part of the attack surface.
    Exclusion { Test = "test", Generated = "generated", Vendored = "vendored", Minified = "minified" }
}

/// Every candidate is in exactly one of these lists, except that empty files are in none.
#[derive(Default)]
pub struct Ranking {
    /// Best first, in an order that depends only on the tree and its history.
    pub files: Vec<Ranked>,
    pub left_out: Vec<(RelPath, Exclusion)>,
    /// Unreadable, binary or too large.
    pub skipped: Vec<Skipped>,
}

/// A line that shows why a file meets a criterion.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    pub criterion: Criterion,
    pub line: u32,
    /// Short, on one line, with hidden characters escaped.
    pub text: String,
}

/// Ranks on every core, reports progress on a large tree, and stops when cancelled. A file ranks
/// the same in any encoding and with any line ends. Without git history it still ranks.
pub fn rank(tree: &Tree, candidates: &[Candidate], progress: &Progress) -> Result<Ranking> {
    enum Fate {
        Scored(f64, Ranked),
        LeftOut(Exclusion),
        Skipped(String),
        Empty,
    }
    progress.say(&format!("Ranking {}", text::count(candidates.len(), "file")));
    let judge = |candidate: &Candidate| {
        if let Some(exclusion) = exclusion::by_path(candidate.unnamed) {
            return Fate::LeftOut(exclusion);
        }
        let file = match tree.read(candidate.path) {
            Ok(file) if file.text().trim().is_empty() => return Fate::Empty,
            Ok(file) => file,
            Err(error) => return Fate::Skipped(error.to_string()),
        };
        if let Some(exclusion) = exclusion::by_content(file.text()).filter(|_| !candidate.unnamed.is_empty()) {
            return Fate::LeftOut(exclusion);
        }
        let counts = signals::count(&file);
        let score = counts.iter().map(|(_, count)| (*count as f64).ln_1p()).sum();
        let criteria = counts.into_iter().map(|(criterion, _)| criterion).collect();
        Fate::Scored(score, Ranked { path: file.path.clone(), lines: file.line_count(), criteria })
    };
    let fates: Vec<Fate> =
        candidates.par_iter().map(|candidate| progress.check().map(|()| judge(candidate))).collect::<Result<_>>()?;

    let mut ranking = Ranking::default();
    let mut scored = Vec::new();
    for (candidate, fate) in candidates.iter().zip(fates) {
        match fate {
            Fate::Scored(score, file) => scored.push((score, file)),
            Fate::LeftOut(exclusion) => ranking.left_out.push((candidate.path.clone(), exclusion)),
            Fate::Skipped(reason) => ranking.skipped.push(Skipped { path: candidate.path.to_string(), reason }),
            Fate::Empty => {}
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then_with(|| a.1.path.cmp(&b.1.path)));
    ranking.files = scored.into_iter().map(|(_, file)| file).collect();
    Ok(ranking)
}

/// The most telling line for each criterion that the file meets, strongest first.
pub fn explain(file: &SourceFile) -> Vec<Evidence> {
    let shown = |(criterion, _)| {
        let line = signals::first_line(file, criterion)?;
        Some(Evidence { criterion, line, text: text::brief(file.line(line), 80) })
    };
    signals::count(file).into_iter().filter_map(shown).collect()
}

/// Whether the path is that of test code.
pub fn is_test(path: &RelPath) -> bool {
    exclusion::by_path(path.as_str()) == Some(Exclusion::Test)
}
