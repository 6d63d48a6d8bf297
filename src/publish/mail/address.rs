//! Addresses that are safe in a header, an envelope and a command line.

use std::fmt;

use crate::error::{Result, refuse};
use crate::text;

/// In lower case, since that is how they are compared and counted.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
pub struct Address(String);

impl Address {
    /// Reads `local@domain`, alone or after a name in angle brackets.
    pub fn parse(written: &str) -> Result<Self> {
        let bare = written
            .split_once('<')
            .and_then(|(_, rest)| rest.split_once('>'))
            .map_or(written, |(inside, _)| inside)
            .trim();
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._+-='".contains(c))
        };
        if written.contains(['\n', '\r'])
            || !bare.split_once('@').is_some_and(|(local, domain)| is_plain(local) && is_plain(domain))
        {
            refuse!("`{}` is not a mail address. Write it as name@example.org", text::brief(written, 100));
        }
        Ok(Self(bare.to_lowercase()))
    }

    pub fn all(written: &[String]) -> Result<Vec<Self>> {
        written.iter().map(|address| Self::parse(address)).collect()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn domain(&self) -> &str {
        self.0.rsplit('@').next().unwrap_or_default()
    }

    /// The address without its `+tag`, and the tag.
    pub fn untagged(&self) -> (Self, Option<&str>) {
        match self.0.split_once('@').and_then(|(local, _)| local.rsplit_once('+')) {
            Some((local, tag)) => (Self(format!("{local}@{}", self.domain())), Some(tag)),
            None => (self.clone(), None),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}
