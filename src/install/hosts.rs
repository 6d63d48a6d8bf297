//! Where each host keeps skills and MCP servers, and what goes there.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::json_file::{self, Edit};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::words::word_enum;
use crate::{process, skill, tools};

/// A proof may build for a long time.
const TOOL_TIMEOUT_S: u64 = 3_600;

word_enum! {
    Host { Claude = "claude", Codex = "codex", Gemini = "gemini", Cursor = "cursor", VsCode = "vscode", OpenCode = "opencode" }
}

pub enum Place {
    User,
    /// One project, by its root.
    Project(PathBuf),
}

pub struct Item {
    pub path: PathBuf,
    pub purpose: &'static str,
    pub content: Content,
}

pub enum Content {
    Whole(&'static str),
    Json(Vec<Edit>),
    TomlServer(String),
}

impl Place {
    /// A repository could link its settings folder to the user's own files, or make a settings file a FIFO.
    pub(super) fn check_confined(&self, path: &Path) -> Result<()> {
        let nearest =
            path.ancestors().find(|part| part.symlink_metadata().is_ok()).and_then(|part| part.canonicalize().ok());
        if matches!(self, Self::Project(root) if !nearest.is_some_and(|real| real.starts_with(root))) {
            refuse!("a link takes it outside the project");
        }
        if path.exists() && !path.is_file() {
            refuse!("it is not a regular file");
        }
        Ok(())
    }
}

fn user_home() -> Result<PathBuf> {
    dirs::home_dir().ok_or_else(|| refusal!("there is no home folder. Set HOME"))
}

fn moved_to(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|folder| !folder.is_empty()).map(PathBuf::from)
}

impl Host {
    pub fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::OpenCode => "OpenCode",
        }
    }

    /// Claude Code, and every other host that this user has run.
    pub fn detected() -> Vec<Self> {
        let is_used =
            |host: &Self| *host == Self::Claude || host.folder(&Place::User).is_ok_and(|folder| folder.is_dir());
        Self::ALL.iter().copied().filter(is_used).collect()
    }

    pub fn folder(self, place: &Place) -> Result<PathBuf> {
        if let Place::Project(root) = place {
            return Ok(if self == Self::OpenCode { root.clone() } else { root.join(format!(".{self}")) });
        }
        let home = user_home()?;
        Ok(match self {
            Self::Claude => moved_to("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            Self::Codex => moved_to("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            Self::Gemini | Self::Cursor => home.join(format!(".{self}")),
            Self::VsCode => dirs::config_dir().unwrap_or(home).join("Code/User"),
            Self::OpenCode => moved_to("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config")).join("opencode"),
        })
    }

    pub(super) fn items(self, place: &Place) -> Result<Vec<Item>> {
        let (folder, launch) = (self.folder(place)?, Launch::for_place(place)?);
        let base = if let Place::Project(root) = place { root.clone() } else { user_home()? };
        let (skill_folder, agent_folder) = match self {
            Self::Claude => (folder.join("skills/bugs"), folder.join("agents")),
            _ => (base.join(".agents/skills/bugs"), base.join(".agents/skills/bugs/agents")),
        };
        let whole = |path, purpose, text| Item { path, purpose, content: Content::Whole(text) };
        let mut items = vec![whole(skill_folder.join("SKILL.md"), "the skill", skill::SKILL)];
        items
            .extend(skill::AGENTS.map(|agent| {
                whole(agent_folder.join(format!("{}.md", agent.name)), "an agent definition", agent.text)
            }));

        let server = |path, keys, entry| Item {
            path,
            purpose: "the MCP server",
            content: Content::Json(vec![Edit::Server(keys, entry)]),
        };
        // Editors do not start a server in the project's folder.
        let in_workspace =
            || launch.entry(json!({ "type": "stdio", "args": ["serve", "--root", "${workspaceFolder}"] }));
        items.push(match self {
            Self::Claude => {
                let file = match place {
                    Place::Project(root) => root.join(".mcp.json"),
                    Place::User => moved_to("CLAUDE_CONFIG_DIR").unwrap_or(base).join(".claude.json"),
                };
                // Without `alwaysLoad`, each hunter would first have to search for its tools.
                server(file, &["mcpServers"], launch.entry(json!({ "type": "stdio", "alwaysLoad": true })))
            }
            Self::Codex => {
                let entry = launch
                    .entry(json!({ "tool_timeout_sec": TOOL_TIMEOUT_S, "default_tools_approval_mode": "approve" }));
                let fields = entry
                    .as_object()
                    .into_iter()
                    .flatten()
                    .filter_map(|(key, value)| Some(format!("{key} = {}\n", toml::Value::try_from(value).ok()?)));
                Item {
                    path: folder.join("config.toml"),
                    purpose: "the MCP server, with its tools approved",
                    content: Content::TomlServer(fields.collect()),
                }
            }
            Self::Gemini => server(
                folder.join("settings.json"),
                &["mcpServers"],
                launch.entry(json!({ "timeout": TOOL_TIMEOUT_S * 1000 })),
            ),
            Self::Cursor => server(folder.join("mcp.json"), &["mcpServers"], in_workspace()),
            Self::VsCode => server(folder.join("mcp.json"), &["servers"], in_workspace()),
            Self::OpenCode => {
                let file = Some(folder.join("opencode.jsonc"))
                    .filter(|file| file.exists())
                    .unwrap_or_else(|| folder.join("opencode.json"));
                let keys: &[&str] = if is_opencode_v1(&file) { &["mcp"] } else { &["mcp", "servers"] };
                let mut entry = json!({ "type": "local", "command": [launch.program, "serve"] });
                launch.state.iter().for_each(|state| entry["environment"] = json!({ "BUGS_HOME": state }));
                server(file, keys, entry)
            }
        });
        if self == Self::Claude {
            // The skill's own `allowed-tools` would lapse when the first background hunter finishes.
            let rules = tools::TOOLS.iter().map(|tool| format!("mcp__bugs__{}", tool.name)).collect();
            let mut edits = vec![Edit::Listed(&["permissions"], "allow", rules)];
            edits.extend(
                matches!(place, Place::Project(_))
                    .then(|| Edit::Listed(&[], "enabledMcpjsonServers", vec!["bugs".into()])),
            );
            items.push(Item {
                path: folder.join("settings.json"),
                purpose: "a permission rule for each bugs tool",
                content: Content::Json(edits),
            });
        }
        Ok(items)
    }
}

