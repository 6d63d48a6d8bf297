//! One pass over a file's bytes, telling code from comments and strings well enough to count things.

use memchr::memmem;

use super::vocabulary::{TermId, VOCABULARY, Vocabulary};
use super::words;
use crate::source::{Language, RelPath};

/// How a language writes comments and strings.
#[derive(Clone, Copy)]
pub struct Syntax {
    pub language: Language,
    slash_comments: bool,
    hash_comments: bool,
    /// Otherwise `'` opens only a character, and may be a lifetime or a prime.
    single_quoted_strings: bool,
}

impl Syntax {
    pub fn of(path: &RelPath) -> Self {
        const SCRIPTS: &[&str] =
            &["", "sh", "bash", "zsh", "ps1", "pl", "pm", "tcl", "ex", "exs", "r", "R", "jl", "nim", "cr", "pyx", "vy"];
        let language = Language::of(path).unwrap_or(Language::Other);
        let is_script = matches!(language, Language::Python | Language::Ruby) || SCRIPTS.contains(&path.extension());
        Self {
            language,
            slash_comments: !is_script,
            hash_comments: is_script || language == Language::Php,
            single_quoted_strings: is_script
                || matches!(language, Language::Php | Language::JavaScript | Language::TypeScript),
        }
    }
}

/// Counts that no vocabulary could give.
#[derive(Default)]
pub struct Shape {
    /// Like the next two, without white space.
    pub code_bytes: u32,
    pub string_bytes: u32,
    pub comment_bytes: u32,
    pub words: u32,
    /// Opening ones, outside strings and comments.
    pub parentheses: u32,
    pub indexings: u32,
    pub comparisons: u32,
    pub arithmetic: u32,
    pub regex_pieces: u32,
    /// Short literals of punctuation, the mark of a hand-written parser.
    pub delimiters: u32,
    /// Those of them with a carriage return, a tab or a NUL.
    pub control_delimiters: u32,
    /// Those of them with a slash, a backslash or a dot.
    pub path_delimiters: u32,
}

#[derive(Clone, Copy)]
pub struct Hit {
    pub term: TermId,
    pub in_comment: bool,
    pub offset: usize,
}

/// Reports each term in `text`, passing over inline test modules.
pub fn scan(text: &[u8], syntax: Syntax, on_hit: impl FnMut(Hit)) -> Shape {
    let mut scanner = Scanner { syntax, vocabulary: &VOCABULARY, shape: Shape::default(), opener: None, on_hit };
    let mut from = 0;
    while syntax.language == Language::Rust
        && let Some((start, end)) = next_test_module(text, from)
    {
        scanner.code(&text[..start], from);
        from = end;
    }
    scanner.code(text, from);
    scanner.shape
}

/// From a `#[cfg(test)]` on a `mod … {` to the brace that closes it at the same indentation.
fn next_test_module(text: &[u8], from: usize) -> Option<(usize, usize)> {
    /// Bounds the work for each attribute, however long the lines are.
    const NEAR: usize = 400;
    memmem::find_iter(&text[from..], "#[cfg(").map(|at| from + at).find_map(|start| {
        let mut lines = text[start..text.len().min(start + NEAR)].split(|byte| *byte == b'\n');
        let condition = &lines.next()?["#[cfg(".len()..];
        if !condition.starts_with(b"test)") && !condition.starts_with(b"all(test,") {
            return None;
        }
        let opening = lines.find(|line| !line.trim_ascii_start().starts_with(b"#["))?;
        let item = opening.trim_ascii();
        let is_module = item.split(|byte| *byte == b' ').take(2).any(|word| word == b"mod") && item.ends_with(b"{");
        if !is_module {
            return None;
        }
        let indent = &opening[..opening.len() - opening.trim_ascii_start().len()];
        let closing = [b"\n", indent, b"}"].concat();
        Some((start, memmem::find(&text[start..], &closing).map_or(text.len(), |at| start + at + closing.len())))
    })
}

struct Scanner<F> {
    syntax: Syntax,
    vocabulary: &'static Vocabulary,
    shape: Shape,
    /// The last word, if a phrase can start with it.
    opener: Option<TermId>,
    on_hit: F,
}

impl<F: FnMut(Hit)> Scanner<F> {
    fn code(&mut self, text: &[u8], mut at: usize) {
        let (mut bytes, mut parentheses) = (0, 0);
        while let Some(&byte) = text.get(at) {
            if byte.is_ascii_alphabetic() {
                let end = self.word(text, at, false);
                bytes += end - at;
                at = end;
            } else if MATTERS_IN_CODE[usize::from(byte)] {
                at = self.punctuation(text, at);
                bytes += usize::from(byte > b' ');
            } else {
                bytes += usize::from(byte > b' ');
                parentheses += u32::from(byte == b'(');
                at += 1;
            }
        }
        self.shape.code_bytes += bytes as u32;
        self.shape.parentheses += parentheses;
    }

