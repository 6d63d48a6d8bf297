//! The words that suggest each criterion.

use std::cmp::Reverse;
use std::sync::LazyLock;

use regex::Regex;

use crate::finding::Criterion;
use crate::source::SourceFile;

static SIGNALS: LazyLock<Vec<(Criterion, Regex)>> = LazyLock::new(|| {
    [
        (Criterion::UntrustedInput, "recv|request|packet|mmio|payload|header|parse|read_exact|guest"),
        (Criterion::UnsafeFfi, r#"unsafe|extern "c"|memcpy|strcpy|transmute|from_raw|ctypes"#),
        (Criterion::AuthSecrets, "authenticat|authoriz|password|secret|credential|permission|token"),
        (Criterion::SystemResources, "cgroup|mmap|ioctl|rawfd|spawn|socket|chown|mount"),
        (Criterion::CryptoProtocol, "crypt|hmac|cipher|handshake|nonce|signature|protocol"),
        (Criterion::Deserialization, "deserializ|unmarshal|decode|pickle|snapshot|restore|migrat"),
    ]
    .into_iter()
    .map(|(criterion, words)| (criterion, Regex::new(&format!("(?i-u){words}")).expect("a valid pattern")))
    .collect()
});

/// The criteria that a file shows, with how often, most often first.
pub fn count(file: &SourceFile) -> Vec<(Criterion, usize)> {
    let counts = SIGNALS.iter().map(|(criterion, words)| (*criterion, words.find_iter(shipped(file)).count()));
    let mut counts: Vec<_> = counts.filter(|(_, count)| *count > 0).collect();
    counts.sort_by_key(|(_, count)| Reverse(*count));
    counts
}

pub fn first_line(file: &SourceFile, criterion: Criterion) -> Option<u32> {
    let (_, words) = SIGNALS.iter().find(|(known, _)| *known == criterion)?;
    Some(file.line_at(words.find(shipped(file))?.start()))
}

/// The text before an inline test module.
fn shipped(file: &SourceFile) -> &str {
    file.text().split("#[cfg(test)]\nmod ").next().unwrap_or_default()
}
