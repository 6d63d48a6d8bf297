//! Reports and bugs as resources. A report is named by its audit's public id, never by the key.

use rmcp::model::{ReadResourceResult, Resource, ResourceContents, ResourceTemplate};

use crate::audit::summary;
use crate::error::{Result, refuse};
use crate::ledger::Filter;
use crate::project::Project;
use crate::report::{Dossier, Format, json};
use crate::text;

const REPORTS: &str = "bugs://report/";
const BUGS: &str = "bugs://bug/";
const LISTED_REPORTS: usize = 20;
const LISTED_BUGS: usize = 100;

pub fn templates() -> Vec<ResourceTemplate> {
    vec![
        ResourceTemplate::new(format!("{REPORTS}{{audit}}"), "report")
            .with_description("An audit's report")
            .with_mime_type("text/markdown"),
        ResourceTemplate::new(format!("{BUGS}{{id}}"), "bug")
            .with_description("All that is known of a bug")
            .with_mime_type("application/json"),
    ]
}

/// The latest reports and the most urgent bugs. The templates reach the rest.
pub fn list(project: &Project) -> Result<Vec<Resource>> {
    let reports = project.ledger.audits()?.into_iter().rev().take(LISTED_REPORTS).map(|audit| {
        Resource::new(format!("{REPORTS}{}", audit.id), format!("Audit of {}, {}", audit.map.scope.label(), audit.at))
            .with_mime_type("text/markdown")
    });
    let bugs = project.ledger.list(&Filter { limit: Some(LISTED_BUGS), ..Filter::default() })?.into_iter().map(|row| {
        Resource::new(format!("{BUGS}{}", row.id), format!("{} {}", row.id, text::brief(&row.title, 80)))
            .with_mime_type("application/json")
    });
    Ok(reports.chain(bugs).collect())
}

pub fn read(project: &Project, uri: &str) -> Result<ReadResourceResult> {
    let (content, kind) = if let Some(audit) = uri.strip_prefix(REPORTS) {
        (
            Format::Markdown.render(&summary::report(project, &summary::find_audits(project, Some(audit))?)?)?,
            "text/markdown",
        )
    } else if let Some(id) = uri.strip_prefix(BUGS) {
        (json::text(&json::bug(&Dossier::of(&project.ledger, project.ledger.case_named(id)?)?))?, "application/json")
    } else {
        refuse!("there is no resource `{}`. They are {REPORTS}AUDIT and {BUGS}ID", text::brief(uri, 100));
    };
    Ok(ReadResourceResult::new(vec![ResourceContents::text(content, uri).with_mime_type(kind)]))
}
