//! Quotes that hunters hand in, and reading what they cite.

use serde_json::json;

use crate::support::*;

#[test]
fn a_quote_that_is_a_little_off_is_anchored_again() {
    let project = Fixture::new(&[("src/lib.rs", RUST)]);
    let audit = project.audit();
    let exact = audit.submit(finding_at("src/lib.rs", 10, RUST_BUG));
    for (line, quote) in
        [(13, RUST_BUG), (10, "let byte=packet[ length ];"), (9, "```rust\n10|     let byte = packet[length];\n```")]
    {
        let stored = audit.hand_in(finding_at("lib.rs", line, quote));
        assert_eq!((&stored["id"], &stored["line"]), (&json!(exact), &json!(10)));
    }
}

#[test]
fn a_bad_finding_is_refused_whole_and_can_be_sent_again() {
    let project = Fixture::new(&[("src/lib.rs", RUST)]);
    let audit = project.audit();
    let good = project.finding("src/lib.rs", RUST_BUG);
    for (change, advice) in [
        (json!({ "quote": "let byte = packet[size];" }), "The nearest match is line 10: `let byte = packet[length];`"),
        (json!({ "quote": "}" }), "holds no code"),
        (json!({ "path": "src/lob.rs" }), "The nearest is `src/lib.rs`"),
        (json!({ "proof": " " }), "`proof` is empty"),
        (json!({ "severity": "severe" }), "low, medium, high, critical"),
        (json!({ "run": "p-000000000000" }), "there is no run"),
        (json!({ "related": [{ "path": "src/lib.rs", "line": 2, "quote": "invented()" }] }), "related[0]"),
    ] {
        has(
            &project.refusal(
                "submit_hunt",
                json!({ "hunt": audit.hunt, "outcome": "found", "findings": [good, with(good.clone(), change)] }),
            ),
            advice,
        );
    }
    has(&project.refusal("submit_hunt", json!({ "hunt": audit.hunt, "outcome": "found" })), "needs `findings`");
    has(&project.refusal("submit_hunt", json!({ "hunt": "h-1", "outcome": "refused" })), "there is no hunt");
    assert_eq!(project.json(&["list", "--json"])["total"], 0);

    let stored = audit.hand_in(good.clone());
    assert_eq!((audit.hand_in(good), &stored["known"]), (stored.clone(), &json!(false)));
    assert_eq!(project.show(&text(&stored["id"]))["sightings"].as_array().unwrap().len(), 1);
    assert_eq!(project.call("submit_hunt", json!({ "hunt": audit.hunt, "outcome": "errored" }))["outcome"], "found");
}

#[test]
fn citations_are_read_as_people_write_them() {
    let project = Fixture::new(&[("src/auth/sasl.rs", RUST), ("a/mod.rs", RUST), ("b/mod.rs", RUST)]);
    let absolute = format!("{}/src/auth/sasl.rs:5", project.root.display());
    for (citation, lines) in [
        ("sasl.rs:5-9", (5, 9)),
        ("auth/sasl.rs:10:35", (10, 10)),
        ("sasl.rs#L5-L9", (5, 9)),
        ("`sasl.rs:5–9`", (5, 9)),
        ("sasl.rs, lines 5—9", (5, 9)),
        (&absolute, (5, 5)),
    ] {
        let read = project.call("read_cited_lines", json!({ "path": citation }));
        assert_eq!(
            (&read["path"], &read["start"], &read["end"]),
            (&json!("src/auth/sasl.rs"), &json!(lines.0), &json!(lines.1)),
            "{citation}"
        );
    }
    has(
        &project.refusal("read_cited_lines", json!({ "path": "mod.rs:3" })),
        "ambiguous: 2 files end that way, such as `a/mod.rs`, `b/mod.rs`",
    );
    has(&project.refusal("read_cited_lines", json!({ "path": "sasl.rs", "start": 99 })), "has 16 lines");
}

