//! File operations on folders that sandboxed code has written to. None of them follows a link.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::error::{IoContext, Result, refuse};
use crate::source::RelPath;

/// The user that the sandbox becomes when root starts it.
pub const NOBODY: u32 = 65_534;

/// Whether this process is the machine's root, and not only root of a user namespace.
pub fn is_root() -> bool {
    let maps_to_root =
        || fs::read_to_string("/proc/self/uid_map").map_or(true, |map| map.split_whitespace().take(2).eq(["0", "0"]));
    rustix::process::geteuid().is_root() && maps_to_root()
}

/// Makes something the sandbox's own.
pub fn hand_over(path: &Path) -> Result<()> {
    static IS_ROOT: std::sync::LazyLock<bool> = std::sync::LazyLock::new(is_root);
    if *IS_ROOT { std::os::unix::fs::lchown(path, Some(NOBODY), Some(NOBODY)).on("hand over", path) } else { Ok(()) }
}

pub fn create_folder(path: &Path) -> Result<()> {
    match fs::create_dir(path) {
        Ok(()) => hand_over(path),
        Err(_) if path.symlink_metadata().is_ok_and(|about| about.is_dir()) => Ok(()),
        Err(error) => Err(error).on("create", path),
    }
}

/// Makes room for a new entry below `base`, refusing a path that goes through a link.
pub fn clear_place(base: &Path, path: &RelPath) -> Result<PathBuf> {
    for folder in path.ancestors().collect::<Vec<_>>().iter().rev().skip(1) {
        if base.join(folder).symlink_metadata().is_ok_and(|about| !about.is_dir()) {
            refuse!("`{path}` lies below `{folder}`, which is a link or a file. Give a real path inside the tree");
        }
        create_folder(&base.join(folder))?;
    }
    let place = base.join(path);
    remove(&place)?;
    Ok(place)
}

pub fn write(base: &Path, path: &RelPath, content: &[u8], executable: bool, modified: SystemTime) -> Result<()> {
    let place = clear_place(base, path)?;
    fs::write(&place, content).on("write", &place)?;
    finish_file(&place, executable, modified)
}

pub fn finish_file(place: &Path, executable: bool, modified: SystemTime) -> Result<()> {
    let file = fs::File::open(place).on("write", place)?;
    file.set_permissions(fs::Permissions::from_mode(if executable { 0o755 } else { 0o644 }))
        .and_then(|()| file.set_modified(modified))
        .on("write", place)?;
    hand_over(place)
}

pub fn link(base: &Path, path: &RelPath, target: &Path) -> Result<()> {
    let place = clear_place(base, path)?;
    std::os::unix::fs::symlink(target, &place).on("link", &place)?;
    hand_over(&place)
}

/// Everything below `base`, each with its path from there.
pub fn entries(base: &Path) -> impl Iterator<Item = (PathBuf, fs::Metadata)> {
    let relative = move |entry: walkdir::DirEntry| {
        Some((entry.path().strip_prefix(base).ok()?.to_owned(), entry.path().symlink_metadata().ok()?))
    };
    WalkDir::new(base).min_depth(1).into_iter().flatten().filter_map(relative)
}

/// Lays a copy of `from` over `to`, keeping the times that build tools go by.
pub fn copy_over(from: &Path, to: &Path) -> Result<()> {
    for (path, about) in entries(from) {
        let (source, place) = (from.join(&path), to.join(&path));
        if !about.is_dir() || !place.symlink_metadata().is_ok_and(|there| there.is_dir()) {
            remove(&place)?;
        }
        if about.is_dir() {
            create_folder(&place)?;
        } else if about.is_symlink() {
            fs::read_link(&source).and_then(|target| std::os::unix::fs::symlink(target, &place)).on("copy", &source)?;
        } else if about.is_file() {
            fs::copy(&source, &place).on("copy", &source)?;
            finish_file(&place, about.mode() & 0o100 != 0, about.modified().on("copy", &source)?)?;
        }
    }
    Ok(())
}

/// The space that `base` takes. Each entry counts for a block, so that empty files are bounded too.
pub fn used_bytes(base: &Path) -> u64 {
    entries(base).map(|(_, about)| (about.blocks() * 512).max(4096) / about.nlink().max(1)).sum()
}

/// Removes a file or a folder, also one whose permissions were taken away.
pub fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Err(_) => return Ok(()),
        Ok(about) if !about.is_dir() => return fs::remove_file(path).on("remove", path),
        Ok(_) => {}
    }
    if fs::remove_dir_all(path).is_ok() {
        return Ok(());
    }
    let mut folders = vec![path.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, fs::Permissions::from_mode(0o700));
        let inside = fs::read_dir(&folder).into_iter().flatten().flatten();
        folders
            .extend(inside.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path()));
    }
    fs::remove_dir_all(path).on("remove", path)
}

/// Opens a file that exists only to be locked.
pub fn lock_file(path: &Path) -> Result<fs::File> {
    crate::files::create_private_dir(path.parent().unwrap_or(path))?;
    fs::File::options().append(true).create(true).open(path).on("open", path)
}

/// Undoes [`hand_over`] for a whole folder.
pub fn take_back(base: &Path) -> Result<()> {
    let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
    let mut all = entries(base).map(|(path, _)| base.join(path)).chain([base.to_owned()]);
    all.try_for_each(|path| std::os::unix::fs::lchown(&path, Some(user), Some(group)).on("take back", &path))
}
