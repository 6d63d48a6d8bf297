//! The report's layout, its limits, and text that must stay text.

use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn every_kind_of_entry_has_its_place() {
    let project = many_files(6);
    let bug = |line: usize, severity: &str| {
        with(
            project.finding("src/part0.rs", &format!("let field{line} = packet[{line}];")),
            json!({ "severity": severity, "title": format!("Bug {line}") }),
        )
    };
    project.audit_of(json!({ "scope": "src/part0.rs" })).establish(bug(0, "high"));

    let key = project.start(json!({ "scope": "src" }));
    let targets: Vec<Value> = (0..6).map(|number| json!({ "paths": [format!("src/part{number}.rs")] })).collect();
    let hunts = project.all("dispatch_hunters", json!({ "audit": key, "targets": targets }), "hunts");
    let audit = Audit { project: &project, key, hunt: text(&hunts[0]["hunt"]) };
    for (line, severity) in [(1, "medium"), (2, "critical"), (3, "high"), (4, "low")] {
        audit.establish(bug(line, severity));
    }
    audit.judge(&audit.submit(bug(5, "high")), json!({ "verdict": "upstream", "reason": "It is in libpacket" }));
    audit.judge(&audit.submit(bug(6, "high")), json!({ "verdict": "discarded" }));
    audit.submit(bug(7, "critical"));
    for (hunt, outcome) in hunts[1..].iter().zip(["admitted_failure", "refused", "errored", "admitted_failure"]) {
        project.call("submit_hunt", json!({ "hunt": hunt["hunt"], "outcome": outcome }));
    }

    let markdown = audit.report("markdown");
    let (report, file) = markdown.split_once("\nThe full report is in ").unwrap();
    assert_eq!(std::fs::read_to_string(file.trim()).unwrap(), report);
    insta::assert_snapshot!(report);
    let mut json: Value = serde_json::from_str(&audit.report("json")).unwrap();
    json["file"] = Value::Null;
    insta::assert_json_snapshot!(json);
}

#[test]
fn a_report_before_any_hunt_is_not_clean() {
    let project = many_files(2);
    let report = succeeded(project.try_call("render_report", &json!({ "audit": project.start(json!({})) })));
    has(&report, "### Unexamined (2)");
    assert_eq!(project.command(&["report"]).output().unwrap().status.code(), Some(2));
}

#[test]
fn model_text_cannot_break_a_table_or_add_a_link() {
    let nasty = "a|b \\| `c|d` \n\n### Fake (9)\n<img src=x> [x](http://evil.example) ![i][r] <http://e.example> www.e.example me@e.example \u{202e}\u{1b}[2J ```";
    let project = Fixture::new(&[("a|b <i>.py", PYTHON)]);
    let audit = project.audit();
    let fields = json!({ "title": nasty, "impact": nasty, "component": nasty, "proof": nasty, "patch": nasty });
    let id = audit.submit(with(project.finding("a|b <i>.py", PYTHON_BUG), fields));
    audit.read(&id);
    audit.judge(&id, json!({ "verdict": "confirmed", "data_flow": nasty, "guards": nasty, "reason": nasty }));

    let report = audit.report("markdown");
    let (mut cells, mut headings) = (0, 0);
    for event in Parser::new_ext(&report, Options::ENABLE_TABLES) {
        match event {
            Event::Html(_) | Event::InlineHtml(_) | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?} in\n{report}")
            }
            Event::Start(Tag::TableCell) => cells += 1,
            Event::Start(Tag::Heading { .. }) => headings += 1,
            _ => {}
        }
    }
    assert_eq!((cells, headings), (4 * 5, 7));
    let row = report.lines().find(|line| line.starts_with("| 1 |")).unwrap();
    assert_eq!(row.replace("\\\\", "").replace("\\|", "").matches('|').count(), 6);
    ["http://", "www.e", "me@e"].iter().for_each(|linkable| lacks(row, linkable));
    for output in [
        report,
        audit.report("json"),
        audit.report("sarif"),
        audit.report("html"),
        project.run(&["show", &id]),
        project.run(&["list"]),
        project.run(&["list", "--json"]),
    ] {
        assert!(!output.contains(['\u{202e}', '\u{1b}']), "{output}");
    }
}

#[test]
fn a_long_report_is_cut_and_its_file_holds_all_of_it() {
    let project = many_files(1);
    let audit = project.audit();
    let long = |line| {
        with(
            project.finding("src/part0.rs", &format!("let field{line} =")),
            json!({ "severity": "medium", "proof": format!("{} end{line}", "word ".repeat(1_000)) }),
        )
    };
    let stored = project.call(
        "submit_hunt",
        json!({ "hunt": audit.hunt, "outcome": "found", "findings": (0..30).map(long).collect::<Value>() }),
    );
    assert_eq!(audit.pending().len(), 30);
    let verdicts: Value =
        strings(&stored["findings"], "id").iter().map(|id| json!({ "finding": id, "verdict": "confirmed" })).collect();
    project.call("triage", json!({ "audit": audit.key, "verdicts": verdicts }));

    let markdown = audit.report("markdown");
    assert!(markdown.len() < 45_000 && markdown.contains("| 30 |") && !markdown.contains("end29"));
    has(&std::fs::read_to_string(markdown.split("The full report is in ").nth(1).unwrap().trim()).unwrap(), "end29");
    let cut = audit.report("json");
    let json: Value = serde_json::from_str(&cut).unwrap();
    assert!(cut.len() < 45_000 && json["truncated"] == true && json["summary"]["bugs"] == 30);
    has(&std::fs::read_to_string(text(&json["file"])).unwrap(), "end29");
}
