//! A bug's life in a real git repository.

use serde_json::json;

use crate::support::*;

fn synced(project: &Fixture, id: &str) -> String {
    project.run(&["sync"]);
    assert_eq!(project.json(&["sync", "--json"])["updates"], json!([]), "a second sync changes nothing");
    project.status(id)
}

fn sketched() -> (Fixture, String) {
    let project = python_project();
    let id = project.audit().establish(project.finding("wire.py", PYTHON_BUG));
    (project, id)
}

fn fix_on_topic(project: &Fixture, id: &str) -> String {
    project.git(&["checkout", "-q", "-b", "topic"]);
    project.fix_python();
    let fix = project.commit(&format!("Check the length first\n\nReported-by: bugs <bugs+{id}@example.org>"));
    project.git(&["checkout", "-q", "main"]);
    project.commit("Move on");
    fix
}

#[test]
fn found_then_fixed_then_regressed() {
    let project = python_project();
    let id = project.audit().reproduced(python_proof());
    project.edit("wire.py", "    body =", "    unused = 1\n    body =");
    project.commit("Tidy");
    assert_eq!(
        (synced(&project, &id), &project.show(&id)["flagged"], &project.show(&id)["line"]),
        ("open".into(), &json!(false), &json!(9))
    );

    project.fix_python();
    assert_eq!(synced(&project, &id), "fix_pending", "the fix is not committed");
    project.commit("Check the length");
    assert_eq!(synced(&project, &id), "fixed");

    project.edit("wire.py", PYTHON_CHECK, "");
    project.commit("Simplify");
    assert_eq!((synced(&project, &id), &project.show(&id)["regression"]), ("open".into(), &json!(true)));
    let history = strings(&project.show(&id)["history"], "what");
    let milestones: Vec<&String> =
        history.iter().filter(|what| ["confirmed as high", "fixed", "regressed"].contains(&what.as_str())).collect();
    assert_eq!(milestones, ["confirmed as high", "fixed", "regressed"]);
}

#[test]
fn a_trailer_is_pending_until_every_tracked_branch_has_it_and_a_revert_reopens() {
    let (project, id) = sketched();
    project.git(&["branch", "stable"]);
    project.settings("[sync]\nbranches = [\"main\", \"stable\"]\n");
    project.commit(&format!("Mention {id} in passing\n\nThis is not about {id} at all."));
    assert_eq!(synced(&project, &id), "open");
    let fix = fix_on_topic(&project, &id);
    assert_eq!(synced(&project, &id), "fix_pending");
    project.git(&["cherry-pick", &fix]);
    assert_eq!(synced(&project, &id), "fix_pending");
    project.git(&["branch", "-f", "stable"]);
    assert_eq!(synced(&project, &id), "fixed");
    project.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(synced(&project, &id), "open");
    project.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(synced(&project, &id), "fixed");
}

#[test]
fn a_squashed_fix_counts_with_or_without_its_trailer() {
    for message in [&["--no-edit"][..], &["-m", "Harden the parser (#7)\n\n* Check the length first"]] {
        let (project, id) = sketched();
        fix_on_topic(&project, &id);
        assert_eq!(synced(&project, &id), "fix_pending");
        project.git(&["merge", "-q", "--squash", "topic"]);
        project.git(&[&["commit", "-q"], message].concat());
        project.git(&["branch", "-q", "-D", "topic"]);
        assert_eq!(synced(&project, &id), "fixed");
    }
}

#[test]
fn a_fix_that_does_not_fix_is_a_regression_for_good() {
    let project = python_project();
    let id = project.audit().reproduced(python_proof());
    project.edit("wire.py", "    body =", "    assert length > 0\n    body =");
    project.commit(&format!("Check the length\n\nFixes-bug: {id}"));
    assert_eq!((synced(&project, &id), &project.show(&id)["regression"]), ("open".into(), &json!(true)));
}

#[test]
fn without_a_working_proof_changed_code_is_flagged_and_never_closed() {
    let (project, id) = sketched();
    let quiet = project.audit();
    project.call("submit_hunt", json!({ "hunt": quiet.hunt, "outcome": "admitted_failure" }));
    has(&quiet.report("markdown"), &format!("### Still open from earlier audits (1)\n\n- {id}"));
    assert_eq!(project.command(&["report", "--fail-on", "high"]).output().unwrap().status.code(), Some(1));
    project.run(&["report", "--fail-on", "high", "--new-only"]);
    project.fix_python();
    project.commit("Change");
    assert_eq!(
        (synced(&project, &id), strings(&project.json(&["list", "--flagged", "--json"])["bugs"], "id")),
        ("open".into(), vec![id])
    );

    let project = python_project();
    let id = project.audit().reproduced(python_proof());
    project.git(&["rm", "-q", "wire.py"]);
    project.commit("Remove it");
    assert_eq!((synced(&project, &id), &project.show(&id)["flagged"]), ("open".into(), &json!(true)));
}

