//! The report as one self-contained page, in the dashboard's style.

use askama::Template;

use super::{Entry, Report, Section};
use crate::error::{Result, refusal};
use crate::text;

pub const STYLE: &str = include_str!("../../templates/style.css");

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    report: &'a Report,
    style: &'static str,
    /// The three tables, then each list that has entries.
    sections: Vec<(&'static str, Vec<&'a Entry>)>,
}

pub(super) fn page(report: &Report) -> Result<String> {
    let tables = Report::TABLES.map(|severity| (severity.title(), report.table(severity).collect::<Vec<_>>()));
    let lists = Section::LISTS.map(|(section, heading)| (heading, report.section(section).collect::<Vec<_>>()));
    render(&Page {
        report,
        style: STYLE,
        sections: tables.into_iter().chain(lists.into_iter().filter(|(_, entries)| !entries.is_empty())).collect(),
    })
}

/// The template escapes markup; this shows hidden characters, wherever they came in.
pub fn render(template: &impl Template) -> Result<String> {
    template.render().map(|page| text::visible(&page)).map_err(|error| refusal!("cannot render a page: {error}"))
}

pub fn capitalised(words: &str) -> String {
    let mut chars = words.chars();
    chars.next().into_iter().flat_map(char::to_uppercase).chain(chars).collect()
}
