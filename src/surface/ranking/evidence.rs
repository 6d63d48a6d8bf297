//! Which criteria a file meets, and the lines that show it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Evidence;
use super::scan::{self, Syntax};
use super::sheet::Sheet;
use super::vocabulary::{TermId, VOCABULARY};
use crate::finding::Criterion;
use crate::source::{Language, SourceFile};
use crate::text;

/// A criterion this many times weaker than the file's strongest is a passing mention.
const PASSING: f32 = 8.0;
const SHOWN_CHARS: usize = 80;

#[derive(Default)]
pub struct Strengths(BTreeMap<Criterion, f32>);

impl Strengths {
    /// Many different terms say more than one term many times.
    pub fn add(&mut self, term: TermId, language: Language, times_in_code: u32) {
        for (criterion, points) in signs(term, language).filter(|_| times_in_code > 0) {
            *self.0.entry(criterion).or_default() += points as f32 * (times_in_code as f32).ln_1p();
        }
    }

    pub fn write(&self, sheet: &mut impl Sheet) {
        sheet.flag("risk.any-evidence", !self.0.is_empty());
        sheet.signal("risk.evidence", self.0.values().sum::<f32>().ln_1p());
    }

    /// Strongest first.
    pub fn criteria(self) -> Vec<Criterion> {
        let strongest = self.0.values().copied().fold(0.0, f32::max);
        let mut met: Vec<_> = self.0.into_iter().filter(|(_, strength)| strength * PASSING >= strongest).collect();
        met.sort_by(|a, b| b.1.total_cmp(&a.1));
        met.into_iter().map(|(criterion, _)| criterion).collect()
    }
}

/// What a term is evidence of. A language's own sinks and entry points are worth more than general words.
fn signs(term: TermId, language: Language) -> impl Iterator<Item = (Criterion, u32)> {
    let memberships = VOCABULARY.term(term).memberships(language);
    memberships.filter_map(|member| Some((member.criterion?, if member.language.is_some() { 3 } else { 2 })))
}

pub fn explain(file: &SourceFile) -> Vec<Evidence> {
    let syntax = Syntax::of(&file.path);
    let mut lines_by_term: BTreeMap<TermId, Vec<u32>> = BTreeMap::new();
    scan::scan(file.text().as_bytes(), syntax, |hit| {
        if !hit.in_comment && signs(hit.term, syntax.language).next().is_some() {
            lines_by_term.entry(hit.term).or_default().push(file.line_at(hit.offset));
        }
    });

    let mut strengths = Strengths::default();
    let mut points_by_line: BTreeMap<(Criterion, u32), u32> = BTreeMap::new();
    for (term, mut lines) in lines_by_term {
        strengths.add(term, syntax.language, lines.len() as u32);
        lines.dedup();
        for (criterion, points) in signs(term, syntax.language) {
            lines.iter().for_each(|line| *points_by_line.entry((criterion, *line)).or_default() += points);
        }
    }
    let best_line = |criterion| {
        let lines = points_by_line.range((criterion, 0)..=(criterion, u32::MAX));
        let (&(_, line), _) = lines.min_by_key(|((_, line), points)| Reverse((acts(file.line(*line)), **points)))?;
        Some(Evidence { criterion, line, text: text::brief(file.line(line), SHOWN_CHARS) })
    };
    strengths.criteria().into_iter().filter_map(best_line).collect()
}

/// A call or a signature shows more than an import, an attribute or a list of names.
fn acts(line: &str) -> bool {
    let line = line.trim_start();
    line.contains('(')
        && !line.contains("require(")
        && !line.contains("#[")
        && !["#", "import ", "from "].iter().any(|start| line.starts_with(start))
}
