//! What a report says: which bugs go where, and what went unexamined.

use std::collections::BTreeSet;

use super::dispatch;
use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, BugId, Change, Event, HuntState, Status};
use crate::ledger::{Audit, Filter};
use crate::project::Project;
use crate::report::{Coverage, Dossier, Entry, Report, Unexamined};
use crate::source::RelPath;
use crate::surface::{Hunted, Memory};
use crate::{text, track};

/// The latest audit, or the one that `name` is the key of or starts the id of.
pub fn find_audit(project: &Project, name: Option<&str>) -> Result<Audit> {
    if let Some(key) = name.filter(|name| name.starts_with("a-")) {
        return project.ledger.audit_by_key(key);
    }
    project.ledger.audits()?.into_iter().rfind(|audit| audit.id.starts_with(name.unwrap_or_default())).ok_or_else(
        || match name {
            Some(name) => refusal!("there is no audit `{}`. `bugs audits` lists them", text::brief(name, 60)),
            None => refusal!("this project has no audit yet. Type /bugs in your agent, or run `bugs audit`"),
        },
    )
}

/// That audit, or if it is a shard, the latest of each shard of its job.
pub fn find_audits(project: &Project, name: Option<&str>) -> Result<Vec<Audit>> {
    let (audits, chosen) = (project.ledger.audits()?, find_audit(project, name)?);
    let Some((_, total)) = chosen.shard else { return Ok(vec![chosen]) };
    let paths = |audit: &Audit| audit.map.files.iter().map(|file| file.path.clone()).collect::<Vec<_>>();
    let is_sibling = |other: &&Audit, index| {
        other.shard == Some((index, total)) && other.commit == chosen.commit && paths(other) == paths(&chosen)
    };
    Ok((1..=total).filter_map(|index| audits.iter().rfind(|other| is_sibling(other, index)).cloned()).collect())
}

/// The report of one audit, or of several shards of one.
pub fn report(project: &Project, audits: &[Audit]) -> Result<Report> {
    let Some(audit) = audits.first() else { refuse!("there is no audit to report") };
    let (ledger, map) = (&project.ledger, &audit.map);
    ledger.read(|| {
        let mut hunts = Vec::new();
        let mut sighted = Vec::new();
        for audit in audits {
            hunts.extend(dispatch::hunts_now(project, audit)?);
            sighted.extend(ledger.sighted_in(&audit.id)?);
        }
        hunts.sort_by_key(|hunt| (hunt.pass, hunt.position));

        let mut entries = Vec::new();
        let mut seen: BTreeSet<BugId> = BTreeSet::new();
        for bug in sighted {
            entries.extend(unjudged_claim(&bug).map(|claim| entry(project, audits, claim, true)).transpose()?);
            // Merged into a dismissed bug it is dismissed too; merged into any other it is shown as that one.
            let bug = ledger.primary(bug)?;
            if seen.insert(bug.id.clone()) {
                entries.push(entry(project, audits, bug, true)?);
            }
        }
        let statuses = vec![Status::Open, Status::FixPending, Status::Unverified];
        for row in ledger.list(&Filter { statuses, ..Filter::default() })? {
            // Only a bug whose file has gone can have moved into the scope.
            if RelPath::new(&row.path).is_ok_and(|path| !map.scope.contains(&path) && project.tree.is_file(&path)) {
                continue;
            }
            let bug = ledger.bug_named(&row.id)?;
            if !seen.contains(&bug.id) {
                let entry = entry(project, audits, bug, false)?;
                entries.extend(
                    (map.scope.contains(&entry.citation.path)
                        || map.scope.contains(&entry.dossier.bug().citation.path))
                    .then_some(entry),
                );
            }
        }
        entries.sort_by_cached_key(|entry| {
            (
                std::cmp::Reverse(entry.dossier.bug().severity),
                entry.citation.path.clone(),
                entry.citation.line,
                entry.dossier.bug().id.clone(),
            )
        });

        let memory = Memory::of(&project.tree, &ledger.all_hunts()?);
        let surface = ledger.surface_of(&audit.id)?;
        let hunted = surface.iter().filter(|path| memory.of_file(path) == Hunted::Current).count();
        let mut report = Report {
            scope: map.scope.label(),
            commit: audit.commit.clone(),
            since: map.since.as_ref().map(|since| since.reference.clone()),
            dependencies: map.dependencies.clone(),
            entries,
            unexamined: Vec::new(),
            missing_pins: map.missing_pins.clone(),
            coverage: Coverage { files: surface.len(), hunted },
            hunts,
            is_complete: false,
        };
        note_unexamined(&mut report, audits);
        Ok(report)
    })
}

