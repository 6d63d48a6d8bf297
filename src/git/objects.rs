//! Reading committed files, and comparing work-tree files with them, with no filter run.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use sha2::Digest;

use super::Git;
use crate::digest;
use crate::error::{IoContext, Result, refusal};

/// A file in a commit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Blob {
    pub id: String,
    pub executable: bool,
    pub symlink: bool,
}

impl Blob {
    /// Whether a work-tree file has this content, allowing for git's line-end conversion.
    pub fn holds(&self, content: &[u8]) -> bool {
        let named = |content: &[u8]| {
            let header = format!("blob {}\0", content.len());
            self.id
                == match self.id.len() {
                    64 => digest::hex(&sha2::Sha256::new().chain_update(&header).chain_update(content).finalize()),
                    _ => digest::hex(&sha1::Sha1::new().chain_update(&header).chain_update(content).finalize()),
                }
        };
        named(content)
            || (content.contains(&b'\r') && named(&content.iter().copied().filter(|b| *b != b'\r').collect::<Vec<_>>()))
    }
}

impl Git {
    /// The files of a commit, by path.
    pub fn files_at(&self, commit: &str) -> Result<BTreeMap<String, Blob>> {
        let listing = self.text(&["ls-tree", "-r", "-z", commit])?;
        Ok(listing
            .split('\0')
            .filter_map(|entry| {
                let (about, path) = entry.split_once('\t')?;
                let (mode, id) = about.split_once(" blob ")?;
                let blob = Blob { id: id.to_owned(), executable: mode == "100755", symlink: mode == "120000" };
                Some((path.to_owned(), blob))
            })
            .collect())
    }

    pub fn file_at(&self, commit: &str, path: &str) -> Option<Vec<u8>> {
        self.bytes(&["cat-file", "blob", &format!("{commit}:./{path}")]).ok()
    }

    pub fn blob_reader(&self) -> Result<BlobReader> {
        let mut command = self.command();
        command.args(["cat-file", "--batch"]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().doing("run git")?;
        let (requests, replies) =
            child.stdin.take().zip(child.stdout.take()).ok_or_else(|| refusal!("git opened no pipe"))?;
        Ok(BlobReader { child, requests, replies: BufReader::new(replies) })
    }
}

/// Reads many blobs through one process.
pub struct BlobReader {
    child: Child,
    requests: ChildStdin,
    replies: BufReader<ChildStdout>,
}

impl BlobReader {
    /// `None` if a partial clone lacks the object.
    pub fn read(&mut self, blob: &Blob) -> Result<Option<Vec<u8>>> {
        let mut header = String::new();
        writeln!(self.requests, "{}", blob.id)
            .and_then(|()| self.replies.read_line(&mut header))
            .doing("read from git")?;
        let Some(size) = header.split_whitespace().nth(2).and_then(|size| size.parse::<u64>().ok()) else {
            return Ok(None);
        };
        let mut content = Vec::new();
        self.replies.by_ref().take(size + 1).read_to_end(&mut content).doing("read from git")?;
        content.pop();
        Ok(Some(content))
    }
}

impl Drop for BlobReader {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
