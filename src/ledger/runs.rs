//! The records of proof runs.

use rusqlite::params;

use super::Ledger;
use crate::error::{Result, refusal};
use crate::finding::Run;
use crate::text;

impl Ledger {
    pub fn add_run(&self, run: &Run) -> Result<()> {
        self.insert_run(run, false).map(drop)
    }

    pub(super) fn insert_run(&self, run: &Run, imported: bool) -> Result<bool> {
        Ok(self.execute(
            "INSERT OR IGNORE INTO runs VALUES (?, ?, ?)",
            params![run.id, imported, serde_json::to_string(run)?],
        )? > 0)
    }

    /// A run from here or from another ledger.
    pub fn run(&self, id: &str) -> Result<Run> {
        self.records("SELECT data FROM runs WHERE id = ?", [id])?
            .pop()
            .ok_or_else(|| refusal!("the run {} is not in this ledger", text::brief(id, 60)))
    }

    /// A run that this machine made.
    pub fn local_run(&self, id: &str) -> Result<Run> {
        self.records("SELECT data FROM runs WHERE id = ? AND NOT imported", [id.trim()])?.pop().ok_or_else(|| {
            refusal!(
                "there is no run `{}`. Pass the `run` that run_proof returned, or leave it out",
                text::brief(id, 60)
            )
        })
    }
}
