//! `bugs map`, and the scope arguments that `bugs audit` shares.

use std::fmt::Write;

use serde_json::{Value, json};

use super::Exit;
use super::output::{self, Spinner};
use crate::audit::map::{self, dependency_json, file_json};
use crate::error::Result;
use crate::project::Project;
use crate::surface::{self, Hunted, Request};
use crate::text;

#[derive(clap::Args)]
pub struct ScopeArgs {
    /// Named scopes (dhv, dcs, or from bugs.toml), files or folders
    scope: Vec<String>,
    /// How many files to choose; pins are always in [default: 25]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Only what changed against this ref, uncommitted work included, and its direct callers
    #[arg(long, value_name = "REF")]
    since: Option<String>,
    /// Free text or an advisory that steers the choice
    #[arg(long, value_name = "TEXT")]
    focus: Option<String>,
    /// Do not hold back files already hunted at their present content
    #[arg(long)]
    rehunt: bool,
    /// How many unpinned files a pinned scope keeps a place for [default: 5]
    #[arg(long, value_name = "N")]
    unpinned: Option<usize>,
}

impl From<ScopeArgs> for Request {
    fn from(args: ScopeArgs) -> Self {
        let ScopeArgs { scope, limit, since, focus, rehunt, unpinned } = args;
        Self { scope, limit, unpinned, since: text::stated(since), focus: text::stated(focus), rehunt }
    }
}

/// Rank the files that an audit would hunt; needs no model
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  bugs map src/net --limit 10\n  bugs map --since origin/main --json\n  bugs map --focus 'zip-slip in archive extraction'"
)]
pub struct Map {
    #[command(flatten)]
    scope: ScopeArgs,
    #[arg(long)]
    json: bool,
}

impl Map {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let map = Spinner::during(|progress| map::survey(project, &self.scope.into(), progress))?.map;
        if self.json {
            output::json(&json!({
                "scope": map.scope.label(),
                "ranked": map.ranked,
                "files": map.files.iter().map(|file| file_json(&project.tree, file)).collect::<Value>(),
                "missing_pins": map.missing_pins,
                "dependencies": map.dependencies.iter().map(dependency_json).collect::<Value>(),
                "excluded": map.excluded,
                "skipped": map.skipped,
                "outside_scope": map.outside_scope,
            }))?;
        } else {
            output::lines(&table(&map))?;
        }
        Ok(Exit::Done)
    }
}

fn table(map: &surface::Map) -> String {
    let mut out =
        format!("{} of {} in {}\n", map.files.len(), text::count(map.ranked, "source file"), map.scope.label());
    let width = map.files.iter().map(|file| file.path.to_string().chars().count()).max().unwrap_or(0);
    for (place, file) in (1..).zip(&map.files) {
        let marks = [(file.pinned, "pinned"), (file.hunted == Hunted::Current, "hunted")]
            .into_iter()
            .filter_map(|(applies, mark)| applies.then_some(mark));
        let about: Vec<&str> = marks.chain(file.criteria.iter().take(3).map(|criterion| criterion.as_str())).collect();
        let _ = writeln!(out, "{place:>4}  {:width$}  {}", file.path, about.join(", "));
    }
    for pin in &map.missing_pins {
        let _ = match (&pin.successor, &pin.nearest) {
            (Some(successor), _) => writeln!(out, "missing pin: {}; hunting {successor} in its place", pin.path),
            (None, Some(nearest)) => writeln!(out, "missing pin: {}; the nearest is {nearest}", pin.path),
            (None, None) => writeln!(out, "missing pin: {}", pin.path),
        };
    }
    for dependency in &map.dependencies {
        let _ = writeln!(
            out,
            "dependency: {} {}",
            dependency.name,
            dependency.versions.iter().cloned().collect::<Vec<_>>().join(", ")
        );
    }
    for excluded in &map.excluded {
        let _ = writeln!(out, "excluded by bugs.toml: {} ({})", excluded.pattern, text::count(excluded.files, "file"));
    }
    for skipped in &map.skipped {
        let _ = writeln!(out, "skipped: {}: {}", skipped.path, skipped.reason);
    }
    out
}
