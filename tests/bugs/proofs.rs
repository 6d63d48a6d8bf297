//! True proofs, in each language, through the real sandbox and toolchains.

use serde_json::{Value, json};

use crate::support::*;

#[track_caller]
fn assert_shown(run: &Value, verdict: &str, title: &str) {
    assert_verdict(run, verdict);
    assert_eq!((&run["title"], &run["reach"]), (&json!(title), &json!("tripwire")));
}

const C: &str = "#include <stdlib.h>\n#include <string.h>\n\nint last_byte(const char *body, int length) {\n    char *copy = malloc(4);\n    if (length > 0)\n        memcpy(copy, body, length);\n    int last = copy[0];\n    free(copy);\n    return last;\n}\n\nint first(const int *list) {\n    return *list;\n}\n\nint scaled(int n) {\n    int big = n * 1000000;\n    return big;\n}\n";

fn c_proof(flags: &str, call: &str, runner: &str) -> Value {
    let source = format!(
        "#include \"wire.c\"\nint main(int argc, char **argv) {{ int n = atoi(argv[1]); {call}; return 0; }}\n"
    );
    let command = |argument| format!("cc -g {flags} poc.c -o poc && {runner} ./poc {argument}");
    json!({ "files": file("poc.c", &source), "command": command(9000), "control": command(1) })
}

#[test]
fn rust_through_an_appended_module_with_a_patch() {
    let project = rust_project();
    let module = "#[cfg(test)]\nmod proof {\n    #[test]\n    fn short() { super::last_byte(&[9, 1]); }\n    #[test]\n    fn fine() { super::last_byte(&[1, 1]); }\n}\n";
    let patch = "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -1 +1 @@\n-    let byte = packet[length];\n+    let byte = *packet.get(length)?;\n";
    let proof = json!({ "files": file("src/lib.rs", module), "command": "cargo test short", "control": "cargo test fine", "expect": "index out of bounds" });
    let audit = project.audit();
    let title = "panic: index out of bounds: the len is N but the index is N in wire::last_byte";
    assert_shown(&audit.prove("src/lib.rs", RUST_BUG, proof.clone()), "reproduced", title);
    let whole_file = json!({ "files": file("src/lib.rs", &format!("{RUST}\n{module}")), "patch": patch });
    assert_shown(&audit.prove("src/lib.rs", RUST_BUG, with(proof, whole_file)), "fix_verified", title);
    assert_eq!(project.git(&["status", "--porcelain", "--ignored"]), "");
}

#[test]
fn a_rust_overflow_is_debug_only_unless_release_checks_too() {
    let project = rust_project();
    let proof = json!({ "files": file("tests/poc.rs", "#[test]\nfn sum() { wire::total(200, 100); }\n"), "command": "cargo test --test poc" });
    let audit = project.audit();
    let run = audit.prove("src/lib.rs", "a + b", proof.clone());
    assert_shown(&run, "reproduced", "panic: attempt to add with overflow in wire::total");
    assert_eq!(run["debug_only"], true);
    project.write("Cargo.toml", format!("{RUST_MANIFEST}[profile.release]\noverflow-checks = true\n"));
    assert_eq!(audit.prove("src/lib.rs", "a + b", proof)["debug_only"], false);
}

#[test]
fn c_with_sanitizers_valgrind_and_a_bare_signal() {
    let project = proving(&[("wire.c", C)]);
    let audit = project.audit();
    let overflow = "static char body[9000]; last_byte(body, n > 1 ? 8 : 1)";
    assert_shown(
        &audit.prove("wire.c", "memcpy(copy", c_proof("-fsanitize=address", overflow, "")),
        "reproduced",
        "AddressSanitizer: heap-buffer-overflow WRITE in last_byte",
    );
    assert_shown(
        &audit.prove("wire.c", "memcpy(copy", c_proof("", overflow, "valgrind -q")),
        "reproduced",
        "Valgrind: Invalid write in last_byte",
    );
    assert_shown(
        &audit.prove("wire.c", "int big", c_proof("-fsanitize=undefined", "scaled(n)", "")),
        "reproduced",
        "UBSan: signed integer overflow in scaled",
    );
    assert_shown(
        &audit.prove("wire.c", "return *list", c_proof("", "first(n > 1 ? 0 : &n)", "")),
        "reproduced",
        "killed by SIGSEGV",
    );
}

