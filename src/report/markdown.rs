//! The report as Markdown. The heading, the summary and the three tables are a fixed format.

use super::escape::{block, inline};
use super::{Entry, Report, Section};
use crate::text;

const TABLE_HEAD: &str = "| # | Component | File:Line | Bug | Impact |\n|---|-----------|-----------|-----|--------|\n";

/// The report in pieces, between any two of which it can be cut.
pub fn blocks(report: &Report) -> Vec<String> {
    let mut blocks = vec![format!("## CTF Security Audit: {}\n\n**{}**\n", inline(&report.scope), report.headline())];
    let mut number = 0;
    for severity in Report::TABLES {
        blocks.push(format!("\n### {} ({})\n\n{TABLE_HEAD}", severity.title(), report.table(severity).count()));
        for entry in report.table(severity) {
            number += 1;
            let finding = entry.dossier.bug().finding();
            let (component, impact) =
                (inline(&finding.component), inline(&text::clip(&finding.impact, super::details::CELL_CHARS)));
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
    let detailed: Vec<&Entry> = report.detailed().collect();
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
    let bug = entry.dossier.bug();
    let facts = entry.facts().into_iter().map(|(label, fact)| format!("- **{label}:** {}\n", inline(&fact)));
    let exhibits =
        entry.exhibits().into_iter().map(|(heading, code)| format!("{}:\n\n{}", inline(&heading), block(&code)));
    let text = format!(
        "\n#### {} {}\n\n{}\n{}",
        bug.id,
        inline(&bug.finding().title),
        facts.collect::<String>(),
        exhibits.collect::<String>()
    );
    text.trim_end().to_owned() + "\n"
}
