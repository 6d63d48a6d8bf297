//! The list, component and bug pages.

use std::collections::BTreeMap;

use askama::Template;

use super::chart::Chart;
use super::{File, Site, feeds, file_name};
use crate::error::Result;
use crate::finding::Status;
use crate::publish::sheet::{Content, Sheet};
use crate::report::Part;
use crate::report::html::{capitalised, render};
use crate::{digest, text};

/// A page stays quick at this size. The script searches all of a list's pages.
const ROWS_PER_PAGE: usize = 250;
const LISTS: [(&str, &str); 3] = [("index", "Open"), ("fixed", "Fixed"), ("invalid", "Invalid")];

/// What every page shows around its content.
pub struct Frame<'a> {
    pub site: &'a Site,
    pub title: String,
    /// The way from this page to the top of the site.
    pub top: &'static str,
    pub tab: &'a str,
}

impl Frame<'_> {
    pub fn tabs(&self) -> Vec<(&'static str, &'static str)> {
        let private = [("audits", "Audits"), ("hunted", "Hunted")].into_iter().filter(|_| self.site.is_private);
        LISTS.into_iter().chain([("components", "Components")]).chain(private).collect()
    }
}

fn list_of(status: Status) -> &'static str {
    match status {
        Status::Fixed => "fixed",
        Status::Invalid | Status::Duplicate => "invalid",
        Status::Unverified | Status::Open | Status::FixPending | Status::Upstream => "index",
    }
}

impl Sheet {
    /// The path of its component's page, without the extension. The name is a model's, so little of it goes in.
    pub(super) fn component_page(&self) -> String {
        let slug: String = self
            .component
            .chars()
            .take(40)
            .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
            .collect();
        format!("component/c{slug}-{}", digest::of([&self.component], 8))
    }

    /// Each column of marks, and whether this bug has it.
    fn marks(&self) -> [(&'static str, bool); 4] {
        [
            ("Reproduced", self.reproduced),
            ("Patch", self.has_patch),
            ("Reported", self.reported),
            ("Fixed upstream", self.fixed_upstream),
        ]
    }

    pub(super) fn status_label(&self) -> String {
        self.status.as_str().replace('_', " ")
    }
}

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    frame: Frame<'a>,
    stem: &'a str,
    total: usize,
    rows: &'a [&'a Sheet],
    /// Each page's path, and whether it is this one.
    pages: Vec<(String, bool)>,
    overview: Option<Overview>,
}

struct Overview {
    counts: [(&'static str, usize); 4],
    chart: Option<Chart>,
}

#[derive(Template)]
#[template(path = "components.html")]
struct ComponentsPage<'a> {
    frame: Frame<'a>,
    /// Name, page, and how many are open, fixed and invalid.
    components: Vec<(&'a str, String, [usize; 3])>,
}

pub fn lists(site: &Site) -> Result<Vec<File>> {
    let mut files = Vec::new();
    for (stem, name) in LISTS {
        let rows: Vec<&Sheet> = site.sheets.iter().filter(|sheet| list_of(sheet.status) == stem).collect();
        files.extend(list(site, stem, stem, &format!("{name} bugs"), &rows)?);
    }
    let mut by_component: BTreeMap<&str, Vec<&Sheet>> = BTreeMap::new();
    site.sheets.iter().for_each(|sheet| by_component.entry(&sheet.component).or_default().push(sheet));
    let mut components = Vec::new();
    for (name, mut rows) in by_component {
        rows.sort_by_key(|sheet| LISTS.iter().position(|(list, _)| *list == list_of(sheet.status)));
        let stem = rows[0].component_page();
        files.extend(list(site, &stem, "components", name, &rows)?);
        components.push((
            name,
            stem,
            LISTS.map(|(list, _)| rows.iter().filter(|sheet| list_of(sheet.status) == list).count()),
        ));
    }
    components.sort_by_key(|(_, _, counts)| std::cmp::Reverse(counts[0]));
    let frame = Frame { site, title: "Components".into(), top: "", tab: "components" };
    files.push(("components.html".into(), render(&ComponentsPage { frame, components })?));
    Ok(files)
}

fn list(site: &Site, stem: &str, tab: &str, title: &str, rows: &[&Sheet]) -> Result<Vec<File>> {
    let path = |page: usize| if page == 0 { format!("{stem}.html") } else { format!("{stem}-{}.html", page + 1) };
    let count = rows.len().div_ceil(ROWS_PER_PAGE).max(1);
    let top = if stem.contains('/') { "../" } else { "" };
    let mut files = vec![(format!("{stem}.js"), feeds::rows_script(rows))];
    for page in 0..count {
        let shown = ListPage {
            frame: Frame { site, title: title.to_owned(), top, tab },
            stem,
            total: rows.len(),
            rows: rows.chunks(ROWS_PER_PAGE).nth(page).unwrap_or_default(),
            pages: (0..count).map(|other| (path(other), other == page)).collect(),
            overview: (stem == "index" && page == 0).then(|| overview(site, rows)),
        };
        files.push((path(page), render(&shown)?));
    }
    Ok(files)
}

fn overview(site: &Site, open: &[&Sheet]) -> Overview {
    let among_open = |has: fn(&Sheet) -> bool| open.iter().filter(|sheet| has(sheet)).count();
    let fixed = site.sheets.iter().filter(|sheet| sheet.status == Status::Fixed).count();
    let counts = [
        ("open", open.len()),
        ("reproduced", among_open(|sheet| sheet.reproduced)),
        ("with a patch", among_open(|sheet| sheet.has_patch)),
        ("fixed", fixed),
    ];
    Overview { counts, chart: Chart::of(site.sheets.iter().filter(|sheet| list_of(sheet.status) != "invalid")) }
}

#[derive(Template)]
#[template(path = "bug.html")]
struct BugPage<'a> {
    frame: Frame<'a>,
    bug: &'a Sheet,
    parts: Vec<ShownPart<'a>>,
}

struct ShownPart<'a> {
    heading: String,
    file: &'static str,
    /// Its start, or why it is absent.
    text: std::result::Result<String, &'a str>,
    is_patch: bool,
}

pub fn bug(site: &Site, bug: &Sheet) -> Result<String> {
    let shown = bug.parts.iter().filter(|(part, _)| *part != Part::Description).map(|(part, content)| ShownPart {
        heading: capitalised(match part {
            Part::Reproducer => "reproducer",
            Part::Origin => "suspected introducing commit",
            Part::Patch => "suggested patch",
            other => other.as_str(),
        }),
        file: file_name(*part),
        text: match content {
            Content::Text(text) => Ok(text::clip(text.trim_end(), 6_000)),
            Content::Absent(why) => Err(why.as_str()),
        },
        is_patch: *part == Part::Patch,
    });
    render(&BugPage {
        frame: Frame { site, title: bug.title.clone(), top: "../../", tab: list_of(bug.status) },
        bug,
        parts: shown.collect(),
    })
}