#[test]
fn python_plain_and_under_pytest() {
    let project = python_project();
    let audit = project.audit();
    assert_shown(
        &audit.prove("wire.py", PYTHON_BUG, with(python_proof(), json!({ "patch": PYTHON_PATCH }))),
        "fix_verified",
        "IndexError in last_byte",
    );
    let test = file("tests/test_poc.py", "import wire\n\ndef test_short():\n    wire.handle(bytes([9, 7]))\n");
    assert_shown(
        &audit.prove("wire.py", PYTHON_BUG, json!({ "files": test, "command": "python3 -m pytest -q" })),
        "reproduced",
        "IndexError in last_byte",
    );
}

#[test]
fn javascript_as_a_script_and_under_the_test_runner() {
    let project = proving(&[(
        "wire.mjs",
        "export function name(user) {\n  const profile = user.profile\n  return profile.name\n}\n",
    )]);
    let audit = project.audit();
    let script = json!({ "files": file("poc.mjs", "import { name } from './wire.mjs';\nname({});\n"), "command": "node poc.mjs" });
    assert_shown(&audit.prove("wire.mjs", "return profile", script), "reproduced", "TypeError in name");
    let test = file(
        "poc.test.mjs",
        "import test from 'node:test';\nimport { name } from './wire.mjs';\ntest('no profile', () => { name({}); });\n",
    );
    assert_shown(
        &audit.prove("wire.mjs", "return profile", json!({ "files": test, "command": "node --test poc.test.mjs" })),
        "reproduced",
        "TypeError in name",
    );
}

#[test]
fn go_and_java() {
    let go = "package wire\n\nfunc Last(packet []byte) byte {\n\tlength := packet[0]\n\treturn packet[length]\n}\n";
    let java =
        "public class Wire {\n    static int last(int[] packet) {\n        return packet[packet[0]];\n    }\n}\n";
    let project = proving(&[("go.mod", "module example.org/wire\n\ngo 1.19\n"), ("wire.go", go), ("Wire.java", java)]);
    let audit = project.audit();
    let test =
        file("poc_test.go", "package wire\n\nimport \"testing\"\n\nfunc TestShort(t *testing.T) { Last([]byte{9}) }\n");
    let title = "panic: runtime error: index out of range [N] with length N in example.org/wire.Last";
    assert_shown(
        &audit.prove("wire.go", "return packet", json!({ "files": test, "command": "go test ./..." })),
        "reproduced",
        title,
    );
    let main =
        file("Poc.java", "public class Poc { public static void main(String[] a) { Wire.last(new int[] {9}); } }\n");
    let run =
        audit.prove("Wire.java", "return packet", json!({ "files": main, "command": "javac *.java && java Poc" }));
    assert_shown(&run, "reproduced", "java.lang.ArrayIndexOutOfBoundsException in Wire.last");
}

#[test]
fn php_and_ruby() {
    let project = proving(&[
        ("wire.php", "<?php\nfunction share(int $parts) {\n    return intdiv(10, $parts);\n}\n"),
        ("wire.rb", "def last(packet)\n  packet.fetch(packet[0])\nend\n"),
    ]);
    let audit = project.audit();
    let php = |call| json!({ "files": file("poc.php", &format!("<?php\nrequire 'wire.php';\n{call};\n")), "command": "php poc.php" });
    assert_shown(&audit.prove("wire.php", "return intdiv", php("share(0)")), "reproduced", "DivisionByZeroError");
    assert_verdict(&audit.prove("wire.php", "return intdiv", php("share(1);\nintdiv(1, 0)")), "reached");
    assert_verdict(&audit.prove("wire.php", "return intdiv", php("intdiv(1, 0)")), "invalid");
    let ruby =
        |call| json!({ "files": file("poc.rb", &format!("require './wire'\n{call}\n")), "command": "ruby poc.rb" });
    assert_shown(&audit.prove("wire.rb", "packet.fetch", ruby("last([9])")), "reproduced", "IndexError in fetch");
    assert_verdict(
        &audit.prove("wire.rb", "packet.fetch", ruby("begin\nlast([9])\nrescue\nraise 'other'\nend")),
        "reached",
    );
    assert_verdict(&audit.prove("wire.rb", "packet.fetch", ruby("[].fetch(1)")), "invalid");
}

