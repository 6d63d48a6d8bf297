//! The embargo. Whatever is written for the public takes a [`PublicBug`], and only a cleared bug can become one.

use std::collections::BTreeSet;

use super::sheet::{Options, Sheet};
use crate::error::Result;
use crate::finding::{Bug, BugId, Case, Change, Clearance, Event, Status, Verification};
use crate::project::Project;
use crate::report::Dossier;

/// A cleared bug, cut down to what was cleared, and scrubbed.
pub struct PublicBug(Sheet);

/// Which of a project's bugs are public, at one moment.
pub struct Embargo {
    bugs: Vec<Bug>,
    hidden: BTreeSet<BugId>,
}

impl Embargo {
    pub fn of(project: &Project) -> Result<Self> {
        let (mut bugs, mut hidden) = (Vec::new(), BTreeSet::new());
        for bug in project.ledger.all_bugs()? {
            if is_public(project, &bug)? {
                bugs.push(bug);
            } else {
                hidden.insert(bug.id);
            }
        }
        Ok(Self { bugs, hidden })
    }

    pub fn public_bugs(self, project: &Project, with_reproducers: bool) -> Result<Vec<PublicBug>> {
        use rayon::prelude::*;
        let dossiers = self
            .bugs
            .into_iter()
            .filter_map(reviewed)
            .map(|bug| own_dossier(project, bug))
            .collect::<Result<Vec<_>>>()?;
        let options = Options::outgoing(project, with_reproducers);
        Ok(dossiers.par_iter().map(|dossier| PublicBug::new(dossier, &options, &self.hidden)).collect())
    }

    pub fn public_bug(&self, project: &Project, id: &BugId, with_reproducer: bool) -> Result<Option<PublicBug>> {
        let Some(bug) = self.bugs.iter().find(|bug| bug.id == *id).cloned().and_then(reviewed) else { return Ok(None) };
        Ok(Some(PublicBug::new(
            &own_dossier(project, bug)?,
            &Options::outgoing(project, with_reproducer),
            &self.hidden,
        )))
    }
}

/// A duplicate is the same bug as those it was merged into, so it would give a hidden one away.
pub fn is_public(project: &Project, bug: &Bug) -> Result<bool> {
    let is_cleared = |bug: &Bug| bug.clearance.is_some() && bug.status != Status::Unverified;
    let (mut cleared, mut above, mut seen) = (is_cleared(bug), bug.duplicate_of.clone(), BTreeSet::new());
    while cleared && let Some(id) = above.take().filter(|id| seen.insert(id.clone())) {
        let next = project.ledger.find_bug(&id)?;
        (cleared, above) = (next.as_ref().is_some_and(is_cleared), next.and_then(|next| next.duplicate_of));
    }
    Ok(cleared)
}

/// Whether a bug's reproducer is a weapon, and is withheld unless asked for.
pub fn is_security_bug(bug: &Bug) -> bool {
    bug.severity.is_serious() || bug.clearance != Some(Clearance::NoSecurityImpact)
}

/// Without the bugs merged into it, which have embargoes of their own.
fn own_dossier(project: &Project, bug: Bug) -> Result<Dossier> {
    Dossier::of(&project.ledger, Case { bug, duplicates: Vec::new() })
}

/// The bug without the sightings that the person who cleared it did not see, and without the runs and
/// verdicts' words that may be about them: one may be another bug.
fn reviewed(bug: Bug) -> Option<Bug> {
    let cleared =
        bug.history.iter().rfind(|event| matches!(event.change, Change::Cleared { .. }) && !event.imported)?.arrival;
    let was_seen = |event: &Event| event.arrival < cleared;
    let (mut history, mut verification, mut is_mixed) = (Vec::new(), None, false);
    for event in bug.history {
        match &event.change {
            Change::Sighted { .. } if !was_seen(&event) => {
                is_mixed = true;
                continue;
            }
            Change::Ran { .. } if is_mixed && !was_seen(&event) => continue,
            Change::Confirmed { data_flow, .. } if was_seen(&event) => {
                verification = Some(Verification { data_flow: data_flow.clone(), ..Verification::default() });
            }
            _ => {}
        }
        history.push(event);
    }
    let mut shown = Bug::replay(history)?;
    (shown.status, shown.severity, shown.clearance) = (bug.status, bug.severity, bug.clearance);
    shown.verification = verification;
    Some(shown)
}

/// Also where an id is part of a longer word, or in capitals.
fn without_ids(mut text: String, hidden: &BTreeSet<BugId>) -> String {
    let found: Vec<String> = crate::text::pattern!(r"[0-9a-fA-F]{12,}")
        .find_iter(&text)
        .flat_map(|digits| digits.as_str().as_bytes().windows(BugId::DIGITS))
        .map(|window| String::from_utf8_lossy(window).into_owned())
        .filter(|id| BugId::try_from(id.to_lowercase()).is_ok_and(|id| hidden.contains(&id)))
        .collect();
    for id in found {
        text = text.replace(&id, "[withheld]");
    }
    text
}

impl PublicBug {
    fn new(dossier: &Dossier, options: &Options, hidden: &BTreeSet<BugId>) -> Self {
        Self(Sheet::of(dossier, options, |text| without_ids(text, hidden)))
    }

    pub fn sheet(&self) -> &Sheet {
        &self.0
    }

    pub fn into_sheet(self) -> Sheet {
        self.0
    }
}
