//! Argument parsing and terminal output. Standard output holds the result alone.

mod call;
mod map;
mod output;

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
    Map(map::Map),
    Call(call::Call),
}

/// How a command ends.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Failed = 2,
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
        Command::Map(command) => command.run(&open()?),
        Command::Call(command) => command.run(&root),
    }
}