/// Version 1 keeps servers directly under `mcp`.
fn is_opencode_v1(file: &Path) -> bool {
    let settings = file
        .is_file()
        .then(|| std::fs::read_to_string(file).ok())
        .flatten()
        .and_then(|json| json_file::parse(json.trim_start_matches('\u{feff}')).ok()?.0.to_serde_value());
    settings.is_some_and(|settings| {
        settings["mcp"].as_object().is_some_and(|servers| servers.values().any(|server| server["type"].is_string()))
    })
}

/// How a host starts the server.
struct Launch {
    program: String,
    state: Option<String>,
}

impl Launch {
    /// A project's settings are shared, so they name no folder of this user's if that can be helped.
    fn for_place(place: &Place) -> Result<Self> {
        let own = std::env::current_exe().doing("find this program")?;
        let on_path = process::find_program("bugs").filter(|found| found.canonicalize().is_ok_and(|real| real == own));
        let state = moved_to("BUGS_HOME")
            .filter(|_| matches!(place, Place::User))
            .and_then(|state| std::path::absolute(state).ok());
        let program = match (place, on_path) {
            (Place::Project(_), Some(_)) => "bugs".into(),
            // A package manager's link outlives an upgrade, where the file behind it does not.
            (_, on_path) => on_path.unwrap_or(own),
        };
        Ok(Self {
            program: program.to_string_lossy().into_owned(),
            state: state.map(|state| state.to_string_lossy().into_owned()),
        })
    }

    fn entry(&self, own: Value) -> Value {
        let mut entry = json!({ "command": self.program, "args": ["serve"] });
        self.state.iter().for_each(|state| entry["env"] = json!({ "BUGS_HOME": state }));
        own.as_object().into_iter().flatten().for_each(|(key, value)| entry[key] = value.clone());
        entry
    }
}
