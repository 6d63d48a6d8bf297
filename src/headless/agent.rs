//! The command line for each kind of agent. None loads anything from the audited repository.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use crate::audit::Role;
use crate::error::{IoContext, Result};
use crate::install::{Host, Place};
use crate::words::word_enum;
use crate::{files, process, tools};

const DEFAULT_CLAUDE_MODEL: &str = "opus";
/// What a launch sets for its role. An inherited one would give a hunter the audit's key.
const ROLE_VARIABLES: [&str; 4] = ["BUGS_ROLE", "BUGS_AUDIT", "BUGS_HUNT", "BUGS_FINDING"];
const CODEX_FEATURES_OFF: [&str; 6] =
    ["apps", "plugins", "multi_agent", "browser_use", "computer_use", "image_generation"];

word_enum! {
    Cli { Claude = "claude", Codex = "codex" }
}

#[derive(Clone)]
pub enum Agent {
    Installed(Cli, PathBuf),
    /// A shell command line.
    Custom(String),
}

/// One agent's job.
pub struct Brief {
    pub role: Role,
    /// The agent definition, without its front matter.
    pub instructions: &'static str,
    pub prompt: String,
    /// `BUGS_*`, for the agent and for its server.
    pub environment: Vec<(&'static str, String)>,
    pub root: PathBuf,
    pub model: Option<String>,
    pub allowance_usd: Option<f64>,
}

impl Agent {
    /// The one named, or the first that is installed. A program inside the audited tree does not count.
    pub fn find(wanted: Option<Cli>, root: &Path) -> Option<Self> {
        let mut candidates = Cli::ALL.iter().filter(|cli| wanted.is_none_or(|wanted| wanted == **cli));
        candidates.find_map(|cli| {
            Some(Self::Installed(
                *cli,
                process::find_program(cli.as_str()).filter(|program| !program.starts_with(root))?,
            ))
        })
    }

