//! What a verdict needs, and merging.

use serde_json::json;

use crate::support::*;

#[test]
fn a_serious_finding_is_confirmed_only_after_a_read_and_with_reasons() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let audit = project.audit();
    let (id, neighbour) = (
        audit.submit(project.finding("wire.py", PYTHON_BUG)),
        audit.submit(project.finding("wire.py", "length = packet[0]")),
    );
    let refused = |verdict| project.refusal("triage", audit.verdict(&id, verdict));
    project.call("read_cited_lines", json!({ "finding": id }));
    project.call("read_cited_lines", json!({ "finding": id, "audit": project.start(json!({})) }));
    audit.read(&neighbour);
    has(&refused(confirmation()), "has not been read");

    audit.read(&id);
    has(&refused(json!({ "verdict": "confirmed", "data_flow": "socket" })), "state `data_flow`");
    project.edit("wire.py", "% 256", "% 255");
    has(&refused(confirmation()), "at its present content");
    audit.confirm(&id);
    let history = project.show(&id)["history"].clone();
    audit.judge(&id, confirmation());
    assert_eq!((project.status(&id), &project.show(&id)["history"]), ("open".into(), &history));
    assert_eq!(strings(&json!(audit.pending()), "id"), [neighbour]);
}

#[test]
fn a_medium_needs_no_read_unless_it_is_raised() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let audit = project.audit();
    let id = audit.submit(with(project.finding("wire.py", PYTHON_BUG), json!({ "severity": "medium" })));
    audit.judge(&id, json!({ "verdict": "confirmed" }));
    has(
        &project.refusal("triage", audit.verdict(&id, with(confirmation(), json!({ "severity": "critical" })))),
        "has not been read",
    );
    audit.submit(with(project.finding("wire.py", PYTHON_BUG), json!({ "severity": "critical" })));
    assert_eq!(project.show(&id)["severity"], "medium", "a hunter's claim raises nothing");
}

#[test]
fn a_hunter_cannot_confirm_its_own_finding() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let audit = project.audit();
    let id = audit.submit(with(project.finding("wire.py", PYTHON_BUG), json!({ "severity": "low" })));
    let verdicts = json!([{ "finding": id, "verdict": "confirmed" }]);
    has(&project.refusal("triage", json!({ "audit": audit.hunt, "verdicts": verdicts })), "there is no audit");
    has(
        &project.refusal("triage", json!({ "audit": project.start(json!({})), "verdicts": verdicts })),
        "not a finding of this audit",
    );
    let reachable = [
        project.call("query_bugs", json!({ "id": id })).to_string(),
        project.run(&["export"]),
        project.run(&["audits"]),
        audit.report("json"),
    ];
    reachable.iter().for_each(|output| lacks(output, &audit.key));
    has(
        &failed(project.command(&["call", "map_surface"]).env("BUGS_ROLE", "hunter").output().unwrap()),
        "a hunter may not call map_surface",
    );
}

#[test]
fn one_bad_verdict_stores_none_and_stale_code_cannot_be_confirmed() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let audit = project.audit();
    let id = audit.submit(project.finding("wire.py", PYTHON_BUG));
    let verdicts = json!([{ "finding": id, "verdict": "upstream" }, { "finding": id, "verdict": "duplicate" }]);
    has(
        &project.refusal("triage", json!({ "audit": audit.key, "verdicts": verdicts })),
        "verdicts[1]: the verdict `duplicate` needs `duplicate_of`",
    );
    assert_eq!(project.status(&id), "unverified");
    project.edit("wire.py", "length - 1", "min(length, 1)");
    assert_eq!(
        (&audit.read(&id)["finding"]["stale"], &audit.pending()[0]["checks"]["quote_stands"]),
        (&json!(true), &json!(false))
    );
    has(&project.refusal("triage", audit.verdict(&id, confirmation())), "has changed since it was reported");
}

#[test]
fn likely_duplicates_are_proposed_and_a_merge_loses_nothing_and_can_be_undone() {
    let project = Fixture::new(&[("wire.py", PYTHON), ("relay.py", "def relay(p):\n    return wire.last_byte(p)\n")]);
    let audit = project.audit();
    let primary = audit.establish(project.finding("wire.py", PYTHON_BUG));
    let sink = json!([{ "path": "wire.py", "line": 8, "quote": PYTHON_BUG, "role": "sink" }]);
    let other = audit.submit(with(
        project.finding("relay.py", "return wire.last_byte(p)"),
        json!({ "related": sink, "proof": "Relay an empty body" }),
    ));
    assert_eq!(
        (&audit.pending()[0]["likely_duplicates"][0]["id"], project.status(&other)),
        (&json!(primary), "unverified".into())
    );

    audit.judge(&other, json!({ "verdict": "duplicate", "duplicate_of": primary }));
    let merged = audit.report("markdown");
    ["**1 bugs found", "relay.py:2 (merged", "Relay an empty body"].iter().for_each(|part| has(&merged, part));
    assert_eq!(project.call("query_bugs", json!({ "id": other }))["details"]["id"], primary);
    has(
        &project.refusal("triage", audit.verdict(&primary, json!({ "verdict": "duplicate", "duplicate_of": other }))),
        "merged into it",
    );

    audit.judge(&other, json!({ "verdict": "unmerge" }));
    assert_eq!(strings(&json!(audit.pending()), "id"), [other]);
    lacks(&audit.report("markdown"), "(merged");
}

