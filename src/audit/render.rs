//! `render_report`: the report as text, cut to what a host keeps inline.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Caller, summary};
use crate::error::Result;
use crate::files;
use crate::project::Project;
use crate::report::Format;

/// In bytes, with a margin below the 45,000 characters promised.
const INLINE_LIMIT: usize = 44_000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// From map_surface.
    pub audit: String,
    /// markdown by default.
    pub format: Option<Format>,
}

pub fn call(project: &Project, _: &Caller, args: Args) -> Result<String> {
    let audit = project.ledger.audit_by_key(&args.audit)?;
    let format = args.format.unwrap_or(Format::Markdown);
    let file = project.folder.join("reports").join(format!("{}.{}", audit.id, format.extension()));
    let report = summary::report(project, &[audit])?;
    let whole = format.render(&report)?;
    files::replace(&file, whole.as_bytes())?;
    format.fit(&report, whole, &file.to_string_lossy(), INLINE_LIMIT)
}
