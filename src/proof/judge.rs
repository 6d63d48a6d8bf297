//! From a proof to a verdict.

use std::cell::LazyCell;
use std::time::{Duration, Instant};

use super::bench::Bench;
use super::log::{self, Diagnosis};
use super::reach::{self, Cited, Reached};
use super::snapshot::Snapshot;
use super::staging::{Forbidden, Staged};
use super::trial::{Attempt, Trial};
use super::workspace::Overlay;
use crate::error::Result;
use crate::finding::{Environment, Failure, FailureKind, Proof, Reach, Run, Verdict};
use crate::patch::Patch;
use crate::progress::Progress;
use crate::project::Project;
use crate::source::{Citation, RelPath};
use crate::time::Moment;
use crate::{digest, text};

/// A quick or a flaky command is repeated up to this often.
const MOST_ATTEMPTS: u32 = 10;
const QUICK: Duration = Duration::from_secs(2);
const STORED_LOG_CHARS: usize = 100_000;

/// Runs a proof against the work tree. The run is not yet stored.
pub fn run(project: &Project, target: &Citation, proof: Proof, progress: &Progress) -> Result<Run> {
    let patch = proof.patch.as_deref().map(Patch::parse).transpose()?;
    let mut run = Run {
        id: digest::random("p", 6)?,
        at: Moment::now(),
        target: target.clone(),
        proof,
        verdict: Verdict::Unavailable,
        reason: String::new(),
        failure: None,
        reach: None,
        failed: 0,
        attempts: 0,
        debug_only: false,
        minimized: false,
        log: String::new(),
        environment: Environment { commit: project.tree.head(), ..Environment::default() },
    };
    let bench = match Bench::try_open(project, progress)? {
        Ok(bench) => bench,
        Err(unavailable) => return Ok(Run { reason: unavailable, ..run }),
    };
    let snapshot = bench.snapshot()?;
    let mut captured = None;
    (run.verdict, run.reason) = match Staged::of(&project.tree, &snapshot, &run.proof)? {
        Err(Forbidden(why)) => (Verdict::Invalid, why),
        Ok(staged) => {
            run.proof.files = staged.files();
            let mut trial = Trial::open(&bench, &snapshot, staged, run.proof.clone())?;
            let ruling = judge(&mut trial, &mut run, patch.as_ref())?;
            captured = trial.captured_config;
            ruling
        }
    };
    run.environment = bench.environment(&snapshot, &run.proof, captured);
    Ok(run)
}

type Ruling = (Verdict, String);

