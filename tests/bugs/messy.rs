//! Files, paths and arguments as they really come.

use serde_json::{Value, json};

use crate::support::*;

fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(to_bytes).collect()
}

fn as_saved(clean: &str) -> Vec<Vec<u8>> {
    vec![
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{clean}").into(),
        utf16(&format!("\u{feff}{}", clean.replace('\n', "\r\n")), u16::to_le_bytes),
        utf16(&format!("\u{feff}{clean}"), u16::to_be_bytes),
        utf16(clean, u16::to_le_bytes),
        clean.chars().map(|c| c as u8).collect(),
        clean.replace("    ", "\t").into(),
        clean.trim_end().into(),
    ]
}

#[test]
fn every_way_of_saving_a_source_gives_the_same_result() {
    let clean = format!("// Café\n{}", RUST.replace("Some(byte)", "unsafe { parse_header(recv(byte), \"é\") }"));
    let result = |content: &[u8]| {
        let project = Fixture::new(&[
            ("src/plain.rs", "pub const A: u8 = 1;\n"),
            ("src/caller.rs", "fn go() {\n    last_byte(&[]);\n}\n"),
        ]);
        project.write("src/wire.rs", content);
        let (map, stored) = (
            project.json(&["map", "--json"]),
            project.audit().hand_in(finding_at("src/wire.rs", 11, "parse_header(recv(byte), \"é\")")),
        );
        let read = project.call("read_cited_lines", json!({ "finding": stored["id"] }));
        json!([strings(&map["files"], "path"), map["files"][0]["evidence"], stored, read["symbol"], read["callers"]])
    };
    let expected = result(clean.as_bytes());
    assert_eq!(
        (&expected[0][0], &expected[2]["line"], expected[4].as_array().unwrap().len()),
        (&json!("src/wire.rs"), &json!(12), 2)
    );
    for (index, content) in as_saved(&clean).iter().enumerate() {
        assert_eq!(result(content), expected, "variant {index}");
    }
    assert_eq!(result(format!("{clean}\nfn broken( {{\n").as_bytes())[2], expected[2]);
}

#[test]
fn proofs_and_patches_work_on_crlf_bom_and_latin_1_sources() {
    let latin: Vec<u8> = format!("# coding: latin-1 é\n{PYTHON}").chars().map(|c| c as u8).collect();
    for content in [format!("\u{feff}#\n{PYTHON}").replace('\n', "\r\n").into_bytes(), latin] {
        let project = python_project();
        project.write("wire.py", content);
        let args = json!({ "hunt": project.audit().hunt, "path": "wire.py", "line": 9, "patch": PYTHON_PATCH });
        assert_verdict(&project.call("run_proof", with(python_proof(), args)), "fix_verified");
    }
}

#[test]
fn settings_saved_on_windows_are_read_and_a_typo_is_named() {
    for content in as_saved("# Café\n[scopes.net]\npath = 'src\\net'\npins = ['deep\\plain.py']\n") {
        let project = Fixture::new(&[("src/net/deep/plain.py", "A = 1\n"), ("other.py", PYTHON)]);
        project.write("bugs.toml", content);
        assert_eq!(project.json(&["map", "net", "--json"])["files"][0]["pinned"], true);
    }
    let project = Fixture::new(&[("src/net/wire.py", PYTHON)]);
    has(&project.fail(&["map", "src/nte"]), "`src/nte` is neither a named scope nor a path");
    has(&project.fail(&["map", "src/nte"]), "The nearest is `src/net`");
    has(&project.fail(&["map", "dsc"]), "The nearest is `dcs`");
    project.write("bugs.toml", "[scopes.net]\npath = 'src'\npinns = []\n");
    has(&project.fail(&["map"]), "unknown key `scopes.net.pinns`. The nearest is `pins`");
    project.write("bugs.toml", "\nsystem = \"C:\\work\"\n");
    has(&project.fail(&["map"]), "line 2");
    write(&project.state.join("config.toml"), utf16("\u{feff}[proof]\r\ntimeout = 5\r\n", u16::to_le_bytes));
    has(&project.fail(&["list"]), "unknown key `proof.timeout`. The nearest is `timeout_s`");
}

