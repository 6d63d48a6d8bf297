//! `bugs mark` and `bugs sync`.

use super::Exit;
use super::output::{self, Spinner};
use crate::error::Result;
use crate::finding::{Attacker, Severity};
use crate::project::Project;
use crate::report::{Dossier, json};
use crate::text;
use crate::track::mark::{self, State};
use crate::track::sync;

/// Change a bug's state, its embargo, or who works on it
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs mark 3f9c invalid --reason 'bounded by src/limits.rs:40'\n  bugs mark 3f9c duplicate 81d0\n  bugs mark 3f9c public\n  bugs mark 3f9c --severity high --assignee net-team"
)]
pub struct Mark {
    id: String,
    /// open, fix_pending, fixed, invalid, duplicate, upstream, split, public, disclosed, embargoed, reported or fixed_upstream
    state: Option<State>,
    /// The other bug for duplicate, the commit for a fix, the sighting for split, the recipient for reported
    object: Option<String>,
    /// The same as OBJECT
    #[arg(long, alias = "duplicate-of", alias = "commit", value_name = "OBJECT", conflicts_with = "object")]
    of: Option<String>,
    /// Why, for the history. With invalid, a guard cited as PATH:LINE makes the dismissal expire when it changes
    #[arg(long)]
    reason: Option<String>,
    /// Make a Critical or High public before its disclosure; needs --reason
    #[arg(long = "override")]
    overriding: bool,
    /// Raising it withdraws a public bug
    #[arg(long)]
    severity: Option<Severity>,
    /// remote, guest, unprivileged or privileged
    #[arg(long)]
    attacker: Option<Attacker>,
    /// Who is working on it; empty to clear
    #[arg(long, value_name = "NAME")]
    assignee: Option<String>,
    /// Who reviewed its patch
    #[arg(long, value_name = "NAME")]
    reviewed_by: Option<String>,
    #[arg(long)]
    json: bool,
}

impl Mark {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let Self { id, state, object, of, reason, overriding, severity, attacker, assignee, reviewed_by, json } = self;
        let wanted = mark::Mark {
            state,
            object: object.or(of),
            reason,
            overriding,
            severity,
            attacker,
            assignee,
            patch_reviewer: reviewed_by,
        };
        let bug = mark::mark(project, &id, wanted, &project.user())?;
        if json {
            output::json(&json::bug(&Dossier::of(&project.ledger, project.ledger.case(bug)?)?))?;
        } else {
            output::lines(&format!(
                "{} is {}, {} and {}",
                bug.id,
                bug.status,
                bug.severity,
                if crate::publish::is_public(project, &bug)? { "public" } else { "embargoed" }
            ))?;
        }
        Ok(Exit::Done)
    }
}

/// Reconcile the ledger with git and the code: fixes, reverts, regressions and lapsed dismissals
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs sync\n  git fetch upstream && bugs sync --branch upstream/main --branch upstream/stable"
)]
pub struct Sync {
    /// A local ref that a fix must reach; may be repeated [default: sync.branches, else the default branch]
    #[arg(long = "branch", value_name = "REF")]
    branches: Vec<String>,
    /// Run every proof again, also where the cited function has not changed
    #[arg(long)]
    rerun: bool,
    #[arg(long)]
    json: bool,
}

impl Sync {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let options = sync::Options { branches: self.branches, rerun: self.rerun };
        let updates = Spinner::during(|progress| sync::sync(project, &options, progress))?;
        if self.json {
            output::json(&serde_json::json!({ "updates": updates }))?;
        } else if updates.is_empty() {
            output::lines("Nothing has changed.")?;
        } else {
            output::lines(
                &updates
                    .iter()
                    .map(|update| format!("{}  {}: {}\n", update.id, update.change, text::one_line(&update.why)))
                    .collect::<String>(),
            )?;
        }
        Ok(Exit::Done)
    }
}
