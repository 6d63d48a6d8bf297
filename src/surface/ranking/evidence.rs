//! Which criteria a file meets, and the lines that show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::scan::{self, Syntax};
use super::sheet::Sheet;
use super::vocabulary::{TermId, VOCABULARY};
use super::{Evidence, Subject};
use crate::finding::Criterion;
use crate::source::{Language, SourceFile};
use crate::text;

/// A criterion this many times weaker than the file's strongest is a passing mention.
const PASSING: f32 = 8.0;
const SHOWN_CHARS: usize = 80;

/// How strongly a file shows each criterion, or each family of words.
pub struct Strengths<Kind = Criterion>(BTreeMap<Kind, f32>);

impl<Kind> Default for Strengths<Kind> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<Kind: Ord> Strengths<Kind> {
    /// Many different terms say more than one term many times.
    fn count(&mut self, kind: Kind, points: u32, times: u32) {
        *self.0.entry(kind).or_default() += points as f32 * (times as f32).ln_1p();
    }

    fn strongest_first(self) -> Vec<Kind> {
        let strongest = self.0.values().copied().fold(0.0, f32::max);
        let mut met: Vec<_> = self.0.into_iter().filter(|(_, strength)| strength * PASSING >= strongest).collect();
        met.sort_by(|a, b| b.1.total_cmp(&a.1));
        met.into_iter().map(|(kind, _)| kind).collect()
    }
}

impl Strengths {
    pub fn add(&mut self, term: TermId, language: Language, times_in_code: u32) {
        for sign in signs(term, language).filter(|_| times_in_code > 0) {
            self.count(sign.criterion, sign.points, times_in_code);
        }
    }

    pub fn write(&self, sheet: &mut impl Sheet) {
        sheet.flag("risk.any-evidence", !self.0.is_empty());
        sheet.signal("risk.evidence", self.0.values().sum::<f32>().ln_1p());
    }

    /// Strongest first.
    pub fn criteria(self) -> Vec<Criterion> {
        self.strongest_first()
    }
}

/// What a term is evidence of.
struct Sign {
    criterion: Criterion,
    family: usize,
    points: u32,
}

/// A language's own sinks and entry points are worth more than general words.
fn signs(term: TermId, language: Language) -> impl Iterator<Item = Sign> {
    VOCABULARY.term(term).memberships(language).filter_map(|member| {
        let points = if member.language.is_some() { 3 } else { 2 };
        Some(Sign { criterion: member.criterion?, family: member.family, points })
    })
}

pub fn explain(file: &SourceFile) -> Vec<Evidence> {
    let evidence = |(criterion, line)| Evidence { criterion, line, text: text::brief(file.line(line), SHOWN_CHARS) };
    best_lines(file, |sign| sign.criterion).into_iter().map(evidence).collect()
}

pub fn subjects(file: &SourceFile) -> Vec<Subject> {
    let subject = |((family, criterion), line): ((usize, _), _)| Subject {
        family: &VOCABULARY.families[family].name,
        criterion,
        line,
    };
    best_lines(file, |sign| (sign.family, sign.criterion)).into_iter().map(subject).collect()
}

/// The most telling line of each kind that the file shows, strongest kind first.
fn best_lines<Kind: Copy + Ord>(file: &SourceFile, kind_of: impl Fn(&Sign) -> Kind) -> Vec<(Kind, u32)> {
    let syntax = Syntax::of(&file.path);
    let mut lines_by_term: BTreeMap<TermId, Vec<u32>> = BTreeMap::new();
    scan::scan(file.text().as_bytes(), syntax, |hit| {
        if !hit.in_comment && signs(hit.term, syntax.language).next().is_some() {
            lines_by_term.entry(hit.term).or_default().push(file.line_at(hit.offset));
        }
    });

    let mut strengths = Strengths::default();
    let mut points_by_line: BTreeMap<(Kind, u32), u32> = BTreeMap::new();
    for (term, mut lines) in lines_by_term {
        let times = lines.len() as u32;
        lines.dedup();
        for sign in signs(term, syntax.language) {
            strengths.count(kind_of(&sign), sign.points, times);
            lines.iter().for_each(|line| *points_by_line.entry((kind_of(&sign), *line)).or_default() += sign.points);
        }
    }
    let best_line = |kind| {
        let lines = points_by_line.range((kind, 0)..=(kind, u32::MAX));
        lines.min_by_key(|((_, line), points)| Reverse((acts(file.line(*line)), **points))).map(|(best, _)| *best)
    };
    strengths.strongest_first().into_iter().filter_map(best_line).collect()
}

/// A call or a signature shows more than an import, an attribute or a list of names.
fn acts(line: &str) -> bool {
    let line = line.trim_start();
    line.contains('(')
        && !line.contains("require(")
        && !line.contains("#[")
        && !["#", "import ", "from "].iter().any(|start| line.starts_with(start))
}
