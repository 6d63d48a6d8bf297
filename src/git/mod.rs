//! The only way to run git.
//!
//! A repository's configuration can name commands. The flags here disarm all of them except
//! filters, so no caller may run a subcommand that reads the work tree through git: no `status`,
//! no `diff` or `blame` without a revision, no `checkout` or `archive`.

mod blame;
mod history;
mod objects;

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub use blame::{Blamed, Follow};
pub use history::Message;
pub use objects::{Blob, BlobReader};

use crate::error::{IoContext, Result, refusal, refuse};
use crate::text;

const DISARMED: &[&str] = &[
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.quotePath=false",
    "color.ui=false",
    "diff.noprefix=false",
    "diff.relative=false",
    "gc.auto=0",
    "log.showSignature=false",
    "log.follow=false",
    "maintenance.auto=false",
    "safe.bareRepository=explicit",
];

/// A folder inside a git work tree. Paths going in and out are relative to that folder.
#[derive(Clone, Debug)]
pub struct Git {
    folder: PathBuf,
    is_bare: bool,
}

impl Git {
    /// `None` if git is not installed or `folder` is in no work tree.
    pub fn open(folder: &Path) -> Option<Self> {
        let git = Self { folder: folder.to_owned(), is_bare: false };
        (git.line(&["rev-parse", "--is-inside-work-tree"])? == "true").then_some(git)
    }

    /// A bare repository that the user has named, such as a mail archive.
    pub fn bare(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), is_bare: true }
    }

    /// A disarmed command, for callers that stream its output.
    pub fn command(&self) -> Command {
        let mut command = Command::new("git");
        command.arg("-C").arg(&self.folder).args(["--no-pager", "--literal-pathspecs"]);
        command.args(self.is_bare.then_some("--git-dir=."));
        for setting in DISARMED {
            command.args(["-c", setting]);
        }
        // Inherited from a hook, these would point git at another repository.
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_EXTERNAL_DIFF"] {
            command.env_remove(name);
        }
        command
            .envs([
                ("GIT_NO_LAZY_FETCH", "1"),
                ("GIT_ALLOW_PROTOCOL", ""),
                ("GIT_OPTIONAL_LOCKS", "0"),
                ("LC_ALL", "C"),
            ])
            .stdin(Stdio::null());
        command
    }

    pub fn bytes(&self, args: &[&str]) -> Result<Vec<u8>> {
        let output = self.command().args(args).output().doing("run git")?;
        if !output.status.success() {
            let complaint = String::from_utf8_lossy(&output.stderr);
            refuse!("git {} failed: {}", args.first().unwrap_or(&""), text::brief(&complaint, 300));
        }
        Ok(output.stdout)
    }

    pub fn text(&self, args: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).into_owned())
    }

    /// The first line of output, if the command succeeds and prints one.
    pub fn line(&self, args: &[&str]) -> Option<String> {
        self.text(args).ok()?.lines().next().map(str::to_owned)
    }

    fn path(&self, flag: &str) -> Option<PathBuf> {
        let output = self.bytes(&["rev-parse", "--path-format=absolute", flag]).ok()?;
        Path::new(OsStr::from_bytes(output.strip_suffix(b"\n")?)).canonicalize().ok()
    }

    /// The top of the work tree. `core.worktree` can name any folder, so the answer counts only
    /// if it encloses this one and holds a `.git`.
    pub fn top(&self) -> Option<PathBuf> {
        self.path("--show-toplevel").filter(|top| self.folder.starts_with(top) && top.join(".git").exists())
    }

    /// Where this folder lies in the repository's first work tree.
    pub fn in_main_worktree(&self) -> Option<PathBuf> {
        let (top, own, common) = (self.top()?, self.path("--git-dir")?, self.path("--git-common-dir")?);
        // Only the real repository can write this back-reference, so a forged `.git` file
        // cannot join another project's ledger.
        let back = std::fs::read_to_string(own.join("gitdir")).ok()?;
        let registered = own.starts_with(common.join("worktrees"))
            && own.join(back.trim_end_matches('\n')).canonicalize().ok()? == top.join(".git");
        let main = if common.ends_with(".git") { common.parent()? } else { &common };
        let inside = self.folder.strip_prefix(&top).ok()?;
        registered.then(|| main.components().chain(inside.components()).collect())
    }

    /// `None` in a repository with no commit yet.
    pub fn head(&self) -> Option<String> {
        self.commit("HEAD").ok()
    }

    /// The commit that a user's or a model's `revision` names.
    pub fn commit(&self, revision: &str) -> Result<String> {
        self.line(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{revision}^{{commit}}")])
            .filter(|id| id.bytes().all(|b| b.is_ascii_hexdigit()))
            .ok_or_else(|| {
                refusal!(
                    "`{}` names no commit here. Give a branch, tag or commit that exists locally; in a shallow clone, fetch it first",
                    text::brief(revision, 100)
                )
            })
    }

    pub fn merge_base(&self, a: &str, b: &str) -> Option<String> {
        self.line(&["merge-base", a, b])
    }

    /// Every path in the index, submodules' included.
    pub fn tracked(&self) -> Result<Vec<String>> {
        let listing =
            self.bytes(&["ls-files", "-z", "--recurse-submodules"]).or_else(|_| self.bytes(&["ls-files", "-z"]))?;
        Ok(listing
            .split(|byte| *byte == 0)
            .filter_map(|path| std::str::from_utf8(path).ok().filter(|path| !path.is_empty()))
            .map(str::to_owned)
            .collect())
    }
}
