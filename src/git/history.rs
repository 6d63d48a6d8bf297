//! Questions about commits.

use super::Git;
use crate::error::Result;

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
}
