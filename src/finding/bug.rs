//! A bug: what its history adds up to.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{
    Attacker, Change, Clearance, Commit, Event, Finding, Origin, RestingGuard, RunSummary, Severity, Sighting, Site,
    Status, Verdict,
};
use crate::digest;
use crate::source::Citation;
use crate::time::Moment;

/// Hex digits, so safe in a file name, a URL and a mail address.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct BugId(String);

impl BugId {
    pub const DIGITS: usize = 12;

    /// The id for a site. `taken` counts the bugs that have had that id's place before.
    pub fn mint(site: &Site, taken: u32) -> Self {
        Self(digest::of(
            [site.path.as_str(), &site.symbol, &site.code, &site.ordinal.to_string(), &taken.to_string()],
            Self::DIGITS,
        ))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl TryFrom<String> for BugId {
    type Error = &'static str;

    fn try_from(id: String) -> Result<Self, Self::Error> {
        let valid = id.len() == Self::DIGITS && id.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'));
        valid.then_some(Self(id)).ok_or("a bug id is 12 hex digits")
    }
}

impl fmt::Display for BugId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Verification {
    pub data_flow: Option<String>,
    pub guards: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Bug {
    pub id: BugId,
    pub status: Status,
    /// Why it has that status.
    pub reason: Option<String>,
    pub severity: Severity,
    pub attacker: Option<Attacker>,
    /// Never empty. The first one speaks for the bug.
    sightings: Vec<Sighting>,
    /// Where it was last seen.
    pub citation: Citation,
    pub site: Site,
    /// A sighting has arrived since the last verdict.
    pub awaits_triage: bool,
    pub verification: Option<Verification>,
    pub resting_guards: Vec<RestingGuard>,
    pub duplicate_of: Option<BugId>,
    pub fix: Option<Commit>,
    pub regression: bool,
    /// The changed code for which it needs another look.
    pub flagged: Option<String>,
    /// The state of its function when it was last seen or checked.
    pub checked: String,
    /// The run on this machine that shows the most.
    pub best_run: Option<RunSummary>,
    pub last_run: Option<RunSummary>,
    /// The best run that another ledger claims.
    pub imported_run: Option<RunSummary>,
    pub origin: Option<Origin>,
    pub assignee: Option<String>,
    pub patch_reviewer: Option<String>,
    pub fixed_upstream: bool,
    pub reported: Option<Moment>,
    pub uncopied: Vec<String>,
    pub clearance: Option<Clearance>,
    /// Granted in another ledger, and waiting for this user to accept it.
    pub imported_clearance: Option<Clearance>,
    pub first_seen: Moment,
    pub fixed_at: Option<Moment>,
    pub history: Vec<Event>,
    /// A verdict or a person has set the severity, so hunters' claims no longer do.
    rated: bool,
}

impl Bug {
    /// Replays a history, oldest first. `None` if it holds no sighting.
    pub fn replay(history: Vec<Event>) -> Option<Self> {
        let (event, first) = history.iter().find_map(|event| match &event.change {
            Change::Sighted { sighting } => Some((event, sighting)),
            _ => None,
        })?;
        let mut bug = Self {
            id: event.bug.clone(),
            status: Status::Unverified,
            reason: None,
            severity: first.finding.severity,
            attacker: None,
            sightings: vec![(**first).clone()],
            citation: first.finding.citation.clone(),
            site: first.site.clone(),
            awaits_triage: true,
            verification: None,
            resting_guards: Vec::new(),
            duplicate_of: None,
            fix: None,
            regression: false,
            flagged: None,
            checked: first.site.state(),
            best_run: None,
            last_run: None,
            imported_run: None,
            origin: None,
            assignee: None,
            patch_reviewer: None,
            fixed_upstream: false,
            reported: None,
            uncopied: Vec::new(),
            clearance: None,
            imported_clearance: None,
            first_seen: event.at,
            fixed_at: None,
            history: Vec::new(),
            rated: false,
        };
        // A sighting that was split off takes its run along.
        let departed_runs: Vec<&str> =
            departed(&history).filter_map(|sighting| sighting.finding.run.as_deref()).collect();
        for event in &history {
            if !matches!(&event.change, Change::Ran { run } if departed_runs.contains(&run.run.as_str())) {
                bug.apply(event);
            }
        }
        bug.history = history;
        Some(bug)
    }

    pub fn sightings(&self) -> &[Sighting] {
        &self.sightings
    }

    pub fn lead(&self) -> &Sighting {
        &self.sightings[0]
    }

    pub fn finding(&self) -> &Finding {
        &self.lead().finding
    }

    pub fn updated(&self) -> Moment {
        self.history.last().map_or(self.first_seen, |event| event.at)
    }

    fn apply(&mut self, event: &Event) {
        let before = self.severity;
        match &event.change {
            Change::Sighted { sighting } => self.add_sighting(sighting, event),
            Change::SplitOff { sighting, .. } => {
                if self.sightings.iter().any(|kept| kept.id != *sighting) {
                    self.sightings.retain(|kept| kept.id != *sighting);
                }
                self.awaits_triage = self.status == Status::Unverified;
            }
            Change::Confirmed { severity, data_flow, guards } => {
                if self.status != Status::FixPending {
                    self.settle(Status::Open, event);
                }
                (self.severity, self.rated, self.awaits_triage, self.flagged) = (*severity, true, false, None);
                self.verification = Some(Verification {
                    data_flow: data_flow.clone(),
                    guards: guards.clone(),
                    reason: event.why.clone(),
                });
            }
            Change::Dismissed { guards } => {
                self.settle(Status::Invalid, event);
                self.resting_guards.clone_from(guards);
                self.verification = None;
            }
            Change::Merged { into } => {
                self.settle(Status::Duplicate, event);
                self.duplicate_of = Some(into.clone());
            }
            Change::Upstream => self.settle(Status::Upstream, event),
            Change::Reopened | Change::Regressed => {
                self.settle(if self.verification.is_some() { Status::Open } else { Status::Unverified }, event);
                self.regression |= event.change == Change::Regressed;
                self.fix = None;
            }
            Change::FixPending { commit } => {
                self.settle(Status::FixPending, event);
                self.fix.clone_from(commit);
            }
            Change::Fixed { commit } => {
                self.settle(Status::Fixed, event);
                self.fix = commit.clone().or(self.fix.take());
                self.fixed_at = Some(event.at);
            }
            Change::Moved { citation, site } => (self.citation, self.site) = (citation.clone(), (**site).clone()),
            Change::Flagged { code } => (self.flagged, self.checked) = (Some(code.clone()), code.clone()),
            Change::Rechecked { code } => (self.flagged, self.checked) = (None, code.clone()),
            Change::Ran { run } => self.add_run(run, event.imported),
            Change::Rated { severity } => (self.severity, self.rated) = (*severity, true),
            Change::Exposed { attacker } => self.attacker = Some(*attacker),
            Change::Assigned { to } => self.assignee.clone_from(to),
            Change::PatchReviewed { by } => self.patch_reviewer = Some(by.clone()),
            Change::FixedUpstream => self.fixed_upstream = true,
            Change::Traced { origin } => self.origin = Some(origin.clone()),
            Change::Reported { .. } => self.reported = self.reported.or(Some(event.at)),
            Change::Replied { .. } => {}
            Change::Uncopied { address } => self.uncopied.push(address.clone()),
            Change::Cleared { clearance } if event.imported => self.imported_clearance = Some(*clearance),
            Change::Cleared { clearance } => (self.clearance, self.imported_clearance) = (Some(*clearance), None),
            Change::Embargoed => self.withdraw(),
        }
        if !self.rated {
            self.severity = self.sightings.iter().map(|sighting| sighting.finding.severity).max().unwrap_or(before);
        }
        if self.severity > before {
            self.withdraw();
        }
    }

    fn withdraw(&mut self) {
        (self.clearance, self.imported_clearance) = (None, None);
    }

    fn settle(&mut self, status: Status, event: &Event) {
        self.status = status;
        self.reason.clone_from(&event.why);
        self.awaits_triage = status == Status::Unverified;
        (self.duplicate_of, self.flagged, self.fixed_at) = (None, None, None);
        self.resting_guards.clear();
    }

    fn add_sighting(&mut self, sighting: &Sighting, event: &Event) {
        if self.sightings.iter().any(|known| known.id == sighting.id) {
            return;
        }
        if self.status == Status::Fixed {
            self.settle(Status::Unverified, event);
            self.reason = Some("seen again after it was fixed".into());
        }
        if sighting.finding.severity > self.severity {
            self.withdraw();
        }
        self.awaits_triage = true;
        (self.citation, self.site) = (sighting.finding.citation.clone(), sighting.site.clone());
        self.checked = sighting.site.state();
        self.sightings.push(sighting.clone());
    }

    fn add_run(&mut self, run: &RunSummary, imported: bool) {
        let best = if imported { &mut self.imported_run } else { &mut self.best_run };
        if run.verdict >= Verdict::Flaky
            && best.as_ref().is_none_or(|best| (run.verdict, run.minimized) >= (best.verdict, best.minimized))
        {
            *best = Some(run.clone());
        }
        if !imported {
            self.last_run = Some(run.clone());
        }
    }
}

fn departed(history: &[Event]) -> impl Iterator<Item = &Sighting> {
    let has_left = |id: &str| {
        history.iter().any(|event| matches!(&event.change, Change::SplitOff { sighting, .. } if sighting == id))
    };
    history.iter().filter_map(move |event| match &event.change {
        Change::Sighted { sighting } if has_left(&sighting.id) => Some(&**sighting),
        _ => None,
    })
}
