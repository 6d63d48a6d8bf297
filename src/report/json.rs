//! Version 1 of the JSON for reports and bugs. Fields may be added; none is renamed or removed.

use serde_json::{Value, json};

use super::{Dossier, Entry, Report, Section};
use crate::error::Result;
use crate::finding::{Event, HuntState, Run, Sighting};
use crate::source::Citation;
use crate::text;

const VERSION: u32 = 1;
const LISTS: [(Section, &str); 6] = [
    (Section::Tables, "bugs"),
    (Section::Earlier, "open_from_earlier_audits"),
    (Section::Low, "low"),
    (Section::Upstream, "upstream"),
    (Section::Unverified, "unverified"),
    (Section::Closed, "closed"),
];

/// JSON that is also safe to print: hidden characters become `\u` escapes, which decode to the same text.
pub fn text(value: &impl serde::Serialize) -> Result<String> {
    Ok(text::json_safe(&serde_json::to_string_pretty(value)?) + "\n")
}

pub fn report(report: &Report) -> Value {
    shaped(report, |entry| with(row(entry), evidence(&entry.dossier)))
}

fn shaped(report: &Report, entry_json: impl Fn(&Entry) -> Value) -> Value {
    let mut document = json!({
        "version": VERSION,
        "scope": report.scope,
        "commit": report.commit,
        "since": report.since,
        "complete": report.is_complete,
        "summary": {
            "bugs": report.section(Section::Tables).count(),
            "files": report.files_with_bugs(),
            "hunts": report.hunts.len(),
            "found": report.hunts.iter().filter(|hunt| hunt.state == HuntState::Found).count(),
            "admitted_failure": report.admitted_failure().count(),
        },
        "coverage": report.coverage,
    });
    for severity in Report::TABLES {
        document["summary"][severity.as_str()] = report.table(severity).count().into();
    }
    for (section, name) in LISTS {
        document[name] = report.section(section).map(&entry_json).collect();
    }
    let admitted = report
        .admitted_failure()
        .map(|hunt| json!({ "paths": hunt.target.paths, "lines": hunt.target.lines, "note": hunt.note }));
    let dependencies = report.dependencies.iter().map(
        |dependency| json!({ "name": dependency.name, "versions": dependency.versions, "used_by": dependency.used_by }),
    );
    let rest = json!({
        "admitted_failure": admitted.collect::<Value>(),
        "unexamined": report.unexamined,
        "missing_pins": report.missing_pins,
        "dependencies": dependencies.collect::<Value>(),
    });
    with(document, rest)
}

/// Valid JSON within `limit`: first without the details, then with ever shorter lists.
pub fn fit(whole: &Report, file: &str, limit: usize) -> Result<String> {
    let complete = text(&with(report(whole), json!({ "file": file, "truncated": false })))?;
    if complete.len() <= limit {
        return Ok(complete);
    }
    let mut document = with(shaped(whole, row), json!({ "file": file, "truncated": true }));
    while text(&document)?.len() > limit {
        let lists =
            document.as_object_mut().into_iter().flat_map(|fields| fields.values_mut()).filter_map(Value::as_array_mut);
        let Some(longest) = lists.max_by_key(|list| list.len()).filter(|list| !list.is_empty()) else { break };
        longest.truncate(longest.len() * 3 / 4);
    }
    text(&document)
}

