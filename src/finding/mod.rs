//! The domain: what hunters claim, what proofs show, and how a bug's history adds up.
//!
//! An audit has hunts; a hunt yields sightings; sightings belong to a bug; a bug has runs and a history.

mod bug;
mod case;
mod event;
mod hunt;
mod kinds;
mod run;
mod sighting;
mod site;

pub use bug::{Bug, BugId, Verification};
pub use case::Case;
pub use event::{Change, Clearance, Commit, Event, Origin, RestingGuard};
pub use hunt::{Hunt, HuntState, Outcome, Target};
pub use kinds::{Attacker, BugClass, Criterion, Severity, Status};
pub use run::{Environment, Failure, FailureKind, Frame, Proof, ProofFile, Reach, Run, RunSummary, Verdict};
pub use sighting::{Excerpt, Finding, Related, Sighting};
pub use site::{Site, Whereabouts};
