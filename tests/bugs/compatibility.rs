//! Ledgers of other releases. A fixture under `tests/fixtures/ledgers/` is never changed or removed.

use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

/// Whether `now` still has all that `then` had. Fields may be added.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(now), Value::Object(then)) => {
            then.iter().all(|(name, then)| now.get(name).is_some_and(|now| holds(now, then)))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        _ => now == then,
    }
}

#[test]
fn every_released_ledger_opens_whole_and_its_bugs_keep_their_ids() {
    let releases: Vec<_> = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/ledgers"))
        .unwrap()
        .map(|release| release.unwrap().path())
        .collect();
    assert!(!releases.is_empty());
    for release in releases {
        let read = |name: &str| std::fs::read_to_string(release.join(name)).unwrap();
        let [opened, imported] = [(); 2].map(|()| proving(&[("wire.py", &read("wire.py"))]));
        opened.run(&["list"]);
        std::fs::copy(release.join("ledger.sqlite"), opened.ledger_file()).unwrap();
        imported.run(&["import", release.join("export.jsonl").to_str().unwrap()]);

        let bugs: Vec<Value> = serde_json::from_str(&read("bugs.json")).unwrap();
        for bug in &bugs {
            let id = text(&bug["id"]);
            assert!(holds(&opened.show(&id), bug), "{:#}", opened.show(&id));
            assert_eq!(imported.show(&id)["status"], bug["status"]);
        }
        let records = |export: &str| {
            export.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap()).collect::<Value>()
        };
        assert!(holds(&records(&opened.run(&["export"])), &records(&read("export.jsonl"))));
        let reproduced = text(&bugs.iter().find(|bug| bug["reproduced"] == true).unwrap()["id"]);
        assert_eq!(opened.json(&["repro", &reproduced, "--json"])["verdict"], "fix_verified");
        opened.edit("wire.py", "def checksum", "import os\ndef checksum");
        let again = opened.audit().hand_in(opened.finding("wire.py", PYTHON_BUG));
        assert_eq!((&again["id"], &again["known"]), (&json!(reproduced), &json!(true)));
    }
}

#[test]
fn a_ledger_from_a_newer_version_is_refused_untouched() {
    let project = python_project();
    project.run(&["list"]);
    rusqlite::Connection::open(project.ledger_file()).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(project.ledger_file()).unwrap();
    has(&project.refusal("map_surface", json!({})), "written by a newer bugs");
    assert_eq!(std::fs::read(project.ledger_file()).unwrap(), before);
}