#[test]
fn odd_paths_and_a_start_from_a_subfolder() {
    let path = "my código/-dash file.py";
    let project = Fixture::committed(&[(path, PYTHON), ("other/x.py", PYTHON)]);
    for scope in [
        "my código",
        "./my código/",
        "\"my código\"",
        "my\\ código",
        path,
        project.root.join("my código").to_str().unwrap(),
    ] {
        assert_eq!(
            strings(&project.call("map_surface", json!({ "scope": scope }))["files"], "path"),
            [path],
            "{scope}"
        );
    }
    let id = project.audit().establish(project.finding(path, PYTHON_BUG));
    assert_eq!(project.show(&id)["origin"]["commit"], project.git(&["rev-parse", "HEAD"]));
    let from_below =
        |args: &[&str]| succeeded(project.command(args).current_dir(project.root.join("my código")).output().unwrap());
    has(&from_below(&["list"]), &id);
    has(&from_below(&["map", "--", "-dash file.py"]), "1 of 1 source file");
}

#[test]
fn submodules_shallow_clones_and_empty_repositories() {
    let inner = Fixture::committed(&[("wire.py", PYTHON)]);
    let project = Fixture::committed(&[("main.py", PYTHON)]);
    project.git(&["submodule", "add", "-q", inner.root.to_str().unwrap(), "wire"]);
    project.commit("Add a submodule");
    assert_eq!(project.mapped(&[]).len(), 2);
    assert!(project.mapped(&["--since", "HEAD"]).is_empty());
    project.audit().establish(project.finding("wire/wire.py", PYTHON_BUG));

    let shallow = Fixture::new(&[]);
    shallow.git(&["clone", "-q", "--depth=1", &format!("file://{}", project.root.display()), "."]);
    let id = shallow.audit().establish(shallow.finding("main.py", PYTHON_BUG));
    has(&text(&shallow.show(&id)["origin"]["method"]), "shallow clone cannot know");

    let empty = Fixture::new(&[]);
    empty.git(&["init", "-q"]);
    assert_eq!(empty.call("map_surface", json!({}))["files"], json!([]));
    empty.write("wire.py", PYTHON);
    empty.settings("[proof]\nrepeats = 1\n");
    empty.audit().reproduced(python_proof());
    empty.run(&["sync"]);
    assert_eq!(Fixture::new(&[(".gitignore", "/*\n"), ("src/wire.py", PYTHON)]).mapped(&[]), ["src/wire.py"]);
}

#[test]
fn arguments_as_models_send_them() {
    let project = Fixture::new(&[("wire.py", PYTHON)]);
    let map = project.call("map_surface", json!({ "scope": null, "limit": "5", "since": "", "thought": "x" }));
    assert_eq!(map["ignored_arguments"], "thought");
    let hunts = project.call(
        "dispatch_hunters",
        json!({ "audit": map["audit"], "targets": "[{\"path\": \"wire.py\"}]", "wait": "False" }),
    );
    let finding = with(
        project.finding("wire.py", PYTHON_BUG),
        json!({ "severity": "High", "class": "Input Validation", "line": "8", "end_line": 8.0, "related": null, "run": "" }),
    );
    let findings: Value = json!([finding]).to_string().into();
    let stored = project
        .call("submit_hunt", json!({ "hunt": hunts["hunts"][0]["hunt"], "outcome": "FOUND", "findings": findings }));
    assert_eq!(project.show(&text(&stored["findings"][0]["id"]))["class"], "input-validation");
    assert_eq!(
        project.call("map_surface", json!({ "scope": "wire.py --limit 3 --dry-run --focus short frames" }))["scope"],
        "wire.py"
    );
    has(&project.refusal("map_surface", json!({ "scpoe": "src" })), "no argument `scpoe`. The nearest is `scope`");
    has(&project.refusal("map_surface", json!({ "limit": "many" })), "`limit` is wrong");
    has(&project.fail(&["call", "triaje"]), "The nearest is `triage`");
}
