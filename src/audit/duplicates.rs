//! Bugs that may be one. They are proposed to triage, and never merged here.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::error::Result;
use crate::finding::{Bug, Status};
use crate::patch::Patch;
use crate::project::Project;
use crate::source::Citation;
use crate::text;

const MAX_PROPOSED: usize = 5;

pub fn likely(project: &Project, bug: &Bug) -> Result<Vec<Value>> {
    let own_patch = patched_lines(project, bug)?;
    let mut paths: BTreeSet<&str> = places(bug).map(|place| place.path.as_str()).collect();
    paths.extend(own_patch.iter().map(|(path, _)| path.as_str()));
    let mut others = project.ledger.neighbours(bug, &paths.into_iter().collect::<Vec<_>>())?;
    for sibling in project.ledger.sighted_in(&bug.lead().audit)? {
        if sibling.id != bug.id && others.iter().all(|other| other.id != sibling.id) {
            others.push(sibling);
        }
    }
    let mut proposed = Vec::new();
    for other in others.iter().filter(|other| other.status != Status::Duplicate) {
        let patches_overlap = || patched_lines(project, other).is_ok_and(|theirs| !own_patch.is_disjoint(&theirs));
        let why = kinship(bug, other)
            .or_else(|| (!own_patch.is_empty() && patches_overlap()).then_some("their patches overlap"));
        proposed.extend(why.map(|why| {
            json!({ "id": other.id, "title": text::brief(&other.finding().title, 120), "at": other.citation.to_string(), "status": other.status, "why": why })
        }));
    }
    proposed.truncate(MAX_PROPOSED);
    Ok(proposed)
}

fn kinship(a: &Bug, b: &Bug) -> Option<&'static str> {
    let overlap =
        |x: &Citation, y: &Citation| x.path == y.path && x.first_line <= y.end_line && y.first_line <= x.end_line;
    let crash = |bug: &Bug| bug.best_run.as_ref().and_then(|run| run.crash.clone().zip(run.frames.first().cloned()));
    let same_class = a.finding().class == b.finding().class;
    if crash(a).is_some() && crash(a) == crash(b) {
        Some("the same crash title and frames")
    } else if overlap(&a.citation, &b.citation) {
        Some("they cite overlapping lines")
    } else if places(a).any(|x| places(b).any(|y| overlap(x, y))) {
        Some("they cite the same sink or site")
    } else if same_class && a.site.code == b.site.code {
        Some("the same statement and class in another place")
    } else if same_class && a.site.path == b.site.path && !a.site.symbol.is_empty() && a.site.symbol == b.site.symbol {
        Some("the same function and class")
    } else {
        None
    }
}

fn places(bug: &Bug) -> impl Iterator<Item = &Citation> {
    let related = bug.sightings().iter().flat_map(|sighting| &sighting.finding.related);
    std::iter::once(&bug.citation).chain(related.map(|related| &related.citation))
}

/// The lines that a bug's patches change or add at.
fn patched_lines(project: &Project, bug: &Bug) -> Result<BTreeSet<(String, u32)>> {
    let tested =
        bug.best_run.as_ref().map(|run| project.ledger.run(&run.run)).transpose()?.and_then(|run| run.proof.patch);
    let patches = bug.sightings().iter().filter_map(|sighting| sighting.finding.patch.as_ref()).chain(&tested);
    Ok(patches.filter_map(|patch| Patch::parse(patch).ok()).flat_map(|patch| patch.touched_lines()).collect())
}
