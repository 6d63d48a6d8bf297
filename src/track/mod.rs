//! A bug's life outside any one audit: its identity, its state, its origin, and keeping up with git.

mod dismissal;
mod evidence;
mod fixes;
mod identity;
pub mod mark;
mod origin;
pub mod sync;

pub use dismissal::{dismissal, lapsed_guard};
pub use evidence::{bisect, minimize, prove, reproduce, stored_proof};
pub use fixes::{FixState, Fixes};
pub use identity::{attach, merger, present_citation, split};
pub use origin::{is_introduced_since, note_origin, trace};