#[test]
fn the_same_crash_or_an_overlapping_patch_proposes_a_duplicate() {
    let project = proving(&[
        ("wire.py", PYTHON),
        ("relay.py", "import wire\ndef relay(p):\n    return wire.last_byte(p)\n"),
        ("log.py", "def log(p):\n    print(p[0])\n"),
    ]);
    let audit = project.audit();
    audit.reproduced(with(python_proof(), json!({ "patch": PYTHON_PATCH })));
    let run =
        audit.prove("relay.py", "return wire", json!({ "command": "python3 -c 'import relay; relay.relay(b\"9\")'" }));
    audit.submit(with(project.finding("relay.py", "return wire"), json!({ "run": run["run"] })));
    audit.submit(with(project.finding("log.py", "print(p[0])"), json!({ "patch": PYTHON_PATCH })));
    let reasons: Vec<String> =
        audit.pending().iter().map(|entry| text(&entry["likely_duplicates"][0]["why"])).collect();
    assert_eq!(reasons, ["the same crash title and frames", "their patches overlap"]);
}

#[test]
fn triage_lists_one_finding_when_asked() {
    let project = python_project();
    let audit = project.audit();
    let [_, second] = [PYTHON_BUG, "return sum"].map(|quote| audit.submit(project.finding("wire.py", quote)));
    let listed = project.call("triage", json!({ "audit": audit.key, "finding": &second[..6] }));
    assert_eq!(strings(&listed["pending"], "id"), [second]);
}

#[test]
fn two_proofs_that_fail_their_own_assertion_are_not_the_same_crash() {
    let project = python_project();
    let audit = project.audit();
    for (quote, call) in [("return sum", "checksum([1])"), ("return None", "handle(b'')")] {
        let script = file("poc.py", &format!("import wire\ndef main():\n    assert wire.{call} == 7\nmain()\n"));
        let run = audit.prove("wire.py", quote, json!({ "files": script, "command": "python3 poc.py" }));
        assert_eq!(run["title"], "AssertionError in main");
        audit.submit(with(project.finding("wire.py", quote), json!({ "run": run["run"] })));
    }
    let proposed: Vec<_> = audit.pending().iter().map(|entry| entry["likely_duplicates"].clone()).collect();
    assert_eq!(proposed, [json!([]), json!([])]);
}

#[test]
fn confirming_against_a_run_needs_a_reason_that_the_report_prints() {
    let project = python_project();
    let audit = project.audit();
    let id = audit.submit(project.finding("wire.py", PYTHON_BUG));
    assert_verdict(&project.call("run_proof", json!({ "finding": id, "command": "true" })), "not_reproduced");
    assert_eq!(audit.pending()[0]["checks"]["last_run"]["verdict"], "not_reproduced");
    audit.read(&id);
    has(&project.refusal("triage", audit.verdict(&id, confirmation())), "give a `reason`");
    audit.judge(&id, with(confirmation(), json!({ "reason": "It needs a real peer" })));
    ["It needs a real peer", "sketch", "Its last run was not_reproduced"]
        .iter()
        .for_each(|part| has(&audit.report("markdown"), part));
}

#[test]
fn a_new_claim_at_a_settled_line_is_not_hidden_by_the_old_verdict() {
    for verdict in [json!({ "verdict": "discarded" }), json!({ "verdict": "confirmed", "severity": "low" })] {
        let project = Fixture::new(&[("wire.py", PYTHON)]);
        let first = project.audit();
        first.judge(&first.submit(project.finding("wire.py", PYTHON_BUG)), verdict.clone());
        let second = project.audit();
        let id = second
            .submit(with(project.finding("wire.py", PYTHON_BUG), json!({ "title": "Worse", "severity": "critical" })));
        has(&second.report("markdown"), &format!("### Unverified (1)\n\n- {id} Worse, at wire.py:8: claimed Critical"));
        has(&second.report("json"), "\"complete\": false");
        second.judge(&id, verdict);
        has(&second.report("json"), "\"complete\": true");
    }
}

#[test]
fn a_merge_neither_softens_nor_buries_a_bug() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let audit = project.audit();
    let mild = audit.submit(with(project.finding("wire.py", "length = packet[0]"), json!({ "severity": "low" })));
    let serious = audit.establish(project.finding("wire.py", PYTHON_BUG));
    audit.judge(&serious, json!({ "verdict": "duplicate", "duplicate_of": mild }));
    has(&audit.report("markdown"), "### High (1)");

    project.run(&["mark", &mild, "fixed"]);
    let later = project.audit();
    assert_eq!(later.hand_in(project.finding("wire.py", PYTHON_BUG))["status"], "open");
    let fresh = later.submit(project.finding("wire.py", "return sum"));
    has(
        &project.refusal("triage", later.verdict(&fresh, json!({ "verdict": "duplicate", "duplicate_of": mild }))),
        "is fixed",
    );
}