#[test]
fn a_hang_and_a_memory_blow_up_count_beside_a_control() {
    let python = "def skip(step):\n    at = 0\n    while at < 10:\n        at += step\n\ndef fill(count):\n    kept = []\n    for _ in range(count):\n        kept.append(b'x' * 1000000)\n";
    let project = proving(&[
        ("wire.py", python),
        ("spin.js", "exports.spin = (step) => {\n  for (let at = 0; at < 9; at += step) {}\n};\n"),
    ]);
    project.settings("[proof]\nrepeats = 1\nmemory_mb = 200\n");
    let audit = project.audit();
    let call = |call: &str| format!("python3 -c 'import wire; wire.{call}'");
    assert_shown(
        &audit.prove(
            "wire.py",
            "while at",
            json!({ "command": call("skip(0)"), "control": call("skip(1)"), "timeout_s": 3 }),
        ),
        "reproduced",
        "hang",
    );
    let in_the_body = json!({ "command": call("skip(0)"), "control": call("skip(1)"), "timeout_s": 3 });
    assert_shown(&audit.prove("wire.py", "at += step", in_the_body), "reproduced", "hang");
    let spin = |step| format!("node -e 'require(\"./spin\").spin({step})'");
    assert_shown(
        &audit.prove("spin.js", "for (let", json!({ "command": spin(0), "control": spin(1), "timeout_s": 4 })),
        "reproduced",
        "hang",
    );
    assert_shown(
        &audit.prove("wire.py", "kept.append", json!({ "command": call("fill(3000)"), "control": call("fill(1)") })),
        "reproduced",
        "memory exhausted",
    );
}

#[test]
fn a_hang_in_go_is_tied_to_its_loop() {
    let go = "package wire\n\nfunc Skip(step int) {\n\tfor at := 0; at < 10; at += step {\n\t}\n}\n";
    let project = proving(&[("go.mod", "module example.org/wire\n\ngo 1.19\n"), ("wire.go", go)]);
    let tests = "package wire\n\nimport \"testing\"\n\nfunc TestStuck(t *testing.T) { Skip(0) }\nfunc TestFine(t *testing.T) { Skip(1) }\n";
    let proof = json!({
        "files": file("poc_test.go", tests), "command": "go test -timeout 3s -run Stuck", "control": "go test -run Fine",
    });
    let run = project.audit().prove("wire.go", "for at", proof);
    assert_eq!((&run["verdict"], &run["reach"]), (&json!("reproduced"), &json!("tripwire")), "{run}");
}

#[test]
fn the_tripwire_leaves_errno_alone() {
    let source = "#include <errno.h>\n#include <stddef.h>\n\nint after_failure(const int *list) {\n    errno = EDOM;\n    return errno == EDOM ? *list : 0;\n}\n";
    let project = proving(&[("wire.c", source)]);
    let main = file("poc.c", "#include \"wire.c\"\nint main(void) { return after_failure(NULL); }\n");
    let proof = json!({ "files": main, "command": "cc poc.c -o poc && ./poc" });
    assert_shown(&project.audit().prove("wire.c", "return errno", proof), "reproduced", "killed by SIGSEGV");
}

#[test]
fn of_several_failing_tests_the_one_at_the_cited_code_counts() {
    let project = proving(&[
        ("Cargo.toml", RUST_MANIFEST),
        ("src/lib.rs", RUST),
        ("wire.py", PYTHON),
        (
            "wire.js",
            "exports.name = (user) => {\n  return user.profile.name\n}\nexports.fill = (n) => {\n  return new Array(n)\n}\n",
        ),
    ]);
    let audit = project.audit();
    let rust = "#[test]\nfn a() { wire::handle(&[9]); }\n#[test]\nfn b() { wire::total(200, 100); }\n";
    let python = "import unittest, wire\n\nclass Poc(unittest.TestCase):\n    def test_a(self):\n        wire.handle(bytes([9]))\n\n    def test_b(self):\n        wire.checksum('x')\n";
    let node = "const test = require('node:test'), wire = require('./wire');\ntest('a', () => { wire.name({}); });\ntest('b', () => { wire.fill(-1); });\n";
    let in_python = [(PYTHON_BUG, "IndexError"), ("return sum", "TypeError")];
    let suites = [
        (
            "src/lib.rs",
            file("tests/poc.rs", rust),
            "cargo test --test poc",
            [(RUST_BUG, "bounds"), ("a + b", "overflow")],
        ),
        ("wire.py", file("test_poc.py", python), "python3 -m pytest -q", in_python),
        ("wire.py", file("test_poc.py", python), "python3 -m unittest", in_python),
        (
            "wire.js",
            file("poc.js", node),
            "node --test --test-reporter=tap poc.js",
            [("return user", "TypeError"), ("return new", "RangeError")],
        ),
    ];
    for (path, files, command, bugs) in suites {
        for (quote, title) in bugs {
            let run = audit.prove(path, quote, json!({ "files": files, "command": command }));
            assert_verdict(&run, "reproduced");
            has(&text(&run["title"]), title);
        }
    }
}