#[test]
fn a_dismissal_expires_with_its_guard_in_another_file() {
    let gate = "import wire\n\ndef admit(packet):\n    if packet[0] >= len(packet):\n        return None\n    return wire.handle(packet)\n";
    let project = proving(&[("wire.py", PYTHON), ("gate.py", gate)]);
    let audit = project.audit();
    let id = audit.submit(project.finding("wire.py", PYTHON_BUG));
    audit.judge(&id, json!({ "verdict": "discarded", "guards": ["gate.py:4 bounds the length"] }));
    project.edit("gate.py", "import wire", "import wire\nimport os");
    project.edit("gate.py", ">= len(packet)", ">=   len( packet )");
    assert_eq!(synced(&project, &id), "invalid");
    project.edit("gate.py", "return None", "print('odd')");
    assert_eq!(synced(&project, &id), "unverified");
    has(&text(&project.show(&id)["reason"]), "the guard at gate.py:4 has changed");
}

#[test]
fn the_list_puts_the_most_urgent_first_and_filters_on_every_answer() {
    let project = many_files(1);
    let audit = project.audit();
    let ids: Vec<String> =
        (0..4).map(|line| audit.establish(project.finding("src/part0.rs", &format!("let field{line} =")))).collect();
    project.run(&["mark", &ids[0], "--severity", "medium", "--attacker", "remote", "--assignee", "net-team"]);
    project.run(&["mark", &ids[1], "reported", "--attacker", "privileged", "--reviewed-by", "storage-team"]);
    project.run(&["mark", &ids[2], "fixed-upstream", "--attacker", "guest"]);
    project.run(&["mark", &ids[3][..6], "fixed", "--reason", "rewritten"]);
    let listed = |args: &[&str]| {
        strings(&project.json(&[&["list", "--json"], args].concat())["bugs"], "id")
            .iter()
            .map(|id| ids.iter().position(|known| known == id).unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(listed(&[]), [2, 3, 1, 0]);
    for (filter, expected) in [
        ("--status=fixed", 3),
        ("--severity=medium", 0),
        ("--attacker=guest", 2),
        ("--reported", 1),
        ("--fixed-upstream", 2),
        ("--assignee=net", 0),
        ("--reviewed-by=storage", 1),
    ] {
        assert_eq!(listed(&[filter]), [expected], "{filter}");
    }
    assert!(
        listed(&["--reproduced"]).is_empty()
            && listed(&["--path", "src/part"]).is_empty()
            && listed(&["--text", "%"]).is_empty()
    );
    assert_eq!(project.call("query_bugs", json!({ "status": "open", "path": "src", "text": "PARSE_0" }))["total"], 3);
    let last = project.show(&ids[3])["history"].as_array().unwrap().last().unwrap().clone();
    assert_eq!((&last["who"], &last["what"], &last["why"]), (&json!("tester"), &json!("fixed"), &json!("rewritten")));
}

#[test]
fn only_a_real_fix_closes_a_bug() {
    let project = python_project();
    project.commit("Check the length first");
    let audit = project.audit();
    let id = audit.establish(project.finding("wire.py", PYTHON_BUG));
    project.commit(&format!("Tidy\n\nTODO: still need to fix {id} later"));
    assert_eq!(synced(&project, &id), "open");
    fix_on_topic(&project, &id);
    assert_eq!(synced(&project, &id), "fix_pending", "an older commit has the fix's subject");
    project.git(&["branch", "-q", "-D", "topic"]);
    assert_eq!(synced(&project, &id), "open");

    project.git(&["branch", "old"]);
    project.fix_python();
    project.commit(&format!("Revert \"Add a cache\"\n\nFixes: {id}"));
    assert_eq!(synced(&project, &id), "fixed");
    audit.judge(&id, confirmation());
    assert_eq!(project.status(&id), "fixed", "a repeated verdict undoes nothing");
    project.git(&["checkout", "-q", "old"]);
    project.audit().submit(project.finding("wire.py", PYTHON_BUG));
    project.git(&["checkout", "-q", "main"]);
    assert_eq!(synced(&project, &id), "fixed", "it was seen again only on an older branch");
}

#[test]
fn a_guard_counts_however_it_is_cited_and_in_any_language() {
    let guard = "class Gate {\n    void Admit(int n) {\n        if (n >= Most)\n            throw new Exception();\n        Use(n);\n    }\n}\n";
    let cited = ["app/[id]/Gate.cs:3", "my dir/Gate.cs:4", "src\\Gate.cs:3,4", "line 3 of src/Gate.cs", "Gate.cs:3"];
    let paths = ["app/[id]/Gate.cs", "my dir/Gate.cs", "src/Gate.cs", "src/Gate.cs", "my dir/Gate.cs"];
    for (cited, path) in cited.into_iter().zip(paths) {
        let project = Fixture::new(&[("wire.py", PYTHON), ("other/Gate.cs", guard), (path, guard)]);
        let audit = project.audit();
        let id = audit.submit(project.finding("wire.py", PYTHON_BUG));
        let recorded = audit.judge(&id, json!({ "verdict": "discarded", "guards": format!("See {cited}.") }));
        has(&text(&recorded["recorded"][0]), &format!("until {path}:3 changes"));
        project.edit(path, "throw new Exception()", "Log(n)");
        assert_eq!(synced(&project, &id), "unverified", "{cited}");
    }
}
