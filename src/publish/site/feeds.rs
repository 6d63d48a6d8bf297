//! The site for programs: a JSON index, an Atom feed, and the rows that the lists' script searches.

use askama::Template;
use serde_json::{Value, json};

use super::Site;
use crate::error::Result;
use crate::publish::sheet::Sheet;
use crate::report::html::render;
use crate::time::Moment;

const FEED_ENTRIES: usize = 100;

fn row(sheet: &Sheet) -> Value {
    json!({
        "id": sheet.id,
        "title": sheet.title,
        "status": sheet.status,
        "severity": sheet.severity,
        "component": sheet.component,
        "path": sheet.path,
        "line": sheet.line,
        "reproduced": sheet.reproduced,
        "has_patch": sheet.has_patch,
        "reported": sheet.reported,
        "fixed_upstream": sheet.fixed_upstream,
        "public": sheet.is_public,
        "found": sheet.first_seen.day(),
        "url": format!("bug/{}/index.html", sheet.id),
        "component_url": format!("{}.html", sheet.component_page()),
    })
}

/// With `<` escaped, so that nothing that sniffs content can take it for a page.
fn inert(value: &Value) -> String {
    value.to_string().replace('<', "\\u003c")
}

pub fn index(site: &Site) -> String {
    inert(&json!({ "version": 1, "project": site.name, "bugs": site.sheets.iter().map(row).collect::<Value>() })) + "\n"
}

/// A script and not JSON, since a page opened from disk may load the one and not fetch the other.
pub fn rows_script(rows: &[&Sheet]) -> String {
    format!("window.bugRows = {};\n", inert(&rows.iter().map(|sheet| row(sheet)).collect()))
}

#[derive(Template)]
#[template(path = "feed.xml")]
struct Feed<'a> {
    name: &'a str,
    /// With its last slash, or empty.
    base: String,
    updated: Moment,
    entries: Vec<&'a Sheet>,
}

pub fn atom(site: &Site) -> Result<String> {
    let mut entries: Vec<&Sheet> = site.sheets.iter().collect();
    entries.sort_by_key(|sheet| std::cmp::Reverse(sheet.updated()));
    entries.truncate(FEED_ENTRIES);
    let base = site.report.url.as_ref().map(|url| format!("{}/", url.trim_end_matches('/'))).unwrap_or_default();
    render(&Feed {
        name: &site.name,
        base,
        updated: entries.first().map(|sheet| sheet.updated()).unwrap_or_default(),
        entries,
    })
}
