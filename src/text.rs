//! Text from users, models and audited code: decoding it, and keeping it inert.

use std::fmt::Write;

/// Decodes a file as an editor would: by its BOM, else UTF-8, else Latin-1, with `\n` line ends.
/// `None` for binary data.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let text = encoding_of(bytes)?.decode(bytes).0;
    Some(if !text.contains('\r') {
        text.into_owned()
    } else if text.contains('\n') {
        text.replace("\r\n", "\n")
    } else {
        text.replace('\r', "\n")
    })
}

/// The encoding that [`decode`] would use.
pub fn encoding_of(bytes: &[u8]) -> Option<&'static encoding_rs::Encoding> {
    if let Some((encoding, _)) = encoding_rs::Encoding::for_bom(bytes) {
        return Some(encoding);
    }
    let head = &bytes[..bytes.len().min(4096)];
    let zeros = |parity: usize| head.iter().skip(parity).step_by(2).filter(|b| **b == 0).count();
    let mostly = head.len() * 2 / 5;
    match (zeros(0), zeros(1)) {
        (0, odd) if odd > mostly => Some(encoding_rs::UTF_16LE),
        (even, 0) if even > mostly => Some(encoding_rs::UTF_16BE),
        // A stray NUL in a comment must not hide a source file from the audit.
        (even, odd) if even + odd > 2.max(head.len() / 200) => None,
        _ if std::str::from_utf8(bytes).is_ok() => Some(encoding_rs::UTF_8),
        _ => Some(encoding_rs::WINDOWS_1252),
    }
}

/// Shows control, invisible and direction-changing characters as escapes: they may be the bug.
pub fn visible(text: &str) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~' | b'\n' | b'\t')) {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_hidden(c) {
            let _ = write!(shown, "\\u{{{:x}}}", u32::from(c));
        } else {
            shown.push(c);
        }
    }
    shown
}

fn is_hidden(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c,
            '\u{ad}' | '\u{34f}' | '\u{61c}' | '\u{115f}' | '\u{1160}' | '\u{180e}' | '\u{3164}' | '\u{feff}' | '\u{ffa0}'
            | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{206f}'
            | '\u{fff9}'..='\u{fffb}' | '\u{fffe}' | '\u{ffff}' | '\u{e0000}'..='\u{e01ef}')
}

/// [`visible`] for names, where a line break is no layout but part of the name.
pub fn visible_name(name: &str) -> String {
    let shown = visible(name);
    if shown.contains(['\n', '\t']) { shown.replace('\n', "\\n").replace('\t', "\\t") } else { shown }
}

/// Prose folded onto one line, so that it cannot leave a slot, a cell or a header.
pub fn one_line(text: &str) -> String {
    visible(&text.split_whitespace().collect::<Vec<_>>().join(" "))
}

/// At most `limit` characters, ending in an ellipsis if cut.
pub fn clip(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    text.chars().take(limit.saturating_sub(1)).chain(['…']).collect()
}

/// [`one_line`] and [`clip`] together.
pub fn brief(text: &str, limit: usize) -> String {
    clip(&one_line(text), limit)
}

pub fn without_space(text: &str) -> String {
    text.chars().filter(|c| !c.is_whitespace()).collect()
}

/// The candidate most like `word`.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clip(word, 200).to_lowercase();
    candidates.into_iter().min_by_key(|candidate| strsim::osa_distance(&word, &candidate.to_lowercase()))
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The text, unless it is absent or blank.
pub fn stated(text: Option<String>) -> Option<String> {
    text.filter(|text| !text.trim().is_empty())
}

/// The first `count` characters, as of a commit id.
pub fn start(text: &str, count: usize) -> &str {
    text.char_indices().nth(count).map_or(text, |(end, _)| &text[..end])
}

/// Serialised JSON with hidden characters as `\u` escapes: the same data, safe on a terminal.
pub fn json_safe(json: &str) -> String {
    if json.is_ascii() && !json.contains('\u{7f}') {
        return json.to_owned();
    }
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if is_hidden(c) {
            safe.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")));
        } else {
            safe.push(c);
        }
    }
    safe
}

/// `text` in the encoding of `original`, if that is Latin-1, and else in UTF-8.
pub fn encode_like(original: &[u8], text: String) -> Vec<u8> {
    match encoding_of(original) {
        Some(encoding) if encoding == encoding_rs::WINDOWS_1252 => encoding.encode(&text).0.into_owned(),
        _ => text.into_bytes(),
    }
}

/// A regular expression of the program's own, compiled on first use.
macro_rules! pattern {
    ($source:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($source).expect("a valid pattern"));
        &*PATTERN
    }};
}

pub(crate) use pattern;
