//! A bug's life outside any one audit: its identity, its state, its origin, and keeping up with git.

mod dismissal;
mod identity;
mod origin;

pub use dismissal::{dismissal, lapsed_guard};
pub use identity::{attach, merger, present_citation, split};
pub use origin::{is_introduced_since, note_origin, trace};
