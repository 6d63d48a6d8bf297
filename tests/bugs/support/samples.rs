//! Small projects with one real bug each.

use serde_json::{Value, json};

use super::{Audit, Fixture, assert_verdict, file, with};

pub const PYTHON: &str = "def checksum(data):
    return sum(data) % 256


def last_byte(packet):
    length = packet[0]
    body = packet[1:]
    return body[length - 1]


def handle(packet):
    if not packet:
        return None
    return last_byte(packet)
";
pub const PYTHON_BUG: &str = "return body[length - 1]";
pub const PYTHON_CHECK: &str = "    if length > len(body):\n        return None\n";
pub const PYTHON_PATCH: &str = "--- a/wire.py
+++ b/wire.py
@@ -7,2 +7,4 @@
     body = packet[1:]
+    if length > len(body):
+        return None
     return body[length - 1]
";

pub const RUST_MANIFEST: &str = "[package]\nname = \"wire\"\nversion = \"0.1.0\"\nedition = \"2021\"\n";
pub const RUST: &str = "pub fn handle(packet: &[u8]) -> Option<u8> {
    if packet.is_empty() {
        return None;
    }
    last_byte(packet)
}

fn last_byte(packet: &[u8]) -> Option<u8> {
    let length = packet[0] as usize;
    let byte = packet[length];
    Some(byte)
}

pub fn total(a: u8, b: u8) -> u8 {
    a + b
}
";
pub const RUST_BUG: &str = "let byte = packet[length];";

/// A project in which a failing command runs only as often as it must.
pub fn proving(files: &[(&str, &str)]) -> Fixture {
    let project = Fixture::committed(files);
    project.settings("[proof]\nrepeats = 1\n");
    project
}

pub fn python_project() -> Fixture {
    proving(&[("wire.py", PYTHON)])
}

pub fn rust_project() -> Fixture {
    proving(&[("Cargo.toml", RUST_MANIFEST), ("src/lib.rs", RUST)])
}

pub fn python_proof() -> Value {
    json!({
        "files": file("poc.py", "import sys\nimport wire\nwire.handle(bytes([int(sys.argv[1]), 7]))\n"),
        "command": "python3 poc.py 9",
        "control": "python3 poc.py 1",
    })
}

impl Audit<'_> {
    /// The Python sample's bug, reproduced by `proof` and confirmed.
    pub fn reproduced(&self, proof: Value) -> String {
        let expected = if proof["patch"].is_string() { "fix_verified" } else { "reproduced" };
        let run = self.prove("wire.py", PYTHON_BUG, proof);
        assert_verdict(&run, expected);
        self.establish(with(self.project.finding("wire.py", PYTHON_BUG), json!({ "run": run["run"] })))
    }
}

impl Fixture {
    pub fn fix_python(&self) {
        self.edit("wire.py", "    return body[", &format!("{PYTHON_CHECK}    return body["));
    }
}

/// `count` Rust files, each too long to be grouped, with a bug at line 2.
pub fn many_files(count: usize) -> Fixture {
    let project = Fixture::new(&[]);
    for number in 0..count {
        project.write(&format!("src/part{number}.rs"), numbered_source(number));
    }
    project
}

pub fn numbered_source(number: usize) -> String {
    let rest: String = (0..40).map(|line| format!("    let field{line} = packet[{line}];\n")).collect();
    format!("pub fn parse_{number}(packet: &[u8]) {{\n    let first = packet[{number}];\n{rest}}}\n")
}
