//! Running one command confined. A [`Sandbox`] exists only once its backend has passed the self-test.

mod bubblewrap;
mod runner;
mod seatbelt;
mod self_test;
mod supervise;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use supervise::{Ending, Execution, Limit};

use super::disk;
use crate::config::{Home, ProofSettings};
use crate::error::Result;
use crate::progress::Progress;
use crate::{digest, files, process};

pub struct Sandbox {
    backend: Backend,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Backend {
    Bubblewrap { program: PathBuf, overlay: bool },
    Seatbelt,
    Runner { command: String },
}

/// A folder that the command may write to.
pub struct Layer {
    /// Where its writes land.
    pub writable: PathBuf,
    /// What shows through from beneath, lowest first. Only for a backend with overlays.
    pub beneath: Vec<PathBuf>,
}

/// One command, and all that it may see.
pub struct Job<'a> {
    pub command: &'a str,
    pub tree: Layer,
    pub cache: Layer,
    /// Holds `tmp` and `signals`, and room for the backend's own files.
    pub scratch: &'a Path,
    /// The folder whose growth counts against the limit on disk.
    pub measured: &'a Path,
    pub view: &'a View,
    pub limits: &'a ProofSettings,
    pub timeout: Duration,
}

/// The part of the host that shows inside.
#[derive(Default)]
pub struct View {
    pub read_only: Vec<PathBuf>,
    /// Hidden even if a readable folder holds them.
    pub hidden: Vec<PathBuf>,
    /// Host paths that lead into the sandbox's tree instead.
    pub redirected: Vec<(PathBuf, PathBuf)>,
    pub env: BTreeMap<String, String>,
}

/// Where a command finds its folders.
#[derive(Clone)]
pub struct Places {
    pub tree: PathBuf,
    pub cache: PathBuf,
    pub tmp: PathBuf,
    /// Where a tripwire can signal the host. A runner has no such place.
    pub signals: Option<PathBuf>,
}

impl Sandbox {
    /// The first backend that passes its self-test, or else what is wrong and the remedy.
    pub fn checked(home: &Home, settings: &ProofSettings) -> Result<std::result::Result<Self, String>> {
        let candidates = Backend::candidates(settings);
        // A pass holds until the machine restarts or a program changes. A failure is never remembered.
        let stamp = |path: &Path| format!("{:?}", path.metadata().and_then(|about| about.modified()).ok());
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
        let programs =
            process::find_program("bwrap").into_iter().chain(std::env::current_exe()).map(|program| stamp(&program));
        let user = format!("{:?} {:?}", rustix::process::geteuid(), std::fs::read_link("/proc/self/ns/user").ok());
        let record = home
            .data
            .join("sandbox")
            .join(digest::of(programs.chain([serde_json::to_string(&candidates)?, boot, user]), 20));
        if let Some(backend) = files::read_if_present(&record)?.and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(Ok(Self { backend }));
        }
        let mut problem = bubblewrap::NOT_INSTALLED.to_owned();
        for backend in candidates {
            let sandbox = Self { backend };
            match self_test::run(&sandbox, home, settings) {
                Ok(()) => return files::replace(&record, &serde_json::to_vec(&sandbox.backend)?).map(|()| Ok(sandbox)),
                Err(failure) => {
                    problem = format!(
                        "the {} sandbox failed its self-test: {failure}. {}",
                        sandbox.name(),
                        sandbox.remedy(&failure.to_string())
                    )
                }
            }
        }
        Ok(Err(problem))
    }

    pub fn name(&self) -> &'static str {
        match self.backend {
            Backend::Bubblewrap { overlay: true, .. } => "bubblewrap (overlay)",
            Backend::Bubblewrap { .. } => "bubblewrap (copy)",
            Backend::Seatbelt => "Seatbelt",
            Backend::Runner { .. } => "runner",
        }
    }

    fn remedy(&self, failure: &str) -> &'static str {
        match self.backend {
            Backend::Bubblewrap { .. } => bubblewrap::remedy(failure),
            Backend::Seatbelt => "Set `proof.runner` in config.toml to a container or a virtual machine",
            Backend::Runner { .. } => "Correct `proof.runner` in config.toml: it must run the command in isolation",
        }
    }

    pub fn has_overlay(&self) -> bool {
        matches!(self.backend, Backend::Bubblewrap { overlay: true, .. })
    }

    pub fn is_runner(&self) -> bool {
        matches!(self.backend, Backend::Runner { .. })
    }

    /// How these host folders appear to a command.
    pub fn places(&self, tree: &Path, cache: &Path, scratch: &Path) -> Places {
        match self.backend {
            Backend::Bubblewrap { .. } => bubblewrap::places(),
            _ => Places {
                tree: tree.to_owned(),
                cache: cache.to_owned(),
                tmp: scratch.join("tmp"),
                signals: (!self.is_runner()).then(|| scratch.join("signals")),
            },
        }
    }

    pub fn execute(&self, job: &Job, progress: &Progress) -> Result<Execution> {
        self.execute_marked(job, "", progress)
    }

    /// A runner inherits this process's environment, and must not pass it on. `canary` is part of that.
    fn execute_marked(&self, job: &Job, canary: &str, progress: &Progress) -> Result<Execution> {
        disk::remove(job.scratch)?;
        for folder in [job.scratch, &job.scratch.join("tmp"), &job.scratch.join("signals")] {
            disk::create_folder(folder)?;
        }
        let mut command: Command = match &self.backend {
            Backend::Bubblewrap { program, .. } => bubblewrap::command(program, job)?,
            Backend::Seatbelt => seatbelt::command(job),
            Backend::Runner { command } => runner::command(command, job, canary),
        };
        process::close_inherited_descriptors(&mut command);
        let mut execution = supervise::run(command, job, matches!(self.backend, Backend::Bubblewrap { .. }), progress)?;
        execution.captured_config = self.is_runner().then(|| runner::captured_config(job)).flatten();
        Ok(execution)
    }
}

impl Backend {
    fn candidates(settings: &ProofSettings) -> Vec<Self> {
        if let Some(command) = &settings.runner {
            return vec![Self::Runner { command: command.clone() }];
        }
        if cfg!(target_os = "macos") {
            return vec![Self::Seatbelt];
        }
        let modes: &[bool] = if settings.overlay { &[true, false] } else { &[false] };
        let with = |program: PathBuf| {
            modes.iter().map(move |overlay| Self::Bubblewrap { program: program.clone(), overlay: *overlay })
        };
        process::find_program("bwrap").into_iter().flat_map(with).collect()
    }
}
