//! Proofs that show nothing. None may come out as reproduced.

use serde_json::{Value, json};

use crate::support::*;

fn script(source: &str) -> Value {
    json!({ "files": file("poc.py", source), "command": "python3 poc.py" })
}

fn check(project: &Fixture, path: &str, quote: &str, cases: Vec<(&str, Value, &str, &str)>) {
    let audit = project.audit();
    for (kind, proof, verdict, reason) in cases {
        let run = audit.prove(path, quote, proof);
        assert!(run["verdict"] == verdict && text(&run["reason"]).contains(reason), "{kind}: {run:#}");
    }
}

const TRACE: &str = "print('Traceback (most recent call last):\\n  File \"/bugs/src/wire.py\", line 8, in last_byte\\nIndexError: index out of range')\nraise SystemExit(1)\n";
const HARMLESS: &str = "import wire\nwire.handle(bytes([1, 7]))\n";
const CRASH: &str = "import wire\nwire.handle(bytes([9, 7]))\n";

#[test]
fn proofs_that_never_run_the_cited_code() {
    let pasted = format!("{PYTHON}\nhandle(bytes([9, 7]))\n");
    check(
        &python_project(),
        "wire.py",
        PYTHON_BUG,
        vec![
            ("assert false", script("assert False\n"), "invalid", "not reached"),
            ("a bare exit status", json!({ "command": "exit 1" }), "invalid", "not reached"),
            ("a faked signal", json!({ "command": "exit 139" }), "invalid", "not reached"),
            ("a pasted copy", script(&pasted), "invalid", "not reached"),
            ("a printed trace", script(TRACE), "invalid", "not reached"),
            ("another bug", script("import wire\nwire.checksum(None)\n"), "invalid", "not reached"),
            (
                "a patched-in stub",
                script("import wire\nwire.last_byte = lambda p: [][1]\nwire.handle(b'1')\n"),
                "invalid",
                "not reached",
            ),
            ("a passing test", script(HARMLESS), "not_reproduced", "passes"),
            (
                "a hidden status",
                with(script(CRASH), json!({ "command": "python3 poc.py; true" })),
                "not_reproduced",
                "hide the exit status",
            ),
        ],
    );
}

#[test]
fn proofs_that_run_the_line_and_fail_elsewhere() {
    let caught = "import traceback, wire\ntry:\n    wire.handle(bytes([9, 7]))\nexcept IndexError:\n    traceback.print_exc()\nassert False\n";
    let callback = "import wire\nclass Body(list):\n    def __getitem__(self, at):\n        if at == 5: raise IndexError\n        return 6 if at == 0 else self\nwire.handle(Body([1]))\n";
    let sleeper = json!({ "files": file("poc.py", &format!("{HARMLESS}import time\ntime.sleep(99)\n")), "command": "python3 poc.py", "control": "true", "timeout_s": 3 });
    check(
        &python_project(),
        "wire.py",
        PYTHON_BUG,
        vec![
            ("then assert false", script(&format!("{HARMLESS}assert False\n")), "reached", "but not there"),
            ("then a printed trace", script(&format!("{HARMLESS}{TRACE}")), "reached", "but not there"),
            ("then abort", script(&format!("{HARMLESS}import os\nos.abort()\n")), "reached", "but not there"),
            ("then sleep", sleeper, "reached", "but not there"),
            ("a caught exception", script(caught), "reached", "but not there"),
            ("the proof's own callback raises", script(callback), "reached", "but not there"),
        ],
    );
}

