//! An audit's report, and one file for each format of it.

mod details;
mod dossier;
mod escape;
pub mod html;
pub mod json;
mod markdown;
mod sarif;

use serde::Serialize;

pub use dossier::{Dossier, Part};

use crate::error::Result;
use crate::finding::{Hunt, HuntState, Severity, Status};
use crate::source::Citation;
use crate::surface::{Dependency, MissingPin};
use crate::words::word_enum;

pub struct Report {
    pub scope: String,
    pub commit: Option<String>,
    pub since: Option<String>,
    pub dependencies: Vec<Dependency>,
    /// Most severe first.
    pub entries: Vec<Entry>,
    pub hunts: Vec<Hunt>,
    pub unexamined: Vec<Unexamined>,
    pub missing_pins: Vec<MissingPin>,
    pub coverage: Coverage,
    /// Every hunt examined its target, and every finding has a verdict.
    pub is_complete: bool,
}

pub struct Entry {
    pub dossier: Dossier,
    /// Where it stands now, or last stood.
    pub citation: Citation,
    /// This audit's hunters reported it.
    pub sighted: bool,
    /// No earlier audit knew of it, or it is back after a fix.
    pub is_new: bool,
    /// The cited code has changed since.
    pub is_stale: bool,
    /// With `since`: whether the change brought it.
    pub introduced: Option<bool>,
}

#[derive(Serialize)]
pub struct Unexamined {
    pub what: String,
    pub why: String,
}

#[derive(Serialize)]
pub struct Coverage {
    /// The ranked files in the scope.
    pub files: usize,
    /// Those that any audit has hunted at their present content.
    pub hunted: usize,
}

word_enum! {
    /// Where an entry goes. Only verified bugs reach the tables.
    Section { Tables = "tables", Earlier = "earlier", Low = "low", Upstream = "upstream", Unverified = "unverified", Closed = "closed" }
}

impl Section {
    /// The lists after the tables, in order, with their headings.
    const LISTS: [(Self, &str); 4] = [
        (Self::Earlier, "Still open from earlier audits"),
        (Self::Low, "Low"),
        (Self::Upstream, "Upstream"),
        (Self::Unverified, "Unverified"),
    ];
}

impl Entry {
    pub fn section(&self) -> Section {
        let bug = self.dossier.bug();
        match bug.status {
            Status::Open | Status::FixPending if !self.sighted => Section::Earlier,
            Status::Open | Status::FixPending if bug.severity == Severity::Low => Section::Low,
            Status::Open | Status::FixPending => Section::Tables,
            Status::Upstream => Section::Upstream,
            Status::Unverified => Section::Unverified,
            Status::Fixed | Status::Invalid | Status::Duplicate => Section::Closed,
        }
    }

    /// What a reader must know beside the title.
    fn remarks(&self) -> Vec<&'static str> {
        let bug = self.dossier.bug();
        let remarks = [
            (self.introduced == Some(true), "introduced by this change"),
            (self.introduced == Some(false), "pre-existing"),
            (bug.regression, "regression"),
            (bug.status == Status::FixPending, "fix pending"),
            (self.is_stale, "stale: the cited code has changed"),
            (self.dossier.run.as_ref().is_some_and(|run| run.debug_only), "debug-only"),
        ];
        remarks.into_iter().filter_map(|(applies, remark)| applies.then_some(remark)).collect()
    }
}

impl Report {
    const TABLES: [Severity; 3] = [Severity::Critical, Severity::High, Severity::Medium];

    pub fn section(&self, section: Section) -> impl Iterator<Item = &Entry> {
        self.entries.iter().filter(move |entry| entry.section() == section)
    }

    fn table(&self, severity: Severity) -> impl Iterator<Item = &Entry> {
        self.section(Section::Tables).filter(move |entry| entry.dossier.bug().severity == severity)
    }

    /// The verified bugs of this project that are not fixed yet.
    pub fn open(&self) -> impl Iterator<Item = &Entry> {
        [Section::Tables, Section::Earlier, Section::Low].into_iter().flat_map(|section| self.section(section))
    }

    /// Whether an open bug is at least this severe; with `only_new`, one that this audit or this change brought.
    pub fn fails_on(&self, severity: Severity, only_new: bool) -> bool {
        self.open().any(|entry| {
            entry.dossier.bug().severity >= severity && (!only_new || entry.introduced.unwrap_or(entry.is_new))
        })
    }

    fn detailed(&self) -> impl Iterator<Item = &Entry> {
        self.open().chain(self.section(Section::Upstream))
    }

    /// A later pass that finds nothing new admits nothing about the file.
    pub fn admitted_failure(&self) -> impl Iterator<Item = &Hunt> {
        self.hunts.iter().filter(|hunt| hunt.state == HuntState::AdmittedFailure && hunt.pass == 1)
    }

    fn files_with_bugs(&self) -> usize {
        self.section(Section::Tables).map(|entry| &entry.citation.path).collect::<std::collections::BTreeSet<_>>().len()
    }

    fn headline(&self) -> String {
        let (bugs, admitted) = (self.section(Section::Tables).count(), self.admitted_failure().count());
        format!("{bugs} bugs found across {} files. {admitted} agents admitted failure.", self.files_with_bugs())
    }

    /// Sentences on what was audited, in plain text.
    fn record(&self) -> Vec<String> {
        let Coverage { files, hunted } = self.coverage;
        let changed = self
            .since
            .as_ref()
            .map(|since| format!(" that changed since {since}, or call what did,"))
            .unwrap_or_default();
        let mut record = vec![format!(
            "{hunted} of {files} source files in this scope{changed} have been hunted at their present content ({}%).",
            100 * hunted / files.max(1)
        )];
        record.extend(
            self.commit
                .as_ref()
                .map(|commit| format!("Audited: the work tree at commit {}.", crate::text::start(commit, 12))),
        );
        record.extend(self.missing_pins.iter().filter_map(|pin| {
            Some(format!("The pin {} is missing; {} stood in for it.", pin.path, pin.successor.as_ref()?))
        }));
        record.extend(self.dependencies.iter().map(|dependency| {
            let versions = dependency.versions.iter().cloned().collect::<Vec<_>>().join(", ");
            format!(
                "{} is locked at {versions}, and used by {}.",
                dependency.name,
                crate::text::count(dependency.used_by.len(), "file")
            )
        }));
        let closed = self.section(Section::Closed).count();
        record.extend(
            (closed > 0).then(|| format!("Discarded or since fixed: {}.", crate::text::count(closed, "finding"))),
        );
        record
    }
}

word_enum! {
    Format { Markdown = "markdown", Json = "json", Sarif = "sarif", Html = "html" }
}

impl Format {
    pub fn extension(self) -> &'static str {
        if self == Self::Markdown { "md" } else { self.as_str() }
    }

    pub fn render(self, report: &Report) -> Result<String> {
        match self {
            Self::Markdown => Ok(markdown::blocks(report).concat()),
            Self::Json => json::text(&json::report(report)),
            Self::Sarif => json::text(&sarif::log(report)),
            Self::Html => html::page(report),
        }
    }

    /// The `whole` report, or as much as fits in `limit` bytes, naming the `file` that holds all of it.
    pub fn fit(self, report: &Report, whole: String, file: &str, limit: usize) -> Result<String> {
        Ok(match self {
            Self::Markdown => markdown::fit(report, file, limit),
            Self::Json => json::fit(report, file, limit)?,
            _ if whole.len() <= limit => whole,
            _ => format!("{} The {self} report is too long to return. All of it is in {file}\n", report.headline()),
        })
    }
}