#[test]
fn a_test_that_is_expected_to_fail_proves_nothing_beside_one_that_fails() {
    let project = proving(&[("Cargo.toml", RUST_MANIFEST), ("src/lib.rs", RUST), ("wire.py", PYTHON)]);
    let audit = project.audit();
    let rust = "#[test]\n#[should_panic]\nfn a() { wire::handle(&[9]); }\n#[test]\nfn b() { assert!(wire::total(1, 1) == 3); }\n";
    let proof = json!({ "files": file("tests/poc.rs", rust), "command": "cargo test --test poc -- --show-output" });
    assert_verdict(&audit.prove("src/lib.rs", RUST_BUG, proof), "reached");
    let python = "import pytest, wire\n\n@pytest.mark.xfail\ndef test_a():\n    wire.handle(bytes([9]))\n\ndef test_b():\n    assert False\n";
    let proof = json!({ "files": file("test_poc.py", python), "command": "python3 -m pytest -q -rA --xfail-tb" });
    assert_verdict(&audit.prove("wire.py", PYTHON_BUG, proof), "reached");
}

#[test]
fn a_wrong_result_is_reached_until_a_patch_ties_it_to_the_code() {
    let project =
        proving(&[("auth.py", "def allowed(role):\n    return role != 'admin'\n"), ("gate.sh", "echo open\n")]);
    let audit = project.audit();
    let proof = json!({ "command": "python3 -c 'import auth; assert not auth.allowed(\"guest\")'" });
    assert_verdict(&audit.prove("auth.py", "return role", proof.clone()), "reached");
    let patch = "--- a/auth.py\n+++ b/auth.py\n@@ -2 +2 @@\n-    return role != 'admin'\n+    return role == 'admin'\n";
    assert_verdict(&audit.prove("auth.py", "return role", with(proof, json!({ "patch": patch }))), "fix_verified");

    let patch = "--- a/gate.sh\n+++ b/gate.sh\n@@ -1 +1 @@\n-echo open\n+echo shut\n";
    let unwired =
        audit.prove("gate.sh", "echo open", json!({ "command": "test $(sh gate.sh) = shut", "patch": patch }));
    assert_eq!((&unwired["verdict"], &unwired["reach"]), (&json!("fix_verified"), &json!("patch")));
}

#[test]
fn where_no_tripwire_builds_the_stack_is_the_evidence() {
    let project = proving(&[
        ("Cargo.toml", RUST_MANIFEST),
        ("src/lib.rs", "pub const fn at(list: &[u8], index: usize) -> u8 {\n    list[index]\n}\n"),
    ]);
    let proof = json!({ "files": file("tests/poc.rs", "#[test]\nfn past() { wire::at(&[], 1); }\n"), "command": "cargo test --test poc" });
    let run = project.audit().prove("src/lib.rs", "list[index]", proof);
    assert_eq!((&run["verdict"], &run["reach"]), (&json!("reproduced"), &json!("stack_frames")), "{run}");
}

#[test]
fn a_proof_that_fails_only_sometimes_is_flaky() {
    let project = python_project();
    project.settings("[proof]\nrepeats = 30\n");
    let command = "python3 -S -c 'import os, wire; wire.handle(bytes([1 + os.urandom(1)[0] % 2, 7]))'";
    let run = project.audit().prove("wire.py", PYTHON_BUG, json!({ "command": command }));
    assert_verdict(&run, "flaky");
    has(&text(&run["reason"]), &format!("it failed {} of 30 times", run["failed"]));
}

#[test]
fn a_run_counts_only_for_the_code_that_it_tested() {
    let project = python_project();
    let audit = project.audit();
    let run = audit.prove("wire.py", PYTHON_BUG, python_proof());
    has(
        &project.refusal(
            "submit_hunt",
            audit.submission(with(project.finding("wire.py", "return sum"), json!({ "run": run["run"] }))),
        ),
        "tested wire.py:8",
    );
    has(&project.refusal("run_proof", json!({ "command": "true" })), "needs a subject");
    has(&project.refusal("run_proof", json!({ "finding": "abcdef", "command": "true" })), "there is no bug");
}
