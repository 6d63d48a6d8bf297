//! Nothing acknowledged is lost.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Instant;

use serde_json::{Value, json};

use crate::support::*;

fn hunts(project: &Fixture) -> Vec<Value> {
    project.all("dispatch_hunters", json!({ "audit": project.start(json!({})) }), "hunts")
}

fn submission(hunt: &Value, line: usize) -> Value {
    let finding = finding_at(&text(&hunt["paths"][0]), line + 3, &format!("let field{line} = packet[{line}];"));
    json!({ "hunt": hunt["hunt"], "outcome": "found", "findings": [finding] })
}

#[test]
fn two_hundred_kills_lose_no_acknowledged_finding() {
    let project = many_files(10);
    let hunts = hunts(&project);
    let submit_until_killed = |hunt: &Value| {
        let (mut acknowledged, mut kills) = (Vec::new(), 0);
        for attempt in 0..10_000 {
            let start = |line| {
                project
                    .command(&["call", "submit_hunt", &submission(hunt, line).to_string()])
                    .stdout(Stdio::piped())
                    .spawn()
                    .unwrap()
            };
            // Every few kills one call runs to its end, to learn how long a call takes just now.
            let began = Instant::now();
            let mut outputs = vec![start(attempt % 8).wait_with_output().unwrap()];
            let usual = began.elapsed();
            for step in 0..5 {
                let mut child = start(8 + (attempt * 5 + step) % 32);
                std::thread::sleep(usual.mul_f64((getrandom::u32().unwrap() % 110) as f64 / 100.0));
                child.kill().unwrap();
                outputs.push(child.wait_with_output().unwrap());
            }
            assert!(outputs.iter().all(|output| output.status.code().is_none_or(|code| code == 0)));
            kills += outputs.iter().filter(|output| output.status.code().is_none()).count();
            acknowledged.extend(
                outputs
                    .iter()
                    .filter_map(|output| serde_json::from_slice::<Value>(&output.stdout).ok())
                    .map(|result| text(&result["findings"][0]["id"])),
            );
            if kills >= 20 {
                break;
            }
        }
        acknowledged
    };
    let acknowledged: Vec<String> = std::thread::scope(|threads| {
        let writers: Vec<_> = hunts.iter().map(|hunt| threads.spawn(|| submit_until_killed(hunt))).collect();
        writers.into_iter().flat_map(|writer| writer.join().unwrap()).collect()
    });
    let listed = project.run(&["list"]);
    assert!(acknowledged.len() >= 40);
    acknowledged.iter().for_each(|id| has(&listed, id));
    let ledger = rusqlite::Connection::open(project.ledger_file()).unwrap();
    assert_eq!(ledger.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    assert_eq!(project.run(&["export"]).matches("\"kind\":\"sighted\"").count(), listed.lines().count() - 1);
}

#[test]
fn twenty_five_processes_create_and_write_at_once() {
    let project = many_files(25);
    let at_once = |calls: Vec<(&str, Value)>| {
        let start = |(tool, args): (&str, Value)| {
            project
                .command(&["call", tool, &args.to_string()])
                .stdout(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap()
        };
        calls
            .into_iter()
            .map(start)
            .collect::<Vec<_>>()
            .into_iter()
            .for_each(|child| drop(succeeded(child.wait_with_output().unwrap())));
    };
    at_once(vec![("query_bugs", json!({})); 25]);
    at_once(hunts(&project).iter().map(|hunt| ("submit_hunt", submission(hunt, 0))).collect());
    assert_eq!(project.json(&["list", "--json"])["total"], 25);
    let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&project.ledger_file()), mode(project.ledger_file().parent().unwrap())), (0o600, 0o700));
}

#[test]
fn a_full_disk_gives_an_error_and_the_ledger_still_opens() {
    let project = many_files(1);
    let hunt = &hunts(&project)[0];
    let kept = text(&project.call("submit_hunt", submission(hunt, 0))["findings"][0]["id"]);
    let mut large = submission(hunt, 1);
    large["findings"][0]["proof"] = "x".repeat(90_000).into();
    // A small file system of the test's own, filled until only the journal's index still fits.
    let script = r#"cp -r "$BUGS_HOME/projects" ~; export BUGS_HOME=~
        head -c 50000 /dev/zero > ~/spare; cat /dev/zero > ~/filler 2>/dev/null; rm ~/spare
        "$0" call submit_hunt "$1" 2>&1; echo "status $?"; "$0" list; rm ~/filler; "$0" call submit_hunt "$1""#;
    let mut command = project.program("bwrap");
    command.args(["--dev-bind", "/", "/", "--size", "2000000", "--tmpfs"]).arg(&project.home).args([
        "sh",
        "-c",
        script,
        BUGS,
        &large.to_string(),
    ]);
    let output = succeeded(command.output().unwrap());
    ["disk is full", "status 2", &kept, "\"known\":false"].iter().for_each(|part| has(&output, part));
}
