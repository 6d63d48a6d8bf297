//! One bug as maintainers read it: the seven parts, as plain text that is ready to show.

use std::fmt::Write;

use super::embargo;
use crate::config::ReportSettings;
use crate::finding::{BugId, Change, Event, Run, Severity, Status};
use crate::project::Project;
use crate::report::html::capitalised;
use crate::report::{Dossier, Part};
use crate::time::Moment;
use crate::{proof, scrub, text};

const LOG_CHARS: usize = 30_000;

pub struct Options {
    /// Whether it leaves the machine, and so is scrubbed and has a bare history.
    outgoing: bool,
    with_reproducer: bool,
    root: String,
    project_name: String,
    report: ReportSettings,
}

impl Options {
    pub fn private(project: &Project) -> Self {
        Self { outgoing: false, ..Self::outgoing(project, true) }
    }

    pub fn outgoing(project: &Project, with_reproducer: bool) -> Self {
        let root = format!("{}/", project.tree.root().display());
        Self {
            outgoing: true,
            with_reproducer,
            root,
            project_name: project.name(),
            report: project.settings.report.clone(),
        }
    }
}

pub struct Sheet {
    pub id: BugId,
    pub title: String,
    pub status: Status,
    pub severity: Severity,
    pub component: String,
    pub path: String,
    pub line: u32,
    pub symbol: String,
    pub crash: Option<String>,
    pub impact: String,
    pub data_flow: Option<String>,
    pub evidence: String,
    /// Labelled facts, for a list.
    pub facts: Vec<(&'static str, String)>,
    /// Each line's number, its text, and whether it is cited.
    pub excerpt: Vec<(u32, String, bool)>,
    pub parts: Vec<(Part, Content)>,
    pub trailers: Vec<String>,
    pub history: Vec<(Moment, String)>,
    pub reproduced: bool,
    pub has_patch: bool,
    pub patch_tested: bool,
    pub reported: bool,
    pub fixed_upstream: bool,
    pub is_public: bool,
    pub duplicate_of: Option<BugId>,
    pub first_seen: Moment,
    pub fixed_at: Option<Moment>,
}

pub enum Content {
    Text(String),
    /// Why it is not shown.
    Absent(String),
}

impl Sheet {
    /// Every text from a model, a log or the tree goes through `redact`.
    pub fn of(dossier: &Dossier, options: &Options, redact: impl Fn(String) -> String) -> Self {
        let block = |text: &str| {
            let outgoing = || scrub::scrub(&text.replace(&options.root, "").replace("/bugs/src/", ""));
            redact(text::visible(&if options.outgoing { outgoing() } else { text.to_owned() }))
        };
        let line = |text: &str| text::one_line(&block(text));
        let (bug, lead) = (dossier.bug(), dossier.bug().lead());
        let finding = &lead.finding;
        let cited = finding.citation.first_line..=finding.citation.end_line;
        // Scrubbed as a whole, since a key spans lines.
        let excerpt = block(&lead.excerpt.lines.join("\n"));
        let facts = [
            ("Class", Some(finding.class.to_string())),
            ("Attacker", bug.attacker.map(|attacker| attacker.to_string())),
            (
                "Fix",
                bug.fix
                    .as_ref()
                    .map(|fix| format!("{} {}", text::start(fix.id.as_deref().unwrap_or_default(), 12), fix.subject)),
            ),
            ("Working on it", bug.assignee.clone()),
            ("Patch reviewed by", bug.patch_reviewer.clone()),
        ];
        let mut sheet = Self {
            id: bug.id.clone(),
            title: line(&finding.title),
            status: bug.status,
            severity: bug.severity,
            component: line(&finding.component),
            path: line(&bug.citation.path.to_string()),
            line: bug.citation.line,
            symbol: line(&bug.site.symbol),
            crash: dossier.run.as_ref().and_then(|run| run.failure.as_ref()).map(|failure| line(&failure.title)),
            impact: line(&finding.impact),
            data_flow: bug.verification.as_ref().and_then(|verification| verification.data_flow.as_deref()).map(line),
            evidence: capitalised(&dossier.evidence().replace('_', " ")),
            facts: facts.into_iter().filter_map(|(label, fact)| Some((label, line(&fact?)))).collect(),
            excerpt: (lead.excerpt.first_line..)
                .zip(excerpt.split('\n'))
                .map(|(number, code)| (number, code.to_owned(), cited.contains(&number)))
                .collect(),
            parts: Vec::new(),
            trailers: trailers(dossier, &options.report).iter().map(|trailer| line(trailer)).collect(),
            history: history(&bug.history, options.outgoing).map(|(at, entry)| (at, line(&entry))).collect(),
            reproduced: dossier.case.is_reproduced(),
            has_patch: dossier.case.has_patch(),
            patch_tested: dossier.patch().is_some_and(|(_, tested)| tested),
            reported: bug.reported.is_some(),
            fixed_upstream: bug.fixed_upstream,
            is_public: bug.clearance.is_some(),
            duplicate_of: bug.duplicate_of.clone(),
            first_seen: bug.first_seen,
            fixed_at: bug.fixed_at,
        };
        let description = sheet.description();
        let content = |part: Part| match part_text(part, dossier, options, &description) {
            // A patch to a file with CRLF applies only with them.
            Content::Text(text) if part == Part::Patch && text.contains("\r\n") => {
                Content::Text(block(&text).replace("\\u{d}\n", "\r\n"))
            }
            Content::Text(text) => Content::Text(block(&text)),
            Content::Absent(why) => Content::Absent(line(&why)),
        };
        sheet.parts = Part::ALL.iter().map(|part| (*part, content(*part))).collect();
        sheet
    }

