//! Hashes and random names. Both are stored, so the hash must never change.

use std::fmt::Write;

use sha2::{Digest, Sha256};

use crate::error::{Result, refusal};

/// The first `digits` hex digits of a hash over `parts`.
pub fn of<P: AsRef<[u8]>>(parts: impl IntoIterator<Item = P>, digits: usize) -> String {
    let mut hasher = Sha256::new();
    for part in parts {
        hasher.update((part.as_ref().len() as u64).to_le_bytes());
        hasher.update(part);
    }
    let mut name = hex(&hasher.finalize());
    name.truncate(digits);
    name
}

/// An unguessable name such as `h-3f9c…`.
pub fn random(prefix: &str, bytes: usize) -> Result<String> {
    let mut noise = vec![0; bytes];
    getrandom::fill(&mut noise).map_err(|error| refusal!("the system gave no random bytes: {error}"))?;
    Ok(format!("{prefix}-{}", hex(&noise)))
}

pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}
