//! Quotes checked against the tree.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{RelPath, SourceFile, Statement};
use crate::error::{Result, refusal, refuse};
use crate::text;

/// How far from the cited line a quote that stands in several places may be.
const NEARBY_LINES: u32 = 20;
const MAX_QUOTE_CHARS: usize = 8_000;

/// Lines that stood in a file when they were cited. [`Citation::check`] is how one is made.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Citation {
    pub path: RelPath,
    /// The line at fault, somewhere in the quote.
    pub line: u32,
    /// Where the quote begins and ends.
    pub first_line: u32,
    pub end_line: u32,
    /// As it stands in the file.
    pub quote: String,
}

impl Citation {
    /// Finds `quote` at or near `line`, white space aside.
    pub fn check(file: &SourceFile, line: u32, end_line: Option<u32>, quote: &str) -> Result<Self> {
        if quote.chars().count() > MAX_QUOTE_CHARS {
            refuse!("the quote is longer than {MAX_QUOTE_CHARS} characters. Quote only the faulty statement");
        }
        if !quote.chars().any(char::is_alphanumeric) {
            refuse!("the quote holds no code. Copy the faulty statement from {}:{line}", file.path);
        }
        let places = [quote.to_owned(), undecorated(quote)]
            .iter()
            .map(|quote| occurrences(file, quote))
            .find(|places| !places.is_empty());
        let places = places.ok_or_else(|| {
            refusal!("the quote does not stand in {}. {}", file.path, nearest_match(file, line, quote))
        })?;
        let lines_of = |place: &Range<usize>| (file.line_at(place.start), file.line_at(place.end - 1));
        let distance = |place: &Range<usize>| {
            let (first, last) = lines_of(place);
            (first.saturating_sub(line).max(line.saturating_sub(last)), first < line)
        };
        let Some(place) = places
            .iter()
            .min_by_key(|place| distance(place))
            .filter(|place| places.len() == 1 || distance(place).0 <= NEARBY_LINES)
        else {
            let lines: Vec<String> = places.iter().take(10).map(|place| lines_of(place).0.to_string()).collect();
            refuse!(
                "the quote is not near {}:{line}. It stands at lines {}; cite the one you mean",
                file.path,
                lines.join(", ")
            );
        };
        let (first_line, last) = lines_of(place);
        // A range as long as the quote meant the quote's own lines, however far it slid.
        let slid = end_line.is_some_and(|end| end.saturating_sub(line) == last - first_line);
        let line = if (first_line..=last).contains(&line) && !slid { line } else { first_line };
        Ok(Self {
            path: file.path.clone(),
            line,
            first_line,
            end_line: last,
            quote: file.text()[place.clone()].to_owned(),
        })
    }

    /// Cites whole lines by number.
    pub fn of_lines(file: &SourceFile, first: u32, last: u32) -> Result<Self> {
        if first == 0 || first > file.line_count() {
            refuse!(
                "{} has {}, so there is no line {first}",
                file.path,
                text::count(file.line_count() as usize, "line")
            );
        }
        let end_line = last.clamp(first, file.line_count());
        let quote = file.lines(first, end_line).trim().to_owned();
        Ok(Self { path: file.path.clone(), line: first, first_line: first, end_line, quote })
    }

    /// Cites the first line of a statement.
    pub fn of_opening(file: &SourceFile, statement: &Statement) -> Result<Self> {
        let line = Self::of_lines(file, statement.first_line, statement.first_line)?;
        let opening = file.text()[statement.bytes.clone()].lines().next().unwrap_or_default().trim();
        Ok(Self { quote: opening.to_owned(), ..line })
    }

    /// The same quote in a file's present content, or `None` if it has gone.
    pub fn follow(&self, file: &SourceFile) -> Option<Self> {
        self.follow_near(file, self.first_line)
    }

    pub fn follow_near(&self, file: &SourceFile, first_line: u32) -> Option<Self> {
        let found = Self::check(file, first_line, None, &self.quote).ok()?;
        let line = found.first_line.saturating_add(self.line.saturating_sub(self.first_line)).min(found.end_line);
        Some(Self { line, ..found })
    }

    /// The bytes from the line at fault to the end of the quote.
    pub fn span(&self, file: &SourceFile) -> Range<usize> {
        let lines = file.span(self.line, self.end_line);
        let offset = file.text()[lines.clone()].find(&self.quote).unwrap_or(0);
        lines.start + offset..lines.end
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.path, self.line)
    }
}

/// Where a quote stands, ignoring white space. Hidden characters match as themselves or as the
/// escapes that the tools show for them.
fn occurrences(file: &SourceFile, quote: &str) -> Vec<Range<usize>> {
    let wanted = text::visible(&text::without_space(quote));
    let mut squeezed = String::new();
    let mut origins: Vec<u32> = Vec::new();
    for (at, c) in file.text().char_indices().filter(|(_, c)| !c.is_whitespace()) {
        if c.is_ascii_graphic() {
            squeezed.push(c);
        } else {
            squeezed.push_str(&text::visible(c.encode_utf8(&mut [0; 4])));
        }
        origins.resize(squeezed.len(), at as u32);
    }
    if wanted.is_empty() {
        return Vec::new();
    }
    memchr::memmem::find_iter(squeezed.as_bytes(), &wanted)
        .map(|at| origins[at] as usize..file.text().ceil_char_boundary(origins[at + wanted.len() - 1] as usize + 1))
        .collect()
}

/// A quote without the code fence and line numbers that a model copied along with it.
fn undecorated(quote: &str) -> String {
    let unnumbered = |line: &str| {
        let numbered = line.trim_start().trim_start_matches(['>', ' ']);
        let rest = numbered.trim_start_matches(|c: char| c.is_ascii_digit());
        let code = rest.trim_start_matches(' ').strip_prefix(['\t', '|', ':', '→']);
        code.filter(|_| rest.len() < numbered.len()).unwrap_or(line).to_owned()
    };
    let lines: Vec<String> =
        quote.lines().filter(|line| !line.trim_start().starts_with("```")).map(unnumbered).collect();
    lines.join("\n").trim().trim_matches('`').to_owned()
}

fn nearest_match(file: &SourceFile, line: u32, quote: &str) -> String {
    let squeezed = text::without_space(file.text());
    let mut quoted = quote.lines().map(text::without_space).filter(|line| !line.is_empty());
    let Some(invented) = quoted.find(|line| !squeezed.contains(line)) else {
        return "Each of its lines does, but not together: quote consecutive lines with nothing left out, and put other places in `related`".into();
    };
    let invented = text::clip(&invented, 300);
    let likeness = |number: u32| strsim::sorensen_dice(&invented, &text::clip(file.line(number), 600));
    let best = (1..=file.line_count()).map(|number| (likeness(number), number));
    match best.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.abs_diff(line).cmp(&a.1.abs_diff(line)))) {
        Some((_, number)) => format!(
            "The nearest match is line {number}: `{}`. Read the file again and copy the code exactly",
            file.shown_line(number).trim()
        ),
        None => "The file is empty".into(),
    }
}
