//! Where the tool keeps its own files, outside any audited tree.

use std::path::{Path, PathBuf};

use crate::digest;
use crate::error::{IoContext, Result, refusal};
use crate::files;

#[derive(Clone, Debug)]
pub struct Home {
    pub data: PathBuf,
    pub settings_file: PathBuf,
}

impl Home {
    pub fn from_environment() -> Result<Self> {
        if let Some(home) = std::env::var_os("BUGS_HOME").filter(|home| !home.is_empty()) {
            let data = std::path::absolute(home).doing("resolve BUGS_HOME")?;
            // An agent's server gets BUGS_HOME even where the user's settings lie elsewhere.
            let settings_file = std::env::var_os("BUGS_CONFIG").map_or_else(|| data.join("config.toml"), PathBuf::from);
            return Ok(Self { settings_file, data });
        }
        let (data, config) = dirs::data_dir()
            .zip(dirs::config_dir())
            .ok_or_else(|| refusal!("there is no home folder. Set BUGS_HOME"))?;
        Ok(Self { data: data.join("bugs"), settings_file: config.join("bugs/config.toml") })
    }

    /// The folder with the ledger of the project at `location`.
    pub fn project_folder(&self, location: &Path) -> Result<PathBuf> {
        let own = self.unlinked_folder(location);
        Ok(match files::read_if_present(&own.join("link"))? {
            Some(name) => own.with_file_name(String::from_utf8_lossy(&name).trim()),
            None => own,
        })
    }

    /// Makes `location` use the ledger in `folder`, or its own again.
    pub fn link(&self, location: &Path, folder: Option<&Path>) -> Result<()> {
        let own = self.unlinked_folder(location);
        let name = folder.unwrap_or(&own).file_name().unwrap_or_default();
        files::replace(&own.join("link"), name.as_encoded_bytes())
    }

    fn unlinked_folder(&self, location: &Path) -> PathBuf {
        let name: String = location
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .filter(char::is_ascii_alphanumeric)
            .take(40)
            .collect();
        self.data.join("projects").join(format!("{name}-{}", digest::of([location.as_os_str().as_encoded_bytes()], 16)))
    }
}
