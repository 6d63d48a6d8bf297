//! Which bug a sighting belongs to, and merging and splitting when that was wrong.

use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, BugId, Change, Sighting, Site, Status, Whereabouts};
use crate::project::Project;
use crate::source::{Citation, SourceFile, Tree};
use crate::text;

/// Where the bug's statement stands now, unless it has changed or gone.
pub fn present_citation(tree: &Tree, bug: &Bug) -> Result<Option<(SourceFile, Citation)>> {
    Ok(match bug.site.follow(tree, &bug.citation)? {
        Whereabouts::Found(file, citation) => Some((file, citation)),
        Whereabouts::Changed(..) | Whereabouts::Gone => None,
    })
}

/// Stores a sighting under the bug at its place, or under a new one. Says whether the bug was known before.
pub fn attach(project: &Project, sighting: Sighting) -> Result<(Bug, bool)> {
    let ledger = &project.ledger;
    let mut here = Vec::new();
    for bug in ledger.with_code(&sighting.site.code)? {
        if bug.sightings().iter().any(|known| known.id == sighting.id) {
            let known = bug.lead().id != sighting.id;
            return Ok((bug, known));
        }
        if bug.site.may_be(&sighting.site)
            && present_citation(&project.tree, &bug)?
                .is_some_and(|(file, cited)| Site::within(&file, &cited).is_same_place(&sighting.site))
        {
            here.push(bug);
        }
    }
    // After a split, one statement holds several bugs, and only the words can tell which is meant.
    let likeness = |bug: &Bug| {
        let (theirs, ours) = (bug.finding(), &sighting.finding);
        (theirs.class == ours.class, (strsim::sorensen_dice(&theirs.title, &ours.title) * 1000.0) as u32)
    };
    let known = here.into_iter().max_by_key(likeness);
    let id = known.as_ref().map_or_else(|| unused_id(project, &sighting.site), |bug| Ok(bug.id.clone()))?;
    ledger.record(&id, "hunter", None, Change::Sighted { sighting: Box::new(sighting) })?;
    if let Some(why) = known.as_ref().map(|bug| super::lapsed_guard(&project.tree, bug)).transpose()?.flatten() {
        ledger.record(&id, "server", Some(&why), Change::Reopened)?;
    }
    if known.as_ref().is_some_and(|bug| bug.duplicate_of.is_some())
        && ledger.primary(ledger.bug(&id)?)?.status == Status::Fixed
    {
        ledger.record(
            &id,
            "server",
            Some("seen again after the bug that it was merged into was fixed"),
            Change::Reopened,
        )?;
    }
    Ok((ledger.bug(&id)?, known.is_some()))
}

fn unused_id(project: &Project, site: &Site) -> Result<BugId> {
    let mut taken = 0;
    while project.ledger.find_bug(&BugId::mint(site, taken))?.is_some() {
        taken += 1;
    }
    Ok(BugId::mint(site, taken))
}

/// The change that merges `bug` into the bug called `other`.
pub fn merger(project: &Project, bug: &Bug, other: &str) -> Result<Change> {
    let other = project.ledger.bug_named(other)?;
    if project.ledger.case(bug.clone())?.members().any(|member| member.id == other.id) {
        refuse!(
            "{} cannot be a duplicate of {}, which is itself or is merged into it. Name another bug, or undo that merge first",
            bug.id,
            other.id
        );
    }
    Ok(Change::Merged { into: other.id })
}

/// Makes one sighting, by default the latest, a bug of its own, and returns that.
pub fn split(project: &Project, bug: &Bug, sighting: Option<&str>, who: &str, why: Option<&str>) -> Result<Bug> {
    let ledger = &project.ledger;
    let newest = bug.history.iter().rev().find_map(|event| match &event.change {
        Change::Sighted { sighting } => Some(sighting.id.as_str()),
        _ => None,
    });
    let earlier = bug.history.iter().rev().find_map(|event| match &event.change {
        Change::SplitOff { sighting: gone, into } if sighting.or(newest) == Some(gone) => Some(into),
        _ => None,
    });
    if let Some(into) = earlier {
        return ledger.bug(into);
    }
    let [_, later @ ..] = bug.sightings() else { return Ok(bug.clone()) };
    let leaving = later.iter().rfind(|own| sighting.is_none_or(|wanted| own.id == wanted)).ok_or_else(|| {
        let ids: Vec<&str> = later.iter().map(|own| own.id.as_str()).collect();
        match sighting {
            Some(wanted) if !ids.is_empty() => refusal!(
                "`{}` cannot be split from {}: its first sighting keeps the id. Give one of {}",
                text::brief(wanted, 60),
                bug.id,
                ids.join(", ")
            ),
            _ => refusal!("{} has only one sighting, so there is nothing to split", bug.id),
        }
    })?;
    ledger.write(|| {
        let into = unused_id(project, &leaving.site)?;
        ledger.record(
            &into,
            who,
            Some(&format!("split from {}", bug.id)),
            Change::Sighted { sighting: Box::new(leaving.clone()) },
        )?;
        for event in bug.history.iter().filter(|event| !event.imported) {
            if matches!(&event.change, Change::Ran { run } if Some(&run.run) == leaving.finding.run.as_ref()) {
                ledger.record(&into, &event.who, event.why.as_deref(), event.change.clone())?;
            }
        }
        ledger.record(&bug.id, who, why, Change::SplitOff { sighting: leaving.id.clone(), into: into.clone() })?;
        ledger.bug(&into)
    })
}
