//! The four phases and their rules. The faces above hold none.

pub mod complete;
pub mod dispatch;
mod duplicates;
pub mod map;
mod page;
pub mod prompt;
pub mod prove;
pub mod query;
pub mod read;
pub mod render;
mod role;
pub mod submit;
pub mod summary;
pub mod triage;
mod verdicts;

pub use role::{Caller, Role};
