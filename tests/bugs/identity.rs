//! A bug keeps its id through edits, and never takes another's.

use std::collections::BTreeSet;
use std::path::Path;

use bugs::source::{Placement, RelPath, SourceFile};
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_second_report_attaches_and_can_be_split_off() {
    let source = "fn sum(a: &[u8], i: usize) -> u8 {\n    let total = add(\n        a[i],\n        a[0],\n    );\n    let spare = a[1];\n    total\n}\n";
    let project = Fixture::new(&[("one.rs", source), ("two.rs", source)]);
    let audit = project.audit();
    let id = audit.establish(project.finding("one.rs", "a[i]"));
    let overflow =
        with(project.finding("one.rs", "let total = add("), json!({ "title": "The sum overflows", "class": "logic" }));
    let again = audit.hand_in(overflow.clone());
    assert_eq!((&again["id"], &again["known"]), (&json!(id), &json!(true)));
    assert_eq!(strings(&audit.pending()[0]["sightings"], "title"), ["Unchecked index", "The sum overflows"]);

    audit.judge(&id, json!({ "verdict": "split" }));
    let split = text(&audit.judge(&id, json!({ "verdict": "split" }))["pending"][0]["id"]);
    assert_eq!((project.status(&id), &project.show(&split)["title"]), ("open".into(), &json!("The sum overflows")));
    assert_eq!(project.audit().submit(overflow), split);
    let others =
        [audit.submit(project.finding("one.rs", "let spare")), audit.submit(project.finding("two.rs", "a[i]"))];
    assert_eq!(others.iter().chain([&id, &split]).collect::<BTreeSet<_>>().len(), 4);
}

#[test]
fn a_look_alike_does_not_inherit_the_id_of_a_bug_that_has_gone() {
    let twice = "def a(p):\n    n = p[0]\n    return p[n]\n\ndef b(p):\n    n = p[0]\n    return p[n]\n";
    let project = Fixture::new(&[("one.py", twice), ("two.py", twice)]);
    let id = project.audit().submit(finding_at("one.py", 3, "return p[n]"));
    project.write("one.py", twice.split_once("\n\n").unwrap().1);
    assert_ne!(project.audit().submit(finding_at("one.py", 3, "return p[n]")), id);
    std::fs::remove_file(project.root.join("one.py")).unwrap();
    assert_ne!(project.audit().submit(finding_at("two.py", 3, "return p[n]")), id);
}

#[test]
fn a_better_report_improves_the_evidence_and_keeps_the_id() {
    let project = python_project();
    let id = project.audit().establish(project.finding("wire.py", PYTHON_BUG));
    assert_eq!(project.show(&id)["evidence"], "sketch");
    assert_eq!(project.audit().reproduced(python_proof()), id);
    assert_eq!(project.show(&id)["evidence"], "reproduced");
}

/// A real source file, as the edits have left it.
struct Subject {
    path: String,
    text: String,
}

struct Dice(TestRng);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        use proptest::prelude::Rng;
        self.0.next_u32() as usize % bound
    }
}

impl Subject {
    fn parsed(&self) -> SourceFile {
        SourceFile::new(RelPath::new(&self.path).unwrap(), self.text.replace("\r\n", "\n"))
    }

    fn is_python(&self) -> bool {
        self.path.ends_with(".py")
    }

    /// The statements that run inside functions and start their line, without those that the edits add.
    fn statements(file: &SourceFile) -> Vec<&bugs::source::Statement> {
        let starts_line = |statement: &&bugs::source::Statement| {
            file.text()[file.span(statement.first_line, statement.first_line).start..statement.bytes.start]
                .trim()
                .is_empty()
        };
        let runs = file
            .outline()
            .statements
            .iter()
            .filter(|statement| statement.placement == Placement::InBlock && statement.function.is_some());
        runs.filter(starts_line)
            .filter(|statement| {
                !statement.code.contains("inserted_")
                    && file.line(statement.first_line).chars().any(char::is_alphanumeric)
            })
            .collect()
    }

    /// Each statement's finding, by a name that no edit changes: its function, its code, and its place among equals.
    fn findings(&self) -> std::collections::BTreeMap<(String, String, usize), Value> {
        let file = self.parsed();
        let mut findings = std::collections::BTreeMap::new();
        for statement in Self::statements(&file) {
            let name = |place| (file.outline().symbol_of(statement).to_owned(), statement.code.clone(), place);
            let unused = (0..).map(name).find(|name| !findings.contains_key(name)).unwrap();
            findings
                .insert(unused, finding_at(&self.path, statement.first_line as usize, file.line(statement.first_line)));
        }
        findings
    }

