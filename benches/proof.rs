//! Times what the sandbox adds to a command, on a tree of 2,000 files.
//!
//!     cargo bench --bench proof

mod support;

use serde_json::json;
use support::{Project, Result, meets};

const FILES: usize = 2_000;
const MOST_MILLISECONDS: f64 = 100.0;

fn main() -> Result<std::process::ExitCode> {
    let source = "def last(packet):\n    return packet[packet[0]]\n".repeat(250);
    let paths: Vec<String> = (0..FILES).map(|number| format!("area{}/file{number}.py", number % 100)).collect();
    let project = Project::new(&paths.iter().map(|path| (path.as_str(), source.as_str())).collect::<Vec<_>>())?;
    let proof = json!({ "hunt": project.hunt()?, "path": paths[0], "line": 2, "command": "true" });
    let time = |settings: &str| -> Result<f64> {
        project.settings(&format!("[proof]\n{settings}\n"))?;
        if project.call("run_proof", &proof)?["verdict"] != "not_reproduced" {
            return Err("the sandbox does not work here; see `bugs doctor`".into());
        }
        project.median_milliseconds(&["call", "run_proof", &proof.to_string()])
    };
    let met = meets("run_proof of `true`, executed once, with overlays", time("repeats = 1")?, MOST_MILLISECONDS);
    println!("the same with the default repeats: {:.0} ms", time("")?);
    println!("executed once, without overlays: {:.0} ms", time("repeats = 1\noverlay = false")?);
    Ok(support::exit([met]))
}
