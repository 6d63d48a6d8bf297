use serde_json::{Value, json};

use super::{Fixture, failed, succeeded};

/// An audit with one running hunt, to hand findings in to.
pub struct Audit<'a> {
    pub project: &'a Fixture,
    pub key: String,
    pub hunt: String,
}

impl Fixture {
    pub fn settings(&self, toml: &str) {
        super::write(&self.state.join("config.toml"), toml);
    }

    pub fn ledger_file(&self) -> std::path::PathBuf {
        std::fs::read_dir(self.state.join("projects")).unwrap().next().unwrap().unwrap().path().join("ledger.sqlite")
    }

    /// The text of a call that must be refused.
    pub fn refusal(&self, tool: &str, args: Value) -> String {
        failed(self.try_call(tool, &args))
    }

    /// One list of a result, gathered from all its pages.
    pub fn all(&self, tool: &str, mut args: Value, list: &str) -> Vec<Value> {
        let mut items = Vec::new();
        loop {
            let page = self.call(tool, args.clone());
            items.extend(page[list].as_array().unwrap().iter().cloned());
            match page.get("next") {
                Some(next) => args["cursor"] = next.clone(),
                None => return items,
            }
        }
    }

    pub fn start(&self, args: Value) -> String {
        text(&self.call("map_surface", args)["audit"])
    }

    pub fn audit(&self) -> Audit<'_> {
        self.audit_of(json!({}))
    }

    pub fn audit_of(&self, args: Value) -> Audit<'_> {
        let key = self.start(args);
        let hunt = text(&self.call("dispatch_hunters", json!({ "audit": key }))["hunts"][0]["hunt"]);
        Audit { project: self, key, hunt }
    }

    pub fn read(&self, path: &str) -> String {
        std::fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let before = self.read(path);
        assert!(before.contains(from), "{path} lacks {from}");
        self.write(path, before.replacen(from, to, 1));
    }

    pub fn line_of(&self, path: &str, quote: &str) -> usize {
        self.read(path).lines().position(|line| line.contains(quote)).unwrap() + 1
    }

    /// A High finding at the first line that holds `quote`.
    pub fn finding(&self, path: &str, quote: &str) -> Value {
        finding_at(path, self.line_of(path, quote), quote)
    }

    pub fn show(&self, id: &str) -> Value {
        self.json(&["show", id, "--json"])
    }

    pub fn status(&self, id: &str) -> String {
        text(&self.show(id)["status"])
    }
}

pub fn finding_at(path: &str, line: usize, quote: &str) -> Value {
    json!({
        "title": "Unchecked index", "class": "input-validation", "severity": "high", "impact": "A peer crashes the server",
        "path": path, "line": line, "quote": quote, "proof": "Send a length of 9 with two bytes",
    })
}

pub fn with(mut object: Value, more: Value) -> Value {
    object.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    object
}

#[track_caller]
pub fn text(value: &Value) -> String {
    value.as_str().unwrap_or_else(|| panic!("not a string: {value}")).to_owned()
}

#[track_caller]
pub fn has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[track_caller]
pub fn lacks(text: &str, part: &str) {
    assert!(!text.contains(part), "`{part}` is in:\n{text}");
}

impl Audit<'_> {
    pub fn submission(&self, finding: Value) -> Value {
        json!({ "hunt": self.hunt, "outcome": "found", "findings": [finding] })
    }

    /// The stored finding's entry.
    pub fn hand_in(&self, finding: Value) -> Value {
        self.project.call("submit_hunt", self.submission(finding))["findings"][0].clone()
    }

    pub fn submit(&self, finding: Value) -> String {
        text(&self.hand_in(finding)["id"])
    }

    pub fn verdict(&self, id: &str, verdict: Value) -> Value {
        json!({ "audit": self.key, "verdicts": [with(json!({ "finding": id }), verdict)] })
    }

    pub fn judge(&self, id: &str, verdict: Value) -> Value {
        self.project.call("triage", self.verdict(id, verdict))
    }

    pub fn read(&self, id: &str) -> Value {
        self.project.call("read_cited_lines", json!({ "audit": self.key, "finding": id }))
    }

    pub fn confirm(&self, id: &str) {
        self.read(id);
        self.judge(id, confirmation());
    }

    /// Submits a finding and confirms it.
    pub fn establish(&self, finding: Value) -> String {
        let id = self.submit(finding);
        self.confirm(&id);
        id
    }

    pub fn pending(&self) -> Vec<Value> {
        self.project.all("triage", json!({ "audit": self.key }), "pending")
    }

    pub fn report(&self, format: &str) -> String {
        succeeded(self.project.try_call("render_report", &json!({ "audit": self.key, "format": format })))
    }

    /// Runs a proof for the first line of `path` that holds `quote`.
    pub fn prove(&self, path: &str, quote: &str, proof: Value) -> Value {
        self.project.call(
            "run_proof",
            with(json!({ "hunt": self.hunt, "path": path, "line": self.project.line_of(path, quote) }), proof),
        )
    }
}

pub fn confirmation() -> Value {
    json!({ "verdict": "confirmed", "data_flow": "socket, then handle", "guards": "none in the function or its caller" })
}

#[track_caller]
pub fn assert_verdict(run: &Value, verdict: &str) {
    assert_eq!(run["verdict"], verdict, "{}\n{}", run["reason"], run["log"].as_str().unwrap_or_default());
}

pub fn file(path: &str, content: &str) -> Value {
    json!([{ "path": path, "content": content }])
}