    fn edit(&mut self, dice: &mut Dice) {
        let file = self.parsed();
        let mut lines: Vec<String> = file.text().lines().map(str::to_owned).collect();
        let statements = Self::statements(&file);
        match dice.below(5) {
            0 => {
                let mut places: Vec<u32> =
                    (0..12).map(|_| statements[dice.below(statements.len())].first_line).collect();
                places.sort_unstable();
                for place in places.into_iter().rev() {
                    let indent: String = file.line(place).chars().take_while(|c| c.is_whitespace()).collect();
                    lines.insert(place as usize - 1, format!("{indent}inserted_{}();\n", dice.below(1_000)));
                }
            }
            1 if self.path.ends_with(".rs") => {
                let width = format!("max_width={},hard_tabs={}", 50 + dice.below(40), dice.below(2) == 0);
                let mut rustfmt = std::process::Command::new("rustfmt");
                rustfmt.args(["--edition", "2024", "--config-path", "/dev/null", "--config", &width]);
                lines = succeeded(feed(rustfmt, file.text().as_bytes())).lines().map(str::to_owned).collect();
            }
            1 => lines.iter_mut().for_each(|line| *line = line.replace("    ", "  ").replace(", ", " ,  ")),
            2 => {
                let outermost: Vec<_> = file
                    .outline()
                    .functions
                    .iter()
                    .filter(|function| !file.line(function.first_line).starts_with([' ', '\t']))
                    .collect();
                let is_unique = |function: &&&bugs::source::Function| {
                    outermost.iter().filter(|other| other.qualified == function.qualified).count() == 1
                };
                let is_undecorated = |function: &&&bugs::source::Function| {
                    !self.is_python() || !file.line(function.first_line - 1).starts_with('@')
                };
                let movable: Vec<_> = outermost.iter().filter(is_unique).filter(is_undecorated).collect();
                if movable.len() > 1 {
                    let function = movable[dice.below(movable.len() - 1)];
                    let moved: Vec<String> =
                        lines.drain(function.first_line as usize - 1..function.last_line as usize).collect();
                    lines.extend(moved);
                }
            }
            3 => self.path = format!("moved{}/renamed_{}", dice.below(100), self.path.rsplit('/').next().unwrap()),
            _ => lines.iter_mut().for_each(|line| line.push('\r')),
        }
        self.text = lines.join("\n") + "\n";
    }
}

/// This project's own Rust, Python and JavaScript, and the C of a library that it builds with.
fn real_sources() -> Vec<Subject> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let metadata = succeeded(
        std::process::Command::new(env!("CARGO"))
            .args(["metadata", "--format-version=1", "--offline", "--filter-platform=host-tuple"])
            .current_dir(root)
            .output()
            .unwrap(),
    );
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let parser =
        metadata["packages"].as_array().unwrap().iter().find(|package| package["name"] == "tree-sitter").unwrap();
    let in_parser = |name| Path::new(parser["manifest_path"].as_str().unwrap()).with_file_name(name);
    let own = [
        "src/patch.rs",
        "src/text.rs",
        "src/audit/dispatch.rs",
        "src/track/sync.rs",
        "src/proof/staging.rs",
        "benches/ranking/fit.py",
        "benches/ranking/snapshots.py",
        "templates/site.js",
    ];
    let paths = own.map(|path| root.join(path)).into_iter().chain(["src/stack.c", "src/lexer.c"].map(in_parser));
    paths
        .map(|path| Subject {
            path: format!("src/{}", path.file_name().unwrap().display()),
            text: std::fs::read_to_string(path).unwrap(),
        })
        .collect()
}

#[test]
fn ids_survive_seeded_edits_of_real_files() {
    let mut dice = Dice(TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    let (mut followed, mut lost) = (0, Vec::new());
    for mut subject in real_sources() {
        let project = Fixture::new(&[(&subject.path, &subject.text)]);
        let submit = |findings: Vec<Value>| {
            strings(
                &project.call(
                    "submit_hunt",
                    json!({ "hunt": project.audit().hunt, "outcome": "found", "findings": findings }),
                )["findings"],
                "id",
            )
        };
        let mut findings = subject.findings();
        let names: BTreeSet<_> =
            (0..14).map(|_| findings.keys().nth(dice.below(findings.len())).unwrap().clone()).collect();
        let ids = submit(names.iter().map(|name| findings[name].clone()).collect());
        assert_eq!(ids.iter().collect::<BTreeSet<_>>().len(), names.len(), "two statements share an id");

        for _ in 0..3 {
            std::fs::remove_file(project.root.join(&subject.path)).unwrap();
            (0..3).for_each(|_| subject.edit(&mut dice));
            project.write(&subject.path, &subject.text);
            findings = subject.findings();
            // A formatter may fold a statement into another's line, where this test cannot cite it.
            let citable: Vec<_> = names.iter().zip(&ids).filter(|(name, _)| findings.contains_key(name)).collect();
            let reworded = json!({ "title": "Put another way", "class": "logic" });
            for ((name, id), now) in citable
                .iter()
                .zip(submit(citable.iter().map(|(name, _)| with(findings[name].clone(), reworded.clone())).collect()))
            {
                assert!(now == **id || !ids.contains(&now), "{name:?} took the id of another bug");
                if now == **id { followed += 1 } else { lost.push((*name).clone()) }
            }
        }
    }
    println!("{followed} ids kept, {} lost", lost.len());
    assert!(followed >= 300 && lost.len() * 100 <= followed + lost.len(), "{followed} kept; lost: {lost:#?}");
}

#[test]
fn equal_statements_keep_their_own_ids_when_they_swap_places() {
    let routes = [
        "app.get('/a', (req, res) => {\n  run(req.id);\n});\n",
        "app.get('/b', (req, res) => {\n  check(req);\n  run(req.id);\n});\n",
    ];
    let functions = ["fun a(req: Req) {\n  run(req.id);\n}\n", "fun b(req: Req) {\n  check(req)\n  run(req.id);\n}\n"];
    for (path, [open, guarded]) in [("app.js", routes), ("app.kt", functions)] {
        let project = Fixture::new(&[(path, &format!("{open}{guarded}"))]);
        let id = project.audit().submit(finding_at(path, 2, "run(req.id);"));
        project.write(path, format!("{guarded}{open}"));
        let audit = project.audit();
        assert_ne!(audit.submit(finding_at(path, 3, "run(req.id);")), id, "{path}");
        assert_eq!(audit.submit(finding_at(path, 6, "run(req.id);")), id, "{path}");
    }
}
