//! `query_bugs`: the ledger as `bugs list` and `bugs show` give it.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use super::page::{self, Pages};
use crate::error::Result;
use crate::finding::{Attacker, Severity, Status};
use crate::ledger::Filter;
use crate::project::Project;
use crate::report::{self, Dossier};
use crate::source::RelPath;
use crate::text;

/// More rows than one page can hold.
const ROWS_PER_PAGE: usize = 100;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// A bug's id, or its start. Adds that bug's details.
    pub id: Option<String>,
    pub status: Option<Status>,
    /// A file or a folder.
    pub path: Option<String>,
    /// Part of a title, component, path, function or crash title.
    pub text: Option<String>,
    pub severity: Option<Severity>,
    pub attacker: Option<Attacker>,
    pub reproduced: Option<bool>,
    pub has_patch: Option<bool>,
    pub reported: Option<bool>,
    /// The `next` of the previous result.
    pub cursor: Option<String>,
}

pub fn call(project: &Project, _: &Caller, args: Args) -> Result<Value> {
    let ledger = &project.ledger;
    let named = text::stated(args.id).map(|id| ledger.bug_named(&id)).transpose()?;
    let start = page::start(args.cursor.as_deref())?;
    let wanted = start..start.saturating_add(ROWS_PER_PAGE);
    let filter = Filter {
        id: named.as_ref().map(|bug| bug.id.clone()),
        statuses: args.status.into_iter().collect(),
        severities: args.severity.into_iter().collect(),
        attacker: args.attacker,
        path: text::stated(args.path).map(|path| path_filter(project, &path)).transpose()?,
        text: text::stated(args.text),
        reproduced: args.reproduced,
        has_patch: args.has_patch,
        reported: args.reported,
        limit: Some(wanted.end),
        ..Filter::default()
    };
    let (mut total, mut rows) = ledger.read(|| Ok((ledger.count(&filter)?, ledger.list(&filter)?)))?;
    let mut details = None;
    if let Some(bug) = named {
        let primary = ledger.primary(bug)?;
        if Some(&primary.id) != filter.id.as_ref() {
            rows.extend(ledger.list(&Filter { id: Some(primary.id.clone()), ..Filter::default() })?);
            total += 1;
        }
        details = Some(report::json::brief(&Dossier::of(ledger, ledger.case(primary)?)?));
    }
    let pages = Pages::new(json!({ "total": total }), args.cursor.as_deref())?.opening("details", details)?;
    let rows = rows.iter().enumerate().map(|(index, row)| wanted.contains(&index).then_some(row));
    Ok(pages.list("bugs", rows)?.cut().value)
}

/// A bug's file may be gone, so the path need not exist.
pub fn path_filter(project: &Project, path: &str) -> Result<RelPath> {
    project.tree.locate(path)?.map_or_else(|| RelPath::new(path), Ok)
}
