//! `read_cited_lines`: cited code with what leads to it. With an audit's key it counts as verification.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use super::page::Pages;
use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, Whereabouts};
use crate::ledger::Reading;
use crate::project::Project;
use crate::source::{Citation, Reference, SourceFile};
use crate::{surface, text};

const CONTEXT_LINES: u32 = 15;
/// A function up to this long is shown whole.
const WHOLE_FUNCTION_LINES: u32 = 100;
const MAX_LINES: u32 = 5_000;
const MAX_CALLERS: usize = 15;
const MAX_OWN_GUARDS: usize = 12;
const GUARDS_PER_CALLER: usize = 3;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// A bug's id. Give this or `path`.
    pub finding: Option<String>,
    /// A file, or a citation such as `sasl.rs:356-360` or `a.rs#L5-L9`.
    pub path: Option<String>,
    pub start: Option<u32>,
    pub end: Option<u32>,
    /// Makes the read count as verification in this audit.
    pub audit: Option<String>,
    /// The `next` of the previous result.
    pub cursor: Option<String>,
}

pub fn call(project: &Project, _: &Caller, args: Args) -> Result<Value> {
    let audit = text::stated(args.audit).map(|key| project.ledger.audit_by_key(&key)).transpose()?;
    let (file, cited, about) = match (text::stated(args.finding), text::stated(args.path)) {
        (Some(id), None) => of_finding(project, &project.ledger.bug_named(&id)?)?,
        (_, Some(path)) => {
            let (path, lines) = Reference::resolve(&project.tree, &path)?;
            let file = project.tree.read(&path)?;
            let (start, end) = args.start.map(|start| (start, start)).or(lines).unwrap_or((1, file.line_count()));
            let end = args.end.unwrap_or(end);
            let cited = Citation::of_lines(&file, start.min(end), start.max(end).min(start.saturating_add(MAX_LINES)))?;
            (file, cited, None)
        }
        (None, None) => refuse!("give `finding`, or `path` with `start`"),
    };

    let at = cited.span(&file).start;
    let at = at + file.text()[at..].len() - file.text()[at..].trim_start().len();
    let function = file.outline().function_at(at).filter(|_| file.outline().parsed);
    let whole = function.filter(|function| function.last_line - function.first_line <= WHOLE_FUNCTION_LINES);
    let first = cited.first_line.saturating_sub(CONTEXT_LINES).min(whole.map_or(u32::MAX, |f| f.first_line)).max(1);
    let last = (cited.end_line + CONTEXT_LINES).max(whole.map_or(0, |f| f.last_line)).min(file.line_count());
    let mark = |number| if (cited.first_line..=cited.end_line).contains(&number) { '>' } else { ' ' };
    let mut callers = function.map(|function| project.tree.callers(&file, function)).transpose()?.unwrap_or_default();
    let callers_found = callers.len();
    // No attacker comes through a test, and its assertions guard nothing. That only tests call it is worth seeing.
    if callers.iter().any(|caller| !surface::is_test(&caller.path)) {
        callers.retain(|caller| !surface::is_test(&caller.path));
    }
    let mut guards: Vec<_> = file.guards_before(at).into_iter().take(MAX_OWN_GUARDS).collect();
    for guard in callers.iter().take(MAX_CALLERS).flat_map(|caller| caller.guards.iter().take(GUARDS_PER_CALLER)) {
        if !guards.contains(guard) {
            guards.push(guard.clone());
        }
    }

    let head = json!({
        "path": file.path,
        "start": cited.first_line,
        "end": cited.end_line,
        "symbol": function.map(|f| json!({ "name": text::brief(&f.qualified, 200), "start": f.first_line, "end": f.last_line })),
        "callers_found": callers_found,
        "counts_as_verification": audit.is_some(),
    });
    let page = Pages::new(head, args.cursor.as_deref())?
        .opening("finding", about)?
        .list("lines", (first..=last).map(|number| format!("{}{number}| {}", mark(number), file.shown_line(number))))?
        .list("callers", callers.iter().take(MAX_CALLERS))?
        .list("guards", guards)?
        .cut();

    // Only the cited lines that this very page shows have been read: context is not a citation.
    let line_of = |item: usize| first.saturating_add(item.try_into().unwrap_or(u32::MAX));
    let lines = (line_of(page.items.start).max(cited.first_line), (line_of(page.items.end) - 1).min(cited.end_line));
    if let Some(audit) = audit.filter(|_| lines.0 <= lines.1) {
        project.ledger.note_reading(&Reading {
            audit: &audit.id,
            path: &file.path,
            content: &file.content_id(),
            lines,
        })?;
    }
    Ok(page.value)
}

fn of_finding(project: &Project, bug: &Bug) -> Result<(SourceFile, Citation, Option<Value>)> {
    let (file, cited, stale) = match bug.site.follow(&project.tree, &bug.citation)? {
        Whereabouts::Found(file, cited) => (file, cited, false),
        Whereabouts::Changed(file, cited) => (file, cited, true),
        Whereabouts::Gone => {
            let quote = text::brief(&bug.citation.quote, 200);
            return Err(refusal!(
                "{} is stale: `{quote}` has gone from {} and was not found elsewhere. Read by `path`, or discard it",
                bug.id,
                bug.citation
            ));
        }
    };
    let related = bug.sightings().iter().flat_map(|sighting| &sighting.finding.related).take(10);
    let about = json!({
        "id": bug.id,
        "title": text::brief(&bug.finding().title, 200),
        "status": bug.status,
        "duplicate_of": bug.duplicate_of,
        "stale": stale,
        "quote": text::clip(&text::visible(&bug.citation.quote), 600),
        "related": related.map(|related| format!("{} ({})", related.citation, text::clip(&related.role, 60))).collect::<Vec<_>>(),
    });
    Ok((file, cited, Some(about)))
}
