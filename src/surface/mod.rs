//! Phase 1: which files deserve a hunter, and why.

mod context;
mod dependencies;
mod focus;
mod memory;
mod overview;
mod pins;
mod ranking;
mod scope;
mod selection;
mod since;
mod targets;

use serde::{Deserialize, Serialize};

pub use dependencies::Dependency;
pub use memory::{Hunted, Memory};
pub use pins::MissingPin;
pub use ranking::{Evidence, dump_signals, is_test};
pub use scope::Scope;
pub use selection::{MAX_LIMIT, Request, Survey, survey};
pub use since::Since;
pub use targets::Choice;

use crate::finding::Criterion;
use crate::source::{RelPath, Skipped};

/// The outcome of mapping, as an audit stores it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Map {
    pub scope: Scope,
    /// Best first.
    pub files: Vec<MappedFile>,
    pub missing_pins: Vec<MissingPin>,
    /// A line for each of the best files, chosen or not.
    pub shortlist: Vec<String>,
    /// A line for each folder with files that the shortlist leaves out.
    pub folders: Vec<String>,
    /// Folders with source that the scope does not cover.
    pub outside_scope: Vec<RelPath>,
    pub excluded: Vec<Excluded>,
    pub skipped: Vec<Skipped>,
    /// How many files were ranked.
    pub ranked: usize,
    pub since: Option<Since>,
    pub focus: Option<String>,
    pub dependencies: Vec<Dependency>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MappedFile {
    pub path: RelPath,
    pub pinned: bool,
    pub component: Option<String>,
    pub lines: u32,
    pub criteria: Vec<Criterion>,
    pub evidence: Vec<Evidence>,
    pub context: String,
    pub hunted: Hunted,
}

/// What one `exclude` pattern in `bugs.toml` kept from the audit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Excluded {
    pub pattern: String,
    pub files: usize,
}