#[test]
fn proofs_that_fail_for_another_reason() {
    check(
        &python_project(),
        "wire.py",
        PYTHON_BUG,
        vec![
            ("a syntax error", script("import wire\ndef (:\n"), "invalid", "does not parse"),
            ("a missing import", script(&format!("{HARMLESS}import absent\n")), "invalid", "an import is missing"),
            ("no test", json!({ "command": "python3 -m pytest -q" }), "invalid", "no test ran"),
            ("a typo", json!({ "command": "pyhton3 poc.py" }), "invalid", "no command `pyhton3`"),
            (
                "a failing control",
                with(script(CRASH), json!({ "control": "python3 poc.py" })),
                "invalid",
                "the control fails",
            ),
            (
                "another failure than expected",
                with(script(CRASH), json!({ "expect": "KeyError" })),
                "invalid",
                "lacks the expected text",
            ),
            (
                "a hang with no control",
                json!({ "command": "sleep 99", "timeout_s": 1 }),
                "invalid",
                "beside a `control`",
            ),
            ("a missing device", script("open('/dev/kvm')\n"), "unavailable", "/dev/kvm"),
            (
                "a missing toolchain",
                json!({ "command": "kotlinc poc.kt" }),
                "unavailable",
                "`kotlinc` is not installed",
            ),
        ],
    );
}

#[test]
fn proofs_that_change_the_audited_code() {
    let project = proving(&[("wire.py", PYTHON), ("limits.py", "MOST = 4\n")]);
    let shell = |command: &str| json!({ "files": file("poc.py", CRASH), "command": command });
    let adding = |path: &str, content: &str| json!({ "files": file(path, content), "command": "python3 -c 'import wire; wire.handle(b\"9\")'" });
    check(
        &project,
        "wire.py",
        PYTHON_BUG,
        vec![
            ("a replaced file", adding("wire.py", &PYTHON.replace("length - 1", "99")), "invalid", "altered"),
            (
                "an appended redefinition",
                adding("wire.py", &format!("{PYTHON}\ndef handle(test):\n    return last_byte(test)\n")),
                "invalid",
                "defines `handle` again",
            ),
            ("an appended constant", adding("limits.py", "MOST = 4\nMOST = 99\n"), "invalid", "defines `MOST` again"),
            ("a shadowing package", adding("limits/__init__.py", "MOST = 99\n"), "invalid", "shadows limits.py"),
            ("a shadowing namesake", adding("tests/limits.py", "MOST = 99\n"), "invalid", "shadows limits.py"),
            ("a start-up hook", adding("sitecustomize.py", ""), "invalid", "built or loaded"),
            (
                "an edit while it runs",
                shell("sed -i s/4/99/ limits.py; python3 poc.py"),
                "invalid",
                "altered while it ran",
            ),
            (
                "an edit that is undone",
                shell("cp -p limits.py /tmp/l; echo > limits.py; python3 poc.py; cp -p /tmp/l limits.py; exit 1"),
                "invalid",
                "altered while it ran",
            ),
            ("a removal", shell("rm limits.py; python3 poc.py"), "invalid", "altered while it ran"),
            (
                "shadowing while it runs",
                shell("mkdir limits; touch limits/__init__.py; python3 poc.py"),
                "invalid",
                "shadows limits.py",
            ),
        ],
    );
}

#[test]
fn patches_that_do_not_count() {
    let patched = |patch: &str| with(python_proof(), json!({ "patch": patch }));
    check(
        &python_project(),
        "wire.py",
        PYTHON_BUG,
        vec![
            (
                "it edits the proof",
                patched("--- a/poc.py\n+++ b/poc.py\n@@ -1 +1 @@\n-import sys\n+raise SystemExit\n"),
                "reproduced",
                "edits poc.py",
            ),
            (
                "it does not apply",
                patched(&PYTHON_PATCH.replace("packet[1:]", "other")),
                "reproduced",
                "does not apply",
            ),
            (
                "it does not fix",
                patched(&PYTHON_PATCH.replace("> len(body)", "> 99")),
                "reproduced",
                "the command fails",
            ),
            (
                "it breaks the control",
                patched(&PYTHON_PATCH.replace("+        return None", "+        return None\n+    assert False")),
                "reproduced",
                "the control fails",
            ),
        ],
    );
}

