//! Finding the commit at which a proof starts to fail, along first parents.

use std::collections::BTreeMap;

use super::bench::Bench;
use super::log::Diagnosis;
use super::snapshot::Snapshot;
use super::staging::Staged;
use super::trial::Trial;
use super::workspace::Overlay;
use crate::error::{Result, refuse};
use crate::finding::{Failure, Run};
use crate::git::Git;
use crate::progress::Progress;
use crate::project::Project;
use crate::text;

const MAX_REVISIONS_TRIED: usize = 80;

pub enum Bisection {
    /// The proof fails here and passes on the parent, or this is the first commit.
    Commit(String),
    /// Those before `first_failing` do not build or cannot run the proof, so any of `untestable` may be at fault.
    Range { first_failing: String, untestable: Vec<String> },
    /// It already fails where a shallow clone's history ends.
    BeyondHistory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Revision {
    Fails,
    Passes,
    Untestable,
}

pub fn bisect(project: &Project, run: &Run, progress: &Progress) -> Result<Bisection> {
    let git = project.tree.require_git("bisecting")?;
    let bench = Bench::open(project, progress)?;
    let start = run
        .environment
        .commit
        .as_deref()
        .and_then(|commit| git.commit(commit).ok())
        .map_or_else(|| git.commit("HEAD"), Ok)?;
    let mut line = git.first_parents(&start, None)?;
    if test(&bench, git, run, &start)? != Revision::Fails {
        refuse!(
            "the proof does not fail on commit {}, so the bug is in uncommitted work. Commit that, and run the proof again",
            text::start(&start, 12)
        );
    }
    loop {
        let (failing, passing) = search(&line, |commit| test(&bench, git, run, commit))?;
        let Some(found) = line.get(failing).cloned() else { refuse!("git lists no commits to bisect") };
        let untestable = line[failing + 1..passing].to_vec();
        if !untestable.is_empty() {
            return Ok(Bisection::Range { first_failing: found, untestable });
        }
        if git.is_shallow_boundary(&found) {
            return Ok(Bisection::BeyondHistory);
        }
        // A merge that brings the bug got it from its branch, unless the branch passes by itself.
        let branch = git.commit(&format!("{found}^2")).ok();
        match branch {
            Some(tip) if test(&bench, git, run, &tip)? == Revision::Fails => {
                line = git.first_parents(&tip, Some(&format!("{found}^1")))?;
            }
            _ => return Ok(Bisection::Commit(found)),
        }
    }
}

/// In a line of commits, newest and failing first: the oldest known to fail, and the newest older one known to pass (or the end).
fn search(line: &[String], mut test: impl FnMut(&str) -> Result<Revision>) -> Result<(usize, usize)> {
    let mut tried: BTreeMap<usize, Revision> = BTreeMap::new();
    let (mut failing, mut passing) = (0, line.len());
    while tried.len() < MAX_REVISIONS_TRIED {
        // Between the failing commit and the nearest untestable one first, then in the widest gap beyond.
        let bounds: Vec<usize> = [failing]
            .into_iter()
            .chain(tried.range(failing + 1..passing).map(|(at, _)| *at))
            .chain([passing])
            .collect();
        let gaps: Vec<&[usize]> = bounds.windows(2).filter(|gap| gap[1] - gap[0] > 1).collect();
        let nearest = gaps.first().filter(|gap| gap[0] == failing);
        let Some(gap) = nearest.or(gaps.iter().max_by_key(|gap| gap[1] - gap[0])) else { break };
        let middle = gap[0].midpoint(gap[1]);
        match *tried.entry(middle).or_insert(test(&line[middle])?) {
            Revision::Fails => failing = middle,
            Revision::Passes => passing = middle,
            Revision::Untestable => {}
        }
    }
    Ok((failing, passing))
}

fn test(bench: &Bench, git: &Git, run: &Run, commit: &str) -> Result<Revision> {
    bench.progress.say(&format!("Trying {}", text::start(commit, 12)));
    let snapshot = Snapshot::of_commit(bench.project, bench.warm.as_ref(), git, commit)?;
    let Ok(Ok(staged)) = Staged::of(&bench.project.tree, &snapshot, &run.proof) else {
        return Ok(Revision::Untestable);
    };
    let mut trial = Trial::open(bench, &snapshot, staged, run.proof.clone())?;
    if trial.failing_control(&Overlay::new())?.is_some() {
        return Ok(Revision::Untestable);
    }
    // The function's name may differ in an old revision; what went wrong may not.
    let what = |title: &str| title.rsplit_once(" in ").map_or(title, |(what, _)| what).to_owned();
    let is_known =
        |failure: &Failure| run.failure.as_ref().is_some_and(|known| what(&known.title) == what(&failure.title));
    let attempt = trial.command(&Overlay::new())?;
    Ok(match attempt.failure_that(is_known) {
        Some(_) => Revision::Fails,
        None if attempt.diagnosis == Diagnosis::Passed => Revision::Passes,
        None => Revision::Untestable,
    })
}
