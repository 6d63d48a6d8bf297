//! Everything that a maintainer is told of one bug.

use crate::error::Result;
use crate::finding::{Bug, Case, Reach, Run, Verdict};
use crate::ledger::Ledger;
use crate::words::word_enum;

pub struct Dossier {
    pub case: Case,
    /// The run on this machine that shows the most.
    pub run: Option<Run>,
}

word_enum! {
    /// The seven parts of a report.
    Part {
        Description = "description",
        Tree = "tested tree",
        Environment = "config and environment",
        Log = "crash log",
        Reproducer = "minimised reproducer",
        Origin = "introducing commit",
        Patch = "tested patch",
    }
}

impl Dossier {
    pub fn of(ledger: &Ledger, case: Case) -> Result<Self> {
        let run = case.best_run().map(|(_, run)| ledger.run(&run.run)).transpose()?;
        Ok(Self { case, run })
    }

    pub fn bug(&self) -> &Bug {
        &self.case.bug
    }

    /// The commit that the proof ran on, else the one that was audited.
    pub fn commit(&self) -> Option<&str> {
        self.run.as_ref().and_then(|run| run.environment.commit.as_deref()).or(self.bug().lead().commit.as_deref())
    }

    /// The patch, and whether a run verified it.
    pub fn patch(&self) -> Option<(&str, bool)> {
        let tested = self
            .run
            .as_ref()
            .filter(|run| run.verdict == Verdict::FixVerified)
            .and_then(|run| run.proof.patch.as_deref());
        tested.map(|patch| (patch, true)).or(self.case.suggested_patch().map(|patch| (patch, false)))
    }

    pub fn missing(&self) -> Vec<Part> {
        let has = |part: &Part| match part {
            Part::Description => true,
            Part::Tree => self.commit().is_some(),
            Part::Environment | Part::Log => self.run.is_some(),
            Part::Reproducer => self.run.as_ref().is_some_and(|run| run.minimized),
            Part::Origin => self.bug().origin.as_ref().is_some_and(|origin| origin.commit.is_some()),
            Part::Patch => self.patch().is_some_and(|(_, tested)| tested),
        };
        Part::ALL.iter().copied().filter(|part| !has(part)).collect()
    }

    /// The level of evidence, as sentences that hold no text from a model.
    pub fn evidence(&self) -> String {
        let mut evidence = match &self.run {
            None => "sketch: the hunter's argument, which no run here has shown.".to_owned(),
            Some(run) => {
                let shown = match run.verdict {
                    Verdict::FixVerified => "the proof fails every time, and passes with the patch".to_owned(),
                    Verdict::Reproduced => "the proof fails every time, through the cited code".to_owned(),
                    Verdict::Reached => {
                        "the proof runs the cited code and fails every time, but nothing ties the failure to it"
                            .to_owned()
                    }
                    _ => format!("the proof failed {} of {} times", run.failed, run.attempts),
                };
                let by = match run.reach {
                    Some(Reach::Tripwire) => " A tripwire showed that the cited code runs.",
                    Some(Reach::StackFrames) => {
                        " No tripwire could be planted; stack frames show that the cited code runs."
                    }
                    Some(Reach::Patch) => {
                        " No tripwire could be planted; only the patch ties the proof to the cited code."
                    }
                    None => "",
                };
                format!(
                    "{}: {shown}.{by}{}",
                    run.verdict,
                    if run.debug_only { " It is debug-only: a release build has no such overflow check." } else { "" }
                )
            }
        };
        if let Some(last) = self.bug().last_run.as_ref().filter(|last| last.verdict < Verdict::Flaky) {
            evidence.push_str(&format!(" Its last run was {}.", last.verdict));
        }
        if let Some(claimed) = self.bug().imported_run.as_ref().filter(|_| self.run.is_none()) {
            evidence.push_str(&format!(
                " Another ledger claims {}, which counts once `bugs repro` has run it here.",
                claimed.verdict
            ));
        }
        evidence
    }
}