    fn description(&self) -> String {
        let mut text = format!(
            "{}\n\n{}, at {}:{} {}\n\n{}\n",
            self.title,
            self.severity.title(),
            self.path,
            self.line,
            self.symbol,
            self.impact
        );
        text.extend(self.data_flow.as_ref().map(|flow| format!("\nData flow: {flow}\n")));
        let _ = write!(text, "\nEvidence: {}\n\nA language model found this bug.\n", self.evidence);
        text
    }

    pub fn part(&self, wanted: Part) -> &Content {
        &self.parts[wanted as usize].1
    }

    pub fn updated(&self) -> Moment {
        self.history.last().map_or(self.first_seen, |(at, _)| *at)
    }
}

fn part_text(part: Part, dossier: &Dossier, options: &Options, description: &str) -> Content {
    let (bug, run) = (dossier.bug(), dossier.run.as_ref());
    let withholds = embargo::is_security_bug(bug) && !options.with_reproducer;
    let text = match part {
        Part::Description => Some(description.to_owned()),
        Part::Tree => dossier.commit().map(|commit| {
            let dirty =
                run.filter(|run| !run.environment.dirty.is_empty()).map_or("", |_| ", with uncommitted changes");
            format!(
                "tree:   {}\ncommit: {commit}{dirty}\n",
                options.report.tree.as_deref().unwrap_or(&options.project_name)
            )
        }),
        Part::Environment => run.map(|run| {
            format!(
                "{}\nsandbox: {}\n{}",
                run.environment.toolchain.join("\n"),
                run.environment.sandbox,
                run.environment.config
            )
            .trim_start()
            .to_owned()
        }),
        Part::Log => run.map(|run| {
            proof::telling_part(&if withholds { without_reproducer(run) } else { run.log.clone() }, LOG_CHARS) + "\n"
        }),
        Part::Reproducer if withholds && run.is_some() => {
            return Content::Absent(
                "withheld, because this is a security bug. It exists, and maintainers can ask for it".into(),
            );
        }
        Part::Reproducer => {
            run.map(|run| proof::reproducer_script(run) + if run.minimized { "" } else { "# Not minimised.\n" })
        }
        Part::Origin => match &bug.origin {
            Some(origin) if origin.commit.is_none() => return Content::Absent(format!("missing: {}", origin.method)),
            origin => origin.as_ref().map(|origin| {
                format!(
                    "{}\nfirst affected tag: {}\nmethod: {}\n",
                    origin.fixes.as_deref().unwrap_or_default(),
                    origin.first_tag.as_deref().unwrap_or("none"),
                    origin.method
                )
            }),
        },
        Part::Patch => dossier.patch().map(|(patch, _)| format!("{}\n", patch.trim_end_matches('\n'))),
    };
    match text {
        Some(text) => Content::Text(text),
        None if part == Part::Reproducer && !withholds => {
            Content::Absent(format!("missing. The model's sketch, which was not run: {}", bug.finding().proof))
        }
        None => Content::Absent("missing".into()),
    }
}

/// A traceback quotes the reproducer's own lines.
fn without_reproducer(run: &Run) -> String {
    let sources = run.proof.files.iter().map(|file| &file.content).chain([&run.proof.command]);
    let own: Vec<&str> =
        sources.flat_map(|source| source.lines()).map(str::trim).filter(|line| line.len() >= 8).take(2_000).collect();
    run.log
        .lines()
        .map(|line| if own.iter().any(|own| line.contains(own)) { "    [a line of the reproducer]" } else { line })
        .collect::<Vec<_>>()
        .join("\n")
}

/// What a fix should carry. A tool never adds `Signed-off-by`.
fn trailers(dossier: &Dossier, report: &ReportSettings) -> Vec<String> {
    let bug = dossier.bug();
    let reported_by = report
        .address_for(&bug.id.to_string())
        .map(|address| format!("Reported-by: {} <{address}>", report.sender_name()));
    let closes =
        report.page_of(bug.id.as_str()).filter(|_| bug.clearance.is_some()).map(|page| format!("Closes: {page}"));
    let fixes = bug.origin.as_ref().and_then(|origin| origin.fixes.clone());
    let assisted_by = report.assisted_by.as_ref().map(|tool| format!("Assisted-by: {tool}"));
    [reported_by.or_else(|| Some(format!("Bug-Id: {}", bug.id))), closes, fixes, assisted_by]
        .into_iter()
        .flatten()
        .collect()
}

/// Outside, only the milestones, and neither who nor why: those are notes among the team.
fn history(events: &[Event], outgoing: bool) -> impl Iterator<Item = (Moment, String)> {
    events.iter().enumerate().filter_map(move |(index, event)| {
        let is_milestone = event.change.is_ruling()
            || matches!(event.change, Change::Reported { .. } | Change::FixedUpstream | Change::PatchReviewed { .. });
        let entry = match (outgoing, index) {
            (true, 0) => Some("found".to_owned()),
            (true, _) => is_milestone.then(|| event.change.label()),
            (false, _) => Some(format!(
                "{} ({}){}",
                event.change.label(),
                event.who,
                event.why.as_ref().map(|why| format!(": {}", text::clip(why, 400))).unwrap_or_default()
            )),
        };
        Some((event.at, entry?))
    })
}
