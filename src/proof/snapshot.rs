//! Read-only copies of the tree, and the warm build that lies beneath them. Runs share both and change neither.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::disk;
use crate::error::{IoContext, Result};
use crate::git::Git;
use crate::project::Project;
use crate::source::{MAX_FILE_BYTES, RelPath, Tree};
use crate::{digest, files};

const MAX_DIRTY_LISTED: usize = 50;
/// The time of every file that is as the warm build saw it, so that build tools find it fresh.
const LONG_AGO: Duration = Duration::from_secs(1_000_000_000);

/// What `bugs prepare` built: `src` holds outputs inside the tree, and `cache` those outside.
pub struct Warm {
    pub folder: PathBuf,
    _in_use: fs::File,
}

impl Warm {
    pub const SOURCES: &str = "sources.json";

    pub fn store(project: &Project) -> PathBuf {
        project.folder.join("warm")
    }

    pub fn current(project: &Project) -> Result<Option<Self>> {
        let Some(name) = files::read_if_present(&Self::store(project).join("current"))? else { return Ok(None) };
        let folder = Self::store(project).join(String::from_utf8_lossy(&name).trim());
        if folder.is_dir() { Ok(Some(Self { _in_use: hold(&folder)?, folder })) } else { Ok(None) }
    }

    fn sources(&self) -> Result<BTreeMap<RelPath, String>> {
        Ok(files::read_if_present(&self.folder.join(Self::SOURCES))?
            .map(|json| serde_json::from_slice(&json))
            .transpose()?
            .unwrap_or_default())
    }
}

pub struct Snapshot {
    pub tree: PathBuf,
    pub state: State,
    _in_use: fs::File,
}

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    pub commit: Option<String>,
    pub dirty: Vec<RelPath>,
}

impl Snapshot {
    /// The work tree as it stands: uncommitted edits in, `.git` and ignored files out. Reused while nothing changes.
    pub fn of_work_tree(project: &Project, warm: Option<&Warm>) -> Result<Self> {
        let tree = &project.tree;
        let (listing, commit) = rayon::join(|| tree.listing(), || tree.head());
        let stamp = |path: &RelPath| {
            let about = tree.absolute(path).symlink_metadata().ok()?;
            Some(format!("{} {} {} {}.{}", path.as_str(), about.ino(), about.len(), about.ctime(), about.ctime_nsec()))
        };
        let stamps: Vec<String> = listing.files.par_iter().chain(&listing.symlinks).filter_map(stamp).collect();
        Self::cached(project, warm, stamps.iter().chain(&commit), |copier| {
            copier.copy_work_tree(tree)?;
            Ok(State {
                dirty: commit.as_deref().map(|commit| dirty_files(tree, commit)).transpose()?.unwrap_or_default(),
                commit: commit.clone(),
            })
        })
    }

    /// A commit's files, read from git's objects, so the user's checkout is never touched.
    pub fn of_commit(project: &Project, warm: Option<&Warm>, git: &Git, commit: &str) -> Result<Self> {
        Self::cached(project, warm, [&format!("commit {commit}")], |copier| {
            let mut reader = git.blob_reader()?;
            for (path, blob) in git.files_at(commit)? {
                let (Ok(path), Some(content)) = (RelPath::new(&path), reader.read(&blob)?) else { continue };
                if blob.symlink {
                    disk::link(&copier.to, &path, Path::new(std::ffi::OsStr::from_bytes(&content)))?;
                } else {
                    copier.write(&path, &content, blob.executable)?;
                }
            }
            Ok(State { commit: Some(commit.to_owned()), dirty: Vec::new() })
        })
    }

    fn cached<'a>(
        project: &Project,
        warm: Option<&Warm>,
        key: impl IntoIterator<Item = &'a String>,
        fill: impl FnOnce(&mut Copier) -> Result<State>,
    ) -> Result<Self> {
        let store = project.folder.join("snapshots");
        let warm_name = warm.map(|warm| warm.folder.as_os_str().as_bytes()).unwrap_or_default();
        let folder = store.join(digest::of([digest::of(key, 64).as_bytes(), warm_name], 20));
        let turn = disk::lock_file(&store.join("turn"))?;
        turn.lock().on("lock", &store)?;
        let state_file = folder.join("state.json");
        if !state_file.exists() {
            remove_unused(&store, &folder)?;
            disk::remove(&folder)?;
            let mut copier = Copier::new(&folder.join("src"), warm.map(Warm::sources).transpose()?)?;
            files::replace(&state_file, &serde_json::to_vec(&fill(&mut copier)?)?)?;
        }
        let state = serde_json::from_slice(&fs::read(&state_file).on("read", &state_file)?)?;
        Ok(Self { tree: folder.join("src"), state, _in_use: hold(&folder)? })
    }

    /// A regular file's content. Links are not followed: they could lead anywhere on the host.
    pub fn read(&self, path: &RelPath) -> Option<Vec<u8>> {
        self.kind_of(path)?.is_file().then(|| fs::read(self.tree.join(path)).ok())?
    }

    /// What stands at `path`, if no link leads there.
    pub fn kind_of(&self, path: &RelPath) -> Option<fs::Metadata> {
        let about = self.tree.join(path).symlink_metadata().ok()?;
        path.ancestors()
            .all(|folder| self.tree.join(folder).symlink_metadata().is_ok_and(|about| about.is_dir()))
            .then_some(about)
    }
}

