//! Trying a proof once: its command, its control, or both under its patch.

use std::time::Duration;

use super::bench::Bench;
use super::log::{self, Diagnosis};
use super::sandbox::{Ending, Execution, Limit};
use super::snapshot::Snapshot;
use super::staging::Staged;
use super::workspace::{Overlay, Workspace};
use crate::error::Result;
use crate::finding::{Failure, FailureKind, Proof};

/// A proof in its workspace, ready to be tried in several ways.
pub struct Trial<'a> {
    pub bench: &'a Bench<'a>,
    pub snapshot: &'a Snapshot,
    pub workspace: Workspace<'a>,
    pub staged: Staged,
    pub proof: Proof,
    pub captured_config: Option<String>,
}

/// One execution, read.
pub struct Attempt {
    pub diagnosis: Diagnosis,
    pub execution: Execution,
}

impl<'a> Trial<'a> {
    pub fn open(bench: &'a Bench<'a>, snapshot: &'a Snapshot, staged: Staged, proof: Proof) -> Result<Self> {
        Ok(Self { workspace: Workspace::open(bench, snapshot)?, bench, snapshot, staged, proof, captured_config: None })
    }

    /// The command, with `changes` made to the source. A failure without the expected text is broken.
    pub fn command(&mut self, changes: &Overlay) -> Result<Attempt> {
        let mut attempt = self.attempt(changes, &self.proof.command.clone(), self.bench.timeout(&self.proof))?;
        if let (Diagnosis::Failed(failure), Some(expected)) = (&attempt.diagnosis, &self.proof.expect)
            && !attempt.execution.output.contains(expected)
            && !matches!(attempt.execution.ending, Ending::Stopped(_))
        {
            attempt.diagnosis =
                Diagnosis::Broken(format!("it fails with `{}`, and its output lacks the expected text", failure.title));
        }
        Ok(attempt)
    }

    /// The control, if there is one and it does not pass. It may take longer than the command, to build.
    pub fn failing_control(&mut self, changes: &Overlay) -> Result<Option<Attempt>> {
        let Some(control) = self.proof.control.clone() else { return Ok(None) };
        let timeout = self.bench.timeout(&self.proof);
        let mut attempt = self.attempt(changes, &control, self.bench.build_timeout(&self.proof))?;
        if attempt.diagnosis == Diagnosis::Passed && attempt.execution.elapsed > timeout {
            attempt = self.attempt(changes, &control, timeout)?;
        }
        Ok((attempt.diagnosis != Diagnosis::Passed).then_some(attempt))
    }

    fn attempt(&mut self, changes: &Overlay, command: &str, timeout: Duration) -> Result<Attempt> {
        let outcome = self.workspace.execute(&self.staged.over(self.snapshot, changes.clone()), command, timeout)?;
        let mut execution = outcome.execution;
        self.captured_config = execution.captured_config.take().or(self.captured_config.take());
        let over = |what: &str| Diagnosis::Broken(format!("it was stopped at the limit on {what}"));
        let diagnosis = match (outcome.tampered, execution.ending) {
            (Some(how), _) => Diagnosis::Broken(format!("the source was altered while it ran: {how}")),
            (None, Ending::Exited(status)) => log::diagnose(&execution.output, status),
            (None, Ending::Stopped(Limit::Time)) => {
                Diagnosis::Failed(log::stopped(&execution.output, FailureKind::Hang))
            }
            (None, Ending::Stopped(Limit::Memory)) => {
                Diagnosis::Failed(log::stopped(&execution.output, FailureKind::Memory))
            }
            (None, Ending::Stopped(Limit::Disk)) => over("disk"),
            (None, Ending::Stopped(Limit::Output)) => over("output"),
            (None, Ending::Stopped(Limit::Processes)) => over("processes"),
        };
        Ok(Attempt { diagnosis, execution })
    }

    /// Why the patched tree does not pass, if it does not.
    pub fn patch_problem(&mut self, patched: &Overlay) -> Result<Option<String>> {
        if let Some(control) = self.failing_control(patched)? {
            return Ok(Some(format!("with it the control {}", control.describe())));
        }
        let command = self.command(patched)?;
        Ok((command.diagnosis != Diagnosis::Passed).then(|| format!("with it the command {}", command.describe())))
    }
}

impl Attempt {
    /// Completes "the command …".
    pub fn describe(&self) -> String {
        match &self.diagnosis {
            Diagnosis::Passed => "passes".into(),
            Diagnosis::Failed(failure) => format!("fails ({})", failure.title),
            Diagnosis::Broken(why) | Diagnosis::Unavailable(why) => format!("fails: {why}"),
        }
    }

    /// The first of its failures that `is_wanted`: several tests may have failed, each in its own way.
    pub fn failure_that(&self, is_wanted: impl Fn(&Failure) -> bool) -> Option<Failure> {
        let main = self.failure()?;
        if is_wanted(main) {
            return Some(main.clone());
        }
        // Exhaustion counts only beside a control, which is checked for the run as a whole.
        log::failed_tests(&self.execution.output).into_iter().find(|test| !test.is_exhaustion() && is_wanted(test))
    }

    pub fn failure(&self) -> Option<&Failure> {
        if let Diagnosis::Failed(failure) = &self.diagnosis { Some(failure) } else { None }
    }
}
