//! The entries of a bug's append-only history. Everything known about a bug is the sum of them.

use serde::{Deserialize, Serialize};

use super::{Attacker, BugId, RunSummary, Severity, Sighting, Site};
use crate::source::Citation;
use crate::time::Moment;
use crate::words::word_enum;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub bug: BugId,
    pub at: Moment,
    pub who: String,
    pub why: Option<String>,
    pub change: Change,
    /// Came from another ledger, so its proof or clearance does not count here.
    #[serde(skip)]
    pub imported: bool,
    /// Its place in the order in which this ledger received events. An import can add old ones late.
    #[serde(skip)]
    pub arrival: i64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Change {
    Sighted {
        sighting: Box<Sighting>,
    },
    SplitOff {
        sighting: String,
        into: BugId,
    },
    Confirmed {
        severity: Severity,
        data_flow: Option<String>,
        guards: Option<String>,
    },
    Dismissed {
        guards: Vec<RestingGuard>,
    },
    Merged {
        into: BugId,
    },
    Upstream,
    /// Back to open, or to unverified if it was never confirmed or was dismissed since.
    Reopened,
    FixPending {
        commit: Option<Commit>,
    },
    Fixed {
        commit: Option<Commit>,
    },
    Regressed,
    Moved {
        citation: Citation,
        site: Box<Site>,
    },
    /// The cited code changed, to what `code` names, and no proof could say whether the bug remains.
    Flagged {
        code: String,
    },
    /// Its proof was run again on the changed code that `code` names.
    Rechecked {
        code: String,
    },
    Ran {
        run: RunSummary,
    },
    Rated {
        severity: Severity,
    },
    Exposed {
        attacker: Attacker,
    },
    Assigned {
        to: Option<String>,
    },
    PatchReviewed {
        by: String,
    },
    FixedUpstream,
    Traced {
        origin: Origin,
    },
    Reported {
        to: Vec<String>,
    },
    Replied {
        message: String,
    },
    Uncopied {
        address: String,
    },
    Cleared {
        clearance: Clearance,
    },
    Embargoed,
}

/// A check that a dismissal relies on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RestingGuard {
    pub citation: Citation,
    pub site: Site,
    /// Names the check together with what it does when it trips.
    pub whole: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    /// Unknown when a reply names a fix by its subject alone.
    pub id: Option<String>,
    pub subject: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    /// `None` if the history here cannot tell; `method` then says why.
    pub commit: Option<String>,
    pub subject: Option<String>,
    /// A ready `Fixes:` line.
    pub fixes: Option<String>,
    pub first_tag: Option<String>,
    pub method: String,
}

word_enum! {
    /// Why a person let a bug become public.
    Clearance { NoSecurityImpact = "no_security_impact", Disclosed = "disclosed", Override = "override" }
}

impl Change {
    /// Whether it sets the status or the severity.
    pub fn is_ruling(&self) -> bool {
        matches!(
            self,
            Self::Confirmed { .. }
                | Self::Dismissed { .. }
                | Self::Merged { .. }
                | Self::Upstream
                | Self::Reopened
                | Self::FixPending { .. }
                | Self::Fixed { .. }
                | Self::Regressed
                | Self::Rated { .. }
        )
    }

    /// What happened, in a few words that hold no text from a model or the tree.
    pub fn label(&self) -> String {
        match self {
            Self::Sighted { sighting } => format!("found, claimed {}", sighting.finding.severity),
            Self::SplitOff { .. } => "a sighting split off".into(),
            Self::Confirmed { severity, .. } => format!("confirmed as {severity}"),
            Self::Dismissed { .. } => "marked invalid".into(),
            Self::Merged { .. } => "marked duplicate".into(),
            Self::Upstream => "marked upstream".into(),
            Self::Reopened => "reopened".into(),
            Self::FixPending { .. } => "fix pending".into(),
            Self::Fixed { .. } => "fixed".into(),
            Self::Regressed => "regressed".into(),
            Self::Moved { .. } => "code moved".into(),
            Self::Flagged { .. } => "flagged for another look".into(),
            Self::Rechecked { .. } => "changed code checked".into(),
            Self::Ran { run } => format!("proof run: {}", run.verdict),
            Self::Rated { severity } => format!("rated {severity}"),
            Self::Exposed { attacker } => format!("attacker: {attacker}"),
            Self::Assigned { to: Some(_) } => "assigned".into(),
            Self::Assigned { to: None } => "unassigned".into(),
            Self::PatchReviewed { .. } => "patch reviewed".into(),
            Self::FixedUpstream => "fixed upstream".into(),
            Self::Traced { .. } => "origin traced".into(),
            Self::Reported { .. } => "reported".into(),
            Self::Replied { .. } => "reply received".into(),
            Self::Uncopied { .. } => "a recipient opted out".into(),
            Self::Cleared { clearance } => format!("cleared to publish: {clearance}"),
            Self::Embargoed => "embargoed".into(),
        }
    }
}
