//! One run's throwaway folders. Each command gets a fresh tree; only the build cache carries over within the run.

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::deps::Dependencies;
use super::sandbox::{Execution, Job, Layer, Places, Sandbox, View};
use super::slot::Slot;
use super::snapshot::{Snapshot, Warm};
use super::{disk, staging};
use crate::error::Result;
use crate::progress::Progress;
use crate::project::Project;
use crate::source::RelPath;

/// Files laid over the snapshot, whole.
pub type Overlay = BTreeMap<RelPath, Vec<u8>>;

pub struct Workspace<'a> {
    project: &'a Project,
    sandbox: &'a Sandbox,
    snapshot: &'a Snapshot,
    warm: Option<&'a Warm>,
    dependencies: &'a Dependencies,
    progress: &'a Progress,
    slot: Slot,
    view: View,
    /// What the last command saw, and since when. A build tool must see every change as newer than its cache.
    laid: BTreeMap<RelPath, (Option<Vec<u8>>, SystemTime)>,
    pub places: Places,
}

/// A command's result, and the first file of the audited code that it changed or shadowed.
pub struct Outcome {
    pub execution: Execution,
    pub tampered: Option<String>,
}

impl<'a> Workspace<'a> {
    pub fn open(bench: &'a super::bench::Bench, snapshot: &'a Snapshot) -> Result<Self> {
        let (project, sandbox, warm) = (bench.project, &bench.sandbox, bench.warm.as_ref());
        let slot = Slot::take(project, bench.progress)?;
        let cache = slot.folder.join("cache");
        disk::create_folder(&cache)?;
        if let Some(warm) = warm.filter(|_| !sandbox.has_overlay() && !sandbox.is_runner()) {
            disk::copy_over(&warm.folder.join("cache"), &cache)?;
        }
        bench.dependencies.furnish_cache(&cache)?;
        let places = sandbox.places(&slot.folder.join("src"), &cache, &slot.folder.join("scratch"));
        let view = bench.dependencies.view(project, &places);
        Ok(Self {
            project,
            sandbox,
            snapshot,
            warm,
            dependencies: &bench.dependencies,
            progress: bench.progress,
            slot,
            view,
            laid: BTreeMap::new(),
            places,
        })
    }

    pub fn execute(&mut self, overlay: &Overlay, command: &str, timeout: Duration) -> Result<Outcome> {
        let tree = self.slot.folder.join("src");
        let mut beneath: Vec<PathBuf> =
            self.warm.map(|warm| warm.folder.join("src")).into_iter().chain([self.snapshot.tree.clone()]).collect();
        disk::remove(&tree)?;
        disk::create_folder(&tree)?;
        if !self.sandbox.has_overlay() {
            beneath.drain(..).try_for_each(|lower| disk::copy_over(&lower, &tree))?;
        }
        if !self.sandbox.is_runner() {
            self.dependencies.furnish_tree(&tree, &self.places, |path| self.snapshot.kind_of(path).is_some())?;
        }
        self.lay(&tree, overlay)?;
        let before = stamps(&tree);
        let warm_cache = self.warm.filter(|_| self.sandbox.has_overlay()).map(|warm| warm.folder.join("cache"));
        let job = Job {
            command,
            tree: Layer { writable: tree.clone(), beneath },
            cache: Layer { writable: self.slot.folder.join("cache"), beneath: warm_cache.into_iter().collect() },
            scratch: &self.slot.folder.join("scratch"),
            measured: &self.slot.folder,
            view: &self.view,
            limits: &self.project.settings.proof,
            timeout,
        };
        let execution = self.sandbox.execute(&job, self.progress)?;
        Ok(Outcome { execution, tampered: self.tampering(&before, &stamps(&tree)) })
    }

    fn lay(&mut self, tree: &Path, overlay: &Overlay) -> Result<()> {
        let now = SystemTime::now();
        for path in overlay.keys() {
            self.laid.entry(path.clone()).or_insert((None, now));
        }
        for (path, (content, since)) in &mut self.laid {
            let wanted = overlay.get(path).cloned().or_else(|| self.snapshot.read(path));
            if wanted != *content {
                (*content, *since) = (wanted, now);
            }
            if let Some(content) = content {
                let executable = content.starts_with(b"#!")
                    || self.snapshot.kind_of(path).is_some_and(|about| about.mode() & 0o100 != 0);
                disk::write(tree, path, content, executable, *since)?;
            }
        }
        Ok(())
    }

    /// A file that was changed and then restored has a new stamp all the same.
    fn tampering(&self, before: &Stamps, after: &Stamps) -> Option<String> {
        let changed = before.keys().chain(after.keys()).filter(|path| before.get(*path) != after.get(*path));
        changed.filter_map(|path| RelPath::new(path.to_str()?).ok()).find_map(|path| {
            match self.snapshot.kind_of(&path) {
                Some(about) => (about.is_dir() || staging::is_guarded(&path))
                    .then(|| format!("it changed, touched or removed {path}")),
                None if before.contains_key(Path::new(path.as_str())) => None,
                None => staging::shadowed_module(self.snapshot, &path)
                    .map(|hidden| format!("it created {path}, which shadows {hidden}")),
            }
        })
    }
}

type Stamps = BTreeMap<PathBuf, (u64, i64, i64, u64)>;

fn stamps(tree: &Path) -> Stamps {
    let files = disk::entries(tree).filter(|(_, about)| !about.is_dir());
    files.map(|(path, about)| (path, (about.ino(), about.ctime(), about.ctime_nsec(), about.len()))).collect()
}
