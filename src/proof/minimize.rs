//! Delta debugging: shrinks a proof's files while the same failure stays.

use std::ops::Range;
use std::time::{Duration, Instant};

use super::bench::Bench;
use super::snapshot::Snapshot;
use super::staging::Staged;
use super::trial::Trial;
use super::workspace::Overlay;
use crate::error::{Result, refusal, refuse};
use crate::finding::{Failure, Proof, ProofFile, Run, Verdict};
use crate::patch::Patch;
use crate::progress::Progress;
use crate::project::Project;
use crate::source::{RelPath, SourceFile};

const BUDGET: Duration = Duration::from_secs(600);

/// A new run of the smallest proof found, judged in full. `original` must be a run on the present tree.
pub fn minimize(project: &Project, original: &Run, progress: &Progress) -> Result<Run> {
    let Some(failure) = original.failure.as_ref().filter(|_| original.verdict.always_fails()) else {
        refuse!(
            "only a proof that fails every time can be minimised, and this one is {}: {}",
            original.verdict,
            original.reason
        );
    };
    // A cheap test can let through a smaller proof that shows less. Then the patch must vouch for each step.
    for with_patch in [false, true] {
        let files = shrink(project, original, failure, with_patch, progress)?;
        let run = super::run(project, &original.target, Proof { files, ..original.proof.clone() }, progress)?;
        if run.verdict >= original.verdict {
            return Ok(Run { minimized: true, ..run });
        }
        if original.verdict != Verdict::FixVerified {
            break;
        }
    }
    refuse!("every smaller proof showed less than the original, which stays as it is")
}

fn shrink(
    project: &Project,
    original: &Run,
    failure: &Failure,
    with_patch: bool,
    progress: &Progress,
) -> Result<Vec<ProofFile>> {
    let bench = Bench::open(project, progress)?;
    let snapshot = bench.snapshot()?;
    let staged =
        Staged::of(&project.tree, &snapshot, &original.proof)?.map_err(|forbidden| refusal!("{}", forbidden.0))?;
    let patch = original.proof.patch.as_deref().filter(|_| with_patch).map(Patch::parse).transpose()?;
    let patched = patch.and_then(|patch| staged.patched(&snapshot, &patch).ok()).map(|(patched, _)| patched);
    let trial = Trial::open(&bench, &snapshot, staged, original.proof.clone())?;
    let mut shrinker = Shrinker {
        project,
        snapshot: &snapshot,
        trial,
        failure,
        patched,
        files: original.proof.files.clone(),
        started: Instant::now(),
    };
    for index in (0..shrinker.files.len()).rev() {
        let mut without = shrinker.files.clone();
        without.remove(index);
        if !shrinker.accept(without)? {
            shrinker.shrink_file(index)?;
        }
    }
    Ok(shrinker.files)
}

struct Shrinker<'a> {
    project: &'a Project,
    snapshot: &'a Snapshot,
    trial: Trial<'a>,
    failure: &'a Failure,
    patched: Option<Overlay>,
    files: Vec<ProofFile>,
    started: Instant,
}

impl Shrinker<'_> {
    /// Whole statements first, largest first, since lines alone break the syntax; then ever shorter runs of lines.
    fn shrink_file(&mut self, index: usize) -> Result<()> {
        loop {
            let before = self.files[index].content.len();
            let mut lines: Vec<Option<String>> =
                self.files[index].content.split_inclusive('\n').map(|line| Some(line.to_owned())).collect();
            let file = SourceFile::new(RelPath::new(&self.files[index].path)?, self.files[index].content.clone());
            let statements =
                file.outline().statements.iter().filter(|statement| statement.last_line > statement.first_line);
            let mut cuts: Vec<Range<usize>> =
                statements.map(|statement| statement.first_line as usize - 1..statement.last_line as usize).collect();
            // With the attribute or decorator above it.
            let marked = cuts
                .iter()
                .filter(|cut| cut.start > 0 && file.line(cut.start as u32).trim_start().starts_with(['#', '@']));
            cuts.extend(marked.map(|cut| cut.start - 1..cut.end).collect::<Vec<_>>());
            cuts.sort_by_key(|cut| std::cmp::Reverse(cut.len()));
            let sizes = std::iter::successors(Some(lines.len().div_ceil(2).max(1)), |size| {
                (*size > 1).then(|| size.div_ceil(2))
            });
            let total = lines.len();
            cuts.extend(
                sizes
                    .flat_map(|size| (0..total).step_by(size).rev().map(move |start| start..(start + size).min(total))),
            );
            for cut in cuts {
                if lines[cut.clone()].iter().flatten().all(|line| line.trim().is_empty()) {
                    continue;
                }
                let mut fewer = lines.clone();
                fewer[cut].fill(None);
                let mut files = self.files.clone();
                files[index].content = fewer.iter().flatten().map(String::as_str).collect();
                if self.accept(files)? {
                    lines = fewer;
                }
            }
            if self.files[index].content.len() == before {
                return Ok(());
            }
        }
    }

    /// Keeps `files` if the command still fails in the same way, and the control still passes.
    fn accept(&mut self, files: Vec<ProofFile>) -> Result<bool> {
        if self.started.elapsed() > BUDGET {
            return Ok(false);
        }
        let proof = Proof { files, ..Proof::default() };
        let Ok(staged) = Staged::of(&self.project.tree, self.snapshot, &proof)? else { return Ok(false) };
        self.trial.staged = staged;
        let lines: usize = self.files.iter().map(|file| file.content.lines().count()).sum();
        self.trial.bench.progress.say(&format!("Minimising: {lines} lines left"));
        let innermost = |failure: &Failure| failure.frames.first().map(|frame| frame.file.clone());
        let is_same = |failure: &Failure| {
            failure.title == self.failure.title
                && (failure.is_exhaustion() || innermost(failure) == innermost(self.failure))
        };
        let holds = self.trial.failing_control(&Overlay::new())?.is_none()
            && self.trial.command(&Overlay::new())?.failure_that(is_same).is_some()
            && self.patched.as_ref().map(|patched| self.trial.patch_problem(patched)).transpose()?.flatten().is_none();
        if holds {
            self.files = proof.files;
        }
        Ok(holds)
    }
}
