//! Whether a proof runs the cited code, and whether its failure passes through it.

use std::ops::RangeInclusive;

use super::log::Diagnosis;
use super::snapshot::Snapshot;
use super::trial::Trial;
use super::tripwire;
use super::workspace::Overlay;
use crate::error::Result;
use crate::finding::{Failure, FailureKind, Frame, Reach};
use crate::source::{Citation, RelPath, SourceFile};
use crate::text;

pub enum Reached {
    /// With whether the failure passes through the cited code.
    By(Reach, bool),
    No,
    Unknown,
}

pub fn check(trial: &mut Trial, cited: &Cited, target: &Citation, failure: &Failure) -> Result<Reached> {
    // Past the end of the statement, and not to be guessed.
    let shift = cited.lines.end() - cited.lines.start() + 10 + getrandom::u32().unwrap_or(0) % 90;
    let in_stack = trial.passes_through(failure, cited, 0);
    let attempt_with = |trial: &mut Trial, source: String| {
        let original = trial.snapshot.read(&target.path).unwrap_or_default();
        let changes = Overlay::from([(target.path.clone(), text::encode_like(&original, source))]);
        if failure.is_exhaustion() {
            // Only to rebuild, which must not eat the command's time.
            trial.failing_control(&changes)?;
        }
        let attempt = trial.command(&changes)?;
        let stack_moved = in_stack && attempt.failure_that(|again| trial.passes_through(again, cited, shift)).is_some();
        Ok::<_, crate::error::Error>((attempt, stack_moved))
    };

    let signals = trial.workspace.places.signals.clone();
    if let Some(planted) = signals.and_then(|signals| tripwire::planted(&cited.file, target, &signals, shift)) {
        let (attempt, stack_moved) = attempt_with(trial, planted)?;
        let trips = attempt.execution.trips;
        if trips.fired {
            // Such an end unwinds nothing, so the tripwire still shows where it came.
            let ends_abruptly = |failure: &Failure| failure.is_exhaustion() || failure.kind == FailureKind::Signal;
            // The proof's own loop can call a harmless line again and again.
            let was_there = if failure.is_exhaustion() && trips.recurring { cited.is_in_loop } else { trips.inside };
            let died_there = was_there && ends_abruptly(failure) && attempt.failure().is_some_and(ends_abruptly);
            return Ok(Reached::By(Reach::Tripwire, stack_moved || died_there));
        }
        // If the tripwire broke the build, its silence means nothing.
        if !matches!(&attempt.diagnosis, Diagnosis::Broken(_)) {
            return Ok(Reached::No);
        }
    }
    let is_shown = in_stack
        && (failure.kind == FailureKind::Kernel || attempt_with(trial, tripwire::shifted(&cited.file, shift))?.1);
    Ok(if is_shown { Reached::By(Reach::StackFrames, true) } else { Reached::Unknown })
}

/// The cited code, in the snapshot.
pub struct Cited {
    file: SourceFile,
    /// The quote, and the whole statement at fault.
    lines: RangeInclusive<u32>,
    function: Option<String>,
    is_in_loop: bool,
}

impl Cited {
    pub fn of(snapshot: &Snapshot, target: &Citation) -> Option<Self> {
        let file = SourceFile::new(target.path.clone(), text::decode(&snapshot.read(&target.path)?)?);
        let outline = file.outline();
        let statement = outline.statement_in(&file, target.span(&file)).map(|index| &outline.statements[index]);
        let lines = statement.map_or(target.line..=target.end_line, |own| {
            own.first_line.min(target.line)..=own.last_line.max(target.end_line)
        });
        let function = statement.and_then(|own| own.function).map(|index| outline.functions[index].name.clone());
        let mut around =
            std::iter::successors(statement, |inner| inner.parent.map(|parent| &outline.statements[parent]));
        let is_in_loop = around.any(|outer| {
            text::pattern!(r"^('?\w+: *)?(for|foreach|while|loop|do|until)(?-u:\b)")
                .is_match(&file.text()[outer.bytes.clone()])
        });
        Some(Self { file, lines, function, is_in_loop })
    }
}

impl Trial<'_> {
    /// Whether a frame can be in this file of the tree.
    fn is_in(&self, frame: &Frame, path: &RelPath) -> bool {
        let Some(file) = frame.file.as_deref().map(|file| file.replace("%20", " ")) else { return false };
        let inside = std::path::Path::new(&file)
            .strip_prefix(&self.workspace.places.tree)
            .ok()
            .and_then(|inside| RelPath::new(inside.to_str()?).ok());
        match inside {
            Some(inside) => inside == *path,
            // A runner may mount the tree anywhere.
            None if file.starts_with('/') => {
                self.bench.sandbox.is_runner() && file.ends_with(&format!("/{}", path.as_str()))
            }
            None => path.ends_with(file.trim_start_matches("./").trim_start_matches("../")),
        }
    }

    /// Whether a stack passes through the cited lines, moved by `shift`, and did not fail in the proof's own code.
    pub fn passes_through(&self, failure: &Failure, cited: &Cited, shift: u32) -> bool {
        if failure.kind == FailureKind::Kernel {
            return self.bench.sandbox.is_runner()
                && failure.frames.iter().any(|frame| frame.function.is_some() && frame.function == cited.function);
        }
        let line_in = |frame: &Frame| frame.line.filter(|_| self.is_in(frame, &cited.file.path))?.checked_sub(shift);
        let is_the_proofs = |frame: &Frame| match line_in(frame) {
            Some(line) => line > cited.file.line_count(),
            None => self
                .proof
                .files
                .iter()
                .any(|file| !file.append && RelPath::new(&file.path).is_ok_and(|path| self.is_in(frame, &path))),
        };
        // Python's trace starts where the exception was caught. If that is the audited code, it was handled there.
        let was_handled = failure.kind == FailureKind::Exception
            && failure.frames.last().is_some_and(|outermost| {
                let is_entry =
                    outermost.function.as_deref().is_none_or(|name| name == "<module>" || name.starts_with("test"));
                outermost.file.as_deref().is_some_and(|file| file.ends_with(".py"))
                    && !is_entry
                    && !is_the_proofs(outermost)
            });
        if was_handled {
            return false;
        }
        let mut own = failure.frames.iter().take_while(|frame| !is_the_proofs(frame));
        own.any(|frame| line_in(frame).is_some_and(|line| cited.lines.contains(&line)))
    }
}
