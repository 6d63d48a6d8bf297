//! What a map covers: scopes, pins, `since`, `focus` and memory.

use serde_json::json;

use crate::support::*;

const DCS: &str = "apps/cloud/apps/dcs/src/runtime";

fn preset_pins(scope: &str) -> Vec<String> {
    let presets: toml::Table = include_str!("../../skill/scopes.toml").parse().unwrap();
    let components = presets["scopes"][scope]["components"].as_table().unwrap();
    components.values().flat_map(|pins| pins.as_array().unwrap()).map(|pin| pin.as_str().unwrap().to_owned()).collect()
}

#[test]
fn pins_are_always_in_and_leave_five_places() {
    let project = many_files(1);
    assert_eq!((preset_pins("dhv").len(), preset_pins("dcs").len()), (28, 17));
    for pin in preset_pins("dhv") {
        project.write(&format!("packages/rust/dhv/{pin}"), "pub const A: u8 = 1;\n");
    }
    (0..9).for_each(|number| {
        project.write(&format!("packages/rust/dhv/extra/src/p{number}.rs"), numbered_source(number))
    });
    let files = project.all("map_surface", json!({ "scope": "dhv", "limit": 3 }), "files");
    assert_eq!((files.iter().filter(|file| file["pinned"] == true).count(), files.len()), (28, 33));
    assert_eq!(text(&files[0]["absolute_path"]), project.root.join(text(&files[0]["path"])).to_str().unwrap());
    assert_eq!(project.mapped(&["dhv", "--unpinned", "2"]).len(), 30);
    assert_eq!(project.call("map_surface", json!({}))["outside_scope"], json!(["src/"]));
}

#[test]
fn a_missing_pin_is_replaced_only_by_a_clear_successor() {
    let project = Fixture::new(&[]);
    for path in [
        "host-agent/src/vm/cpu_qos/mod.rs",
        "host-agent/src/identity/workload_identity.rs",
        "host-agent/src/a/dfa.rs",
        "host-agent/src/b/dfa.rs",
        "other/src/tap.rs",
    ] {
        project.write(&format!("{DCS}/{path}"), RUST);
    }
    let missing = project.all("map_surface", json!({ "scope": "dcs" }), "missing_pins");
    let pin = |name: &str| missing.iter().find(|pin| text(&pin["path"]).ends_with(name)).unwrap();
    assert_eq!(missing.len(), 17);
    assert_eq!(pin("cpu_qos.rs")["successor"], format!("{DCS}/host-agent/src/vm/cpu_qos/mod.rs"));
    assert_eq!(pin("workload_identity.rs")["successor"], format!("{DCS}/host-agent/src/identity/workload_identity.rs"));
    assert!(pin("dfa.rs")["successor"].is_null() && pin("/tap.rs")["successor"].is_null());
    has(&text(&pin("dfa.rs")["nearest"]), "dfa.rs");
    has(&project.audit().report("markdown"), "teardown/dfa.rs: pinned, but missing");
}

#[test]
fn bugs_toml_names_scopes_and_its_excludes_show_in_the_report() {
    let config = "system = \"Wire\"\nexclude = [\"net/old/\"]\nthreat_model = \"Peers are hostile\"\n[scopes.net]\npath = \"net\"\npins = [\"plain.py\"]\n";
    let project = Fixture::new(&[
        ("bugs.toml", config),
        ("net/wire.py", PYTHON),
        ("net/plain.py", "A = 1\n"),
        ("net/old/x.py", PYTHON),
        ("ui/y.py", PYTHON),
    ]);
    assert_eq!(project.mapped(&[]).len(), 2);
    assert_eq!(project.mapped(&["net/old"]), ["net/old/x.py"]);
    assert_eq!(
        project.call("map_surface", json!({ "scope": "net ui" }))["threat_model"]["quoted"],
        "Peers are hostile"
    );
    let audit = project.audit();
    has(&audit.report("markdown"), "net/old/: excluded by bugs.toml (1 file)");
    audit.submit(project.finding("net/wire.py", PYTHON_BUG));
    assert_eq!(project.call("triage", json!({ "audit": audit.key }))["threat_model"]["source"], "bugs.toml");
}

