//! The audited tree, and confined reads from it.

use std::fs;
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{Listing, RelPath, SourceFile};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::git::Git;
use crate::text;

/// Above the largest source files that people write or amalgamate.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// Remembers its listing, so open a new one for each request.
pub struct Tree {
    root: PathBuf,
    git: Option<Git>,
    pub(super) listing: OnceLock<Listing>,
}

impl Tree {
    pub fn open(root: &Path) -> Result<Self> {
        let root = root.canonicalize().ok().filter(|root| root.is_dir()).ok_or_else(|| {
            refusal!("the root {} is not a folder. Pass the project's folder as --root or BUGS_ROOT", root.display())
        })?;
        Ok(Self { git: Git::open(&root), root, listing: OnceLock::new() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn git(&self) -> Option<&Git> {
        self.git.as_ref()
    }

    pub fn head(&self) -> Option<String> {
        self.git()?.head()
    }

    pub fn absolute(&self, path: &RelPath) -> PathBuf {
        self.root.join(path)
    }

    /// The real place of an existing file or folder, given by a relative or absolute path.
    /// Refuses one that a `..` or a symlink takes outside the root.
    pub fn locate(&self, path: &str) -> Result<Option<RelPath>> {
        let outside = || {
            refusal!(
                "`{}` is outside the audited tree {}. Give a path below it",
                text::brief(path, 200),
                self.root.display()
            )
        };
        let joined = if path.starts_with('/') { PathBuf::from(path) } else { self.absolute(&RelPath::new(path)?) };
        match joined.canonicalize() {
            Ok(real) => {
                let inside = real.strip_prefix(&self.root).ok().and_then(Path::to_str).ok_or_else(outside)?;
                RelPath::new(inside).map(Some)
            }
            Err(_) if joined.starts_with(&self.root) => Ok(None),
            Err(_) => Err(outside()),
        }
    }

    /// The real place of `path`, if that is a regular file inside the root.
    pub fn real_file(&self, path: &RelPath) -> Option<RelPath> {
        self.locate(path.as_str()).ok().flatten().filter(|real| self.absolute(real).is_file())
    }

    pub fn is_file(&self, path: &RelPath) -> bool {
        self.real_file(path).is_some()
    }

    pub fn is_folder(&self, path: &RelPath) -> bool {
        matches!(self.locate(path.as_str()), Ok(Some(real)) if self.absolute(&real).is_dir())
    }

    /// The file that a person or a model means: by its path, or by the end of its path.
    pub fn find_file(&self, name: &str) -> Result<RelPath> {
        let name = name.trim();
        let slashed = name.replace('\\', "/");
        for spelling in [name, &slashed] {
            if let Some(path) = self.locate(spelling)? {
                if self.absolute(&path).is_file() {
                    return Ok(path);
                }
                refuse!("`{path}` is not a regular file. Name a source file");
            }
        }
        let tail = slashed.trim_start_matches("./");
        let shown = text::brief(name, 200);
        match self.listing().files.iter().filter(|path| path.ends_with(tail)).collect::<Vec<_>>()[..] {
            [only] => Ok(only.clone()),
            [] => match self.nearest_file(tail) {
                Some(nearest) => refuse!("there is no file `{shown}` in the audited tree. The nearest is `{nearest}`"),
                None => refuse!("there is no file `{shown}` in the audited tree"),
            },
            ref several => {
                let names: Vec<String> = several.iter().take(12).map(|path| format!("`{path}`")).collect();
                refuse!(
                    "`{shown}` is ambiguous: {} files end that way, such as {}. Give more of the path",
                    several.len(),
                    names.join(", ")
                )
            }
        }
    }

    /// The file whose name, and then whose path, is most like `wanted`.
    pub fn nearest_file(&self, wanted: &str) -> Option<&RelPath> {
        let wanted = text::clip(wanted.strip_prefix(self.root.to_str()?).unwrap_or(wanted), 300);
        let name = wanted.rsplit('/').next()?;
        let unlikeness =
            |path: &RelPath| 2 * strsim::levenshtein(name, path.name()) + strsim::levenshtein(&wanted, path.as_str());
        self.listing().files.iter().min_by_key(|path| unlikeness(path))
    }

    pub fn read(&self, path: &RelPath) -> Result<SourceFile> {
        let text = text::decode(&self.read_bytes(path)?)
            .ok_or_else(|| refusal!("`{path}` is a binary file. Name a source file"))?;
        Ok(SourceFile::new(path.clone(), text))
    }

    pub fn read_bytes(&self, path: &RelPath) -> Result<Vec<u8>> {
        let real =
            self.locate(path.as_str())?.ok_or_else(|| refusal!("there is no file `{path}` in the audited tree"))?;
        let mut content = Vec::new();
        self.read_listed(&real, &mut content)?;
        Ok(content)
    }

    /// Reads a path from [`Tree::listing`], which follows no symlink, into a reusable buffer.
    pub fn read_listed(&self, path: &RelPath, content: &mut Vec<u8>) -> Result<()> {
        let (file, size) = self.open_listed(path)?;
        if size > MAX_FILE_BYTES {
            refuse!("`{path}` is larger than the limit of {} MiB", MAX_FILE_BYTES >> 20);
        }
        content.clear();
        content.reserve(size as usize);
        file.take(size).read_to_end(content).on("read", path.as_ref())?;
        Ok(())
    }

    /// Opens a listed file of any size, and gives that size.
    pub fn open_listed(&self, path: &RelPath) -> Result<(fs::File, u64)> {
        // Non-blocking, or opening a FIFO would wait for a writer.
        let mut options = fs::File::options();
        let file = options.read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(self.absolute(path));
        let file = file.on("read", path.as_ref())?;
        let about = file.metadata().on("read", path.as_ref())?;
        if !about.is_file() {
            refuse!("`{path}` is not a regular file. Name a source file");
        }
        Ok((file, about.len()))
    }
}
