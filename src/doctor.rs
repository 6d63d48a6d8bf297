//! `bugs doctor`: what works here, and the remedy for what does not.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use crate::error::{IoContext, Result, refusal};
use crate::headless::Agent;
use crate::install::{self, Host, Place};
use crate::process::{self, Group};
use crate::project::Project;
use crate::proof::{self, Sandbox, Toolchains};
use crate::source::Language;
use crate::words::word_enum;

/// What hosts allow a server to start in.
const START_UP: Duration = Duration::from_secs(30);

word_enum! {
    Health { Ok = "ok", Warning = "warning", Failed = "failed" }
}

#[derive(Serialize)]
pub struct Finding {
    pub check: String,
    pub health: Health,
    /// What was found, or what is wrong and the remedy.
    pub detail: String,
}

fn finding(check: &str, otherwise: Health, outcome: std::result::Result<String, String>) -> Finding {
    let (health, detail) = outcome.map_or_else(|remedy| (otherwise, remedy), |detail| (Health::Ok, detail));
    Finding { check: check.to_owned(), health, detail }
}

pub fn examine(root: &Path) -> Result<Vec<Finding>> {
    let mut findings: Vec<Finding> =
        Host::detected().into_iter().map(|host| host_finding(host, root)).collect::<Result<_>>()?;
    let agent = Agent::find(None, root).and_then(|agent| {
        if let Agent::Installed(_, program) = agent { Some(program.display().to_string()) } else { None }
    });
    findings.push(finding(
        "agent CLI",
        Health::Warning,
        agent.ok_or("none on PATH. `bugs audit` needs claude, codex or --agent-command".into()),
    ));
    findings.push(finding(
        "server",
        Health::Failed,
        start_server(root).map_err(|error| format!("{error}. Reinstall bugs")),
    ));
    let git = process::find_program("git").map(|git| git.display().to_string());
    findings.push(finding(
        "git",
        Health::Warning,
        git.ok_or("not installed, so there is no history to rank by or trace. Install git".into()),
    ));
    match Project::open(root).and_then(|project| project.config().map(|_| project)) {
        Ok(project) => findings.extend(project_findings(&project)?),
        Err(error) => findings.push(finding("project", Health::Failed, Err(error.to_string()))),
    }
    Ok(findings)
}

fn host_finding(host: Host, root: &Path) -> Result<Finding> {
    let for_user = install::pending(host, &Place::User)?;
    let outcome = match for_user.first() {
        None => Ok("set up".to_owned()),
        Some(_) if install::pending(host, &Place::Project(root.canonicalize().unwrap_or_default()))?.is_empty() => {
            Ok("set up for this project".to_owned())
        }
        Some(file) => Err(format!("{} is missing or out of date. Run `bugs install --host {host}`", file.display())),
    };
    let is_used = host.folder(&Place::User)?.is_dir();
    Ok(finding(host.title(), if is_used { Health::Failed } else { Health::Warning }, outcome))
}

fn project_findings(project: &Project) -> Result<Vec<Finding>> {
    let sandbox = Sandbox::checked(&project.home, &project.settings.proof)?
        .map(|sandbox| format!("{} passed its self-test", sandbox.name()));
    let has_sandbox = sandbox.is_ok();
    let mut findings = vec![
        finding("ledger", Health::Failed, Ok(project.folder.display().to_string())),
        finding("sandbox", Health::Failed, sandbox),
    ];
    if has_sandbox {
        findings.push(finding(
            "dependencies",
            Health::Warning,
            proof::readiness(project)?.remedy.map_or(Ok("none is known to be missing".into()), Err),
        ));
    }
    let toolchains = Toolchains::find(&project.home, project.tree.root())?;
    let needs = [
        (Language::Rust, "cargo"),
        (Language::C, "cc"),
        (Language::Go, "go"),
        (Language::Python, "python3"),
        (Language::JavaScript, "node"),
        (Language::Java, "java"),
        (Language::Php, "php"),
        (Language::Ruby, "ruby"),
    ];
    for (language, program) in needs {
        if project.tree.source_files().filter_map(Language::of).any(|used| used.links_with(language)) {
            let version = toolchains.versions.get(program).cloned();
            findings.push(finding(
                program,
                Health::Warning,
                version.ok_or(format!("not on PATH, so no {language} proof can run. Install it")),
            ));
        }
    }
    Ok(findings)
}

/// Starts the server as a host would, and lists its tools.
fn start_server(root: &Path) -> Result<String> {
    let mut command = Command::new(std::env::current_exe().doing("find this program")?);
    command.arg("serve").env("BUGS_ROOT", root).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut server = Group::spawn(&mut command)?;
    let pipes = server.child().stdin.take().zip(server.child().stdout.take());
    let (mut input, output) = pipes.ok_or_else(|| refusal!("the server opened no pipe"))?;
    let hello = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": { "name": "doctor", "version": "1" } });
    let messages = [
        json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": hello }),
        json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }),
        json!({ "jsonrpc": "2.0", "id": 2, "method": "tools/list" }),
    ];
    messages.iter().try_for_each(|message| writeln!(input, "{message}")).doing("write to the server")?;
    let (answer, answered) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        let mut replies = BufReader::new(output)
            .lines()
            .map_while(std::io::Result::ok)
            .filter_map(|line| serde_json::from_str::<Value>(&line).ok());
        answer.send(replies.find_map(|reply| Some(reply["result"]["tools"].as_array()?.len())))
    });
    let tools =
        answered.recv_timeout(START_UP).ok().flatten().ok_or_else(|| refusal!("the server did not list its tools"))?;
    Ok(format!("starts, and offers {tools} tools"))
}
