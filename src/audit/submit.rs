//! `submit_hunt`: checks what a hunter hands in, and stores it on arrival.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use crate::error::{Result, refusal, refuse};
use crate::finding::{
    BugClass, Change, Excerpt, Finding, Hunt, HuntState, Outcome, Related, Run, Severity, Sighting, Site,
};
use crate::patch::Patch;
use crate::project::Project;
use crate::source::{Citation, Reference, SourceFile};
use crate::{digest, text, track};

const MAX_FINDINGS: usize = 50;
const MAX_RELATED: usize = 20;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// The hunt id from the prompt's context.
    pub hunt: String,
    /// admitted_failure only if the file was examined; otherwise refused or errored.
    pub outcome: Outcome,
    /// Required with the outcome found.
    pub findings: Option<Vec<FindingArgs>>,
    /// What was checked, or what went wrong.
    pub note: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct FindingArgs {
    /// The fault, in one line.
    pub title: String,
    pub class: BugClass,
    pub severity: Severity,
    pub component: Option<String>,
    /// Who can do what, in one sentence.
    pub impact: String,
    pub path: String,
    /// The line of the faulty statement.
    pub line: u32,
    pub end_line: Option<u32>,
    /// The cited code, copied exactly.
    pub quote: String,
    /// Other places that matter: where the input enters, or more sites of the same fault.
    pub related: Option<Vec<RelatedArgs>>,
    /// The input, its way to the line, and what happens.
    pub proof: String,
    /// The id from run_proof.
    pub run: Option<String>,
    /// A suggested fix, as a unified diff.
    pub patch: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct RelatedArgs {
    pub path: String,
    pub line: u32,
    pub quote: String,
    /// Such as source, sink or second site.
    pub role: Option<String>,
}

/// A finding that passed every check.
struct Checked {
    sighting: Sighting,
    run: Option<Run>,
    claimed_line: u32,
}

pub fn call(project: &Project, caller: &Caller, args: Args) -> Result<Value> {
    let hunt = project.ledger.hunt(&args.hunt)?;
    caller.check_hunt(&hunt.id)?;
    let findings = args.findings.unwrap_or_default();
    match (args.outcome, findings.len()) {
        (Outcome::Found, 0) => {
            refuse!("the outcome `found` needs `findings`. If there are none, the outcome is `admitted_failure`")
        }
        (Outcome::Found, count) if count > MAX_FINDINGS => return Err(too_many()),
        (Outcome::Found, _) | (_, 0) => {}
        (outcome, _) => refuse!("the outcome `{outcome}` takes no `findings`. To report them, use `found`"),
    }
    let note = text::stated(args.note).map(|note| text::brief(&note, 2_000));
    let commit = project.tree.head();
    let (mut checked, mut problems) = (Vec::new(), Vec::new());
    for (index, finding) in findings.into_iter().enumerate() {
        match check(project, &hunt, commit.clone(), finding) {
            Ok(finding) => checked.push(finding),
            Err(problem) => problems.push(format!("findings[{index}]: {problem}.")),
        }
    }
    if !problems.is_empty() {
        refuse!("{}\nNothing was stored. Correct this and submit all the findings again", problems.join("\n"));
    }
    project.ledger.write(|| store(project, &hunt.id, args.outcome.into(), note, checked))
}

fn too_many() -> crate::error::Error {
    refusal!("a hunt may have at most {MAX_FINDINGS} findings. Put further sites of one fault in its `related`")
}

fn store(
    project: &Project,
    hunt: &str,
    state: HuntState,
    note: Option<String>,
    findings: Vec<Checked>,
) -> Result<Value> {
    let mut hunt = project.ledger.hunt(hunt)?;
    let mut stored = Vec::new();
    for Checked { sighting, run, claimed_line } in findings {
        let citation = sighting.finding.citation.clone();
        let (bug, known) = track::attach(project, sighting)?;
        if let Some(run) = run.filter(|run| {
            bug.history.iter().all(|event| !matches!(&event.change, Change::Ran { run: seen } if seen.run == run.id))
        }) {
            project.ledger.record(&bug.id, "hunter", Some(&run.reason), Change::Ran { run: run.summary() })?;
        }
        let mut entry = json!({ "id": bug.id, "known": known, "status": bug.status, "line": citation.line });
        if citation.line != claimed_line {
            entry["reanchored_from"] = claimed_line.into();
        }
        stored.push(entry);
    }
    let bugs = if stored.is_empty() { Vec::new() } else { project.ledger.sighted_in(&hunt.audit)? };
    if bugs.iter().flat_map(|bug| bug.sightings()).filter(|sighting| sighting.hunt == hunt.id).count() > MAX_FINDINGS {
        return Err(too_many());
    }
    if state > hunt.state || (!hunt.state.is_examined() && state != hunt.state) {
        hunt.enter(state);
        hunt.note = note;
        project.ledger.save_hunt(&hunt)?;
    }
    Ok(json!({ "hunt": hunt.id, "outcome": hunt.state, "findings": stored }))
}

fn check(project: &Project, hunt: &Hunt, commit: Option<String>, args: FindingArgs) -> Result<Checked> {
    let related = args.related.unwrap_or_default();
    if related.len() > MAX_RELATED {
        refuse!("`related` holds more than {MAX_RELATED} places. Keep the ones that matter");
    }
    let file = cited_file(project, hunt, &args.path)?;
    let citation = Citation::check(&file, args.line, args.end_line, &args.quote)?;
    let check_related = |(index, related): (usize, RelatedArgs)| {
        let citation = cited_file(project, hunt, &related.path)
            .and_then(|file| Citation::check(&file, related.line, None, &related.quote));
        let role = text::brief(&text::stated(related.role).unwrap_or_else(|| "related".into()), 200);
        Ok(Related { citation: citation.map_err(|problem| refusal!("related[{index}]: {problem}"))?, role })
    };
    let related = related.into_iter().enumerate().map(check_related).collect::<Result<Vec<_>>>()?;
    let site = Site::of(&project.tree, &file, &citation)?;
    let run = text::stated(args.run).map(|run| project.ledger.local_run(&run)).transpose()?;
    if let Some(run) = &run {
        let covers = |cited: &Citation| {
            cited.path == run.target.path && (cited.first_line..=cited.end_line).contains(&run.target.line)
        };
        let same_statement = run.target.path == file.path && Site::within(&file, &run.target).is_same_place(&site);
        if !same_statement && !covers(&citation) {
            refuse!(
                "the run {} tested {}, but the finding cites {citation}. Cite the line that was tested, or run the proof for this one",
                run.id,
                run.target
            );
        }
    }
    let component = text::stated(args.component)
        .or_else(|| hunt.target.component.clone().filter(|_| hunt.target.paths.contains(&file.path)));
    let finding = Finding {
        title: required("title", args.title, 500)?,
        class: args.class,
        severity: args.severity,
        component: component.map_or_else(|| default_component(&file), |component| text::brief(&component, 80)),
        impact: required("impact", args.impact, 4_000)?,
        related,
        proof: required("proof", args.proof, 100_000)?,
        run: run.as_ref().map(|run| run.id.clone()),
        patch: text::stated(args.patch).map(|patch| suggested_patch(project, patch)).transpose()?,
        citation,
    };
    let sighting = Sighting {
        id: format!("s-{}", digest::of([&hunt.id, &serde_json::to_string(&finding)?], 12)),
        audit: hunt.audit.clone(),
        hunt: hunt.id.clone(),
        commit,
        excerpt: Excerpt::around(&finding.citation, &file),
        finding,
        site,
    };
    Ok(Checked { sighting, run, claimed_line: args.line })
}

/// Made exact if it applies. One that does not is kept as written, since it still says what was meant.
fn suggested_patch(project: &Project, patch: String) -> Result<String> {
    let patch = within("patch", patch, 200_000)?;
    Ok(Patch::parse(&patch).and_then(|parsed| parsed.exact_for(&project.tree)).unwrap_or(patch))
}

/// A hunter that writes a bare name means its own file, however many others share that name.
pub(super) fn cited_file(project: &Project, hunt: &Hunt, path: &str) -> Result<SourceFile> {
    let name = Reference::parse(path).name;
    let is_exact = matches!(project.tree.locate(name), Ok(Some(_)));
    match hunt.target.paths.iter().filter(|own| own.ends_with(name)).collect::<Vec<_>>()[..] {
        [own] if !is_exact => project.tree.read(own),
        _ => project.tree.read(&Reference::resolve(&project.tree, path)?.0),
    }
}

/// The nearest folder with a telling name, else the file's own.
fn default_component(file: &SourceFile) -> String {
    let folder =
        file.path.ancestors().find(|folder| !["src", "lib", "source", "internal", "pkg", ""].contains(&folder.name()));
    text::brief(folder.as_ref().map_or(file.path.stem(), |folder| folder.name()), 80)
}

fn required(field: &str, value: String, limit: usize) -> Result<String> {
    if value.trim().is_empty() {
        refuse!("`{field}` is empty. Every finding needs a title, an impact and a proof: suspicion is no finding");
    }
    within(field, value.trim().to_owned(), limit)
}

pub(super) fn within(field: &str, value: String, limit: usize) -> Result<String> {
    if value.chars().count() > limit {
        refuse!("`{field}` is longer than {limit} characters. Shorten it");
    }
    Ok(value)
}
