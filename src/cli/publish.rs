//! `bugs dashboard` and `bugs mail`.

use std::io::Write;
use std::path::PathBuf;

use super::{Exit, output};
use crate::error::{IoContext, Result, refuse};
use crate::finding::Case;
use crate::project::Project;
use crate::publish::mail::{self, Check, Draft, Overrides, Standing};
use crate::publish::site;
use crate::text;

/// Write the public site, or serve the private view
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs dashboard --serve 127.0.0.1:8080\n  bugs dashboard --out ../site")]
#[group(skip)]
pub struct Dashboard {
    /// Write a static site of the bugs that are cleared to be public
    #[arg(long, value_name = "DIR", required_unless_present = "serve", conflicts_with = "serve")]
    out: Option<PathBuf>,
    /// Show everything, on this loopback address, behind a token
    #[arg(long, value_name = "ADDR", num_args = 0..=1, default_missing_value = "127.0.0.1:0")]
    serve: Option<String>,
    /// Also publish the reproducers of security bugs
    #[arg(long, requires = "out")]
    include_reproducers: bool,
}

impl Dashboard {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        match self.out {
            Some(folder) => {
                let count = site::write(project, &folder, self.include_reproducers)?;
                output::lines(&format!(
                    "Wrote {} with {}.",
                    folder.join("index.html").display(),
                    text::count(count, "public bug")
                ))?;
            }
            None => site::serve(project.tree.root(), &self.serve.unwrap_or_default(), |url| drop(output::lines(url)))?,
        }
        Ok(Exit::Done)
    }
}

/// Draft or send a report, or read the replies
#[derive(clap::Subcommand)]
#[command(
    after_help = "Examples:\n  bugs mail draft 3f9c > report.eml\n  bugs mail send 3f9c --to netdev@example.org\n  bugs mail ingest ~/Mail/bugs"
)]
pub enum Mail {
    /// Print the mail, and check whether the bug is already fixed or reported
    Draft(Addressing),
    /// Show the mail, ask, and send it
    Send {
        #[command(flatten)]
        addressing: Addressing,
        /// Send it although its proof never reproduced it
        #[arg(long)]
        unreproduced: bool,
        /// Send it although the checks found a possible fix or earlier report
        #[arg(long)]
        despite_checks: bool,
    },
    /// Link replies to their bugs, and apply their #bugs commands
    Ingest {
        /// An mbox, a Maildir or one message
        mailbox: PathBuf,
        #[arg(long)]
        json: bool,
    },
}

#[derive(clap::Args)]
pub struct Addressing {
    id: String,
    /// An opted-in recipient; may be repeated [default: those suggested who have opted in]
    #[arg(long, value_name = "ADDRESS")]
    to: Vec<String>,
    /// Include the reproducer of a security bug
    #[arg(long)]
    include_reproducer: bool,
}

impl Addressing {
    /// Prints the mail on standard output, and what to know about it on standard error.
    fn show(&self, project: &Project) -> Result<(Case, Draft, Vec<Check>)> {
        let case = project.ledger.case_named(&self.id)?;
        let draft = Draft::of(project, &case, &self.to, self.include_reproducer)?;
        let checks = mail::checks(project, &case)?;
        output::document(&draft.message)?;
        output::note("");
        if !draft.is_public {
            output::note("This bug is under embargo: its mail can go only to the security contact.");
        }
        for (address, source) in mail::suggestions(&project.tree, &case.bug.citation.path) {
            output::note(&format!(
                "suggested    {address} ({source}){}",
                if draft.to().contains(&address) { "" } else { ", not addressed" }
            ));
        }
        for check in &checks {
            let standing = match check.standing {
                Standing::Clear => "ok",
                Standing::NotChecked => "NOT CHECKED",
                Standing::Found => "FOUND",
            };
            output::note(&format!("{standing:12} {}", check.detail));
        }
        Ok((case, draft, checks))
    }
}

impl Mail {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        match self {
            Self::Draft(addressing) => drop(addressing.show(project)?),
            Self::Send { addressing, unreproduced, despite_checks } => {
                let (case, draft, checks) = addressing.show(project)?;
                mail::check_sendable(project, &case, &draft, &checks, Overrides { unreproduced, despite_checks })?;
                let recipients = draft.to().iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
                let _ = write!(std::io::stderr(), "Send this to {recipients}? [y/N] ");
                let mut answer = String::new();
                std::io::stdin().read_line(&mut answer).doing("read the answer")?;
                if !["y", "yes"].contains(&answer.trim().to_lowercase().as_str()) {
                    refuse!("nothing was sent. Answer `y` to send");
                }
                mail::send(project, &draft)?;
                output::note("Sent.");
            }
            Self::Ingest { mailbox, json } => {
                let replies = mail::ingest(project, &mailbox)?;
                if json {
                    return output::json(&serde_json::json!({ "replies": replies })).map(|()| Exit::Done);
                }
                let lines = replies
                    .iter()
                    .map(|reply| format!("{}  {}  {}\n", reply.id, reply.from, reply.commands.join("; ")));
                output::lines(&format!("{}{} new.", lines.collect::<String>(), text::count(replies.len(), "message")))?;
            }
        }
        Ok(Exit::Done)
    }
}