#[test]
fn the_explorer_sees_a_hundred_files_and_every_other_folder_in_two_calls() {
    let project = many_files(160);
    (0..40).for_each(|number| project.write(&format!("plain/area{number}/colour.rs"), "pub const RED: u8 = 1;\n"));
    project.write("tests/all.rs", RUST);
    project.write("SECURITY.md", "Guests are hostile.\n");
    let args = json!({ "audit": project.start(json!({})), "shortlist": true });
    let first = project.call("map_surface", args.clone());
    assert_eq!(first["threat_model"]["source"], "SECURITY.md");
    assert!(first.get("next").is_none_or(|next| {
        project.call("map_surface", with(args.clone(), json!({ "cursor": next }))).get("next").is_none()
    }));
    let shortlist = json!(project.all("map_surface", args.clone(), "shortlist"));
    assert!(shortlist.as_array().unwrap().len() >= 100);
    let seen = format!("{shortlist}{}", json!(project.all("map_surface", args, "folders")));
    (0..40).for_each(|number| has(&seen, &format!("plain/area{number}/")));
    has(&seen, "tests/ 1 test");
}

#[test]
fn since_takes_changes_uncommitted_work_and_direct_callers() {
    let caller = "import wire\n\ndef serve(p):\n    return wire.last_byte(p)\n";
    let project = Fixture::committed(&[
        ("wire.py", PYTHON),
        ("server.py", caller),
        ("main.py", "import server\nserver.serve(b'')\n"),
        ("sum.py", "import wire\nwire.checksum(b'')\n"),
    ]);
    project.git(&["checkout", "-q", "-b", "topic"]);
    assert!(project.mapped(&["--since", "main"]).is_empty());
    project.edit("wire.py", "length - 1", "length");
    project.commit("Change");
    project.write("fresh.py", "def fresh(x):\n    return x[3]\n");
    let mut mapped = project.mapped(&["--since", "main"]);
    mapped.sort();
    assert_eq!(mapped, ["fresh.py", "server.py", "wire.py"]);
    has(&project.fail(&["map", "--since", "mian"]), "`mian` names no commit");

    let audit = project.audit_of(json!({ "since": "main" }));
    let (new, old) = (
        audit.establish(project.finding("wire.py", "return body[length]")),
        audit.establish(project.finding("wire.py", "length = packet[0]")),
    );
    let report = audit.report("markdown");
    has(&report, &format!("{new} Unchecked index (introduced by this change)"));
    has(&report, &format!("{old} Unchecked index (pre-existing)"));
}

#[test]
fn focus_steers_the_ranking_and_the_contexts() {
    let project = many_files(6);
    project.write(
        "src/restore.rs",
        "pub fn unpack(archive: Archive) {\n    for entry in archive {\n        entry.extract();\n    }\n}\n",
    );
    project.write("src/colour.rs", "use tiny_paint::Red;\npub const A: Red = Red;\n");
    project.write("Cargo.lock", "[[package]]\nname = \"tiny-paint\"\nversion = \"0.4.2\"\n\n[[package]]\nname = \"other\"\nversion = \"1.0.0\"\n");
    assert_eq!(project.mapped(&["--focus", "zip-slip like CVE-2018-1002200"])[0], "src/restore.rs");
    assert_ne!(project.mapped(&[])[0], "src/colour.rs");
    let map = project.call("map_surface", json!({ "focus": "A flaw in tiny-paint before 0.5", "limit": 1 }));
    assert_eq!(
        (&map["files"][0]["path"], &map["dependencies"][0]["versions"]),
        (&json!("src/colour.rs"), &json!(["0.4.2"]))
    );
    let prompt = text(&project.call("dispatch_hunters", json!({ "audit": map["audit"] }))["hunts"][0]["prompt"]);
    has(&prompt, "The user's focus: \"A flaw in tiny-paint before 0.5\". It uses tiny-paint 0.4.2.");
}

#[test]
fn a_second_audit_goes_to_new_and_changed_files_first() {
    let project = many_files(4);
    let best = project.mapped(&["--limit", "1"]);
    let errored = project.audit_of(json!({ "limit": 1 }));
    project.call("submit_hunt", json!({ "hunt": errored.hunt, "outcome": "errored" }));
    assert_eq!(project.mapped(&["--limit", "1"]), best, "an errored hunt examined nothing");

    let audit = project.audit_of(json!({ "limit": 1 }));
    project.call("submit_hunt", json!({ "hunt": audit.hunt, "outcome": "admitted_failure" }));
    has(&audit.report("markdown"), "1 of 4 source files in this scope have been hunted at their present content (25%)");
    assert_eq!(project.mapped(&[])[3], best[0]);
    assert_eq!(project.mapped(&["--limit", "1", "--rehunt"]), best);
    project.edit(&best[0], "let first", "let  first");
    assert_eq!(project.mapped(&["--limit", "1"]), best);
    has(&audit.report("markdown"), "0 of 4 source files");
}
