//! One audited project, opened for one request: its tree, its settings and its ledger.

use std::path::{Path, PathBuf};

use crate::config::{Home, REPO_CONFIG, RepoConfig, Settings};
use crate::error::{IoContext, Result, refuse};
use crate::git::Git;
use crate::ledger::Ledger;
use crate::source::{RelPath, Tree};

pub struct Project {
    pub tree: Tree,
    pub home: Home,
    /// Holds the ledger, the reports and the proofs' caches.
    pub folder: PathBuf,
    pub settings: Settings,
    pub ledger: Ledger,
}

/// The root when none is given: the enclosing git work tree, else the current folder.
pub fn default_root() -> Result<PathBuf> {
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).doing("find the current folder")?;
    Ok(Git::open(&here).and_then(|git| git.top()).unwrap_or(here))
}

/// What identifies a project: its root, or the same folder in the repository's first work tree.
pub fn location_of(tree: &Tree) -> PathBuf {
    tree.git().and_then(Git::in_main_worktree).unwrap_or_else(|| tree.root().to_owned())
}

impl Project {
    pub fn open(root: &Path) -> Result<Self> {
        let tree = Tree::open(root)?;
        let home = Home::from_environment()?;
        let existing = home.data.ancestors().find_map(|folder| folder.canonicalize().ok());
        if existing.is_some_and(|folder| folder.starts_with(tree.root())) {
            refuse!(
                "the ledger's folder {} is inside the audited tree {}. Pass the project's own folder as --root, or set BUGS_HOME to a folder outside it",
                home.data.display(),
                tree.root().display()
            );
        }
        let location = location_of(&tree);
        let settings = Settings::load(&home, &location)?;
        let folder = home.project_folder(&location)?;
        Ok(Self { ledger: Ledger::open(&folder)?, tree, home, folder, settings })
    }

    /// `bugs.toml`, with the preset scopes.
    pub fn config(&self) -> Result<RepoConfig> {
        let path = RelPath::new(REPO_CONFIG)?;
        let is_there = self.tree.absolute(&path).symlink_metadata().is_ok();
        RepoConfig::parse(is_there.then(|| self.tree.read_bytes(&path)).transpose()?.as_deref())
    }

    /// What the project is called where others see it.
    pub fn name(&self) -> String {
        let folder = || self.tree.root().file_name().unwrap_or_default().to_string_lossy().into_owned();
        crate::text::brief(&self.config().ok().and_then(|config| config.system).unwrap_or_else(folder), 120)
    }

    /// The name that the history records for the person at the command line.
    pub fn user(&self) -> String {
        let from_system = || ["USER", "LOGNAME"].iter().find_map(|name| std::env::var(name).ok());
        crate::text::brief(&self.settings.user.clone().or_else(from_system).unwrap_or_else(|| "user".into()), 100)
    }
}
