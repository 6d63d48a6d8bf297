//! SARIF 2.1.0, as GitHub code scanning wants it. Only verified, unfixed bugs are results.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Entry, Report, Section};
use crate::finding::{BugClass, Severity};
use crate::source::Citation;
use crate::text;

pub fn log(report: &Report) -> Value {
    let rules: Vec<(BugClass, Severity)> = report.open().map(rule_of).collect::<BTreeSet<_>>().into_iter().collect();
    let unverified = report
        .section(Section::Unverified)
        .map(|entry| format!("Unverified: {} at {}", entry.dossier.bug().id, entry.citation));
    let gaps = report.unexamined.iter().map(|gap| format!("Unexamined: {}: {}", gap.what, gap.why)).chain(unverified);
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "bugs", "semanticVersion": env!("CARGO_PKG_VERSION"), "rules": rules.iter().map(rule).collect::<Value>() } },
            "invocations": [{
                "executionSuccessful": report.is_complete,
                "toolExecutionNotifications": gaps.map(|gap| json!({ "level": "warning", "message": message(&gap) })).collect::<Value>(),
            }],
            "results": report.open().map(|entry| result(entry, &rules)).collect::<Value>(),
        }],
    })
}

/// GitHub takes the severity from the rule, so there is a rule for each class and severity.
fn rule_of(entry: &Entry) -> (BugClass, Severity) {
    (entry.dossier.bug().finding().class, entry.dossier.bug().severity)
}

fn rule_id((class, severity): &(BugClass, Severity)) -> String {
    format!("{class}/{severity}")
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Critical | Severity::High => "error",
        Severity::Medium => "warning",
        Severity::Low => "note",
    }
}

fn rule(rule @ (class, severity): &(BugClass, Severity)) -> Value {
    let score = match severity {
        Severity::Critical => "9.5",
        Severity::High => "8.0",
        Severity::Medium => "5.5",
        Severity::Low => "2.0",
    };
    json!({
        "id": rule_id(rule),
        "shortDescription": { "text": format!("{} {class} bug", severity.title()) },
        "fullDescription": { "text": format!("A {class} bug, such as: {}.", class.examples()) },
        "help": { "text": "A model found this bug and a second look confirmed it. `bugs show ID` prints the evidence, and `bugs repro ID` runs its proof." },
        "defaultConfiguration": { "level": level(*severity) },
        "properties": { "tags": ["security", class], "security-severity": score },
    })
}

fn result(entry: &Entry, rules: &[(BugClass, Severity)]) -> Value {
    let (bug, rule) = (entry.dossier.bug(), rule_of(entry));
    let finding = bug.finding();
    let related = entry
        .dossier
        .case
        .sightings()
        .flat_map(|sighting| &sighting.finding.related)
        .map(|related| (&related.citation, related.role.as_str()));
    let merged = entry.dossier.case.duplicates.iter().map(|merged| (&merged.citation, "merged duplicate"));
    let related = related.chain(merged).take(100).enumerate().map(
        |(id, (citation, role))| json!({ "id": id, "physicalLocation": location(citation), "message": message(role) }),
    );
    json!({
        "ruleId": rule_id(&rule),
        "ruleIndex": rules.iter().position(|known| *known == rule),
        "level": level(bug.severity),
        "message": message(&format!("{}: {}. {} Evidence: {}", bug.id, finding.title.trim_end_matches('.'), finding.impact, entry.dossier.evidence())),
        "locations": [{ "physicalLocation": location(&entry.citation) }],
        "relatedLocations": related.collect::<Value>(),
        "partialFingerprints": { "primaryLocationLineHash": format!("{}:1", bug.id), "bugId/v1": bug.id },
        "properties": { "evidence": entry.dossier.case.evidence(), "new": entry.is_new, "remarks": entry.remarks() },
    })
}

/// In SARIF's plain text, brackets make links and braces make placeholders.
fn message(plain: &str) -> Value {
    let escaped = text::one_line(&crate::scrub::scrub(plain))
        .replace('\\', "\\\\")
        .replace('[', "\\[")
        .replace(']', "\\]")
        .replace('{', "{{")
        .replace('}', "}}");
    json!({ "text": escaped })
}

fn location(citation: &Citation) -> Value {
    let encode = |byte: u8| {
        if byte.is_ascii_alphanumeric() || b"/-._~".contains(&byte) {
            char::from(byte).to_string()
        } else {
            format!("%{byte:02X}")
        }
    };
    json!({
        "artifactLocation": { "uri": citation.path.as_str().bytes().map(encode).collect::<String>() },
        "region": { "startLine": citation.line, "endLine": citation.end_line },
    })
}