#[test]
fn a_read_shows_the_function_its_callers_and_the_guards_in_every_language() {
    let samples = [
        (
            "a.rs",
            "impl T {\n fn sink(&self, i: usize) {\n  self.v[i];\n }\n}\nfn entry(t: T, i: usize) {\n if i > 9 { return; }\n assert!(t.sink(i));\n}\n",
            "T::sink",
        ),
        (
            "a.c",
            "\nstatic int *sink(int i) {\n return v + i;\n}\n\nvoid entry(int i) {\n if (i > 9) return;\n sink(i);\n}\n",
            "sink",
        ),
        (
            "a.cpp",
            "\nint T::sink(int i) {\n return v[i];\n}\n\nvoid entry(T t, int i) {\n if (i > 9) return;\n t.sink(i);\n}\n",
            "T::sink",
        ),
        (
            "a.go",
            "package a\nfunc (t *T) sink(i int) {\n use(t.v[i])\n}\n\nfunc entry(t T, i int) {\n if i > 9 { return }\n t.sink(i)\n}\n",
            "T::sink",
        ),
        (
            "a.py",
            "class T:\n def sink(self, i):\n  return v[i]\n\n\ndef entry(t, i):\n if i > 9: return\n t.sink(i)\n",
            "T::sink",
        ),
        (
            "a.js",
            "\nconst sink = (i) => {\n return v[i];\n};\n\nfunction entry(i) {\n if (i > 9) return;\n sink(i);\n}\n",
            "sink",
        ),
        (
            "a.ts",
            "class T {\n sink(i: number) {\n  return v[i];\n }\n}\nfunction entry(t: T, i: number) {\n if (i > 9) return;\n t.sink(i);\n}\n",
            "T::sink",
        ),
        (
            "A.java",
            "class T {\n int sink(int i) {\n  return v[i];\n }\n\n void entry(int i) {\n  if (i > 9) return;\n  sink(i);\n }\n}\n",
            "T::sink",
        ),
        (
            "a.php",
            "<?php\nfunction sink($i) {\n return $v[$i];\n}\n\nfunction entry($i) {\n if ($i > 9) return;\n sink($i);\n}\n",
            "sink",
        ),
        (
            "a.rb",
            "class T\n def sink(i)\n  v[i]\n end\nend\ndef entry(t, i)\n return if i > 9\n t.sink(i)\nend\n",
            "T::sink",
        ),
    ];
    for (path, source, symbol) in samples {
        let read = Fixture::new(&[(path, source)]).call("read_cited_lines", json!({ "path": path, "start": 3 }));
        assert_eq!(
            (&read["symbol"]["name"], &read["callers"][0]["line"], &read["guards"][0]["line"]),
            (&json!(symbol), &json!(8), &json!(7)),
            "{read}"
        );
        has(&text(&read["lines"][2]), ">3| ");
    }
    let plain = Fixture::new(&[("a.zig", "fn sink(i: u8) u8 {\n if (i > 9) return 0;\n return v[i];\n}\n")])
        .call("read_cited_lines", json!({ "path": "a.zig:3" }));
    assert!(plain["symbol"].is_null() && plain["guards"][0]["line"] == 2, "{plain}");
}

#[test]
fn tests_are_shown_as_callers_only_where_nothing_else_calls() {
    let test = "import wire\n\ndef test_all():\n    wire.last_byte(b'')\n    wire.checksum(b'')\n";
    let project = Fixture::new(&[("wire.py", PYTHON), ("tests/test_wire.py", test)]);
    let callers = |place| strings(&project.call("read_cited_lines", json!({ "path": place }))["callers"], "path");
    assert_eq!(callers("wire.py:8"), ["wire.py"]);
    assert_eq!(callers("wire.py:2"), ["tests/test_wire.py"]);
}

#[test]
fn a_long_read_is_paged_and_loses_no_line() {
    let project = Fixture::new(&[("long.rs", &(0..40).map(numbered_source).collect::<String>())]);
    let lines = project.all("read_cited_lines", json!({ "path": "long.rs", "start": 1, "end": 1720 }), "lines");
    assert!(
        lines.len() == 1720 && (1..).zip(&lines).all(|(number, line)| text(line).starts_with(&format!(">{number}|")))
    );
}
