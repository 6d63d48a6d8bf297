//! Whether one word took the place of another because something was renamed.

use rustc_hash::FxHashMap;

use super::tokens::{Line, is_word};

/// A word replaced this often, and everywhere in a file, was replaced mechanically.
const SWEEP: usize = 10;

pub struct Names<'a> {
    before: FxHashMap<&'a str, usize>,
    after: FxHashMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    pub fn new(before: &'a [Line], after: &'a [Line]) -> Self {
        let count = |lines: &'a [Line]| {
            let mut counts = FxHashMap::default();
            for word in lines.iter().flat_map(|line| &line.tokens).filter(|token| is_word(token)) {
                *counts.entry(word.as_str()).or_default() += 1;
            }
            counts
        };
        Self { before: count(before), after: count(after) }
    }

    /// Whether `old` left the file and `new` came into it. A swap of `strncpy` for `strcpy` looks the same.
    pub fn displaced(&self, old: &str, new: &str) -> bool {
        self.left(old) > 0 && is_word(new) && !self.before.contains_key(new)
    }

    pub fn swept(&self, old: &str, new: &str) -> bool {
        self.left(old) >= SWEEP && self.after.get(new).is_some_and(|count| *count >= SWEEP)
    }

    /// How many uses a word had, if it has none now.
    fn left(&self, word: &str) -> usize {
        self.before.get(word).copied().filter(|_| !self.after.contains_key(word)).unwrap_or(0)
    }
}

/// Whether a line that declared `old` now declares `new`, with no other change but of names.
pub fn redeclared(before: &[Line], after: &[Line], old: &str, new: &str) -> bool {
    let names = Names::new(before, after);
    let alike = |was: &Line, is: &Line| {
        was.tokens.len() == is.tokens.len()
            && (was.tokens.iter().zip(&is.tokens))
                .all(|(was, is)| if was == old { is == new } else { was == is || names.displaced(was, is) })
    };
    before.iter().filter(|was| declares(was, old)).take(8).any(|was| after.iter().any(|is| alike(was, is)))
}

fn declares(line: &Line, name: &str) -> bool {
    const TAKE_A_VALUE: &[&str] = &[
        "return",
        "if",
        "elif",
        "else",
        "while",
        "unless",
        "until",
        "in",
        "of",
        "is",
        "not",
        "and",
        "or",
        "new",
        "await",
        "yield",
        "throw",
        "raise",
        "case",
        "match",
        "with",
        "assert",
        "goto",
        "go",
        "defer",
        "import",
        "from",
        "use",
        "unsafe",
        "as",
        "range",
        "echo",
        "switch",
        "extends",
        "implements",
    ];
    let tokens = &line.tokens;
    let is_header = tokens.iter().any(|token| matches!(token.as_str(), "def" | "fn" | "func" | "function"));
    (0..tokens.len()).filter(|index| tokens[*index] == name).any(|index| {
        let before = tokens[..index].iter().rev().find(|token| !matches!(token.as_str(), "*" | "**" | "$"));
        let assigned = tokens.get(index + 1).is_some_and(|next| next == "=" || next == ":=");
        // In `a = b * name`, `b` is no type.
        let in_value = tokens[..index].iter().any(|token| token == "=" || token == "return");
        match before.map(String::as_str) {
            None => assigned,
            Some("(" | "," | ")") => is_header && !in_value,
            Some(before) => is_word(before) && !TAKE_A_VALUE.contains(&before) && !in_value,
        }
    })
}
