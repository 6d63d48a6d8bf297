//! `complete_bug`: the parts of a report that need no model.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::report::Dossier;
use crate::{text, track};

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// The bug's id.
    pub finding: String,
}

pub fn call(project: &Project, caller: &Caller, args: Args) -> Result<Value> {
    let ledger = &project.ledger;
    let case = ledger.case_named(&args.finding)?;
    let mut notes = Vec::new();
    if case.best_run().is_some_and(|(_, run)| !run.minimized) {
        match track::minimize(project, &case, caller.role.as_str(), &caller.progress) {
            Err(Error::Refused(why)) => notes.push(text::brief(&why, 600)),
            done => drop(done?),
        }
    }
    track::note_origin(project, &case.bug)?;
    let dossier = Dossier::of(ledger, ledger.case_named(&args.finding)?)?;
    let origin = dossier.bug().origin.as_ref().map(
        |origin| json!({ "fixes": origin.fixes.as_deref().map(|line| text::clip(line, 300)), "method": origin.method }),
    );
    Ok(
        json!({ "id": dossier.bug().id, "evidence": dossier.evidence(), "origin": origin, "missing": dossier.missing(), "notes": notes }),
    )
}
