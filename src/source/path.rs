//! Paths that cannot leave the root.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, refuse};
use crate::text;

const MAX_PATH_BYTES: usize = 1024;

/// A path below the root: relative, `/`-separated, with no `.`, `..` or `.git` part.
/// The empty path is the root itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

impl RelPath {
    pub fn new(path: &str) -> Result<Self> {
        let shown = || text::clip(&text::visible_name(path), 200);
        if path.starts_with('/') || path.contains('\0') || path.len() > MAX_PATH_BYTES {
            refuse!("`{}` is not a path inside the audited tree. Give one relative to its root", shown());
        }
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." if parts.pop().is_some() => {}
                ".." => refuse!("`{}` leads outside the audited tree. Give a path below its root", shown()),
                _ if part.eq_ignore_ascii_case(".git") => {
                    refuse!("`{}` is inside .git, which is outside the audited tree", shown())
                }
                _ => parts.push(part),
            }
        }
        Ok(Self(parts.join("/")))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn join(&self, below: &str) -> Result<Self> {
        if self.is_root() || below.starts_with('/') {
            Self::new(below)
        } else {
            Self::new(&format!("{}/{below}", self.0))
        }
    }

    pub fn parent(&self) -> Self {
        Self(self.0.rsplit_once('/').map_or("", |(folder, _)| folder).to_owned())
    }

    /// The folders that hold this path, nearest first, ending with the root.
    pub fn ancestors(&self) -> impl Iterator<Item = Self> + use<> {
        let first = (!self.is_root()).then(|| self.parent());
        std::iter::successors(first, |folder| (!folder.is_root()).then(|| folder.parent()))
    }

    pub fn name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    pub fn stem(&self) -> &str {
        self.name().rsplit_once('.').map_or(self.name(), |(stem, _)| stem)
    }

    pub fn extension(&self) -> &str {
        self.name().rsplit_once('.').map_or("", |(_, extension)| extension)
    }

    /// Whether this is `folder` or lies below it.
    pub fn is_within(&self, folder: &Self) -> bool {
        self.below(folder).is_some()
    }

    /// What is left of this path after `folder`.
    pub fn below(&self, folder: &Self) -> Option<&str> {
        let rest = self.0.strip_prefix(&folder.0)?;
        if folder.is_root() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    /// Whether the last parts of this path are exactly `tail`.
    pub fn ends_with(&self, tail: &str) -> bool {
        self.0.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
    }
}

impl TryFrom<String> for RelPath {
    type Error = Error;

    fn try_from(path: String) -> Result<Self> {
        Self::new(&path)
    }
}

impl AsRef<std::path::Path> for RelPath {
    fn as_ref(&self) -> &std::path::Path {
        self.0.as_ref()
    }
}

/// Safe on one line of a prompt or a terminal, whatever the file is called.
impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&if self.is_root() { ".".to_owned() } else { text::visible_name(&self.0) })
    }
}
