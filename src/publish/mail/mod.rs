//! Mail: one bug a mail, sent by a person, to people who asked for it.

mod address;
mod checks;
mod commands;
mod draft;
mod ingest;
mod mailbox;
mod recipients;
mod send;
mod transport;
mod words;

pub use address::Address;
pub use checks::{Check, Standing, checks};
pub use commands::{Command, commands};
pub use draft::Draft;
pub use ingest::ingest;
pub use recipients::suggestions;
pub use send::{Overrides, check_sendable, send};

/// Marks the tool's own mail.
const ID_HEADER: &str = "X-Bugs-Id";