fn with(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

fn row(entry: &Entry) -> Value {
    with(
        headline(&entry.dossier, &entry.citation),
        json!({ "new": entry.is_new, "stale": entry.is_stale, "introduced": entry.introduced }),
    )
}

fn headline(dossier: &Dossier, citation: &Citation) -> Value {
    let bug = dossier.bug();
    json!({
        "id": bug.id,
        "title": bug.finding().title,
        "status": bug.status,
        "severity": bug.severity,
        "class": bug.finding().class,
        "component": bug.finding().component,
        "path": citation.path,
        "line": citation.line,
        "end_line": citation.end_line,
        "impact": bug.finding().impact,
        "attacker": bug.attacker,
        "evidence": dossier.case.evidence(),
    })
}

fn evidence(dossier: &Dossier) -> Value {
    let bug = dossier.bug();
    let verification = bug.verification.clone().unwrap_or_default();
    json!({
        "symbol": bug.site.symbol,
        "quote": bug.citation.quote,
        "data_flow": verification.data_flow,
        "guards": verification.guards,
        "reason": bug.reason,
        "proof": bug.finding().proof,
        "patch": dossier.patch().map(|(patch, _)| patch),
        "patch_tested": dossier.patch().map(|(_, tested)| tested),
        "run": dossier.run.as_ref().map(run),
        "last_verdict": bug.last_run.as_ref().map(|run| run.verdict),
        "imported_verdict": bug.imported_run.as_ref().map(|run| run.verdict),
        "origin": bug.origin,
        "regression": bug.regression,
        "aliases": dossier.case.duplicates.iter().map(|merged| &merged.id).collect::<Vec<_>>(),
        "sightings": dossier.case.sightings().map(sighting).collect::<Value>(),
    })
}

/// All that is known of a bug.
pub fn bug(dossier: &Dossier) -> Value {
    let bug = dossier.bug();
    let lifecycle = json!({
        "version": VERSION,
        "duplicate_of": bug.duplicate_of,
        "reproduced": dossier.case.is_reproduced(),
        "has_patch": dossier.case.has_patch(),
        "reported": bug.reported.is_some(),
        "fixed_upstream": bug.fixed_upstream,
        "flagged": bug.flagged.is_some(),
        "public": bug.clearance.is_some(),
        "clearance": bug.clearance,
        "imported_clearance": bug.imported_clearance,
        "assignee": bug.assignee,
        "patch_reviewer": bug.patch_reviewer,
        "fix": bug.fix,
        "missing": dossier.missing(),
        "first_seen": bug.first_seen,
        "sighting_ids": bug.sightings().iter().map(|sighting| &sighting.id).collect::<Vec<_>>(),
        "history": bug.history.iter().map(event).collect::<Value>(),
    });
    with(with(headline(dossier, &bug.citation), evidence(dossier)), lifecycle)
}

/// What an agent needs to take a bug further.
pub fn brief(dossier: &Dossier) -> Value {
    let bug = dossier.bug();
    json!({
        "id": bug.id,
        "impact": bug.finding().impact,
        "quote": bug.citation.quote,
        "proof": bug.finding().proof,
        "evidence": dossier.evidence(),
        "missing": dossier.missing(),
        "reproducer": dossier.run.as_ref().map(|run| &run.proof),
        "suggested_patch": dossier.case.suggested_patch(),
        "origin": bug.origin,
        "reason": bug.reason,
    })
}

pub fn run(run: &Run) -> Value {
    json!({
        "verdict": run.verdict,
        "reason": run.reason,
        "crash": run.failure.as_ref().map(|failure| &failure.title),
        "reach": run.reach,
        "failed": run.failed,
        "attempts": run.attempts,
        "debug_only": run.debug_only,
        "minimized": run.minimized,
        "files": run.proof.files,
        "command": run.proof.command,
        "control": run.proof.control,
        "expect": run.proof.expect,
        "commit": run.environment.commit,
        "dirty": !run.environment.dirty.is_empty(),
        "dirty_files": run.environment.dirty,
        "sandbox": run.environment.sandbox,
        "toolchain": run.environment.toolchain,
        "config": run.environment.config,
        "log": run.log,
    })
}

fn sighting(sighting: &Sighting) -> Value {
    let finding = &sighting.finding;
    let related = finding.related.iter().map(|related| {
        json!({ "path": related.citation.path, "line": related.citation.line, "quote": related.citation.quote, "role": related.role })
    });
    json!({
        "title": finding.title,
        "class": finding.class,
        "severity": finding.severity,
        "impact": finding.impact,
        "path": finding.citation.path,
        "line": finding.citation.line,
        "quote": finding.citation.quote,
        "related": related.collect::<Value>(),
        "proof": finding.proof,
        "commit": sighting.commit,
    })
}

fn event(event: &Event) -> Value {
    json!({ "at": event.at, "who": event.who, "what": event.change.label(), "why": event.why, "imported": event.imported })
}
