//! `bugs report` and `bugs audits`.

use serde_json::{Value, json};

use super::{Exit, output};
use crate::audit::{dispatch, summary};
use crate::error::Result;
use crate::finding::Severity;
use crate::project::Project;
use crate::report::{self, Format};

#[derive(clap::Args)]
pub struct Rendering {
    /// markdown, json, sarif or html
    #[arg(long, default_value = "markdown", value_name = "F")]
    format: Format,
    /// Exit with 1 if an open bug in the scope is at least this severe
    #[arg(long, value_name = "SEVERITY")]
    fail_on: Option<Severity>,
    /// With --fail-on, count only new bugs: those that the change introduced with --since, else those that this audit found first
    #[arg(long, requires = "fail_on")]
    new_only: bool,
}

impl Rendering {
    pub(super) fn print(&self, report: &report::Report) -> Result<Exit> {
        output::document(&self.format.render(report)?)?;
        Ok(if self.fail_on.is_some_and(|severity| report.fails_on(severity, self.new_only)) {
            Exit::Findings
        } else {
            Exit::Done
        })
    }
}

/// Print an audit's whole report; imported shards of one job make one report
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs report --format html > report.html\n  bugs report r-3f9c --fail-on high")]
pub struct Report {
    /// From `bugs audits` [default: the latest]
    audit: Option<String>,
    #[command(flatten)]
    rendering: Rendering,
}

impl Report {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let audits = summary::find_audits(project, self.audit.as_deref())?;
        let report = summary::report(project, &audits)?;
        let exit = self.rendering.print(&report)?;
        let lacks_shards =
            audits.first().and_then(|audit| audit.shard).is_some_and(|(_, total)| audits.len() < total as usize);
        if report.is_complete && !lacks_shards {
            return Ok(exit);
        }
        output::note("The audit is incomplete: some of it is unexamined or unverified.");
        Ok(Exit::Failed)
    }
}

/// List this project's audits
#[derive(clap::Args)]
pub struct Audits {
    #[arg(long)]
    json: bool,
}

impl Audits {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let (mut listed, mut lines) = (Vec::<Value>::new(), String::new());
        for audit in project.ledger.audits()? {
            let (hunts, scope) = (dispatch::hunts_now(project, &audit)?, audit.map.scope.label());
            let examined = hunts.iter().filter(|hunt| hunt.state.is_examined()).count();
            lines.push_str(&format!("{}  {}  {examined}/{} hunts  {scope}\n", audit.id, audit.at, hunts.len()));
            listed.push(json!({ "id": audit.id, "at": audit.at, "scope": scope, "commit": audit.commit, "shard": audit.shard, "hunts": dispatch::tally(&hunts) }));
        }
        if self.json { output::json(&json!({ "audits": listed })) } else { output::lines(&lines) }.map(|()| Exit::Done)
    }
}
