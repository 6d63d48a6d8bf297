//! Blame as a stream, and the history that a caller needs to judge it.
//!
//! Blame follows lines out of this folder, so paths here start at the top of the repository.

use std::io::{BufRead, BufReader};
use std::ops::RangeInclusive;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::Instant;

use super::Git;
use crate::error::{IoContext, Result, refusal};
use crate::text;

/// The lines that one commit wrote in one file.
#[derive(Clone, Debug, Default)]
pub struct Blamed {
    pub commit: String,
    pub time: i64,
    pub path: String,
    /// The parent commit and the file's path there, unless the file is new.
    pub previous: Option<(String, String)>,
    /// Each line's number in the blamed revision, and in this commit.
    pub lines: Vec<(u32, u32)>,
}

/// What blame looks through. Each costs more than the one before.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Follow {
    RenamedFiles,
    WhiteSpace,
    MovedLines,
}

impl Git {
    /// A path in this folder, as seen from the top.
    pub fn path_from_top(&self, path: &str) -> String {
        self.line(&["rev-parse", "--show-prefix"]).unwrap_or_default() + path
    }

    pub fn text_from_top(&self, commit: &str, path: &str) -> Option<String> {
        text::decode(&self.bytes(&["cat-file", "blob", &format!("{commit}:{path}")]).ok()?)
    }

    /// Blames lines of a committed file. Commits come newest first, so a caller that stops early
    /// never pays for old history. The stream ends at `deadline`, or where git fails.
    pub fn blame(
        &self,
        commit: &str,
        path: &str,
        lines: RangeInclusive<u32>,
        follow: Follow,
        deadline: Instant,
    ) -> Result<impl Iterator<Item = Blamed> + use<>> {
        let path = self.line(&["rev-parse", "--show-cdup"]).unwrap_or_default() + path;
        let range = format!("-L{},{}", lines.start(), lines.end());
        let mut args = vec!["blame", "--incremental", "--no-textconv", "--no-ext-diff", "--no-ignore-revs-file"];
        args.extend(match follow {
            Follow::RenamedFiles => &[][..],
            Follow::WhiteSpace => &["-w"],
            Follow::MovedLines => &["-w", "-M", "-C"],
        });
        args.extend([&range, commit, "--", &path]);
        let mut output = self.stream(&args, deadline)?;
        let mut times = std::collections::HashMap::new();
        let mut entries = std::iter::from_fn(move || {
            let mut entry = read_entry(&mut output)?;
            // Git gives a commit's time only once.
            entry.time = *times.entry(entry.commit.clone()).or_insert(entry.time);
            Some(entry)
        })
        .peekable();
        Ok(std::iter::from_fn(move || {
            let mut blamed = entries.next()?;
            while let Some(more) = entries.next_if(|next| next.commit == blamed.commit && next.path == blamed.path) {
                blamed.lines.extend(more.lines);
            }
            Some(blamed)
        }))
    }

    /// What a commit removed and added, in the files where it changed a line that holds `word`.
    pub fn lines_changed_with(&self, parent: &str, commit: &str, word: &str, deadline: Instant) -> [String; 2] {
        let search = format!("-G{word}");
        let args = ["diff-tree", "-r", "-p", "-U0", "--no-textconv", "--no-ext-diff", &search, parent, commit];
        let mut sides = [String::new(), String::new()];
        for line in self.stream(&args, deadline).into_iter().flatten() {
            for (side, sign) in sides.iter_mut().zip(['-', '+']) {
                side.extend(line.strip_prefix(sign).into_iter().flat_map(|line| [line, "\n"]));
            }
        }
        sides
    }

    fn stream(&self, args: &[&str], deadline: Instant) -> Result<Stream> {
        let mut command = self.command();
        command.args(args).env("GIT_FLUSH", "1").stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().doing("run git")?;
        let output = child.stdout.take().ok_or_else(|| refusal!("git opened no pipe"))?;
        let (sender, lines) = sync_channel(1024);
        std::thread::spawn(move || {
            let mut lines = BufReader::new(output).split(b'\n').map_while(|line| line.ok());
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Ok(Stream { child, lines, deadline })
    }
}

/// Lines of git's output, until a deadline. Dropping it stops git.
struct Stream {
    child: Child,
    lines: Receiver<String>,
    deadline: Instant,
}

impl Iterator for Stream {
    type Item = String;

    fn next(&mut self) -> Option<String> {
        // Past the deadline, this still gives what has already arrived.
        self.lines.recv_timeout(self.deadline.saturating_duration_since(Instant::now())).ok()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn read_entry(output: &mut Stream) -> Option<Blamed> {
    let header = output.next()?;
    let mut words = header.split(' ');
    let commit = words.next()?.to_owned();
    let mut number = || words.next()?.parse::<u32>().ok();
    let (then, now, count) = (number()?, number()?, number()?);
    let mut entry =
        Blamed { commit, lines: (0..count).map(|offset| (now + offset, then + offset)).collect(), ..Blamed::default() };
    loop {
        match output.next()?.split_once(' ') {
            Some(("committer-time", time)) => entry.time = time.parse().unwrap_or(0),
            Some(("previous", place)) => {
                entry.previous = place.split_once(' ').map(|(parent, path)| (parent.to_owned(), unquote(path)));
            }
            Some(("filename", path)) => return Some(Blamed { path: unquote(path), ..entry }),
            _ => {}
        }
    }
}

/// Git quotes a path that holds a quote, a backslash or a control character.
fn unquote(path: &str) -> String {
    let Some(quoted) = path.strip_prefix('"').and_then(|path| path.strip_suffix('"')) else { return path.to_owned() };
    let mut chars = quoted.chars();
    std::iter::from_fn(|| match chars.next()? {
        '\\' => chars.next().map(|escaped| match escaped {
            't' => '\t',
            'n' => '\n',
            other => other,
        }),
        plain => Some(plain),
    })
    .collect()
}