fn hold(folder: &Path) -> Result<fs::File> {
    let lock = disk::lock_file(&folder.join("in-use"))?;
    lock.lock_shared().on("lock", folder)?;
    Ok(lock)
}

/// Removes the folders in `store`, other than `kept`, that no run holds.
pub fn remove_unused(store: &Path, kept: &Path) -> Result<()> {
    for folder in fs::read_dir(store)
        .on("read", store)?
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && path != kept)
    {
        let lock = disk::lock_file(&folder.join("in-use"))?;
        if lock.try_lock().is_ok() {
            disk::remove(&folder)?;
        }
    }
    Ok(())
}

fn dirty_files(tree: &Tree, commit: &str) -> Result<Vec<RelPath>> {
    let mut dirty: Vec<RelPath> =
        tree.changed_since(commit, &tree.listing().files.iter().collect::<Vec<_>>())?.into_iter().cloned().collect();
    let committed = tree.require_git("a snapshot")?.files_at(commit)?;
    dirty.extend(
        committed
            .keys()
            .filter_map(|path| RelPath::new(path).ok())
            .filter(|path| tree.absolute(path).symlink_metadata().is_err()),
    );
    dirty.truncate(MAX_DIRTY_LISTED);
    Ok(dirty)
}

/// Writes a tree's files. Their times follow their content, since an old time on new content would
/// make a build tool reuse a stale result.
pub struct Copier {
    to: PathBuf,
    /// The content that the warm build saw, if there is one.
    built: Option<BTreeMap<RelPath, String>>,
    now: SystemTime,
    pub written: BTreeMap<RelPath, String>,
}

impl Copier {
    pub fn new(to: &Path, built: Option<BTreeMap<RelPath, String>>) -> Result<Self> {
        files::create_private_dir(to.parent().unwrap_or(to))?;
        disk::create_folder(to)?;
        Ok(Self { to: to.to_owned(), built, now: SystemTime::now(), written: BTreeMap::new() })
    }

    pub fn is_as_written(about: &fs::Metadata) -> bool {
        about.modified().is_ok_and(|modified| modified == SystemTime::UNIX_EPOCH + LONG_AGO)
    }

    pub fn copy_work_tree(&mut self, tree: &Tree) -> Result<()> {
        for path in &tree.listing().files {
            // A file that cannot be read is left out, as the map leaves it out.
            let Ok((mut file, size)) = tree.open_listed(path) else { continue };
            let executable = file.metadata().is_ok_and(|about| about.mode() & 0o100 != 0);
            if size > MAX_FILE_BYTES {
                let place = disk::clear_place(&self.to, path)?;
                fs::File::create(&place)
                    .and_then(|mut copy| std::io::copy(&mut file, &mut copy))
                    .on("copy", path.as_ref())?;
                disk::finish_file(&place, executable, self.now)?;
            } else {
                let mut content = Vec::with_capacity(size as usize);
                file.read_to_end(&mut content).on("read", path.as_ref())?;
                self.write(path, &content, executable)?;
            }
        }
        for path in &tree.listing().symlinks {
            // A link out of the root would lead a package manager on the host there.
            if let (Ok(Some(real)), false) = (tree.locate(path.as_str()), path.is_root()) {
                disk::link(
                    &self.to,
                    path,
                    &Path::new(&"../".repeat(path.ancestors().count() - 1)).join(".").join(real),
                )?;
            }
        }
        Ok(())
    }

    fn write(&mut self, path: &RelPath, content: &[u8], executable: bool) -> Result<()> {
        let id = digest::of([content], 16);
        let is_built = self.built.as_ref().is_none_or(|built| built.get(path) == Some(&id));
        self.written.insert(path.clone(), id);
        disk::write(
            &self.to,
            path,
            content,
            executable,
            if is_built { SystemTime::UNIX_EPOCH + LONG_AGO } else { self.now },
        )
    }
}
