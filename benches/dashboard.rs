//! Times `bugs dashboard --out` on 10,000 public bugs.
//!
//!     cargo bench --bench dashboard -- [FOLDER]
//!
//! One bug is made through the tools, and its export is copied under new ids. With FOLDER, the site is kept there.

mod support;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use serde_json::{Value, json};
use support::{Project, Result, meets};

const BUGS: usize = 10_000;
const COMPONENTS: usize = 50;
const RUNS: usize = 5;
const MOST_MILLISECONDS: f64 = 5_000.0;
const SOURCE: &str = "def parse(data):\n    \"\"\"The byte that an untrusted header points at.\"\"\"\n    offset = data[0]\n    return data[offset]\n";
const PATCH: &str =
    "--- a/parse.py\n+++ b/parse.py\n@@ -4 +4 @@\n-    return data[offset]\n+    return data[offset % len(data)]\n";

fn main() -> Result<ExitCode> {
    let kept = std::env::args_os().skip(1).find(|argument| argument != "--bench").map(PathBuf::from);
    let (seed, large) = (Project::new(&[("parse.py", SOURCE)])?, Project::new(&[("parse.py", SOURCE)])?);
    let export = large.scratch().join("export.jsonl");
    fs::write(&export, multiplied(&one_public_bug(&seed)?)?)?;
    large.run(&["import", "--accept-clearances", &export.to_string_lossy()])?;

    let mut sites: Vec<PathBuf> = (0..RUNS).map(|run| large.scratch().join(format!("site-{run}"))).collect();
    if let Some(kept) = kept {
        sites[0] = std::path::absolute(kept)?;
    }
    let times = sites.iter().map(|site| build(&large, site)).collect::<Result<Vec<_>>>()?;
    let met = meets(&format!("{BUGS} bugs into an empty folder"), support::median(times), MOST_MILLISECONDS);
    println!("again, with nothing changed: {:.0} ms", build(&large, &sites[0])?);
    Ok(support::exit([met]))
}

/// In milliseconds.
fn build(project: &Project, site: &Path) -> Result<f64> {
    let start = Instant::now();
    project.run(&["dashboard", "--out", &site.to_string_lossy()])?;
    let milliseconds = start.elapsed().as_secs_f64() * 1000.0;
    let pages = fs::read_dir(site.join("bug"))?.count();
    if pages == BUGS { Ok(milliseconds) } else { Err(format!("the site has {pages} bugs").into()) }
}

/// The export of a ledger that holds it.
fn one_public_bug(ledger: &Project) -> Result<String> {
    let finding = json!({
        "title": "Header NUMBER points past the end of the packet", "class": "input-validation", "severity": "medium",
        "component": "COMPONENT", "impact": "A peer can stop the parser with one short packet. ".repeat(4),
        "path": "parse.py", "line": 4, "quote": "return data[offset]", "patch": PATCH,
        "proof": "The first byte is used as an index without a check. ".repeat(10),
    });
    let hunt = json!({ "hunt": ledger.hunt()?, "outcome": "found", "findings": [finding] });
    let found = ledger.call("submit_hunt", &hunt)?;
    let id = found["findings"][0]["id"].as_str().ok_or("the finding has no id")?;
    ledger.run(&["mark", id, "open"])?;
    ledger.run(&["mark", id, "public"])?;
    ledger.run(&["export"])
}

fn multiplied(export: &str) -> Result<String> {
    let (events, rest): (Vec<&str>, Vec<&str>) = export.lines().partition(|line| line.starts_with("{\"event\""));
    let first: Value = serde_json::from_str(events.first().ok_or("the export has no event")?)?;
    let (id, events) = (first["event"]["bug"].as_str().ok_or("the event has no bug")?, events.join("\n") + "\n");
    let copy = |number: usize| {
        events
            .replace(id, &format!("{number:012x}"))
            .replace("NUMBER", &number.to_string())
            .replace("COMPONENT", &format!("component {}", number % COMPONENTS))
    };
    Ok(rest.join("\n") + "\n" + &(0..BUGS).map(copy).collect::<String>())
}
