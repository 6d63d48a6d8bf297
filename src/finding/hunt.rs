//! One hunter's assignment.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::source::RelPath;
use crate::time::Moment;
use crate::words::word_enum;

/// A file, a range of a long one, or a few tiny ones.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Target {
    pub paths: Vec<RelPath>,
    pub lines: Option<(u32, u32)>,
    pub system: String,
    pub component: Option<String>,
    pub description: String,
    pub context: String,
}

impl Target {
    /// `a.rs, b.rs` or `a.rs (lines 1-900)`.
    pub fn label(&self) -> String {
        let paths = self.paths.iter().map(RelPath::to_string).collect::<Vec<_>>().join(", ");
        match self.lines {
            Some((first, last)) => format!("{paths} (lines {first}-{last})"),
            None => paths,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hunt {
    pub id: String,
    pub audit: String,
    pub position: u32,
    /// 1, or higher for a target that the same audit hunts again.
    pub pass: u32,
    pub target: Target,
    pub state: HuntState,
    /// When the state last changed.
    pub since: Moment,
    /// The content id of each path when the hunt was handed out.
    pub contents: Vec<String>,
    pub note: Option<String>,
}

word_enum! {
    /// Ordered so that a later report never replaces a better one.
    HuntState {
        Queued = "queued",
        Running = "running",
        Expired = "expired",
        Errored = "errored",
        Refused = "refused",
        AdmittedFailure = "admitted_failure",
        Found = "found",
    }
}

impl HuntState {
    /// Whether a hunter really examined the target.
    pub fn is_examined(self) -> bool {
        self >= Self::AdmittedFailure
    }
}

word_enum! {
    Outcome { Found = "found", AdmittedFailure = "admitted_failure", Refused = "refused", Errored = "errored" }
}

impl From<Outcome> for HuntState {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Found => Self::Found,
            Outcome::AdmittedFailure => Self::AdmittedFailure,
            Outcome::Refused => Self::Refused,
            Outcome::Errored => Self::Errored,
        }
    }
}

impl Hunt {
    pub fn enter(&mut self, state: HuntState) {
        self.state = state;
        self.since = Moment::after(self.since);
    }

    pub fn has_outlived(&self, lease: Duration) -> bool {
        self.state == HuntState::Running && self.since.elapsed() > lease
    }
}
