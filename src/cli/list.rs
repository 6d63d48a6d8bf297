//! `bugs list`.

use std::fmt::Write;

use rayon::prelude::*;

use super::{Exit, output};
use crate::audit::query::path_filter;
use crate::error::Result;
use crate::finding::{Attacker, Severity, Status};
use crate::ledger::{Filter, Row};
use crate::project::Project;
use crate::text;

/// A long list is formatted on every core, in pieces of this size.
const ROWS_PER_PIECE: usize = 2_000;

/// List bugs, most urgent first
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs list --severity critical,high --reported=false\n  bugs list --status fixed --path src/net --json"
)]
pub struct List {
    /// unverified, open, fix_pending, fixed, invalid, duplicate or upstream [default: all]
    #[arg(long, value_delimiter = ',')]
    status: Vec<Status>,
    #[arg(long, value_delimiter = ',')]
    severity: Vec<Severity>,
    /// remote, guest, unprivileged or privileged
    #[arg(long)]
    attacker: Option<Attacker>,
    /// A file or a folder
    #[arg(long)]
    path: Option<String>,
    /// Part of a title, component, path, function or crash title
    #[arg(long)]
    text: Option<String>,
    /// Its proof failed through the cited code, on this machine
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    reproduced: Option<bool>,
    #[arg(long, alias = "patch", num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    has_patch: Option<bool>,
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    reported: Option<bool>,
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    fixed_upstream: Option<bool>,
    /// Its code changed, and it needs another look
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    flagged: Option<bool>,
    #[arg(long, num_args = 0..=1, default_missing_value = "true", value_name = "BOOL")]
    public: Option<bool>,
    /// Who is working on it
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// Who reviewed its patch
    #[arg(long, value_name = "NAME")]
    reviewed_by: Option<String>,
    /// Show only the first N
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    #[arg(long)]
    json: bool,
}

impl List {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let rows = project.ledger.list(&Filter {
            id: None,
            statuses: self.status,
            severities: self.severity,
            attacker: self.attacker,
            path: self.path.map(|path| path_filter(project, &path)).transpose()?,
            text: self.text,
            reproduced: self.reproduced,
            has_patch: self.has_patch,
            reported: self.reported,
            fixed_upstream: self.fixed_upstream,
            flagged: self.flagged,
            public: self.public,
            assignee: self.assignee,
            patch_reviewer: self.reviewed_by,
        })?;
        let shown = &rows[..self.limit.unwrap_or(usize::MAX).min(rows.len())];
        let pieces = shown.par_chunks(ROWS_PER_PIECE);
        if self.json {
            let pieces =
                pieces.map(|rows| Ok(text::json_safe(&serde_json::to_string(rows)?))).collect::<Result<Vec<_>>>()?;
            output::document(&format!("{{\"total\":{},\"bugs\":[", rows.len()))?;
            for (index, piece) in pieces.iter().enumerate() {
                output::document(if index > 0 { "," } else { "" })?;
                output::document(&piece[1..piece.len() - 1])?;
            }
            output::document("]}\n")?;
        } else if rows.is_empty() {
            output::note("No bug matches.");
        } else {
            output::document("ID            SEVERITY  STATUS       EVIDENCE      BUG\n")?;
            pieces.map(table).collect::<Vec<_>>().iter().try_for_each(|piece| output::document(piece))?;
        }
        // The process ends here, and freeing a long list would only delay that.
        std::mem::forget(rows);
        Ok(Exit::Done)
    }
}

fn table(rows: &[Box<Row>]) -> String {
    let mut out = String::new();
    for row in rows {
        let marks = [
            (row.has_patch, " [patch]"),
            (row.reported, " [reported]"),
            (row.fixed_upstream, " [fixed upstream]"),
            (row.public, " [public]"),
            (row.flagged, " [needs a look]"),
        ];
        let (path, title) = (text::visible_name(&row.path), text::visible_name(&row.title));
        let _ = write!(
            out,
            "{}  {:8}  {:11}  {:12}  {path}:{}  {title}",
            row.id, row.severity, row.status, row.evidence, row.line
        );
        out.extend(marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).chain(["\n"]));
    }
    out
}
