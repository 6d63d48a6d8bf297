//! The only place where audited code runs: in a sandbox, on a snapshot, to judge a proof.

mod bench;
mod bisect;
mod bundle;
mod deps;
mod disk;
mod judge;
mod log;
mod minimize;
mod prepare;
mod reach;
mod sandbox;
mod slot;
mod snapshot;
mod staging;
mod trial;
mod tripwire;
mod workspace;

use serde::Serialize;

pub use bisect::{Bisection, bisect};
pub use bundle::{export, script as reproducer_script};
pub use deps::Toolchains;
pub use judge::run;
pub use log::{Diagnosis, diagnose, telling_part};
pub use minimize::minimize;
pub use prepare::{PrepareOptions, prepare};
pub use sandbox::Sandbox;

use crate::error::Result;
use crate::project::Project;

/// Whether proofs can run in a project, and if not the one thing to do.
#[derive(Serialize)]
pub struct Readiness {
    pub ready: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

pub fn readiness(project: &Project) -> Result<Readiness> {
    let remedy = match Sandbox::checked(&project.home, &project.settings.proof)? {
        Err(unavailable) => Some(unavailable),
        Ok(_) if project.settings.proof.runner.is_some() => None,
        Ok(_) => deps::absent(project)
            .map(|what| format!("{what} are not on this machine. Run `bugs prepare` in the project")),
    };
    Ok(Readiness { ready: remedy.is_none(), remedy })
}
