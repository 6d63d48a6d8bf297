//! Questions about commits.

use super::Git;
use crate::error::Result;

/// Where a line comes from.
#[derive(Clone, Debug, Default)]
pub struct Blamed {
    pub commit: String,
    pub time: i64,
    /// Its path from the top of the repository, and its number, in that commit.
    pub path: String,
    pub line: u32,
    pub text: String,
}

pub struct Message {
    pub id: String,
    pub subject: String,
    pub body: String,
}

impl Git {
    /// The newest commits that `revisions` select, children before parents.
    pub fn messages(&self, revisions: &[&str], limit: usize) -> Result<Vec<Message>> {
        let limit = format!("--max-count={limit}");
        let args =
            [&["log", "-z", "--date-order", "--no-notes", "--format=%H%n%s%n%b", &limit], revisions, &["--"]].concat();
        let parse = |entry: &str| {
            let mut parts = entry.splitn(3, '\n').map(str::to_owned);
            Some(Message { id: parts.next()?, subject: parts.next()?, body: parts.next().unwrap_or_default() })
        };
        Ok(self.text(&args)?.split('\0').filter_map(parse).collect())
    }

    /// The local branch that the remote calls its default, else the usual names, else the current one.
    pub fn default_branch(&self) -> Option<String> {
        let remote = self.line(&["symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"]);
        let local = remote.as_deref().and_then(|remote| remote.strip_prefix("origin/"));
        let names = [local, remote.as_deref(), Some("main"), Some("master"), Some("trunk"), Some("HEAD")];
        names.into_iter().flatten().find(|name| self.commit(name).is_ok()).map(str::to_owned)
    }

    pub fn subject(&self, commit: &str) -> Result<String> {
        Ok(self.text(&["log", "-1", "--format=%s", commit, "--"])?.trim_end().to_owned())
    }

    /// When a commit was made, in seconds since 1970.
    pub fn time_of(&self, commit: &str) -> Option<i64> {
        self.line(&["log", "-1", "--format=%ct", commit, "--"])?.parse().ok()
    }

    /// The author's address for each recent commit that changed `path`.
    pub fn authors_of(&self, path: &str) -> Vec<String> {
        self.text(&["log", "-200", "--no-merges", "--format=%ae", "HEAD", "--", path])
            .unwrap_or_default()
            .lines()
            .map(str::to_owned)
            .collect()
    }

    /// The contents that the newest `limit` commits on any branch brought, newest first.
    pub fn added_blobs(&self, limit: usize) -> Result<Vec<super::Blob>> {
        let limit = format!("--max-count={limit}");
        let changes = self.text(&[
            "log",
            "--all",
            "--root",
            &limit,
            "--raw",
            "--no-abbrev",
            "--no-renames",
            "--diff-filter=AM",
            "--format=",
        ])?;
        let ids = changes.lines().filter_map(|change| change.strip_prefix(':')?.split(' ').nth(3));
        Ok(ids.map(|id| super::Blob { id: id.to_owned(), executable: false, symlink: false }).collect())
    }

    pub fn is_ancestor(&self, ancestor: &str, of: &str) -> bool {
        self.bytes(&["merge-base", "--is-ancestor", ancestor, of]).is_ok()
    }

    /// A commit and its first parents, newest first, down to those that `floor` contains.
    pub fn first_parents(&self, commit: &str, floor: Option<&str>) -> Result<Vec<String>> {
        let floor = floor.map(|floor| format!("^{floor}"));
        let args: Vec<&str> =
            ["rev-list", "--first-parent", commit].into_iter().chain(floor.as_deref()).chain(["--"]).collect();
        Ok(self.text(&args)?.lines().map(str::to_owned).collect())
    }

    /// Whether a shallow clone's history is cut off at this commit.
    pub fn is_shallow_boundary(&self, commit: &str) -> bool {
        let shallow = self.line(&["rev-parse", "--path-format=absolute", "--git-path", "shallow"]);
        shallow
            .and_then(|file| std::fs::read_to_string(file).ok())
            .is_some_and(|cut| cut.lines().any(|line| line == commit))
    }

    /// The oldest tag that contains a commit.
    pub fn first_tag_with(&self, commit: &str) -> Option<String> {
        let order = ["--sort=version:refname", "--sort=creatordate"];
        self.line(&[
            "for-each-ref",
            "--count=1",
            order[0],
            order[1],
            "--format=%(refname:short)",
            "--contains",
            commit,
            "refs/tags",
        ])
    }

    /// Blames lines of a committed file, following moves and ignoring white space.
    pub fn blame(&self, commit: &str, path: &str, lines: &[u32]) -> Result<Vec<Blamed>> {
        let ranges: Vec<String> =
            lines.chunk_by(|a, b| a + 1 == *b).map(|run| format!("-L{},{}", run[0], run[run.len() - 1])).collect();
        let mut args = vec!["blame", "--line-porcelain", "--no-textconv", "--no-ignore-revs-file", "-w", "-M", "-C"];
        args.extend(ranges.iter().map(String::as_str).chain([commit, "--", path]));
        let mut blamed = Vec::new();
        let mut current = Blamed::default();
        for line in self.text(&args)?.split('\n') {
            if let Some(text) = line.strip_prefix('\t') {
                blamed.push(Blamed { text: text.to_owned(), ..std::mem::take(&mut current) });
            } else if current.commit.is_empty() {
                let mut words = line.split(' ');
                current.commit = words.next().unwrap_or_default().to_owned();
                current.line = words.next().and_then(|number| number.parse().ok()).unwrap_or(1);
            } else if let Some(time) = line.strip_prefix("committer-time ") {
                current.time = time.parse().unwrap_or(0);
            } else if let Some(path) = line.strip_prefix("filename ") {
                path.clone_into(&mut current.path);
            }
        }
        Ok(blamed)
    }
}