    /// Takes the byte at `at`, with any comment or string that it opens. Returns where code resumes.
    fn punctuation(&mut self, text: &[u8], at: usize) -> usize {
        let Syntax { slash_comments, hash_comments, single_quoted_strings, language } = self.syntax;
        let before = at.checked_sub(1).map_or(b'\n', |before| text[before]);
        match text[at..] {
            [b'\n', ..] => self.opener = None,
            [b'/', b'/', ..] if slash_comments => return self.comment(text, at + 2, b"\n"),
            [b'/', b'*', ..] if slash_comments => return self.comment(text, at + 2, b"*/"),
            [b'#', b'[', ..] if language == Language::Php => {}
            [b'#', ..] if hash_comments => return self.comment(text, at + 1, b"\n"),
            [b'"', b'"', b'"', ..] if !slash_comments => return self.comment(text, at + 3, b"\"\"\""),
            [b'"' | b'`', ..] | [b'\'', b'\\', ..] | [b'\'', _, b'\'', ..] => return self.string(text, at),
            [b'\'', ..] if single_quoted_strings => return self.string(text, at),
            [b'<' | b'>', b' ' | b'=', ..] if before == b' ' => self.shape.comparisons += 1,
            [b'+' | b'-' | b'*', b' ' | b'=', ..] if before == b' ' => self.shape.arithmetic += 1,
            [b'[', b']' | b'"' | b'\'', ..] => {}
            [b'[', ..] if before.is_ascii_lowercase() || before == b')' => self.shape.indexings += 1,
            _ => self.shape.regex_pieces += u32::from(is_regex_piece(&text[at..])),
        }
        at + 1
    }

    fn comment(&mut self, text: &[u8], mut at: usize, closing: &[u8]) -> usize {
        let mut starts = memchr::memchr_iter(closing[0], &text[at..]).map(|length| at + length);
        let end = starts.find(|start| text[*start..].starts_with(closing)).unwrap_or(text.len());
        self.opener = None;
        self.shape.comment_bytes += visible_bytes(&text[at..end]);
        while at < end {
            at = if text[at].is_ascii_alphabetic() { self.word(text, at, true) } else { at + 1 };
        }
        self.opener = None;
        end + closing.len()
    }

    /// A string ends with its line, so that a misread quote spoils no more than that.
    fn string(&mut self, text: &[u8], opening: usize) -> usize {
        let (quote, mut at) = (text[opening], opening + 1);
        while let Some(&byte) = text.get(at).filter(|byte| **byte != quote && **byte != b'\n') {
            if byte.is_ascii_alphabetic() {
                at = self.word(text, at, false);
            } else {
                self.shape.regex_pieces += u32::from(is_regex_piece(&text[at..]));
                at += if byte == b'\\' { 2 } else { 1 };
            }
        }
        let content = &text[opening + 1..at.min(text.len())];
        self.shape.string_bytes += visible_bytes(content);
        if (1..=4).contains(&content.len()) {
            self.short_literal(content);
        }
        at + 1
    }

    fn short_literal(&mut self, mut content: &[u8]) {
        let (mut is_control, mut is_path) = (false, false);
        while let [byte, rest @ ..] = content {
            content = rest;
            if let (b'\\', [escaped, rest @ ..]) = (byte, rest) {
                is_control |= matches!(escaped, b'r' | b't' | b'0');
                is_path |= *escaped == b'\\';
                content = rest;
            } else if byte.is_ascii_alphanumeric() {
                return;
            }
            is_path |= matches!(byte, b'/' | b'.');
        }
        self.shape.delimiters += 1;
        self.shape.control_delimiters += u32::from(is_control);
        self.shape.path_delimiters += u32::from(is_path);
    }

    #[inline(always)]
    fn word(&mut self, text: &[u8], offset: usize, in_comment: bool) -> usize {
        let (key, end) = words::word_at(text, offset);
        self.shape.words += 1;
        let opener = self.opener.take();
        if let Some(word) = self.vocabulary.word(key) {
            (self.on_hit)(Hit { term: word.term, in_comment, offset });
            if let Some(term) = opener.and_then(|first| self.vocabulary.phrase(first, word.term)) {
                (self.on_hit)(Hit { term, in_comment, offset });
            }
            self.opener = word.starts_phrase.then_some(word.term);
        }
        end
    }
}

/// The bytes that [`Scanner::punctuation`] has a case for.
static MATTERS_IN_CODE: [bool; 256] = {
    let (mut table, mut rest) = ([false; 256], b"\n/#\"'`<>+-*[]\\".as_slice());
    while let [byte, others @ ..] = rest {
        table[*byte as usize] = true;
        rest = others;
    }
    table
};

fn is_regex_piece(text: &[u8]) -> bool {
    matches!(text, [b'[', b'^', ..] | [b']', b'+' | b'*', ..] | [b'\\', b's' | b'd' | b'w', b'+' | b'*', ..])
}

fn visible_bytes(text: &[u8]) -> u32 {
    text.iter().map(|byte| u32::from(*byte > b' ')).sum()
}
