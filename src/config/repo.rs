//! `bugs.toml` in the audited repository. It is untrusted, so it can name no command and no address.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::error::{Result, refuse};

pub const REPO_CONFIG: &str = "bugs.toml";
const MAX_BYTES: usize = 1 << 20;
const PRESETS: &str = include_str!("../../skill/scopes.toml");

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RepoConfig {
    /// What hunters are told they are up against.
    #[serde(alias = "system_name")]
    pub system: Option<String>,
    pub threat_model: Option<String>,
    /// Relative to the root.
    pub pins: Vec<String>,
    /// Globs, as in `.gitignore`.
    #[serde(alias = "excludes")]
    pub exclude: Vec<String>,
    /// How many unpinned files each pinned scope keeps a place for.
    pub unpinned: Option<usize>,
    pub scopes: BTreeMap<String, NamedScope>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NamedScope {
    pub path: String,
    #[serde(default, alias = "system_name")]
    pub system: Option<String>,
    /// Relative to `path`.
    #[serde(default)]
    pub pins: Vec<String>,
    /// More pins, by the component that they belong to.
    #[serde(default)]
    pub components: BTreeMap<String, Vec<String>>,
}

impl RepoConfig {
    /// Reads the file, if there is one, and adds the preset scopes that it does not redefine.
    pub fn parse(bytes: Option<&[u8]>) -> Result<Self> {
        let bytes = bytes.unwrap_or_default();
        if bytes.len() > MAX_BYTES {
            refuse!("{REPO_CONFIG} is larger than the limit of 1 MiB. Shorten it");
        }
        let mut config: Self = super::from_table(super::parse_table(bytes, REPO_CONFIG)?, REPO_CONFIG)?;
        let presets: Self = super::from_table(super::parse_table(PRESETS.as_bytes(), "presets")?, "presets")?;
        for (name, preset) in presets.scopes {
            config.scopes.entry(name).or_insert(preset);
        }
        Ok(config)
    }
}
