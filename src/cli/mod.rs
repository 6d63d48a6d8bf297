//! Argument parsing and terminal output. Standard output holds the result alone.

mod audit;
mod call;
mod doctor;
mod exchange;
mod install;
mod list;
mod map;
mod mark;
mod output;
mod proofs;
mod publish;
mod report;
mod serve;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::error::{Error, Result};
use crate::project::{self, Project};
use crate::text;

const EXAMPLES: &str = "Examples:
  bugs install                       then type /bugs in Claude Code
  bugs audit src/net --fail-on high  a whole audit with no chat
  bugs list                          what is known, most urgent first

Exit status: 0 done, 1 findings at or above --fail-on, 2 error or incomplete audit.";

#[derive(Parser)]
#[command(name = "bugs", version, about = "Audits code and reports only the bugs it can prove", max_term_width = 100)]
#[command(after_help = EXAMPLES)]
struct Cli {
    /// The project to audit [default: the enclosing git work tree, else the current folder]
    #[arg(long, global = true, env = "BUGS_ROOT", value_name = "DIR")]
    root: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Install(install::Install),
    Uninstall(install::Uninstall),
    Doctor(doctor::Doctor),
    Prepare(proofs::Prepare),
    Map(map::Map),
    Audit(audit::Audit),
    Audits(report::Audits),
    Report(report::Report),
    List(list::List),
    Show(show::Show),
    Mark(mark::Mark),
    Sync(mark::Sync),
    Repro(proofs::Repro),
    Origin(proofs::Trace),
    Bisect(proofs::Bisect),
    Dashboard(publish::Dashboard),
    #[command(subcommand)]
    Mail(publish::Mail),
    Export(exchange::Export),
    Import(exchange::Import),
    Link(exchange::Link),
    Serve(serve::Serve),
    Call(call::Call),
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  bugs completions bash > ~/.local/share/bash-completion/completions/bugs")]
    Completions {
        shell: clap_complete::Shell,
    },
}

/// How a command ends.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    /// At or above `--fail-on`.
    Findings = 1,
    /// An error, or an incomplete audit.
    Failed = 2,
}

impl Exit {
    fn of(succeeded: bool) -> Self {
        if succeeded { Self::Done } else { Self::Failed }
    }
}

pub fn main() -> ExitCode {
    let exit = match run(Cli::parse()) {
        Ok(exit) => exit,
        Err(Error::Io { source, .. }) if source.kind() == std::io::ErrorKind::BrokenPipe => Exit::Done,
        Err(error) => {
            output::note(&format!("bugs: {}", text::visible(&error.to_string())));
            Exit::Failed
        }
    };
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    let root = cli.root.filter(|root| !root.as_os_str().is_empty()).map_or_else(project::default_root, Ok)?;
    let open = || Project::open(&root);
    match cli.command {
        Command::Install(command) => command.run(&root),
        Command::Uninstall(command) => command.run(&root),
        Command::Prepare(command) => command.run(&open()?),
        Command::Map(command) => command.run(&open()?),
        Command::List(command) => command.run(&open()?),
        Command::Show(command) => command.run(&open()?),
        Command::Mark(command) => command.run(&open()?),
        Command::Sync(command) => command.run(&open()?),
        Command::Repro(command) => command.run(&open()?),
        Command::Origin(command) => command.run(&open()?),
        Command::Bisect(command) => command.run(&open()?),
        Command::Export(command) => command.run(&open()?),
        Command::Import(command) => command.run(&open()?),
        Command::Link(command) => command.run(&open()?),
        Command::Doctor(command) => command.run(&root),
        Command::Audit(command) => command.run(&open()?),
        Command::Audits(command) => command.run(&open()?),
        Command::Report(command) => command.run(&open()?),
        Command::Dashboard(command) => command.run(&open()?),
        Command::Mail(command) => command.run(&open()?),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "bugs", &mut script);
            output::document(&String::from_utf8_lossy(&script)).map(|()| Exit::Done)
        }
        Command::Serve(command) => command.run(root),
        Command::Call(command) => command.run(&root),
    }
}
