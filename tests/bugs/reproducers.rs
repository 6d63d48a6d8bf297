//! What a maintainer gets: the record of a run, running it again, minimising, exporting and bisecting.

use serde_json::json;

use crate::support::*;

#[test]
fn a_run_records_what_it_ran_on() {
    let project = python_project();
    project.write("notes.txt", "uncommitted");
    let audit = project.audit();
    let id = audit.reproduced(python_proof());
    let run = project.json(&["repro", &id[..5], "--json"]);
    assert_eq!(
        (&run["verdict"], &run["commit"], &run["dirty_files"]),
        (&json!("reproduced"), &json!(project.git(&["rev-parse", "HEAD"])), &json!(["notes.txt"]))
    );
    has(&run["toolchain"].to_string(), "Python 3");
    has(&text(&run["log"]), "IndexError");
    has(&audit.report("markdown"), &format!("`bugs repro {id}`"));
    let sketch = audit.submit(project.finding("wire.py", "return sum"));
    has(&project.fail(&["repro", &sketch]), "only a sketch");
}

#[test]
fn minimising_keeps_the_failure_and_the_bundle_runs_alone() {
    let project = python_project();
    let padded = "import os\nimport sys\nimport wire\n\ndef unused():\n    return os.getpid()\n\nprint('starting')\nfor n in range(3):\n    wire.checksum([n])\nwire.handle(bytes([int(sys.argv[1]), 7]))\nprint('done')\n";
    let files = json!([{ "path": "poc.py", "content": padded }, { "path": "spare.txt", "content": "unused" }]);
    let id = project.audit().reproduced(with(python_proof(), json!({ "files": files, "patch": PYTHON_PATCH })));
    let bundle = project.outside.join("bundle");
    let output = project
        .command(&["repro", &id, "--minimize", "--json", "--export", bundle.to_str().unwrap()])
        .output()
        .unwrap();
    let progress = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(progress.lines().zip(progress.lines().skip(1)).all(|(line, next)| line != next), "{progress}");
    let run: serde_json::Value = serde_json::from_str(&succeeded(output)).unwrap();
    assert_eq!((&run["verdict"], run["files"].as_array().unwrap().len()), (&json!("fix_verified"), 1));
    let kept = text(&run["files"][0]["content"]);
    assert_eq!(
        kept.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>(),
        ["import sys", "import wire", "wire.handle(bytes([int(sys.argv[1]), 7]))"]
    );
    assert_eq!(project.show(&id)["missing"], json!([]));

    std::fs::remove_dir_all(&project.state).unwrap();
    let outcome = |args: &[&str]| project.program(bundle.join("run.sh")).args(args).output().unwrap();
    has(&String::from_utf8_lossy(&outcome(&[]).stderr), "IndexError");
    assert_eq!(
        [&[][..], &["--control"], &["--patched"]].map(|args| outcome(args).status.success()),
        [false, true, true]
    );
}

#[test]
fn bisecting_skips_broken_revisions_and_leaves_the_checkout_alone() {
    let project = python_project();
    project.fix_python();
    project.git(&["commit", "-qa", "--amend", "-m", "Start"]);
    let filler =
        |range: std::ops::Range<u32>| range.for_each(|number| drop(project.commit(&format!("Filler {number}"))));
    filler(0..2);
    project.edit("wire.py", "def checksum", "def (checksum");
    project.commit("Break the syntax");
    filler(2..5);
    project.edit("wire.py", "def (checksum", "def checksum");
    project.commit("Mend the syntax");
    project.git(&["checkout", "-q", "-b", "topic"]);
    project.edit("wire.py", PYTHON_CHECK, "");
    let culprit = project.commit("Drop a check");
    filler(5..6);
    project.git(&["checkout", "-q", "main"]);
    project.git(&["merge", "-q", "--no-ff", "topic"]);
    project.git(&["tag", "v1.0"]);
    filler(6..8);

    let id = project.audit().reproduced(python_proof());
    project.write("wire.py", format!("{PYTHON}# work in progress\n"));
    let before = (project.git(&["reflog"]), project.git(&["status", "--porcelain"]));
    let origin = project.json(&["bisect", &id, "--json"]);
    assert_eq!(
        (&origin["commit"], &origin["first_tag"], &origin["untestable"]),
        (&json!(culprit), &json!("v1.0"), &json!([]))
    );
    assert_eq!(project.show(&id)["origin"]["fixes"], format!("Fixes: {} (\"Drop a check\")", &culprit[..12]));
    assert_eq!((project.git(&["reflog"]), project.git(&["status", "--porcelain"])), before);
}
