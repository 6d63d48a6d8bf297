//! `bugs doctor`.

use std::path::Path;

use super::{Exit, output};
use crate::doctor::{self, Health};
use crate::error::Result;

/// Check the hosts, the server, the sandbox and the toolchains
#[derive(clap::Args)]
pub struct Doctor {
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub(super) fn run(self, root: &Path) -> Result<Exit> {
        let findings = doctor::examine(root)?;
        if self.json {
            output::json(&serde_json::json!({ "checks": findings }))?;
        } else {
            output::lines(
                &findings
                    .iter()
                    .map(|finding| format!("{:8} {:13} {}\n", finding.health, finding.check, finding.detail))
                    .collect::<String>(),
            )?;
        }
        Ok(Exit::of(findings.iter().all(|finding| finding.health != Health::Failed)))
    }
}
