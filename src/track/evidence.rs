//! Running proofs for known bugs, and keeping what they show.

use crate::error::{Result, refusal, refuse};
use crate::finding::{Bug, Case, Change, Origin, Proof, Run, Whereabouts};
use crate::progress::Progress;
use crate::project::Project;
use crate::proof::{self, Bisection};
use crate::text;

/// Runs a proof against the bug's code wherever that now stands, and records the run.
pub fn prove(project: &Project, bug: &Bug, proof: Proof, who: &str, progress: &Progress) -> Result<Run> {
    let target = match bug.site.follow(&project.tree, &bug.citation)? {
        Whereabouts::Found(_, citation) | Whereabouts::Changed(_, citation) => citation,
        Whereabouts::Gone => bug.citation.clone(),
    };
    let mut run = proof::run(project, &target, proof, progress)?;
    let earlier =
        bug.best_run.as_ref().filter(|best| best.minimized).map(|best| project.ledger.run(&best.run)).transpose()?;
    run.minimized = earlier.is_some_and(|earlier| earlier.proof.files == run.proof.files);
    record(project, bug, &run, who)?;
    Ok(run)
}

fn record(project: &Project, bug: &Bug, run: &Run, who: &str) -> Result<()> {
    project.ledger.write(|| {
        project.ledger.add_run(run)?;
        project.ledger.record(&bug.id, who, Some(&run.reason), Change::Ran { run: run.summary() })
    })
}

/// The proof that shows most, with the member whose code it cites. Failing that, an imported one or the last tried.
pub fn stored_proof<'a>(project: &Project, case: &'a Case) -> Result<(&'a Bug, Run)> {
    let lesser =
        || case.members().find_map(|member| Some((member, member.imported_run.as_ref().or(member.last_run.as_ref())?)));
    let (member, summary) = case.best_run().or_else(lesser).ok_or_else(|| {
        refusal!(
            "{0} has only a sketch, and no proof to run. Type `/bugs complete {0}` to have an agent write one",
            case.bug.id
        )
    })?;
    Ok((member, project.ledger.run(&summary.run)?))
}

pub fn reproduce(project: &Project, case: &Case, who: &str, progress: &Progress) -> Result<Run> {
    let (member, stored) = stored_proof(project, case)?;
    prove(project, member, stored.proof, who, progress)
}

pub fn minimize(project: &Project, case: &Case, who: &str, progress: &Progress) -> Result<Run> {
    let (member, _) = stored_proof(project, case)?;
    let smaller = proof::minimize(project, &reproduce(project, case, who, progress)?, progress)?;
    record(project, member, &smaller, who)?;
    Ok(smaller)
}

/// Finds the origin by running the proof on earlier commits, and records it.
pub fn bisect(project: &Project, case: &Case, who: &str, progress: &Progress) -> Result<(Origin, Vec<String>)> {
    let (_, run) = stored_proof(project, case)?;
    if !case.verdict().is_some_and(crate::finding::Verdict::always_fails) {
        refuse!(
            "bisecting needs a proof that has failed every time on this machine. Try `bugs repro {}` first",
            case.bug.id
        );
    }
    let git = project.tree.require_git("bisecting")?;
    let (origin, untestable) = match proof::bisect(project, &run, progress)? {
        Bisection::Commit(commit) => {
            (super::origin::describe(git, &commit, "bisection with the proof".into())?, Vec::new())
        }
        Bisection::Range { first_failing, untestable } => {
            let method = format!(
                "bisection with the proof; the {} before it could not be tested, so one of those may be at fault",
                text::count(untestable.len(), "commit")
            );
            (super::origin::describe(git, &first_failing, method)?, untestable)
        }
        Bisection::BeyondHistory => return Ok((Origin::shallow(), Vec::new())),
    };
    project.ledger.record(&case.bug.id, who, None, Change::Traced { origin: origin.clone() })?;
    Ok((origin, untestable))
}
