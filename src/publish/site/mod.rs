//! The dashboard: a static site of the public bugs, or a local view of all of them.

mod chart;
mod disk;
mod feeds;
mod pages;
mod private;
mod serve;

use std::collections::BTreeMap;
use std::path::Path;

pub use serve::serve;

use super::embargo::{Embargo, PublicBug};
use super::sheet::{Content, Sheet};
use crate::config::ReportSettings;
use crate::error::Result;
use crate::project::Project;
use crate::report::Part;
use crate::report::html::STYLE;

const SCRIPT: &str = include_str!("../../../templates/site.js");

/// A file's path in the site, and its text.
type File = (String, String);

struct Site {
    name: String,
    report: ReportSettings,
    is_private: bool,
    /// Most urgent first.
    sheets: Vec<Sheet>,
}

/// Writes the public site, removes the pages that are no longer public, and says how many bugs it shows.
pub fn write(project: &Project, folder: &Path, with_reproducers: bool) -> Result<usize> {
    let bugs = project.ledger.read(|| Embargo::of(project)?.public_bugs(project, with_reproducers))?;
    let site = Site::public(project, bugs);
    disk::write(&site, folder)?;
    Ok(site.sheets.len())
}

impl Site {
    fn public(project: &Project, bugs: Vec<PublicBug>) -> Self {
        Self {
            name: project.name(),
            report: project.settings.report.clone(),
            is_private: false,
            sheets: bugs.into_iter().map(PublicBug::into_sheet).collect(),
        }
    }

    /// Every file but those of single bugs.
    fn shared_files(&self) -> Result<BTreeMap<String, String>> {
        let fixed = [
            ("style.css", STYLE.to_owned()),
            ("site.js", SCRIPT.to_owned()),
            ("index.json", feeds::index(self)),
            ("feed.atom", feeds::atom(self)?),
        ];
        Ok(pages::lists(self)?.into_iter().chain(fixed.map(|(path, text)| (path.to_owned(), text))).collect())
    }

    /// A bug's page and its parts, by their names in the bug's folder.
    fn bug_files(&self, sheet: &Sheet) -> Result<Vec<File>> {
        let parts = sheet.parts.iter().filter_map(|(part, content)| match content {
            Content::Text(text) => Some((file_name(*part).to_owned(), text.clone())),
            Content::Absent(_) => None,
        });
        Ok(parts.chain([("index.html".to_owned(), pages::bug(self, sheet)?)]).collect())
    }
}

/// All end in `.txt` or `.patch`, so that no web host serves one as a page or runs it.
fn file_name(part: Part) -> &'static str {
    match part {
        Part::Description => "description.txt",
        Part::Tree => "tree.txt",
        Part::Environment => "config.txt",
        Part::Log => "crash.txt",
        Part::Reproducer => "reproducer.sh.txt",
        Part::Origin => "origin.txt",
        Part::Patch => "fix.patch",
    }
}