/// A settled bug's newest sighting, as an unverified bug, if no verdict has weighed it and the report would hide it.
fn unjudged_claim(bug: &Bug) -> Option<Bug> {
    let newest = bug.sightings().last().filter(|_| bug.awaits_triage && bug.status != Status::Unverified)?;
    let is_its_event =
        |event: &&Event| matches!(&event.change, Change::Sighted { sighting } if sighting.id == newest.id);
    let is_hidden = bug.status == Status::Invalid || newest.finding.severity > bug.severity;
    Bug::replay(bug.history.iter().filter(is_its_event).filter(|_| is_hidden).cloned().collect())
}

fn entry(project: &Project, audits: &[Audit], bug: Bug, sighted: bool) -> Result<Entry> {
    let present = track::present_citation(&project.tree, &bug)?;
    let since = audits[0].map.since.as_ref();
    let introduced = since
        .zip(present.as_ref())
        .map(|(since, (file, citation))| track::is_introduced_since(&project.tree, &since.base, file, citation));
    Ok(Entry {
        is_new: audits.iter().any(|audit| bug.lead().audit == audit.id) || (sighted && bug.regression),
        is_stale: present.is_none(),
        citation: present.map_or_else(|| bug.citation.clone(), |(_, citation)| citation),
        dossier: Dossier::of(&project.ledger, project.ledger.case(bug)?)?,
        sighted,
        introduced,
    })
}

fn note_unexamined(report: &mut Report, audits: &[Audit]) {
    let map = &audits[0].map;
    let mut gaps: Vec<Unexamined> = Vec::new();
    for hunt in report.hunts.iter().filter(|hunt| !hunt.state.is_examined()) {
        let state = match hunt.state {
            HuntState::Queued => "not started",
            HuntState::Running => "unfinished",
            HuntState::Expired => "unfinished: its hunter never answered",
            HuntState::Refused => "the hunter refused",
            _ => "the hunter errored",
        };
        let note = hunt.note.as_ref().map(|note| format!(": {}", text::clip(note, 200))).unwrap_or_default();
        let pass = if hunt.pass > 1 { format!("pass {}: ", hunt.pass) } else { String::new() };
        gaps.push(Unexamined { what: hunt.target.label(), why: format!("{pass}{state}{note}") });
    }
    match audits[0].shard {
        Some((_, total)) if audits.len() > 1 => {
            let absent = (1..=total).filter(|index| audits.iter().all(|audit| audit.shard != Some((*index, total))));
            gaps.extend(
                absent.map(|index| Unexamined { what: format!("shard {index}/{total}"), why: "not imported".into() }),
            );
        }
        None if report.hunts.is_empty() => gaps
            .extend(map.files.iter().map(|file| Unexamined { what: file.path.to_string(), why: "not started".into() })),
        _ => {}
    }
    report.is_complete = gaps.is_empty()
        && report.entries.iter().all(|entry| !entry.sighted || entry.dossier.bug().status != Status::Unverified);

    if let ([_], Some((index, total @ 2..))) = (audits, audits[0].shard) {
        gaps.push(Unexamined { what: "the other shards".into(), why: format!("this is shard {index}/{total} alone") });
    }
    for pin in map.missing_pins.iter().filter(|pin| pin.successor.is_none()) {
        let nearest =
            pin.nearest.as_ref().map(|nearest| format!("; the nearest file is {nearest}")).unwrap_or_default();
        gaps.push(Unexamined { what: pin.path.clone(), why: format!("pinned, but missing{nearest}") });
    }
    gaps.extend(
        map.skipped
            .iter()
            .map(|skipped| Unexamined { what: skipped.path.clone(), why: format!("skipped: {}", skipped.reason) }),
    );
    let excluded = map.excluded.iter().map(|excluded| Unexamined {
        what: excluded.pattern.clone(),
        why: format!("excluded by bugs.toml ({})", text::count(excluded.files, "file")),
    });
    gaps.extend(excluded);
    report.unexamined = gaps;
}
