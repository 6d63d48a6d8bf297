//! `bugs list`.

use std::fmt::Write;

use super::{Exit, output};
use crate::audit::query::path_filter;
use crate::error::Result;
use crate::finding::{Attacker, Severity, Status};
use crate::ledger::{Filter, Ledger, Row};
use crate::project::Project;
use crate::text;

/// A long list is printed in pieces of about this many bytes.
const PIECE: usize = 64 * 1024;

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
        let filter = Filter {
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
            limit: self.limit,
        };
        let ledger = &project.ledger;
        ledger.read(|| if self.json { print_json(ledger, &filter) } else { print_table(ledger, &filter) })?;
        Ok(Exit::Done)
    }
}

fn print_json(ledger: &Ledger, filter: &Filter) -> Result<()> {
    let print = |piece: &[u8]| output::document(&text::json_safe(str::from_utf8(piece).expect("JSON is UTF-8")));
    let mut piece = format!("{{\"total\":{},\"bugs\":[", ledger.count(filter)?).into_bytes();
    let mut separator = "";
    ledger.stream(filter, |row| {
        piece.extend(std::mem::replace(&mut separator, ",").bytes());
        serde_json::to_writer(&mut piece, &row)?;
        if piece.len() > PIECE {
            print(&piece)?;
            piece.clear();
        }
        Ok(())
    })?;
    piece.extend(b"]}\n");
    print(&piece)
}

fn print_table(ledger: &Ledger, filter: &Filter) -> Result<()> {
    let mut piece = String::from("ID            SEVERITY  STATUS       EVIDENCE      BUG\n");
    let mut is_empty = true;
    ledger.stream(filter, |row| {
        is_empty = false;
        write_line(&mut piece, &row);
        if piece.len() > PIECE {
            output::document(&piece)?;
            piece.clear();
        }
        Ok(())
    })?;
    if is_empty {
        output::note("No bug matches.");
        return Ok(());
    }
    output::document(&piece)
}

fn write_line(out: &mut String, row: &Row<&str>) {
    let marks = [
        (row.has_patch, " [patch]"),
        (row.reported, " [reported]"),
        (row.fixed_upstream, " [fixed upstream]"),
        (row.public, " [public]"),
        (row.flagged, " [needs a look]"),
    ];
    let (path, title) = (text::visible_name(row.path), text::visible_name(row.title));
    let _ = write!(
        out,
        "{}  {:8}  {:11}  {:12}  {path}:{}  {title}",
        row.id, row.severity, row.status, row.evidence, row.line
    );
    out.extend(marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).chain(["\n"]));
}
