//! Writing the tool's own files: private, and whole or not at all.

use std::fs;
use std::io::Write;
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use crate::error::{IoContext, Result};

/// Creates a folder, and any missing parents, for its owner alone.
pub fn create_private_dir(path: &Path) -> Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path).on("create", path)
}

/// Replaces a file in one step. A new file is private; an old one keeps its mode and its symlink.
pub fn replace(path: &Path, content: &[u8]) -> Result<()> {
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    create_private_dir(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder).on("write in", folder)?;
    draft.write_all(content).on("write", path)?;
    if let Ok(old) = fs::metadata(path) {
        draft.as_file().set_permissions(old.permissions()).on("write", path)?;
    }
    draft.as_file().sync_all().on("write", path)?;
    draft.persist(path).map_err(|failure| failure.error).on("replace", path)?;
    Ok(())
}

/// A file's bytes, or `None` if there is no such file.
pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(None),
        read => read.map(Some).on("read", path),
    }
}
