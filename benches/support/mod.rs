//! A throwaway git project, and timing the real binary on it.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use serde_json::{Value, json};

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 11;

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Result<Self> {
        let project = Self(tempfile::tempdir()?);
        let root = project.scratch().join("project");
        for (path, content) in files {
            std::fs::create_dir_all(root.join(path).with_file_name(""))?;
            std::fs::write(root.join(path), content)?;
        }
        for args in [&["init", "-q"][..], &["add", "-A"], &["commit", "-qm", "Start"]] {
            Command::new("git")
                .args(["-c", "user.name=Bench", "-c", "user.email=bench@example.org"])
                .args(args)
                .current_dir(&root)
                .status()?;
        }
        project.settings("")?;
        Ok(project)
    }

    pub fn scratch(&self) -> &Path {
        self.0.path()
    }

    pub fn settings(&self, toml: &str) -> Result<()> {
        Ok(bugs::files::replace(&self.scratch().join("state/config.toml"), toml.as_bytes())?)
    }

    fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_bugs"));
        command
            .args(args)
            .env("BUGS_HOME", self.scratch().join("state"))
            .env("BUGS_ROOT", self.scratch().join("project"));
        command
    }

    pub fn run(&self, args: &[&str]) -> Result<String> {
        let output = self.command(args).output()?;
        if !output.status.success() {
            return Err(String::from_utf8_lossy(&output.stderr).into());
        }
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn call(&self, tool: &str, args: &Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.run(&["call", tool, &args.to_string()])?)?)
    }

    /// The id of a running hunt in a new audit.
    pub fn hunt(&self) -> Result<Value> {
        let audit = self.call("map_surface", &json!({}))?["audit"].take();
        Ok(self.call("dispatch_hunters", &json!({ "audit": audit }))?["hunts"][0]["hunt"].take())
    }

    pub fn median_milliseconds(&self, args: &[&str]) -> Result<f64> {
        let mut times = Vec::new();
        for _ in 0..RUNS {
            let started = Instant::now();
            if !self.command(args).stdout(Stdio::null()).status()?.success() {
                return Err(format!("{args:?} failed").into());
            }
            times.push(started.elapsed().as_secs_f64() * 1000.0);
        }
        Ok(median(times))
    }
}

pub fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

pub fn meets(what: &str, milliseconds: f64, most: f64) -> bool {
    println!("{what}: {milliseconds:.0} ms (at most {most}){}", if milliseconds <= most { "" } else { "  MISSED" });
    milliseconds <= most
}

pub fn exit(met: impl IntoIterator<Item = bool>) -> ExitCode {
    if met.into_iter().all(|met| met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
