//! One agent's task, and what the agent is told of it.

use super::agent::Brief;
use crate::audit::{Role, prompt};
use crate::error::Result;
use crate::finding::BugId;
use crate::ledger::Audit;
use crate::project::Project;
use crate::skill;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Explore,
    Hunt(String),
    Verify(BugId),
}

impl Task {
    /// For the live display.
    pub fn label(&self, project: &Project) -> Result<String> {
        Ok(match self {
            Self::Explore => "exploring".to_owned(),
            Self::Hunt(id) => format!("hunting {}", project.ledger.hunt(id)?.target.label()),
            Self::Verify(id) => format!("verifying {id}"),
        })
    }

    /// With no model and no allowance. `key` is the audit's id as tools take it, which no hunter may get.
    pub fn brief(&self, project: &Project, audit: &Audit, key: &str) -> Result<Brief> {
        let (role, definition, prompt, mut environment) = match self {
            Self::Explore => {
                let focus = audit.map.focus.as_ref().map(|focus| format!(" The user's focus: \"{focus}\"."));
                let prompt = format!(
                    "Choose {} files for the audit {key}.{} Hand in by calling dispatch_hunters once, with that `audit` and your `targets`.",
                    audit.map.files.len(),
                    focus.unwrap_or_default()
                );
                (Role::Explorer, skill::EXPLORER, prompt, vec![("BUGS_AUDIT", key.to_owned())])
            }
            Self::Hunt(id) => {
                let prompt = prompt::for_hunt(project, &project.ledger.hunt(id)?)?;
                (Role::Hunter, skill::HUNTER, prompt, vec![("BUGS_HUNT", id.clone())])
            }
            Self::Verify(id) => {
                let environment = vec![("BUGS_AUDIT", key.to_owned()), ("BUGS_FINDING", id.to_string())];
                (Role::Verifier, skill::VERIFIER, format!("Verify the finding {id} of the audit {key}."), environment)
            }
        };
        let shown = |path: &std::path::Path| path.to_string_lossy().into_owned();
        environment.extend([
            ("BUGS_ROLE", role.to_string()),
            ("BUGS_ROOT", shown(project.tree.root())),
            ("BUGS_HOME", shown(&project.home.data)),
            ("BUGS_CONFIG", shown(&project.home.settings_file)),
        ]);
        Ok(Brief {
            role,
            instructions: skill::body(definition.text),
            prompt,
            environment,
            root: project.tree.root().to_owned(),
            model: None,
            allowance_usd: None,
        })
    }
}
