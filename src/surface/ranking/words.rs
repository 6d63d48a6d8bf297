//! Splitting identifiers and prose into words.

/// A word in any case: exact up to twelve letters, a hash beyond.
pub type Key = u64;

/// The word that starts at the letter `text[start]`, and where it ends. `HTTPServer` is two words.
#[inline(always)]
pub fn word_at(text: &[u8], start: usize) -> (Key, usize) {
    let extend = |key: Key, letter: u8| key.rotate_left(5) ^ Key::from(letter & 31);
    let (mut before, mut key, mut end) = (0, 0, start);
    while let Some(&letter @ b'A'..=b'Z') = text.get(end) {
        (before, key, end) = (key, extend(key, letter), end + 1);
    }
    if end > start + 1 && text.get(end).is_some_and(u8::is_ascii_lowercase) {
        return (before, end - 1);
    }
    while let Some(&letter @ b'a'..=b'z') = text.get(end) {
        (key, end) = (extend(key, letter), end + 1);
    }
    (key, end)
}

pub fn keys(text: &str) -> impl Iterator<Item = Key> {
    let mut rest = text.as_bytes();
    std::iter::from_fn(move || {
        let (key, end) = word_at(rest, rest.iter().position(u8::is_ascii_alphabetic)?);
        rest = &rest[end..];
        Some(key)
    })
}
