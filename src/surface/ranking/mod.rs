//! Orders files by how likely each is to hold a vulnerability. It knows nothing of scopes, pins or audits.
//!
//! A file's score is a weighted sum of signals from its text, its path and its history. The words and the
//! weights are in `data/`; `docs/ranking.md` says how they are fitted and what they achieve.

mod content;
mod dump;
mod evidence;
mod exclusion;
mod history;
mod measure;
mod place;
mod scan;
mod sheet;
mod spread;
mod vocabulary;
mod words;

use serde::{Deserialize, Serialize};

pub use dump::dump_signals;

use self::measure::{Measured, Measurements};
use self::sheet::Score;
use self::spread::Crowds;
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

/// A family of words that is strong in a file, and the line that shows it best.
pub struct Subject {
    pub family: &'static str,
    pub criterion: Criterion,
    pub line: u32,
}

/// Ranks on every core, reports progress on a large tree, and stops when cancelled. A file ranks
/// the same in any encoding and with any line ends. Without git history it still ranks.
pub fn rank(tree: &Tree, candidates: &[Candidate], progress: &Progress) -> Result<Ranking> {
    progress.say(&format!("Ranking {}", text::count(candidates.len(), "file")));
    let Measurements { mut files, left_out, skipped } = measure::measure::<Score>(tree, candidates, progress)?;
    let best_first =
        |a: &Measured<Score>, b: &Measured<Score>| b.sheet.0.total_cmp(&a.sheet.0).then_with(|| a.path.cmp(b.path));
    files.sort_unstable_by(best_first);
    let mut crowds = Crowds::default();
    for file in &mut files {
        file.sheet.0 -= crowds.join(spread::groups(file.path, file.content.fingerprint));
    }
    files.sort_unstable_by(best_first);
    let ranked =
        |file: Measured<Score>| Ranked { path: file.path.clone(), lines: file.lines, criteria: file.content.criteria };
    Ok(Ranking { files: files.into_iter().map(ranked).collect(), left_out, skipped })
}

/// The most telling line for each criterion that the file meets, strongest first.
pub fn explain(file: &SourceFile) -> Vec<Evidence> {
    evidence::explain(file)
}

/// What the file's code is about, strongest first.
pub fn subjects(file: &SourceFile) -> Vec<Subject> {
    evidence::subjects(file)
}

/// Whether the path is that of test code.
pub fn is_test(path: &RelPath) -> bool {
    exclusion::by_path(path.as_str()) == Some(Exclusion::Test)
}
