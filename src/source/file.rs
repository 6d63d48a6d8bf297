//! One decoded source file, addressed by the lines that an editor shows.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Language, Outline, RelPath};
use crate::{digest, text};

/// Longer lines are cut when shown.
const SHOWN_LINE_CHARS: usize = 400;

pub struct SourceFile {
    pub path: RelPath,
    text: String,
    line_starts: Vec<usize>,
    outline: OnceLock<Outline>,
}

impl SourceFile {
    pub fn new(path: RelPath, text: String) -> Self {
        let after_breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1);
        let line_starts = std::iter::once(0).chain(after_breaks).filter(|at| *at < text.len()).collect();
        Self { path, text, line_starts, outline: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn language(&self) -> Language {
        Language::of(&self.path).unwrap_or(Language::Other)
    }

    /// Names the content, whatever its encoding and line ends.
    pub fn content_id(&self) -> String {
        digest::of([self.text.trim_end()], 16)
    }

    pub fn line_count(&self) -> u32 {
        self.line_starts.len() as u32
    }

    /// The bytes of lines `first..=last`, counted from 1, without the last line break.
    pub fn span(&self, first: u32, last: u32) -> Range<usize> {
        let start_of = |index: usize| self.line_starts.get(index).copied().unwrap_or(self.text.len());
        let start = start_of((first as usize).saturating_sub(1));
        let lines = &self.text[start..start_of(last as usize).max(start)];
        start..start + lines.strip_suffix('\n').unwrap_or(lines).len()
    }

    pub fn lines(&self, first: u32, last: u32) -> &str {
        &self.text[self.span(first, last)]
    }

    pub fn line(&self, number: u32) -> &str {
        self.lines(number, number)
    }

    pub fn line_at(&self, byte: usize) -> u32 {
        self.line_starts.partition_point(|start| *start <= byte).max(1) as u32
    }

    /// A line made safe and short enough to show to a model or a person.
    pub fn shown_line(&self, number: u32) -> String {
        text::visible(&text::clip(self.line(number), SHOWN_LINE_CHARS))
    }

    pub fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| Outline::of(self))
    }
}
