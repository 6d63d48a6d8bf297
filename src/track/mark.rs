//! `bugs mark`: what a person may say of a bug.

use crate::error::{Result, refusal, refuse};
use crate::finding::{Attacker, Bug, Change, Clearance, Commit, Severity, Status};
use crate::project::Project;
use crate::text;
use crate::words::word_enum;

word_enum! {
    State {
        Open = "open",
        FixPending = "fix_pending",
        Fixed = "fixed",
        Invalid = "invalid",
        Duplicate = "duplicate",
        Upstream = "upstream",
        Split = "split",
        Public = "public",
        Disclosed = "disclosed",
        Embargoed = "embargoed",
        Reported = "reported",
        FixedUpstream = "fixed_upstream",
    }
}

#[derive(Default)]
pub struct Mark {
    pub state: Option<State>,
    /// The other bug for `duplicate`, the sighting for `split`, the commit for a fix, the recipient for `reported`.
    pub object: Option<String>,
    pub reason: Option<String>,
    pub overriding: bool,
    pub severity: Option<Severity>,
    pub attacker: Option<Attacker>,
    /// Empty to unassign.
    pub assignee: Option<String>,
    pub patch_reviewer: Option<String>,
}

/// Records all of a mark or none of it, and returns the bug as it then stands.
pub fn mark(project: &Project, id: &str, mark: Mark, who: &str) -> Result<Bug> {
    let ledger = &project.ledger;
    let reason = text::stated(mark.reason.clone());
    let bug = ledger.write(|| {
        let id = ledger.bug_named(id)?.id;
        let name = |name: String| text::stated(Some(text::brief(&name, 200)));
        let details = [
            mark.severity.map(|severity| Change::Rated { severity }),
            mark.attacker.map(|attacker| Change::Exposed { attacker }),
            mark.assignee.clone().map(|to| Change::Assigned { to: name(to) }),
            mark.patch_reviewer.clone().and_then(name).map(|by| Change::PatchReviewed { by }),
        ];
        if mark.state.is_none() && details.iter().all(Option::is_none) {
            refuse!(
                "give a state ({}), or one of --severity, --attacker, --assignee and --reviewed-by",
                State::WORDS.join(", ")
            );
        }
        details.into_iter().flatten().try_for_each(|change| ledger.record(&id, who, reason.as_deref(), change))?;
        let bug = ledger.bug(&id)?;
        match mark.state {
            None => return Ok(bug),
            Some(State::Split) => return super::split(project, &bug, mark.object.as_deref(), who, reason.as_deref()),
            Some(state) => {
                ledger.record(&id, who, reason.as_deref(), change(project, &bug, state, &mark, reason.as_deref())?)?
            }
        }
        // To a person "open" means real, also for a bug that no verdict has confirmed; but undoing a merge confirms nothing.
        let confirms = mark.state == Some(State::Open) && bug.status != Status::Duplicate;
        let bug = ledger.bug(&id)?;
        if confirms && bug.status == Status::Unverified {
            ledger.record(
                &id,
                who,
                reason.as_deref(),
                Change::Confirmed { severity: bug.severity, data_flow: None, guards: None },
            )?;
        }
        ledger.bug(&id)
    })?;
    if bug.status.is_open() && bug.origin.is_none() {
        super::note_origin(project, &bug)?;
    }
    Ok(bug)
}

fn change(project: &Project, bug: &Bug, state: State, mark: &Mark, reason: Option<&str>) -> Result<Change> {
    let commit = || {
        let resolve = |revision: &String| -> Result<Commit> {
            let git = project.tree.require_git("naming a commit")?;
            let id = git.commit(revision)?;
            Ok(Commit { subject: text::brief(&git.subject(&id)?, 300), id: Some(id) })
        };
        mark.object.as_ref().map(resolve).transpose()
    };
    Ok(match state {
        State::Open | State::Split => Change::Reopened,
        State::FixPending => Change::FixPending { commit: commit()? },
        State::Fixed => Change::Fixed { commit: commit()? },
        State::Invalid => super::dismissal(&project.tree, bug, reason.unwrap_or_default())?,
        State::Duplicate => {
            let other = mark
                .object
                .as_deref()
                .ok_or_else(|| refusal!("name the other bug: `bugs mark {} duplicate OTHER`", bug.id))?;
            super::merger(project, bug, other)?
        }
        State::Upstream => Change::Upstream,
        State::Public | State::Disclosed => {
            Change::Cleared { clearance: clearance(bug, state, mark.overriding, reason)? }
        }
        State::Embargoed => Change::Embargoed,
        State::Reported => Change::Reported { to: mark.object.iter().map(|to| text::brief(to, 200)).collect() },
        State::FixedUpstream => Change::FixedUpstream,
    })
}

/// The rule of the embargo: a serious bug is public only once disclosed, or by an override with a reason.
fn clearance(bug: &Bug, state: State, overriding: bool, reason: Option<&str>) -> Result<Clearance> {
    let id = &bug.id;
    if bug.status == Status::Unverified {
        refuse!(
            "{id} is unverified, and a claim that nobody has checked must not be published. If it is real, first run `bugs mark {id} open`"
        );
    }
    match (state, bug.severity.is_serious(), overriding) {
        (State::Disclosed, ..) => Ok(Clearance::Disclosed),
        // Clearing a disclosed bug again must not release its reproducer.
        _ if bug.clearance == Some(Clearance::Disclosed) => Ok(Clearance::Disclosed),
        (_, false, _) => Ok(Clearance::NoSecurityImpact),
        (_, true, true) if reason.is_some() => Ok(Clearance::Override),
        _ => refuse!(
            "{id} is {}, so it stays under embargo. Once its disclosure is complete run `bugs mark {id} disclosed`; to publish it sooner, add --override and --reason",
            bug.severity
        ),
    }
}
