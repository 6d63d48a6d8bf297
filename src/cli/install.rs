//! `bugs install` and `bugs uninstall`.

use std::path::Path;

use super::{Exit, output};
use crate::config::Home;
use crate::error::{Result, refusal};
use crate::install::{self, Host, Place, Step};
use crate::source::Tree;

#[derive(clap::Args)]
pub struct Where {
    /// claude, codex, gemini, cursor, vscode, opencode or all; may be repeated
    #[arg(long = "host", value_name = "HOST", value_delimiter = ',')]
    hosts: Vec<String>,
    /// For this project alone, in files inside it, instead of for the user
    #[arg(long)]
    project: bool,
}

impl Where {
    fn resolve(&self, root: &Path, default: Vec<Host>) -> Result<(Vec<Host>, Place)> {
        let named = |name: &String| name.parse().map_err(|problem| refusal!("--host: {problem}, all"));
        let hosts = match &self.hosts[..] {
            [] => default,
            names if names.iter().any(|name| name == "all") => Host::ALL.to_vec(),
            names => names.iter().map(named).collect::<Result<_>>()?,
        };
        Ok((hosts, if self.project { Place::Project(Tree::open(root)?.root().to_owned()) } else { Place::User }))
    }
}

/// Set up the skill, the agents and the server for Claude Code and any other host that you use
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs install\n  bugs install --host codex --host cursor\n  bugs install --project --dry-run"
)]
pub struct Install {
    #[command(flatten)]
    target: Where,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
}

impl Install {
    pub(super) fn run(self, root: &Path) -> Result<Exit> {
        let (hosts, place) = self.target.resolve(root, Host::detected())?;
        let exit = print(&install::install(&Home::from_environment()?, &hosts, &place, self.dry_run)?)?;
        if matches!(exit, Exit::Done) && !self.dry_run {
            let names: Vec<&str> = hosts.iter().map(|host| host.title()).collect();
            let in_codex = if hosts.contains(&Host::Codex) { " ($bugs in Codex)" } else { "" };
            output::lines(&format!(
                "\nSet up for {}. Start it in a project and type /bugs{in_codex}.",
                names.join(", ")
            ))?;
        }
        Ok(exit)
    }
}

/// Undo `bugs install`; ledgers stay
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs uninstall\n  bugs uninstall --project")]
pub struct Uninstall {
    #[command(flatten)]
    target: Where,
}

impl Uninstall {
    pub(super) fn run(self, root: &Path) -> Result<Exit> {
        let (hosts, place) = self.target.resolve(root, Host::ALL.to_vec())?;
        let steps = install::uninstall(&Home::from_environment()?, &hosts, &place)?;
        if steps.is_empty() {
            output::lines("Nothing was installed.")?;
        }
        print(&steps)
    }
}

fn print(steps: &[Step]) -> Result<Exit> {
    for step in steps {
        match &step.outcome {
            Ok(done) => output::lines(&format!("{}: {done}", step.path.display()))?,
            Err(problem) => output::note(&format!("{}: {problem}", step.path.display())),
        }
    }
    Ok(Exit::of(steps.iter().all(|step| step.outcome.is_ok())))
}
