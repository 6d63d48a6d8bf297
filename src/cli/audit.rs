//! `bugs audit`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::Exit;
use super::map::ScopeArgs;
use super::output::{self, Spinner};
use super::report::Rendering;
use crate::audit::{map, summary};
use crate::error::{IoContext, Result, refuse};
use crate::headless::{self, Agent, Cli, Options};
use crate::ledger::Audit as StoredAudit;
use crate::project::Project;
use crate::surface::Request;
use crate::{proof, text};

/// Run a whole audit with no chat, through an agent CLI that you already have
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs audit src/net --budget-usd 40\n  bugs audit --since origin/main --fail-on high --new-only --format sarif > bugs.sarif\n  bugs audit --agent-command ./local-model.sh\n  bugs audit --resume"
)]
pub struct Audit {
    #[command(flatten)]
    scope: ScopeArgs,
    /// claude or codex [default: the first that is installed]
    #[arg(long, value_name = "NAME")]
    agent: Option<Cli>,
    /// Any other agent: a shell command that reads its prompt on standard input and answers with `bugs call`
    #[arg(long, value_name = "CMD", conflicts_with = "agent")]
    agent_command: Option<String>,
    /// The agent's model [default: opus for claude, else the agent's own]
    #[arg(long)]
    model: Option<String>,
    /// How many agents run at once
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    jobs: u32,
    /// Stop when the agents have spent this much
    #[arg(long, value_name = "USD", value_parser = budget)]
    budget_usd: Option<f64>,
    /// The time limit for each agent
    #[arg(long, default_value_t = 2400, value_name = "SECONDS", alias = "timeout-s", value_parser = clap::value_parser!(u64).range(1..))]
    timeout: u64,
    /// Hunt a file up to N times, for as long as each pass finds something new
    #[arg(long, default_value_t = 1, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    passes: u32,
    /// Hunt only part I of N of the targets, counted from 1; implies --no-explorer and --rehunt
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<(u32, u32)>,
    /// Take the map's choice as it is
    #[arg(long)]
    no_explorer: bool,
    /// Show the targets and the size of the job, and start nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on with an audit that stopped, in the scope that it had [default: the latest]
    #[arg(long, value_name = "AUDIT", num_args = 0..=1, conflicts_with_all = ["shard", "dry_run"])]
    resume: Option<Option<String>>,
    #[command(flatten)]
    rendering: Rendering,
}

fn shard(written: &str) -> std::result::Result<(u32, u32), &'static str> {
    let numbers =
        written.split_once('/').and_then(|(index, total)| index.trim().parse().ok().zip(total.trim().parse().ok()));
    numbers
        .filter(|(index, total)| (1..=*total).contains(index) && *total <= 1_000)
        .ok_or("give I/N, with I from 1 to N, such as 2/4")
}

fn budget(written: &str) -> std::result::Result<f64, &'static str> {
    written
        .trim_start_matches('$')
        .parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or("give an amount above 0, such as 25")
}

impl Audit {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let agent = self.agent_command.map(Agent::Custom).or_else(|| Agent::find(self.agent, project.tree.root()));
        if self.budget_usd.is_some() && matches!(agent, Some(Agent::Installed(Cli::Codex, _))) {
            refuse!(
                "Codex reports no cost, so --budget-usd could not hold. Bound the audit with --limit and --timeout"
            );
        }
        let audit = match &self.resume {
            Some(name) => {
                let audit = summary::find_audit(project, name.as_deref())?;
                output::note(&format!("Resuming {}, of {}", audit.id, text::one_line(&audit.map.scope.label())));
                audit
            }
            None => {
                let request = Request::from(self.scope);
                // Each machine remembers other hunts, and shards must agree on the list.
                let request = Request { rehunt: request.rehunt || self.shard.is_some(), ..request };
                let survey = Spinner::during(|progress| map::survey(project, &request, progress))?;
                if self.dry_run {
                    return show_plan(project, &map::draft(project, survey.map, self.shard)?);
                }
                map::start(project, survey, self.shard)?.0
            }
        };
        let Some(agent) = agent else { return explain_no_agent(project, &audit, self.agent) };
        proof::readiness(project)?
            .remedy
            .iter()
            .for_each(|remedy| output::note(&format!("Findings may rest on sketches: {remedy}.")));

        let interrupted = Arc::new(AtomicBool::new(false));
        for signal in [signal_hook::consts::SIGINT, signal_hook::consts::SIGTERM] {
            signal_hook::flag::register(signal, Arc::clone(&interrupted)).doing("handle Ctrl-C")?;
        }
        let (jobs, timeout) = (self.jobs as usize, Duration::from_secs(self.timeout));
        let options = Options {
            agent,
            model: self.model,
            jobs,
            passes: self.passes,
            budget_usd: self.budget_usd,
            timeout,
            explore: !self.no_explorer,
        };
        let stopped = headless::conduct(project, &audit, &options, || interrupted.load(Ordering::Relaxed))?;
        output::note("Phase 4: Report");
        let report = summary::report(project, std::slice::from_ref(&audit))?;
        let exit = self.rendering.print(&report)?;
        if stopped.is_none() && report.is_complete {
            return Ok(exit);
        }
        let why = stopped.unwrap_or_else(|| "some of it is unexamined or unverified".into());
        output::note(&format!("The audit is incomplete: {why}. Go on with `bugs audit --resume {}`", audit.id));
        Ok(Exit::Failed)
    }
}

fn show_plan(project: &Project, audit: &StoredAudit) -> Result<Exit> {
    let targets = headless::own_targets(project, audit)?;
    let lines_of = |path: &crate::source::RelPath| {
        audit.map.files.iter().find(|file| file.path == *path).map_or(0, |file| file.lines)
    };
    let size = |target: &crate::finding::Target| {
        target.lines.map_or_else(|| target.paths.iter().map(lines_of).sum(), |(first, last)| last - first + 1)
    };
    let rows: String = targets.iter().map(|(_, target)| format!("{:>7}  {}\n", size(target), target.label())).collect();
    let total: u32 = targets.iter().map(|(_, target)| size(target)).sum();
    output::lines(&format!(
        "  LINES  TARGET\n{rows}\n{} over {total} lines of {}, and a verifier for each finding.",
        text::count(targets.len(), "hunter"),
        audit.map.scope.label()
    ))?;
    Ok(Exit::Done)
}

fn explain_no_agent(project: &Project, audit: &StoredAudit, wanted: Option<Cli>) -> Result<Exit> {
    let prompts = headless::write_prompts(project, audit)?;
    output::lines(&prompts.iter().map(|file| format!("{}\n", file.display())).collect::<String>())?;
    let absent = wanted.map_or("No agent CLI (claude, codex) is".to_owned(), |cli| format!("`{cli}` is not"));
    output::note(&format!(
        "{absent} installed, so NOTHING WAS AUDITED. The map is made, and its {} are in the files above. To go on:\n\
         \x20 - install Claude Code or Codex, and run `bugs audit --resume {1}`; or\n\
         \x20 - run `bugs audit --resume {1} --agent-command CMD` with any other agent; or\n\
         \x20 - give each prompt to a model, and pass its answer to `bugs call submit_hunt`.",
        text::count(prompts.len(), "prompt"),
        audit.id
    ));
    Ok(Exit::Failed)
}
