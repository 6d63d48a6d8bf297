//! The only way to read the audited tree. Nothing here writes to it or reads outside it.

mod changes;
mod citation;
mod file;
mod flow;
mod language;
mod outline;
mod path;
mod reference;
mod search;
mod tree;
mod walk;

pub use citation::Citation;
pub use file::SourceFile;
pub use flow::{Caller, Guard};
pub use language::Language;
pub use outline::{Function, Outline, Placement, Statement};
pub use path::RelPath;
pub use reference::Reference;
pub use search::Hit;
pub use tree::{MAX_FILE_BYTES, Tree};
pub use walk::{Listing, Skipped};
