//! Who is calling. `bugs audit` tells each agent's server through its environment.

use crate::error::{Result, refusal};
use crate::progress::Progress;
use crate::words::word_enum;

word_enum! {
    Role { Host = "host", Explorer = "explorer", Hunter = "hunter", Verifier = "verifier" }
}

#[derive(Clone)]
pub struct Caller {
    pub role: Role,
    /// The one hunt that a hunter may act for.
    pub hunt: Option<String>,
    /// The one finding that a verifier may judge.
    pub finding: Option<String>,
    pub progress: Progress,
}

impl Caller {
    pub fn host(progress: Progress) -> Self {
        Self { role: Role::Host, hunt: None, finding: None, progress }
    }

    pub fn from_environment(progress: Progress) -> Result<Self> {
        let variable = |name| crate::text::stated(std::env::var(name).ok());
        let role = variable("BUGS_ROLE")
            .map_or(Ok(Role::Host), |role| role.parse())
            .map_err(|problem| refusal!("BUGS_ROLE: {problem}"))?;
        let hunt = variable("BUGS_HUNT").filter(|_| role == Role::Hunter);
        Ok(Self { role, hunt, finding: variable("BUGS_FINDING").filter(|_| role == Role::Verifier), progress })
    }

    pub fn check_hunt(&self, hunt: &str) -> Result<()> {
        match &self.hunt {
            Some(own) if own != hunt => Err(refusal!("this hunter acts for hunt {own} only. Pass that as `hunt`")),
            _ => Ok(()),
        }
    }
}
