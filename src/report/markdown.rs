//! The report as Markdown. The heading, the summary and the three tables are a fixed format.

use std::fmt::Write;

use super::escape::{block, inline};
use super::{Entry, Report, Section};
use crate::text;

const TABLE_HEAD: &str = "| # | Component | File:Line | Bug | Impact |\n|---|-----------|-----------|-----|--------|\n";
const SKETCH_CHARS: usize = 20_000;

/// The report in pieces, between any two of which it can be cut.
pub fn blocks(report: &Report) -> Vec<String> {
    let mut blocks = vec![format!("## CTF Security Audit: {}\n\n**{}**\n", inline(&report.scope), report.headline())];
    let mut number = 0;
    for severity in Report::TABLES {
        blocks.push(format!("\n### {} ({})\n\n{TABLE_HEAD}", severity.title(), report.table(severity).count()));
        for entry in report.table(severity) {
            number += 1;
            let finding = entry.dossier.bug().finding();
            let (component, impact) = (inline(&finding.component), inline(&text::clip(&finding.impact, 400)));
            blocks.push(format!("| {number} | {component} | {} | {} | {impact} |\n", place(entry), named(entry)));
        }
    }
    let mut list = |heading: &str, items: Vec<String>| {
        blocks.extend((!items.is_empty()).then(|| format!("\n### {heading} ({})\n\n", items.len())));
        blocks.extend(items.iter().map(|item| format!("- {item}\n")));
    };
    list("Admitted failure", report.admitted_failure().map(|hunt| inline(&hunt.target.label())).collect());
    for (section, heading) in Section::LISTS {
        list(heading, report.section(section).map(listed).collect());
    }
    list(
        "Unexamined",
        report.unexamined.iter().map(|gap| format!("{}: {}", inline(&gap.what), inline(&gap.why))).collect(),
    );
    blocks.push(format!("\n### Coverage\n\n{}\n", inline(&report.record().join(" "))));
    let detailed: Vec<&Entry> = report.open().chain(report.section(Section::Upstream)).collect();
    blocks.extend((!detailed.is_empty()).then(|| "\n### Details\n".to_owned()));
    blocks.extend(detailed.into_iter().map(details));
    blocks
}

pub fn fit(report: &Report, file: &str, limit: usize) -> String {
    let blocks = blocks(report);
    let mut room = limit.saturating_sub(file.len() + 100);
    let fitting =
        blocks.iter().take_while(|block| room.checked_sub(block.len()).map(|left| room = left).is_some()).count();
    let cut = if fitting < blocks.len() { "The report is cut here. " } else { "" };
    format!("{}\n{cut}The full report is in {}\n", blocks[..fitting].concat(), text::visible_name(file))
}

fn place(entry: &Entry) -> String {
    inline(&entry.citation.to_string())
}

fn named(entry: &Entry) -> String {
    let bug = entry.dossier.bug();
    let remarks = entry.remarks();
    let remarks = if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join("; ")) };
    format!("{} {}{remarks}", bug.id, inline(&bug.finding().title))
}

fn listed(entry: &Entry) -> String {
    let bug = entry.dossier.bug();
    let standing = match entry.section() {
        Section::Unverified => format!("claimed {}, evidence: {}", bug.severity.title(), entry.dossier.case.evidence()),
        Section::Upstream => format!("{}, to be filed upstream", bug.severity.title()),
        _ => bug.severity.title().to_owned(),
    };
    format!("{}, at {}: {standing}", named(entry), place(entry))
}

fn details(entry: &Entry) -> String {
    let (dossier, bug) = (&entry.dossier, entry.dossier.bug());
    let mut out = format!("\n#### {} {}\n\n", bug.id, inline(&bug.finding().title));
    let attacker = bug.attacker.map(|attacker| format!(", {attacker} attacker")).unwrap_or_default();
    let mut places: Vec<String> = Vec::new();
    for finding in dossier.case.sightings().map(|sighting| &sighting.finding) {
        places.extend(finding.related.iter().map(|related| format!("{} ({})", related.citation, related.role)));
    }
    places.extend(dossier.case.duplicates.iter().map(|merged| format!("{} (merged {})", merged.citation, merged.id)));
    places.dedup();
    let verification = bug.verification.clone().unwrap_or_default();
    let origin = bug.origin.as_ref().filter(|origin| origin.commit.is_some());
    let facts = [
        ("Where", Some(format!("{}, {} {}{attacker}", entry.citation, bug.severity, bug.finding().class))),
        ("Also at", Some(places.join("; "))),
        (
            "Impact",
            Some(bug.finding().impact.clone())
                .filter(|impact| entry.section() != Section::Tables || impact.chars().count() > 400),
        ),
        ("Evidence", Some(dossier.evidence())),
        ("Crash", dossier.run.as_ref().and_then(|run| Some(run.failure.as_ref()?.title.clone()))),
        ("Data flow", verification.data_flow),
        ("Guards checked", verification.guards),
        ("Reason", verification.reason.or_else(|| bug.reason.clone())),
        (
            "Suspected origin",
            origin.map(|origin| format!("{}, by {}", origin.fixes.as_deref().unwrap_or_default(), origin.method)),
        ),
        ("Run it again", dossier.run.as_ref().map(|_| format!("`bugs repro {}`", bug.id))),
    ];
    for (label, fact) in facts {
        if let Some(fact) = text::stated(fact) {
            let _ = writeln!(out, "- **{label}:** {}", inline(&fact));
        }
    }
    let _ = write!(out, "\nCited code:\n\n{}", block(&entry.citation.quote));
    let mut sketches: Vec<&str> = Vec::new();
    for finding in dossier.case.sightings().map(|sighting| &sighting.finding) {
        if !sketches.contains(&finding.proof.as_str()) {
            let heading = if sketches.is_empty() {
                "Proof, as the hunter gave it".to_owned()
            } else {
                format!("Also reported as \"{}\"", inline(&finding.title))
            };
            let _ = write!(out, "{heading}:\n\n{}", block(&text::clip(&finding.proof, SKETCH_CHARS)));
            sketches.push(&finding.proof);
        }
    }
    if let Some(run) = &dossier.run {
        let _ = write!(out, "The command that fails:\n\n{}", block(&run.proof.command));
    }
    if let Some((patch, tested)) = dossier.patch() {
        let _ = write!(
            out,
            "Suggested patch ({}; needs human review):\n\n{}",
            if tested { "tested" } else { "not tested" },
            block(patch)
        );
    }
    out.trim_end().to_owned() + "\n"
}