fn judge(trial: &mut Trial, run: &mut Run, patch: Option<&Patch>) -> Result<Ruling> {
    let progress = trial.bench.progress;
    let keep_log =
        |run: &mut Run, attempt: &Attempt| run.log = log::stored(&attempt.execution.output, STORED_LOG_CHARS);
    // The control goes first: it warms the build, so that the command's time is the command's own.
    progress.say("Running the proof");
    if let Some(control) = trial.failing_control(&Overlay::new())? {
        keep_log(run, &control);
        return Ok(match &control.diagnosis {
            Diagnosis::Unavailable(why) => (Verdict::Unavailable, why.clone()),
            _ => (Verdict::Invalid, format!("the control {}", control.describe())),
        });
    }

    // A command that passes never needs the file parsed.
    let (snapshot, target) = (trial.snapshot, run.target.clone());
    let cited = LazyCell::new(|| Cited::of(snapshot, &target));
    let repeats = trial.bench.project.settings.proof.repeats.max(1);
    let started = Instant::now();
    let mut hides_failure = false;
    loop {
        let attempt = trial.command(&Overlay::new())?;
        run.attempts += 1;
        if run.failure.is_none() || attempt.failure().is_none() && attempt.diagnosis != Diagnosis::Passed {
            keep_log(run, &attempt);
        }
        match attempt.diagnosis {
            Diagnosis::Unavailable(why) => return Ok((Verdict::Unavailable, why)),
            Diagnosis::Broken(why) => return Ok((Verdict::Invalid, why)),
            Diagnosis::Passed => hides_failure = log::shows_failure(&attempt.execution.output),
            Diagnosis::Failed(failure) if failure.is_exhaustion() && run.proof.control.is_none() => {
                return Ok((
                    Verdict::Invalid,
                    format!("it ends in `{}`, which counts only beside a `control` that finishes", failure.title),
                ));
            }
            Diagnosis::Failed(ref main) => {
                run.failed += 1;
                let is_at_cited =
                    |failure: &Failure| cited.as_ref().is_some_and(|cited| trial.passes_through(failure, cited, 0));
                run.failure.get_or_insert_with(|| attempt.failure_that(is_at_cited).unwrap_or_else(|| main.clone()));
            }
        }
        let is_mixed = run.failed > 0 && run.failed < run.attempts;
        let is_slow_hang = run.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Hang);
        let wants_more =
            repeats > 1 && run.attempts < MOST_ATTEMPTS && (started.elapsed() < QUICK || (is_mixed && !is_slow_hang));
        if run.attempts >= if is_slow_hang { repeats.min(2) } else { repeats } && !wants_more {
            break;
        }
    }
    let Some(failure) = run.failure.clone() else {
        let hint = if hides_failure {
            ". Its output shows a failure, so a pipe or a later command may hide the exit status"
        } else {
            ""
        };
        return Ok((Verdict::NotReproduced, format!("the command passes{hint}")));
    };
    run.debug_only = is_debug_only(trial.snapshot, &run.proof, &run.target, &failure);

    progress.say("Checking that the proof reaches the cited code");
    let Some(cited) = &*cited else {
        return Ok((
            Verdict::Invalid,
            format!("the cited code is not reached: {} is ignored or gone, so the sandbox lacks it", run.target.path),
        ));
    };
    let reach = reach::check(trial, cited, &run.target, &failure)?;
    if matches!(reach, Reached::No) {
        return Ok((
            Verdict::Invalid,
            format!("the cited code is not reached: a tripwire at {} never fired", run.target),
        ));
    }
    let is_flaky = run.failed < run.attempts;
    let patch_problem = match patch.filter(|_| !is_flaky).map(|patch| trial.staged.patched(trial.snapshot, patch)) {
        Some(Ok((patched, exact))) => {
            progress.say("Testing the patch");
            run.proof.patch = Some(exact);
            // If nothing ties the failure to the cited code, a patch elsewhere shows that the fault is elsewhere.
            if patched.contains_key(&run.target.path) || matches!(reach, Reached::By(_, true)) {
                Some(trial.patch_problem(&patched)?)
            } else {
                Some(Some("it does not touch the cited file".into()))
            }
        }
        Some(Err(problem)) => Some(Some(problem)),
        None => None,
    };
    let is_fixed = patch_problem == Some(None);
    let patch_note =
        patch_problem.flatten().map(|problem| format!(". The patch does not count: {problem}")).unwrap_or_default();
    let is_tied;
    (run.reach, is_tied) = match reach {
        Reached::By(evidence, is_tied) => (Some(evidence), is_tied),
        _ if is_fixed => (Some(Reach::Patch), false),
        _ => {
            return Ok((
                Verdict::Invalid,
                format!(
                    "the cited code is not shown to be reached: no tripwire can be planted at {}, and no stack frame is there. Cite a statement inside a function, or give a patch{patch_note}",
                    run.target
                ),
            ));
        }
    };
    let title = match failure.kind {
        // It may be slow and not endless.
        FailureKind::Hang => {
            format!("{}, under a limit of {} s", failure.title, trial.bench.timeout(&run.proof).as_secs())
        }
        _ => failure.title.clone(),
    };
    Ok(match (is_flaky, is_fixed, is_tied) {
        (true, ..) => (Verdict::Flaky, format!("it failed {} of {} times ({title})", run.failed, run.attempts)),
        (_, true, _) => (Verdict::FixVerified, format!("it fails every time ({title}), and passes with the patch")),
        (_, _, true) => {
            (Verdict::Reproduced, format!("it fails every time ({title}), through the cited code{patch_note}"))
        }
        _ => (
            Verdict::Reached,
            format!(
                "it runs the cited code and fails every time ({title}), but not there. A patch that makes it pass would tie the two{patch_note}"
            ),
        ),
    })
}

/// An arithmetic overflow panics only with overflow checks, which a release build lacks unless it asks for them.
fn is_debug_only(snapshot: &Snapshot, proof: &Proof, target: &Citation, failure: &Failure) -> bool {
    let is_overflow = ["add", "subtract", "multiply", "negate", "shift left", "shift right"]
        .iter()
        .any(|verb| failure.title.contains(&format!("attempt to {verb} with overflow")));
    let fails_in_release = proof.command.contains("--release") && !proof.command.contains("overflow");
    let checks_in_release = |folder: RelPath| {
        let manifest: toml::Table = text::decode(&snapshot.read(&folder.join("Cargo.toml").ok()?)?)?.parse().ok()?;
        manifest.get("profile")?.get("release")?.get("overflow-checks")?.as_bool()
    };
    is_overflow && !target.path.ancestors().any(|folder| checks_in_release(folder) == Some(true)) && !fails_in_release
}
