//! Times `bugs dashboard --out` on 10,000 public bugs.
//!
//!     cargo bench --bench dashboard -- [FOLDER]
//!
//! One bug is made through the tools, and its export is copied under new ids. With FOLDER, the site is kept there.

use std::error::Error;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Instant;

use serde_json::{Value, json};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const BUGS: usize = 10_000;
const COMPONENTS: usize = 50;
const RUNS: usize = 5;
const MOST_SECONDS: f64 = 5.0;
const SOURCE: &str = "def parse(data):\n    \"\"\"The byte that an untrusted header points at.\"\"\"\n    offset = data[0]\n    return data[offset]\n";
const PATCH: &str =
    "--- a/parse.py\n+++ b/parse.py\n@@ -4 +4 @@\n-    return data[offset]\n+    return data[offset % len(data)]\n";

fn main() -> Result<ExitCode> {
    let kept = std::env::args_os().skip(1).find(|argument| argument != "--bench").map(PathBuf::from);
    let scratch = tempfile::tempdir()?;
    let root = scratch.path().join("project");
    let [seed, large] = ["seed", "large"].map(|name| Ledger { root: root.clone(), home: scratch.path().join(name) });
    make_project(&root)?;
    let export = scratch.path().join("export.jsonl");
    fs::write(&export, multiplied(&one_public_bug(&seed)?)?)?;
    large.run(&["import", "--accept-clearances", &export.to_string_lossy()])?;

    let mut sites: Vec<PathBuf> = (0..RUNS).map(|run| scratch.path().join(format!("site-{run}"))).collect();
    if let Some(kept) = kept {
        sites[0] = std::path::absolute(kept)?;
    }
    let mut seconds = sites.iter().map(|site| large.build(site)).collect::<Result<Vec<_>>>()?;
    seconds.sort_by(f64::total_cmp);
    let median = seconds[RUNS / 2];
    println!("{BUGS} bugs into an empty folder: median {median:.2} s of {seconds:.2?}; the target is {MOST_SECONDS} s");
    println!("again, with nothing changed: {:.2} s", large.build(&sites[0])?);
    Ok(if median < MOST_SECONDS { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

struct Ledger {
    root: PathBuf,
    home: PathBuf,
}

impl Ledger {
    fn run(&self, args: &[&str]) -> Result<String> {
        let mut bugs = Command::new(env!("CARGO_BIN_EXE_bugs"));
        output(bugs.args(args).env("BUGS_ROOT", &self.root).env("BUGS_HOME", &self.home))
    }

    fn call(&self, tool: &str, args: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&["call", tool, &args.to_string()])?)?)
    }

    fn build(&self, site: &Path) -> Result<f64> {
        let start = Instant::now();
        self.run(&["dashboard", "--out", &site.to_string_lossy()])?;
        let seconds = start.elapsed().as_secs_f64();
        let pages = fs::read_dir(site.join("bug"))?.count();
        if pages == BUGS { Ok(seconds) } else { Err(format!("the site has {pages} bugs").into()) }
    }
}

fn output(command: &mut Command) -> Result<String> {
    let done = command.output()?;
    if !done.status.success() {
        return Err(format!("{command:?}: {}", String::from_utf8_lossy(&done.stderr)).into());
    }
    Ok(String::from_utf8(done.stdout)?)
}

fn make_project(root: &Path) -> Result<()> {
    fs::create_dir(root)?;
    fs::write(root.join("parse.py"), SOURCE)?;
    for args in [&["init", "-q"][..], &["add", "."], &["commit", "-q", "--no-gpg-sign", "-m", "Parse headers"]] {
        let identity = ["-c", "user.name=Maintainer", "-c", "user.email=maintainer@example.org"];
        output(Command::new("git").current_dir(root).args(identity).args(args))?;
    }
    Ok(())
}

/// The export of a ledger that holds it.
fn one_public_bug(ledger: &Ledger) -> Result<String> {
    let audit = &ledger.call("map_surface", &json!({}))?["audit"];
    let hunts = ledger.call("dispatch_hunters", &json!({ "audit": audit, "targets": [{ "paths": ["parse.py"] }] }))?;
    let finding = json!({
        "title": "Header NUMBER points past the end of the packet", "class": "input-validation", "severity": "medium",
        "component": "COMPONENT", "impact": "A peer can stop the parser with one short packet. ".repeat(4),
        "path": "parse.py", "line": 4, "quote": "return data[offset]", "patch": PATCH,
        "proof": "The first byte is used as an index without a check. ".repeat(10),
    });
    let hunt = json!({ "hunt": hunts["hunts"][0]["hunt"], "outcome": "found", "findings": [finding] });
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
