//! The signals in a file's text.

use super::evidence::Strengths;
use super::scan::{self, Shape, Syntax};
use super::sheet::Sheet;
use super::vocabulary::{TermId, VOCABULARY};
use crate::finding::Criterion;
use crate::source::Language;

/// Of a longer file, which is nearly always a table, this much stands for the whole.
const SAMPLE_BYTES: usize = 256 << 10;
/// A file with less code is a stub, unless it both shows evidence and calls something: one line can be a whole bug.
const STUB_BYTES: f32 = 250.0;

/// Files that use nearly the same words usually have the same one.
pub type Fingerprint = [u16; 6];

pub struct Content {
    pub criteria: Vec<Criterion>,
    pub fingerprint: Fingerprint,
    pub code_bytes: f32,
}

/// How often each term occurs in one file. Kept between files, to spare allocation.
pub struct Tally {
    counts: Vec<Count>,
    seen: Vec<TermId>,
}

#[derive(Clone, Copy, Default)]
struct Count {
    anywhere: u32,
    in_code: u32,
}

impl Tally {
    pub fn new() -> Self {
        Self { counts: vec![Count::default(); VOCABULARY.terms.len()], seen: Vec::new() }
    }

    pub fn measure(&mut self, text: &[u8], syntax: Syntax, sheet: &mut impl Sheet) -> Content {
        let sample = &text[..text.len().min(SAMPLE_BYTES)];
        let shape = self.count(sample, syntax);
        let code_bytes = (shape.code_bytes + shape.string_bytes) as f32 * (text.len() as f32 / sample.len() as f32);
        write_shape(&shape, code_bytes, sheet);
        self.write_families(&shape, syntax.language, sheet);
        self.write_words(syntax.language, sheet);
        let strengths = self.strengths(syntax.language);
        strengths.write(sheet);
        let criteria = strengths.criteria();
        sheet.flag("size.stub", code_bytes < STUB_BYTES && (criteria.is_empty() || shape.parentheses == 0));
        Content { criteria, fingerprint: self.fingerprint(), code_bytes }
    }

    fn count(&mut self, text: &[u8], syntax: Syntax) -> Shape {
        for term in self.seen.drain(..) {
            self.counts[usize::from(term)] = Count::default();
        }
        scan::scan(text, syntax, |hit| {
            let count = &mut self.counts[usize::from(hit.term)];
            if count.anywhere == 0 {
                self.seen.push(hit.term);
            }
            count.anywhere += 1;
            count.in_code += u32::from(!hit.in_comment);
        })
    }

    fn terms(&self) -> impl Iterator<Item = (TermId, Count)> {
        self.seen.iter().map(|term| (*term, self.counts[usize::from(*term)]))
    }

    fn write_families(&self, shape: &Shape, language: Language, sheet: &mut impl Sheet) {
        let mut totals = vec![0; VOCABULARY.families.len()];
        for (term, count) in self.terms() {
            for member in VOCABULARY.term(term).memberships(language) {
                totals[member.family] += count.anywhere;
            }
        }
        for (family, total) in VOCABULARY.families.iter().zip(totals).filter(|(_, total)| *total > 0) {
            sheet.signal(&family.signal, density(total, shape));
        }
    }

    /// Repeating a word adds little, and each word of a wordy file counts for less.
    fn write_words(&self, language: Language, sheet: &mut impl Sheet) {
        let presences =
            self.terms().map(|(term, count)| (VOCABULARY.term(term), 1.0 + 0.4 * (count.anywhere as f32).ln()));
        let presences: Vec<_> = presences.collect();
        let scale = (40.0 + presences.iter().map(|(_, presence)| presence * presence).sum::<f32>()).powf(-0.35);
        let mut breadth = 0.0;
        for (term, presence) in presences {
            if let Some((word, weight)) = term.fitted {
                sheet.word(word, weight, presence * scale);
            }
            if term.memberships(language).any(|member| VOCABULARY.families[member.family].risky) {
                breadth += presence * scale;
            }
        }
        sheet.signal("risk.breadth", breadth);
    }

    fn strengths(&self, language: Language) -> Strengths {
        let mut strengths = Strengths::default();
        for (term, count) in self.terms() {
            strengths.add(term, language, count.in_code);
        }
        strengths
    }

    /// A MinHash of the terms.
    fn fingerprint(&self) -> Fingerprint {
        let least = |odd: u16| self.seen.iter().map(|term| term.wrapping_add(odd).wrapping_mul(odd)).min();
        [0x9e37, 0x79b9, 0x7f4b, 0x85eb, 0xc2b3, 0x27d5].map(|odd| least(odd).unwrap_or(0))
    }
}

fn write_shape(shape: &Shape, code_bytes: f32, sheet: &mut impl Sheet) {
    let size = (code_bytes + 100.0).ln();
    sheet.signal("size.log", size);
    sheet.signal("size.above-20k", (size - 20_000_f32.ln()).max(0.0));
    sheet.signal("size.below-1500", (1_500_f32.ln() - size).max(0.0));
    let code = (shape.code_bytes + shape.string_bytes + 50) as f32;
    sheet.signal("shape.comments", shape.comment_bytes as f32 / (code + shape.comment_bytes as f32));
    sheet.signal("shape.strings", shape.string_bytes as f32 / code);
    for (name, count) in [
        ("shape.indexing", shape.indexings),
        ("shape.comparisons", shape.comparisons),
        ("shape.arithmetic", shape.arithmetic),
        ("shape.regexes", shape.regex_pieces),
        ("shape.delimiters", shape.delimiters),
        ("shape.control-delimiters", shape.control_delimiters),
        ("shape.path-delimiters", shape.path_delimiters),
    ] {
        sheet.signal(name, density(count, shape));
    }
}

/// The root of the count in a hundred words: damped for tiny files, and capped so that no one family decides.
fn density(count: u32, shape: &Shape) -> f32 {
    (100.0 * count as f32 / (shape.words + 300) as f32).sqrt().min(5.0)
}
