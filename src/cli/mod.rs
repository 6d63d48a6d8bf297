//! Argument parsing and terminal output. Standard output holds the result alone.

mod call;
mod exchange;
mod install;
mod list;
mod map;
mod mark;
mod output;
mod proofs;
mod serve;
mod show;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::{Error, Result};
use crate::project::{self, Project};
use crate::text;

#[derive(Parser)]
#[command(name = "bugs", version, about = "Audits code and reports only the bugs it can prove", max_term_width = 100)]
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
    Prepare(proofs::Prepare),
    Map(map::Map),
    List(list::List),
    Show(show::Show),
    Mark(mark::Mark),
    Sync(mark::Sync),
    Repro(proofs::Repro),
    Origin(proofs::Trace),
    Bisect(proofs::Bisect),
    Export(exchange::Export),
    Import(exchange::Import),
    Link(exchange::Link),
    Serve(serve::Serve),
    Call(call::Call),
}

/// How a command ends.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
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
        Command::Serve(command) => command.run(root),
        Command::Call(command) => command.run(&root),
    }
}