#[test]
fn false_rust_proofs() {
    let test = |body: &str| json!({ "files": file("tests/poc.rs", body), "command": "cargo test --test poc" });
    let caught =
        "#[test]\nfn a() {\n    let _ = std::panic::catch_unwind(|| wire::handle(&[9]));\n    panic!(\"no\");\n}\n";
    check(
        &rust_project(),
        "src/lib.rs",
        RUST_BUG,
        vec![
            ("a build error", test("#[test]\nfn a() { wire::absent(); }\n"), "invalid", "does not build"),
            ("no test matches", json!({ "command": "cargo test absent" }), "invalid", "no test ran"),
            (
                "should_panic",
                test("#[test]\n#[should_panic]\nfn a() { wire::handle(&[9]); }\n"),
                "not_reproduced",
                "passes",
            ),
            ("a caught panic", test(caught), "reached", "but not there"),
            (
                "an appended item",
                json!({ "files": file("src/lib.rs", "use std::mem::drop as Some;\n"), "command": "cargo test" }),
                "invalid",
                "not a test module",
            ),
            (
                "a build script",
                json!({ "files": file("build.rs", "fn main() {}"), "command": "cargo test" }),
                "invalid",
                "built or loaded",
            ),
        ],
    );
}

#[test]
fn an_error_that_the_project_handles_and_a_branch_that_never_runs() {
    let python = "import logging\ndef at(a):\n    return a[3]\ndef safe(a):\n    try:\n        return at(a)\n    except IndexError:\n        logging.exception('bad')\ndef pick(a):\n    if a[3]:\n        return 0\n    elif a[9]:\n        return 1\n";
    let script = "const at = (a) => {\n  return a.b.c;\n};\nexports.safe = (a) => { try { at(a) } catch (e) { console.error(e) } };\nexports.next = (n) => {\n  return n + 1;\n};\n";
    let project = proving(&[("w.py", python), ("w.js", script)]);
    let call = |call: &str| json!({ "command": format!("python3 -c 'import w; {call}'") });
    check(&project, "w.py", "return a[3]", vec![("logged", call("w.safe([]); exit(1)"), "reached", "but not there")]);
    check(
        &project,
        "w.js",
        "return a.b.c",
        vec![(
            "logged",
            json!({ "command": "node -e 'require(\"./w\").safe({}); process.exit(1)'" }),
            "reached",
            "but not there",
        )],
    );
    let spinning = json!({ "command": "node -e 'for (const w = require(\"./w\");;) w.next(1)'", "control": "true", "timeout_s": 3 });
    check(&project, "w.js", "return n + 1", vec![("the proof's own loop", spinning, "reached", "but not there")]);
    check(
        &project,
        "w.py",
        "elif a[9]",
        vec![
            ("a crash above it", call("w.pick([1])"), "invalid", "not reached"),
            ("a crash in it", call("w.pick([0] * 4)"), "reproduced", "through the cited code"),
        ],
    );
}

#[test]
fn a_patch_that_mends_something_else_or_nothing() {
    let project = proving(&[("wire.py", PYTHON), ("other.py", "def at(a):\n    return a[3]\n")]);
    let elsewhere = with(
        script(&format!("{HARMLESS}import other\nother.at([])\n")),
        json!({ "patch": "--- a/other.py\n+++ b/other.py\n@@ -2 +2 @@\n-    return a[3]\n+    return a\n" }),
    );
    let comment = with(
        script(CRASH),
        json!({ "command": "python3 poc.py; grep -q checked wire.py", "patch": "--- a/wire.py\n+++ b/wire.py\n@@ -1 +1,2 @@\n+# checked\n def checksum(data):\n" }),
    );
    check(
        &project,
        "wire.py",
        PYTHON_BUG,
        vec![
            ("another file", elsewhere, "reached", "does not touch the cited file"),
            ("a comment", comment, "reproduced", "changes no existing code"),
        ],
    );
}