    /// `scratch` is an empty private folder that outlives the command.
    pub(super) fn command(&self, brief: &Brief, scratch: &Path) -> Result<Command> {
        let own = std::env::current_exe().doing("find this program")?;
        let mut command = match self {
            Self::Installed(Cli::Claude, program) => claude(program, &own, brief, scratch)?,
            Self::Installed(Cli::Codex, program) => codex(program, &own, brief, scratch),
            Self::Custom(line) => custom(line, &own, brief, scratch)?,
        };
        for name in ROLE_VARIABLES {
            command.env_remove(name);
        }
        command.envs(brief.environment.iter().cloned());
        Ok(command)
    }
}

fn claude(program: &Path, own: &Path, brief: &Brief, scratch: &Path) -> Result<Command> {
    // In a file, since other users can read a command line, and this holds the audit's key.
    let env: serde_json::Map<_, _> =
        brief.environment.iter().map(|(name, value)| (name.to_string(), json!(value))).collect();
    let servers = scratch.join("servers.json");
    files::replace(&servers, json!({ "mcpServers": { "bugs": { "command": own.to_string_lossy(), "args": ["serve"], "env": env, "alwaysLoad": true } } }).to_string().as_bytes())?;
    let allowed: Vec<String> = tools::TOOLS
        .iter()
        .filter(|tool| tool.is_open_to(brief.role))
        .map(|tool| format!("mcp__bugs__{}", tool.name))
        .collect();
    let mut command = Command::new(program);
    // Not --safe-mode, which would drop our server too; not --bare, which ignores a subscription login.
    command.current_dir(&brief.root).args([
        "-p",
        "--restricted",
        "--strict-mcp-config",
        "--setting-sources",
        "",
        "--disable-slash-commands",
    ]);
    command.args([
        "--tools",
        "Read,Grep,Glob",
        "--permission-mode",
        "dontAsk",
        "--no-session-persistence",
        "--output-format",
        "json",
    ]);
    command.args([
        "--model",
        brief.model.as_deref().unwrap_or(DEFAULT_CLAUDE_MODEL),
        "--append-system-prompt",
        brief.instructions,
    ]);
    command.args(["--allowedTools", &allowed.join(","), "--mcp-config"]).arg(servers);
    command.args(
        brief.allowance_usd.iter().flat_map(|allowance| ["--max-budget-usd".to_owned(), format!("{allowance:.4}")]),
    );
    Ok(command)
}

fn codex(program: &Path, own: &Path, brief: &Brief, scratch: &Path) -> Command {
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let names: Vec<String> = brief.environment.iter().map(|(name, _)| quoted(name)).collect();
    let instructions = format!(
        "{}\nThe audited tree is {}.",
        brief.instructions,
        crate::text::visible_name(&brief.root.to_string_lossy())
    );
    let mut settings = vec![
        "project_doc_max_bytes=0".to_owned(),
        "skills.include_instructions=false".to_owned(),
        format!("developer_instructions={}", quoted(&instructions)),
        format!("mcp_servers.bugs.command={}", quoted(&own.to_string_lossy())),
        "mcp_servers.bugs.args=[\"serve\"]".to_owned(),
        format!("mcp_servers.bugs.env_vars=[{}]", names.join(",")),
        "mcp_servers.bugs.default_tools_approval_mode=\"approve\"".to_owned(),
        "mcp_servers.bugs.tool_timeout_sec=3600".to_owned(),
        "mcp_servers.bugs.required=true".to_owned(),
        "mcp_servers.bugs.enabled=true".to_owned(),
        // An agent that reads hostile code gets no way to reach out, or to start others.
        "web_search=\"disabled\"".to_owned(),
        "agents.enabled=false".to_owned(),
    ];
    settings.extend(CODEX_FEATURES_OFF.map(|feature| format!("features.{feature}=false")));
    settings.extend(other_codex_servers().iter().map(|name| format!("mcp_servers.{name}.enabled=false")));
    // The entry that `bugs install` wrote may name another ledger.
    let home = brief.environment.iter().filter(|(name, _)| *name == "BUGS_HOME");
    settings.extend(home.map(|(name, folder)| format!("mcp_servers.bugs.env.{name}={}", quoted(folder))));
    let mut command = Command::new(program);
    // Started outside the tree, it finds none of its config, even if the user once marked it as trusted.
    command.current_dir(scratch).args([
        "exec",
        "--json",
        "--ephemeral",
        "--skip-git-repo-check",
        "--sandbox",
        "read-only",
    ]);
    command
        .args(settings.iter().flat_map(|setting| ["-c", setting]))
        .args(brief.model.iter().flat_map(|model| ["--model", model]))
        .arg("-");
    command
}

/// The user's own MCP servers. Their settings cannot be skipped whole, since those also name the model's provider.
fn other_codex_servers() -> Vec<String> {
    let read = || {
        let file = Host::Codex.folder(&Place::User).ok()?.join("config.toml");
        let settings: toml::Table = std::fs::read_to_string(file).ok()?.trim_start_matches('\u{feff}').parse().ok()?;
        Some(settings.get("mcp_servers")?.as_table()?.keys().filter(|name| *name != "bugs").cloned().collect())
    };
    read().unwrap_or_default()
}

fn custom(line: &str, own: &Path, brief: &Brief, scratch: &Path) -> Result<Command> {
    let instructions = scratch.join("instructions.md");
    files::replace(&instructions, brief.instructions.as_bytes())?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let with_bugs =
        std::env::join_paths(std::env::split_paths(&path).chain(own.parent().map(Path::to_owned))).unwrap_or(path);
    let mut command = Command::new("/bin/sh");
    command
        .args(["-c", line])
        .env("BUGS_INSTRUCTIONS", instructions)
        .env("PATH", with_bugs)
        .envs(brief.allowance_usd.iter().map(|allowance| ("BUGS_BUDGET_USD", format!("{allowance:.4}"))))
        .envs(brief.model.iter().map(|model| ("BUGS_MODEL", model)));
    Ok(command)
}
