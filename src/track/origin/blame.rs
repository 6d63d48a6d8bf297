//! Blame that looks through moves, renames and formatting.

use crate::error::{Result, refusal};
use crate::git::Git;
use crate::source::RelPath;

/// The suspected commit for these lines of `path` at `head`, and how it was found.
pub fn suspect(git: &Git, head: &str, path: &RelPath, lines: &[u32]) -> Result<(String, String)> {
    let blamed = git.blame(head, path.as_str(), lines)?;
    let newest = blamed
        .into_iter()
        .max_by_key(|line| line.time)
        .ok_or_else(|| refusal!("git blames no commit for these lines"))?;
    Ok((newest.commit, "blame, through moves, renames and white space".into()))
}
