//! All that a project's proofs need before one can run: a proven sandbox, dependencies and the warm build.

use std::time::Duration;

use super::deps::Dependencies;
use super::sandbox::Sandbox;
use super::snapshot::{Snapshot, Warm};
use crate::error::{Result, refusal};
use crate::finding::{Environment, Proof};
use crate::progress::Progress;
use crate::project::Project;

pub struct Bench<'a> {
    pub project: &'a Project,
    pub progress: &'a Progress,
    pub sandbox: Sandbox,
    pub dependencies: Dependencies,
    pub warm: Option<Warm>,
}

impl<'a> Bench<'a> {
    /// The inner error says why nothing can run here, with the remedy.
    pub fn try_open(project: &'a Project, progress: &'a Progress) -> Result<std::result::Result<Self, String>> {
        Ok(match Sandbox::checked(&project.home, &project.settings.proof)? {
            Ok(sandbox) => Ok(Self {
                project,
                progress,
                sandbox,
                dependencies: Dependencies::of(project)?,
                warm: Warm::current(project)?,
            }),
            Err(unavailable) => Err(unavailable),
        })
    }

    pub fn open(project: &'a Project, progress: &'a Progress) -> Result<Self> {
        Self::try_open(project, progress)?.map_err(|unavailable| refusal!("{unavailable}"))
    }

    pub fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::of_work_tree(self.project, self.warm.as_ref())
    }

    /// A proof's own time limit, up to six times the configured one.
    pub fn timeout(&self, proof: &Proof) -> Duration {
        let configured = self.project.settings.proof.timeout_s.max(1);
        Duration::from_secs(proof.timeout_s.map_or(configured, |wanted| wanted.clamp(1, configured.saturating_mul(6))))
    }

    /// The limit for a command that may have to build first.
    pub fn build_timeout(&self, proof: &Proof) -> Duration {
        self.timeout(proof).max(Duration::from_secs(self.project.settings.proof.timeout_s))
    }

    pub fn environment(&self, snapshot: &Snapshot, proof: &Proof, captured: Option<String>) -> Environment {
        let settings = &self.project.settings.proof;
        // Names only: the user's values may be secrets.
        let variables: Vec<&str> = settings.env.keys().map(String::as_str).collect();
        let mut config = format!(
            "{} {}, offline\ntime limit {} s, memory {} MB, disk {} MB, {} processes\n",
            std::env::consts::OS,
            std::env::consts::ARCH,
            self.timeout(proof).as_secs(),
            settings.memory_mb,
            settings.disk_mb,
            settings.processes
        );
        config
            .extend((!variables.is_empty()).then(|| format!("variables set by the user: {}\n", variables.join(", "))));
        config.extend(
            settings.build.as_ref().filter(|_| self.warm.is_some()).map(|build| format!("built with: {build}\n")),
        );
        config.extend(captured);
        Environment {
            commit: snapshot.state.commit.clone(),
            dirty: snapshot.state.dirty.clone(),
            sandbox: self.sandbox.name().to_owned(),
            toolchain: if self.sandbox.is_runner() {
                Vec::new()
            } else {
                self.dependencies.versions_for(self.project, proof)
            },
            config,
        }
    }
}
