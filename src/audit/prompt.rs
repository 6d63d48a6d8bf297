//! The hunter's prompt: the template, filled and nothing more.

use crate::error::Result;
use crate::finding::{Hunt, Status};
use crate::ledger::Filter;
use crate::project::Project;
use crate::{skill, text, track};

const MAX_KNOWN: usize = 10;

pub fn for_hunt(project: &Project, hunt: &Hunt) -> Result<String> {
    let target = &hunt.target;
    let paths: Vec<String> =
        target.paths.iter().map(|path| text::visible_name(&project.tree.absolute(path).to_string_lossy())).collect();
    let handing_in = format!(
        "Your hunt id is {}: run your proof with run_proof, and hand in with submit_hunt even if you find nothing.",
        hunt.id
    );
    let context = [target.context.clone()]
        .into_iter()
        .chain(known(project, hunt)?)
        .chain([handing_in])
        .collect::<Vec<_>>()
        .join(" ");
    Ok(fill(&[
        ("system_name", &target.system),
        ("description", &target.description),
        ("file_path", &paths.join(", ")),
        ("what_the_file_does_and_what_to_look_for", &context),
    ]))
}

/// In one pass, so that a value that looks like a slot stays as it is.
fn fill(slots: &[(&str, &str)]) -> String {
    let mut pieces = skill::prompt_template().split('{');
    let mut prompt = pieces.next().unwrap_or_default().to_owned();
    for (name, rest) in pieces.filter_map(|piece| piece.split_once('}')) {
        let value = slots.iter().find(|(slot, _)| *slot == name).map_or("", |(_, value)| value);
        // Claude Code reads a word that starts with `@` as a file to paste in.
        prompt.push_str(&format!(" {}", text::visible_name(value)).replace(" @", " \\u{40}")[1..]);
        prompt.push_str(rest);
    }
    prompt
}

/// What the ledger already holds on these files, so that the hunter looks for something new.
fn known(project: &Project, hunt: &Hunt) -> Result<Option<String>> {
    let mut known = Vec::new();
    for path in &hunt.target.paths {
        let filter = Filter { path: Some(path.clone()), limit: Some(3 * MAX_KNOWN), ..Filter::default() };
        for row in project.ledger.list(&filter)? {
            let bug = project.ledger.bug_named(&row.id)?;
            let standing = match bug.status {
                Status::Invalid if track::lapsed_guard(&project.tree, &bug)?.is_none() => "dismissed",
                Status::Duplicate if project.ledger.primary(bug.clone())?.status == Status::Fixed => continue,
                Status::Open | Status::FixPending | Status::Upstream | Status::Duplicate => "known",
                // Only an audit that sights a finding can verify it, so an older one must be found again.
                Status::Unverified if bug.sightings().iter().any(|sighting| sighting.audit == hunt.audit) => "known",
                _ => continue,
            };
            let line = track::present_citation(&project.tree, &bug)?.map_or(row.line, |(_, citation)| citation.line);
            known.push(format!(
                "{} at {}:{line}, \"{}\" ({standing})",
                bug.id,
                text::visible_name(path.name()),
                text::brief(&row.title, 100)
            ));
        }
    }
    known.truncate(MAX_KNOWN);
    Ok((!known.is_empty()).then(|| format!("Already reported here, so look for something else: {}.", known.join("; "))))
}
