//! `bugs prepare`, `repro`, `bisect` and `origin`.

use std::path::PathBuf;

use serde_json::json;

use super::Exit;
use super::output::{self, Spinner};
use crate::audit::query::path_filter;
use crate::error::{Result, refusal};
use crate::finding::{Origin, Verdict};
use crate::project::Project;
use crate::proof::{self, PrepareOptions};
use crate::source::{Citation, Reference};
use crate::{report, track};

/// Fetch the project's dependencies and warm its build, so that proofs run fast and offline
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs prepare\n  bugs prepare virtio-devices --features kvm")]
pub struct Prepare {
    /// Build only the packages here
    paths: Vec<String>,
    /// Cargo features to build with
    #[arg(long, value_name = "LIST")]
    features: Option<String>,
}

impl Prepare {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let config = project.config()?;
        let resolve = |word: &String| path_filter(project, config.scopes.get(word).map_or(word, |scope| &scope.path));
        let options =
            PrepareOptions { paths: self.paths.iter().map(resolve).collect::<Result<_>>()?, features: self.features };
        let steps = Spinner::during(|progress| proof::prepare(project, &options, progress))?;
        for (step, outcome) in &steps {
            output::lines(
                &outcome
                    .as_ref()
                    .map_or_else(|problem| format!("FAILED  {step}\n{problem}"), |()| format!("ok      {step}")),
            )?;
        }
        if steps.is_empty() {
            output::lines("Nothing to fetch or build. For a C project, set `proof.build` in config.toml.")?;
        }
        Ok(Exit::of(steps.iter().all(|(_, outcome)| outcome.is_ok())))
    }
}

/// Run a bug's proof again in the sandbox
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs repro 3f9c\n  bugs repro 3f9c --minimize --export /tmp/3f9c")]
pub struct Repro {
    id: String,
    /// Shrink the reproducer while the same failure stays
    #[arg(long, alias = "minimise")]
    minimize: bool,
    /// Write a bundle that runs without this tool
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
    #[arg(long)]
    json: bool,
}

impl Repro {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let (case, who) = (project.ledger.case_named(&self.id)?, project.user());
        let run = Spinner::during(|progress| {
            if self.minimize {
                track::minimize(project, &case, &who, progress)
            } else {
                track::reproduce(project, &case, &who, progress)
            }
        })?;
        if let Some(folder) = &self.export {
            proof::export(project, &run, folder)?;
            output::note(&format!("Wrote {}. Run it with {}", folder.display(), folder.join("run.sh").display()));
        }
        if self.json {
            output::json(&report::json::run(&run))?;
        } else {
            let files = run
                .proof
                .files
                .iter()
                .filter(|_| self.minimize)
                .map(|file| format!("\n--- {}\n{}", file.path, file.content));
            output::lines(&format!(
                "{}: {}\n\n{}\n{}",
                run.verdict,
                run.reason,
                proof::telling_part(&run.log, 4_000),
                files.collect::<String>()
            ))?;
        }
        Ok(Exit::of(!matches!(run.verdict, Verdict::Unavailable | Verdict::Invalid)))
    }
}

/// Find the commit that introduced a bug by running its proof; the checkout is not touched
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugs bisect 3f9c")]
pub struct Bisect {
    id: String,
    #[arg(long)]
    json: bool,
}

impl Bisect {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let case = project.ledger.case_named(&self.id)?;
        let (origin, untestable) =
            Spinner::during(|progress| track::bisect(project, &case, &project.user(), progress))?;
        print_origin(&origin, &untestable, self.json)
    }
}

/// Name the commit that probably introduced some lines
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs origin src/frame.rs:120-124\n  bugs origin 3f9c --json")]
pub struct Trace {
    /// Lines in the work tree, or a bug's id
    #[arg(value_name = "PATH:START[-END]")]
    place: String,
    #[arg(long)]
    json: bool,
}

impl Trace {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let (file, cited) = match project.ledger.bug_named(&self.place) {
            Ok(bug) => track::present_citation(&project.tree, &bug)?.ok_or_else(|| {
                refusal!("the code that {} cites has changed. `bugs show` has its recorded origin", bug.id)
            })?,
            Err(_) => {
                let (path, lines) = Reference::resolve(&project.tree, &self.place)?;
                let (first, last) = lines.ok_or_else(|| refusal!("give the lines too, as in {path}:120-124"))?;
                let file = project.tree.read(&path)?;
                let cited = Citation::of_lines(&file, first, last)?;
                (file, cited)
            }
        };
        print_origin(&track::trace(&project.tree, &file, cited.line, cited.end_line)?, &[], self.json)
    }
}

fn print_origin(origin: &Origin, untestable: &[String], as_json: bool) -> Result<Exit> {
    if as_json {
        let mut shown = serde_json::to_value(origin)?;
        shown["untestable"] = json!(untestable);
        output::json(&shown)?;
    } else if let Some(fixes) = &origin.fixes {
        output::lines(&format!(
            "{fixes}\nFirst affected tag: {}\nMethod: {}",
            origin.first_tag.as_deref().unwrap_or("none"),
            origin.method
        ))?;
    } else {
        output::lines(&format!("Unknown: {}", origin.method))?;
    }
    Ok(Exit::Done)
}
