//! The embargo. Whatever is written for the public takes a [`PublicBug`], and only a cleared bug can become one.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::sheet::{Options, Sheet};
use crate::error::Result;
use crate::finding::{Bug, BugId, Case, Change, Clearance, Event, Status};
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
            // A duplicate is the same bug as its primary, so it would give a hidden one away.
            if is_cleared(&bug) && (bug.duplicate_of.is_none() || is_cleared(&project.ledger.primary(bug.clone())?)) {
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

fn is_cleared(bug: &Bug) -> bool {
    bug.clearance.is_some() && bug.status != Status::Unverified
}

/// Whether a bug's reproducer is a weapon, and is withheld unless asked for.
pub fn is_security_bug(bug: &Bug) -> bool {
    bug.severity.is_serious() || bug.clearance != Some(Clearance::NoSecurityImpact)
}

/// Without the bugs merged into it, which have embargoes of their own.
fn own_dossier(project: &Project, bug: Bug) -> Result<Dossier> {
    Dossier::of(&project.ledger, Case { bug, duplicates: Vec::new() })
}

/// The bug without the sightings, and their runs, that came after a person cleared it: one may be another bug.
fn reviewed(bug: Bug) -> Option<Bug> {
    let cleared =
        bug.history.iter().rposition(|event| matches!(event.change, Change::Cleared { .. }) && !event.imported)?;
    let Some(first_unreviewed) =
        bug.history.iter().skip(cleared).position(|event| matches!(event.change, Change::Sighted { .. }))
    else {
        return Some(bug);
    };
    let is_reviewed = |(at, event): &(usize, Event)| {
        *at < cleared + first_unreviewed || !matches!(event.change, Change::Sighted { .. } | Change::Ran { .. })
    };
    Bug::replay(bug.history.into_iter().enumerate().filter(is_reviewed).map(|(_, event)| event).collect())
}

impl PublicBug {
    fn new(dossier: &Dossier, options: &Options, hidden: &BTreeSet<BugId>) -> Self {
        static ID: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?-u:\b)[0-9a-f]{12}(?-u:\b)").expect("a valid pattern"));
        let is_hidden = |id: &str| BugId::try_from(id.to_owned()).is_ok_and(|id| hidden.contains(&id));
        let without_hidden_ids = |text: String| {
            ID.replace_all(
                &text,
                |id: &regex::Captures| if is_hidden(&id[0]) { "[withheld]".to_owned() } else { id[0].to_owned() },
            )
            .into_owned()
        };
        let mut sheet = Sheet::of(dossier, options, without_hidden_ids);
        sheet.duplicate_of.take_if(|primary| hidden.contains(primary));
        Self(sheet)
    }

    pub fn sheet(&self) -> &Sheet {
        &self.0
    }

    pub fn into_sheet(self) -> Sheet {
        self.0
    }
}
