//! `triage`: records verdicts, and lists what is still pending with the server's checks.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::page::Pages;
use super::verdicts::{self, VerdictArgs};
use super::{Caller, duplicates};
use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, Sighting, Status};
use crate::ledger::Audit;
use crate::project::Project;
use crate::{surface, text, track};

const MAX_VERDICTS: usize = 100;
const SIGHTINGS_SHOWN: usize = 5;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// From map_surface.
    pub audit: String,
    /// Leave out to only list what is pending.
    pub verdicts: Option<Vec<VerdictArgs>>,
    /// List only this finding.
    pub finding: Option<String>,
    /// The `next` of the previous result.
    pub cursor: Option<String>,
}

pub fn call(project: &Project, caller: &Caller, args: Args) -> Result<Value> {
    let audit = project.ledger.audit_by_key(&args.audit)?;
    let verdicts = args.verdicts.unwrap_or_default();
    if verdicts.len() > MAX_VERDICTS {
        refuse!("give at most {MAX_VERDICTS} verdicts in one call");
    }
    let pages = Pages::new(json!({}), args.cursor.as_deref())?;
    let wanted = text::stated(args.finding).map(|id| project.ledger.bug_named(&id)).transpose()?;
    let recorded = project.ledger.write(|| {
        let record = |(index, verdict): (usize, VerdictArgs)| {
            verdicts::record(project, caller, &audit, verdict)
                .map_err(|problem| refusal!("verdicts[{index}]: {problem}. No verdict of this call was stored"))
        };
        project.ledger.announce(&audit.id)?;
        verdicts.into_iter().enumerate().map(record).collect::<Result<Vec<Bug>>>()
    })?;
    for bug in recorded.iter().filter(|bug| bug.status.is_open() && bug.origin.is_none()) {
        track::note_origin(project, bug)?;
    }

    let mut pending = pending(project, &audit)?;
    pending.retain(|bug| caller.finding.as_ref().is_none_or(|own| own == bug.id.as_str()));
    pending.retain(|bug| wanted.as_ref().is_none_or(|wanted| wanted.id == bug.id));
    let outcome = |bug: &Bug| {
        let guards = bug.resting_guards.iter().map(|guard| format!(", until {} changes", guard.citation));
        format!("{} {}{}", bug.id, bug.status, guards.collect::<String>())
    };
    let recorded: Vec<String> = recorded.iter().map(outcome).collect();
    let threat_model = if pending.is_empty() { None } else { super::map::threat_model(project)? };
    let entries = pending.iter().map(|bug| entry(project, &audit, bug)).collect::<Result<Vec<_>>>()?;
    let pages =
        pages.opening("recorded", (!recorded.is_empty()).then_some(recorded))?.opening("threat_model", threat_model)?;
    Ok(pages.list("pending", entries)?.cut().value)
}

/// The findings of this audit with a sighting that no verdict has weighed, in order of arrival.
pub fn pending(project: &Project, audit: &Audit) -> Result<Vec<Bug>> {
    let mut bugs = project.ledger.sighted_in(&audit.id)?;
    bugs.retain(|bug| bug.awaits_triage);
    Ok(bugs)
}

fn entry(project: &Project, audit: &Audit, bug: &Bug) -> Result<Value> {
    let finding = bug.finding();
    let present = track::present_citation(&project.tree, bug)?;
    let cited = present.as_ref().map_or(&bug.citation, |(_, citation)| citation);
    let last_run = bug.last_run.as_ref().map(|run| project.ledger.run(&run.run)).transpose()?;
    let mut entry = json!({
        "id": bug.id,
        "finding": bug.id,
        "title": text::brief(&finding.title, 200),
        "status": bug.status,
        "class": finding.class,
        "severity": bug.severity,
        "path": cited.path,
        "line": cited.line,
        "quote": text::clip(&text::visible(&cited.quote), 300),
        "impact": text::brief(&finding.impact, 400),
        "proof": text::clip(&text::visible(&finding.proof), 1_200),
        "checks": {
            "quote_stands": present.is_some(),
            "read": present.as_ref().map_or(Ok(false), |(file, cited)| verdicts::was_read(project, audit, file, cited))?,
            "in_test_code": surface::is_test(&cited.path),
            "in_scope": audit.map.scope.contains(&cited.path),
            "evidence": bug.best_run.as_ref().map_or("sketch", |run| run.verdict.as_str()),
            "last_run": last_run.map(|run| json!({ "verdict": run.verdict, "reason": text::brief(&run.reason, 300), "debug_only": run.debug_only })),
        },
        "likely_duplicates": duplicates::likely(project, bug)?,
    });
    if bug.status != Status::Unverified || bug.reason.is_some() {
        entry["earlier_verdict"] = json!({ "reason": bug.reason.as_deref().map(|reason| text::brief(reason, 300)), "duplicate_of": bug.duplicate_of });
    }
    if let [earlier @ .., _] = bug.sightings()
        && !earlier.is_empty()
    {
        let latest = bug.sightings().iter().skip(bug.sightings().len().saturating_sub(SIGHTINGS_SHOWN));
        entry["sightings"] = latest.map(sighting_json).collect();
    }
    Ok(entry)
}

fn sighting_json(sighting: &Sighting) -> Value {
    let finding = &sighting.finding;
    json!({
        "sighting": sighting.id,
        "title": text::brief(&finding.title, 200),
        "class": finding.class,
        "severity": finding.severity,
        "proof": text::brief(&finding.proof, 400),
    })
}
