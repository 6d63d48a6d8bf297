//! Searching many files at once.

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{SearcherBuilder, sinks};
use rayon::prelude::*;

use super::{RelPath, Tree};
use crate::error::{Result, refusal};

/// A file with matching lines.
pub struct Hit<'a> {
    pub path: &'a RelPath,
    /// The first few, in order.
    pub lines: Vec<u32>,
}

const LINES_PER_HIT: usize = 200;

impl Tree {
    /// The listed `files` in which `pattern` matches a line, in the order given.
    pub fn search<'a>(&self, pattern: &str, files: &[&'a RelPath]) -> Result<Vec<Hit<'a>>> {
        let matcher: RegexMatcher = RegexMatcherBuilder::new()
            .unicode(false)
            .line_terminator(Some(b'\n'))
            .build(pattern)
            .map_err(|error| refusal!("cannot search for that text: {error}"))?;
        let tools = || (SearcherBuilder::new().line_number(true).build(), Vec::new());
        let hits = files.par_iter().map_init(tools, |(searcher, content), path| {
            self.read_listed(path, content).ok()?;
            // UTF-16, or lines that end in a bare CR: only decoded do they match at the lines that an editor shows.
            if memchr::memchr(0, &content[..content.len().min(64)]).is_some()
                || memchr::memchr(b'\n', content).is_none()
            {
                *content = crate::text::decode(content)?.into_bytes();
            }
            let mut lines = Vec::new();
            let note = sinks::Bytes(|number, _| {
                lines.push(number as u32);
                Ok(lines.len() < LINES_PER_HIT)
            });
            searcher.search_slice(&matcher, content, note).ok()?;
            (!lines.is_empty()).then_some(Hit { path, lines })
        });
        Ok(hits.flatten().collect())
    }

    /// The listed `files` that hold any of `words` as a whole word.
    pub fn search_words<'a>(&self, words: &[&str], files: &[&'a RelPath]) -> Result<Vec<Hit<'a>>> {
        let words: Vec<String> =
            words.iter().filter(|word| word.is_ascii() && !word.is_empty()).map(|word| regex::escape(word)).collect();
        if words.is_empty() {
            return Ok(Vec::new());
        }
        self.search(&format!(r"\b(?:{})\b", words.join("|")), files)
    }
}
