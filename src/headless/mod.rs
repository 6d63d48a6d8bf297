//! `bugs audit`: the four phases with no chat. Agents act through the same tools, so the same rules hold.

mod agent;
mod back_off;
mod budget;
mod conductor;
mod display;
mod ending;
mod launch;
mod task;

use std::path::PathBuf;
use std::time::Duration;

pub use agent::{Agent, Cli};
pub use conductor::conduct;

use crate::audit::{dispatch, prompt};
use crate::error::Result;
use crate::files;
use crate::finding::Target;
use crate::ledger::Audit;
use crate::project::Project;

pub struct Options {
    pub agent: Agent,
    pub model: Option<String>,
    pub jobs: usize,
    pub passes: u32,
    pub budget_usd: Option<f64>,
    /// For each agent.
    pub timeout: Duration,
    pub explore: bool,
}

/// The map's own targets that fall to this audit, each with its place among all shards' targets.
pub fn own_targets(project: &Project, audit: &Audit) -> Result<Vec<(u32, Target)>> {
    let is_own = |place: u32| audit.shard.is_none_or(|(index, total)| place % total == index - 1);
    Ok((0..).zip(dispatch::plan(project, audit, Vec::new(), true)?).filter(|(place, _)| is_own(*place)).collect())
}

/// Queues the map's choice, unless an explorer or an earlier run has queued something.
fn queue_default(project: &Project, audit: &Audit) -> Result<()> {
    if project.ledger.hunts_of(&audit.id)?.is_empty() {
        dispatch::queue(project, audit, own_targets(project, audit)?, 1)
    } else {
        Ok(())
    }
}

/// For a machine with no agent: writes each open hunt's prompt to a file, and returns the files.
pub fn write_prompts(project: &Project, audit: &Audit) -> Result<Vec<PathBuf>> {
    queue_default(project, audit)?;
    let hunts = project.ledger.hunts_of(&audit.id)?;
    let write = |hunt: &crate::finding::Hunt| {
        let file = project.folder.join("prompts").join(&audit.id).join(format!("{:03}.txt", hunt.position + 1));
        files::replace(&file, format!("{}\n", prompt::for_hunt(project, hunt)?).as_bytes()).map(|()| file)
    };
    hunts.iter().filter(|hunt| !hunt.state.is_examined()).map(write).collect()
}
