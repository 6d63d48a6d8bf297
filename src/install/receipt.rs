//! What an install found and made, so that an uninstall takes away exactly that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::config::Home;
use crate::error::{IoContext, Result};
use crate::{digest, files};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Receipt {
    pub installed: bool,
    /// The file did not exist.
    pub created: bool,
    /// The user's own file or server entry that ours replaced.
    pub displaced: Option<String>,
    /// Objects and lists that were added to hold ours, as dotted keys.
    pub containers: BTreeSet<String>,
    /// List entries of ours that the user already had.
    pub already_listed: BTreeSet<String>,
    /// The file as it was, kept only if undoing the edits would not give the same bytes.
    pub original: Option<String>,
    /// A digest of the file as it was written. `original` holds only while that stands.
    pub written: Option<String>,
}

impl Receipt {
    pub fn note_written(&mut self, text: &str) {
        self.written = Some(digest::of([text], 32));
    }

    /// The original, if nobody has changed the file since.
    pub fn original_of(&self, present: &str) -> Option<String> {
        self.original.clone().filter(|_| self.written == Some(digest::of([present], 32)))
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct Receipts {
    #[serde(skip)]
    file: PathBuf,
    files: BTreeMap<PathBuf, Receipt>,
    created_folders: BTreeSet<PathBuf>,
}

impl Receipts {
    pub fn load(home: &Home) -> Result<Self> {
        let file = home.data.join("install.json");
        let stored = files::read_if_present(&file)?.map(|json| serde_json::from_slice(&json)).transpose()?;
        Ok(Self { file, ..stored.unwrap_or_default() })
    }

    pub fn of(&self, path: &Path) -> Receipt {
        self.files.get(path).cloned().unwrap_or_default()
    }

    /// Call before writing `path`.
    pub fn keep(&mut self, path: &Path, receipt: Receipt) -> Result<()> {
        let folders = path.ancestors().skip(1).chain(self.file.ancestors().skip(1));
        self.created_folders.extend(folders.filter(|folder| !folder.exists()).map(Path::to_owned));
        self.files.insert(path.to_owned(), receipt);
        self.save()
    }

    pub fn forget(&mut self, path: &Path) -> Result<()> {
        if self.files.remove(path).is_none() {
            Ok(())
        } else if !self.files.is_empty() {
            self.save()
        } else if self.file.exists() {
            self.remove_file(&self.file)
        } else {
            Ok(())
        }
    }

    /// Removes a file, and the folders that were made for it if they are now empty.
    pub fn remove_file(&self, path: &Path) -> Result<()> {
        std::fs::remove_file(path).on("remove", path)?;
        for folder in path.ancestors().filter(|folder| self.created_folders.contains(*folder)) {
            let _ = std::fs::remove_dir(folder);
        }
        Ok(())
    }

    fn save(&self) -> Result<()> {
        files::replace(&self.file, &serde_json::to_vec_pretty(self)?)
    }
}
