//! Times the real binary against a ledger of 100,000 bugs.
//!
//!     cargo bench --bench ledger

mod support;

use serde_json::json;
use support::{Project, Result, meets};

const BUGS: usize = 100_000;
const MOST_MILLISECONDS: f64 = 200.0;

fn main() -> Result<std::process::ExitCode> {
    let project = Project::new(&[("wire.py", "def last(packet):\n    return packet[packet[0]]\n")])?;
    let hunt = project.hunt()?;
    let finding = json!({
        "title": "Unchecked index", "class": "input-validation", "severity": "high", "impact": "A crash",
        "path": "wire.py", "line": 2, "quote": "return packet[packet[0]]", "proof": "Send a 9",
    });
    let submission = json!({ "hunt": hunt, "outcome": "found", "findings": [finding] });
    let id = project.call("submit_hunt", &submission)?["findings"][0]["id"].as_str().unwrap_or_default().to_owned();

    // Copies of that bug's record, each another statement in one of 5,000 other files.
    let export = project.run(&["export"])?;
    let mut record: serde_json::Value = serde_json::from_str(export.lines().last().unwrap_or_default())?;
    let mut copies = String::new();
    for number in 0..BUGS {
        let path = format!("src/area{}/file{}.py", number % 50, number % 5_000);
        record["event"]["bug"] = bugs::digest::of([number.to_string()], 12).into();
        let sighting = &mut record["event"]["change"]["sighting"];
        (sighting["audit"], sighting["site"]["path"]) = ("earlier".into(), path.clone().into());
        sighting["site"]["code"] = bugs::digest::of([(number / 4).to_string()], 16).into();
        sighting["finding"]["citation"]["path"] = path.into();
        sighting["finding"]["title"] = format!("Unchecked length {number} in the frame decoder").into();
        sighting["finding"]["severity"] = ["low", "medium", "high", "critical"][number % 4].into();
        copies.push_str(&format!("{record}\n"));
    }
    let file = project.scratch().join("copies.jsonl");
    std::fs::write(&file, copies)?;
    project.run(&["import", &file.to_string_lossy()])?;

    let again = json!({ "hunt": project.hunt()?, "outcome": "found", "findings": [finding] }).to_string();
    let timed: [(&str, &[&str]); 6] = [
        ("list, all rows", &["list"]),
        ("list --json, all rows", &["list", "--json"]),
        ("list --text", &["list", "--text", "length 777"]),
        ("query_bugs, first page", &["call", "query_bugs"]),
        ("show", &["show", &id[..8]]),
        ("submit_hunt, matching a known bug", &["call", "submit_hunt", &again]),
    ];
    let results =
        timed.iter().map(|(what, args)| Ok(meets(what, project.median_milliseconds(args)?, MOST_MILLISECONDS)));
    Ok(support::exit(results.collect::<Result<Vec<_>>>()?))
}
