//! `bugs show`.

use std::fmt::Write;

use super::{Exit, output};
use crate::error::Result;
use crate::project::Project;
use crate::report::{Dossier, json};
use crate::{proof, text};

/// Print everything known about a bug
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugs show 3f9c")]
pub struct Show {
    /// The id, or its first four digits or more
    id: String,
    #[arg(long)]
    json: bool,
}

impl Show {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let ledger = &project.ledger;
        let named = ledger.bug_named(&self.id)?;
        let dossier = Dossier::of(ledger, ledger.case(named.clone())?)?;
        if self.json {
            return output::json(&json::bug(&dossier)).map(|()| Exit::Done);
        }
        output::lines(&describe(&dossier))?;
        if named.duplicate_of.is_some() {
            output::lines(&format!(
                "\nIt is tracked as:\n\n{}",
                describe(&Dossier::of(ledger, ledger.case_named(&self.id)?)?)
            ))?;
        }
        Ok(Exit::Done)
    }
}

fn describe(dossier: &Dossier) -> String {
    let (bug, finding) = (dossier.bug(), dossier.bug().finding());
    let yes = |applies: bool| Some(if applies { "yes" } else { "no" }.to_owned());
    let verification = bug.verification.clone().unwrap_or_default();
    let missing: Vec<&str> = dossier.missing().into_iter().map(|part| part.as_str()).collect();
    let embargo = match (bug.clearance, bug.imported_clearance) {
        (Some(clearance), _) => format!("public ({clearance})"),
        (None, Some(clearance)) => {
            format!("embargoed; another ledger cleared it ({clearance}), which `bugs mark` can accept")
        }
        (None, None) => "embargoed".to_owned(),
    };
    let facts = [
        ("Status", Some(format!("{}{}", bug.status, if bug.regression { " (has regressed)" } else { "" }))),
        ("Why", bug.reason.clone()),
        ("Duplicate of", bug.duplicate_of.as_ref().map(ToString::to_string)),
        ("Needs a look", bug.flagged.as_ref().map(|_| "its code has changed".to_owned())),
        ("Severity", Some(format!("{}, {}", bug.severity, finding.class))),
        ("Attacker", bug.attacker.map(|attacker| attacker.to_string())),
        ("Where", Some(format!("{} {}", bug.citation, bug.site.symbol))),
        ("Component", Some(finding.component.clone())),
        ("Impact", Some(finding.impact.clone())),
        ("Evidence", Some(dossier.evidence())),
        ("Data flow", verification.data_flow),
        ("Guards checked", verification.guards),
        (
            "Origin",
            bug.origin
                .as_ref()
                .map(|origin| format!("{}; {}", origin.fixes.as_deref().unwrap_or("unknown"), origin.method)),
        ),
        ("First tag", bug.origin.as_ref().and_then(|origin| origin.first_tag.clone())),
        (
            "Fix",
            bug.fix
                .as_ref()
                .map(|fix| format!("{} {}", text::start(fix.id.as_deref().unwrap_or_default(), 12), fix.subject)),
        ),
        ("Reported", yes(bug.reported.is_some())),
        ("Fixed upstream", yes(bug.fixed_upstream)),
        ("Assignee", bug.assignee.clone()),
        ("Patch reviewer", bug.patch_reviewer.clone()),
        ("Embargo", Some(embargo)),
        ("Missing", Some(missing.join(", "))),
    ];
    let mut out = format!("{} {}\n\n", bug.id, text::one_line(&finding.title));
    for (label, fact) in facts {
        out.extend(text::stated(fact).map(|fact| format!("{label:15} {}\n", text::one_line(&fact))));
    }
    let mut section = |heading: String, body: &str| {
        let _ = write!(
            out,
            "\n{}\n{}",
            text::one_line(&heading),
            body.lines().map(|line| format!("    {line}\n")).collect::<String>()
        );
    };
    for sighting in dossier.case.sightings() {
        let own = &sighting.finding;
        let related: String =
            own.related.iter().map(|related| format!("\nAlso at {} ({})", related.citation, related.role)).collect();
        section(
            format!("Sighting {} at {}: {}", sighting.id, own.citation, own.title),
            &format!("{}\n\n{}{related}", own.citation.quote, own.proof),
        );
    }
    if let Some(run) = &dossier.run {
        let environment = &run.environment;
        let dirty = if environment.dirty.is_empty() {
            String::new()
        } else {
            format!(", with {} changed", text::count(environment.dirty.len(), "file"))
        };
        let ran_on = format!(
            "commit {}{dirty}\n{}\n{}\n{}",
            environment.commit.as_deref().unwrap_or("none"),
            environment.toolchain.join("; "),
            environment.sandbox,
            text::clip(&environment.config, 600)
        );
        section(format!("Run of {}", run.at), &ran_on);
        section("Reproducer".into(), &proof::reproducer_script(run));
        section("Log".into(), &proof::telling_part(&run.log, 4_000));
    }
    if let Some((patch, tested)) = dossier.patch() {
        section(format!("Patch ({}; needs human review)", if tested { "tested" } else { "not tested" }), patch);
    }
    let entry = |event: &crate::finding::Event| {
        let why = event.why.as_deref().map(|why| format!(": {}", text::brief(why, 300))).unwrap_or_default();
        format!(
            "{}  {}{}  {}{why}\n",
            event.at,
            text::one_line(&event.who),
            if event.imported { " (imported)" } else { "" },
            event.change.label()
        )
    };
    section("History".into(), &bug.history.iter().map(entry).collect::<String>());
    out
}
