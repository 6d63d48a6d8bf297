//! Citations as people write them.

use std::sync::LazyLock;

use regex::Regex;

use super::{RelPath, Tree};
use crate::error::Result;

/// A file name and perhaps lines, not yet checked against the tree.
#[derive(Debug, PartialEq, Eq)]
pub struct Reference<'a> {
    pub name: &'a str,
    /// First and last, in order.
    pub lines: Option<(u32, u32)>,
}

static LINES: LazyLock<Regex> = LazyLock::new(|| {
    let opener = r"(?::\s*L?|\#L?|,?\s+\(?(?i:lines?)\s*|,?\s+L|\()";
    let column = r"(?:[:C][0-9]+)?";
    let dash = r"\s*(?:[-‐‑‒–—−]+|\.\.=?|to)\s*L?";
    Regex::new(&format!(r"{opener}([0-9]+){column}(?:{dash}([0-9]+){column})?(?:,\s*[0-9]+)*[):.,]?$"))
        .expect("a valid pattern")
});

impl<'a> Reference<'a> {
    /// Reads `a.rs`, `a.rs:5`, `a.rs:5-9`, `a.rs:276:35`, `a.rs#L5-L9` and `a.rs, lines 5–9`.
    pub fn parse(citation: &'a str) -> Self {
        let bare = |text: &'a str| text.trim().trim_matches(['`', '"', '\'']);
        let citation = bare(citation);
        let citation = citation.strip_prefix("file://").unwrap_or(citation);
        let Some(found) = LINES.captures(citation) else {
            return Self { name: citation, lines: None };
        };
        let number = |group| found.get(group).map(|digits| digits.as_str().parse().unwrap_or(u32::MAX));
        let first = number(1).unwrap_or(1);
        let last = number(2).unwrap_or(first);
        Self { name: bare(&citation[..found.get_match().start()]), lines: Some((first.min(last), first.max(last))) }
    }
}

impl Reference<'_> {
    /// The file that a citation names, and its lines. A file really called `a:1` wins over line 1 of `a`.
    pub fn resolve(tree: &Tree, citation: &str) -> Result<(RelPath, Option<(u32, u32)>)> {
        if let Some(path) = tree.locate(citation).ok().flatten().filter(|path| tree.is_file(path)) {
            return Ok((path, None));
        }
        let reference = Reference::parse(citation);
        Ok((tree.find_file(reference.name)?, reference.lines))
    }

    /// The citations in prose, each with only the last part of its path. One with no file, such as `line 12`,
    /// has an empty name.
    pub fn all_in(prose: &str) -> Vec<Reference<'_>> {
        static CITED: LazyLock<Regex> = LazyLock::new(|| {
            let lines = r"[0-9]+(?:(?:\s*[-–—]\s*L?|,)[0-9]+)*";
            let name = r"[\w.@+-]*[^\W\d][\w.@+-]*";
            let after_name = format!(
                r"(?<a>{name})`?(?::L?|\#L)(?<b>{lines})|(?<c>[\w@+-]+\.\w+)`?,? \(?(?:at )?lines? (?<d>{lines})"
            );
            let before_name =
                format!(r"\b(?i:lines?) (?<f>{lines})(?: (?:of|in) `?(?:\S*[/\\])?(?<e>[\w.@+-]+\.\w+))?");
            Regex::new(&format!("{after_name}|{before_name}")).expect("a valid pattern")
        });
        let parse = |found: regex::Captures<'_>| {
            let group = |names: [&str; 3]| {
                names.iter().find_map(|name| found.name(name)).map_or("", |part| &prose[part.range()])
            };
            let numbers = || {
                group(["b", "d", "f"])
                    .split(|c: char| !c.is_ascii_digit())
                    .filter_map(|digits| digits.parse::<u32>().ok())
            };
            Reference { name: group(["a", "c", "e"]), lines: numbers().min().zip(numbers().max()) }
        };
        CITED.captures_iter(prose).map(parse).collect()
    }
}
