//! What a verdict must show before it is recorded.

use schemars::JsonSchema;
use serde::Deserialize;

use super::Caller;
use super::submit::within;
use crate::error::{Result, refusal, refuse};
use crate::finding::{Attacker, Bug, Change, Event, Severity, Status, Verification};
use crate::ledger::{Audit, Reading};
use crate::project::Project;
use crate::source::{Citation, SourceFile};
use crate::words::word_enum;
use crate::{text, track};

const MAX_TEXT_CHARS: usize = 10_000;

word_enum! {
    Ruling { Confirmed = "confirmed", Discarded = "discarded", Duplicate = "duplicate", Upstream = "upstream", Split = "split", Unmerge = "unmerge" }
}

#[derive(Debug, Deserialize, JsonSchema)]
pub struct VerdictArgs {
    /// The bug's id.
    pub finding: String,
    pub verdict: Ruling,
    pub severity: Option<Severity>,
    /// Who can trigger it.
    pub attacker: Option<Attacker>,
    /// How untrusted input reaches the line. Required to confirm a Critical or High.
    pub data_flow: Option<String>,
    /// The guards looked for. Required to confirm a Critical or High. When discarding, cite each as path:line.
    pub guards: Option<String>,
    pub reason: Option<String>,
    /// With duplicate: the bug to merge this one into.
    pub duplicate_of: Option<String>,
    /// With split: the sighting that is another bug. By default the latest.
    pub sighting: Option<String>,
}

/// Records one verdict, and returns the bug as it now stands.
pub fn record(project: &Project, caller: &Caller, audit: &Audit, args: VerdictArgs) -> Result<Bug> {
    let ledger = &project.ledger;
    let bug = ledger.bug_named(&args.finding)?;
    let is_from_here =
        |event: &Event| matches!(&event.change, Change::Sighted { sighting } if sighting.audit == audit.id);
    if !ledger.case(bug.clone())?.members().flat_map(|member| &member.history).any(is_from_here) {
        refuse!("{} is not a finding of this audit. Only the audit whose hunter reported it can judge it", bug.id);
    }
    if let Some(own) = caller.finding.as_ref().filter(|own| *own != bug.id.as_str()) {
        refuse!("this verifier judges {own} only");
    }
    let checked = |field, value| text::stated(value).map(|value| within(field, value, MAX_TEXT_CHARS)).transpose();
    let (data_flow, guards, reason) =
        (checked("data_flow", args.data_flow)?, checked("guards", args.guards)?, checked("reason", args.reason)?);
    let who = caller.role.as_str();

    let (change, why) = match args.verdict {
        // A verdict sent again after the fix must not undo it.
        Ruling::Confirmed if bug.status == Status::Fixed => return Ok(bug),
        Ruling::Confirmed => {
            let earlier = bug
                .verification
                .clone()
                .filter(|_| bug.status.is_open() && args.severity.is_none_or(|severity| severity <= bug.severity));
            let severity = args.severity.unwrap_or(bug.severity);
            let (data_flow, guards) = match earlier {
                Some(earlier) => (data_flow.or(earlier.data_flow), guards.or(earlier.guards)),
                None => (data_flow, guards),
            };
            let change = Change::Confirmed { severity, data_flow, guards };
            if !is_repeat(&bug, &change, reason.as_deref()) {
                check_confirmation(project, audit, &bug, &change, reason.is_some())?;
            }
            (change, reason)
        }
        Ruling::Discarded => {
            let why =
                [reason, guards].into_iter().flatten().reduce(|reason, guards| format!("{reason} Guards: {guards}"));
            (track::dismissal(&project.tree, &bug, why.as_deref().unwrap_or_default())?, why)
        }
        Ruling::Duplicate => {
            let other = text::stated(args.duplicate_of)
                .ok_or_else(|| refusal!("the verdict `duplicate` needs `duplicate_of`"))?;
            let merger = track::merger(project, &bug, &other)?;
            carry_over(project, &bug, &ledger.primary(ledger.bug_named(&other)?)?, who)?;
            (merger, reason)
        }
        Ruling::Upstream => (Change::Upstream, reason),
        Ruling::Unmerge if bug.status == Status::Duplicate => (Change::Reopened, reason),
        Ruling::Unmerge => return Ok(bug),
        Ruling::Split => {
            return track::split(project, &bug, text::stated(args.sighting).as_deref(), who, reason.as_deref());
        }
    };
    if !is_repeat(&bug, &change, why.as_deref()) {
        ledger.record(&bug.id, who, why.as_deref(), change)?;
    }
    if let Some(attacker) = args.attacker.filter(|attacker| bug.attacker != Some(*attacker)) {
        ledger.record(&bug.id, who, None, Change::Exposed { attacker })?;
    }
    ledger.bug(&bug.id)
}

/// A merge must not make a live bug vanish, or a verified one look milder than it is.
fn carry_over(project: &Project, merged: &Bug, primary: &Bug, who: &str) -> Result<()> {
    if primary.status == Status::Fixed && merged.awaits_triage {
        refuse!(
            "{} is fixed, so a bug that is still in the code is not its duplicate. Confirm or discard {}",
            primary.id,
            merged.id
        );
    }
    let is_weaker =
        primary.status == Status::Unverified || (primary.status.is_open() && primary.severity < merged.severity);
    match merged.verification.clone().filter(|_| merged.status.is_open() && is_weaker) {
        Some(Verification { data_flow, guards, .. }) => {
            let why = format!("verified as {}, which was merged into it", merged.id);
            project.ledger.record(
                &primary.id,
                who,
                Some(&why),
                Change::Confirmed { severity: merged.severity, data_flow, guards },
            )
        }
        None => Ok(()),
    }
}

/// Whether the bug already stands as this verdict would leave it.
fn is_repeat(bug: &Bug, change: &Change, why: Option<&str>) -> bool {
    let mut rulings = bug.history.iter().rev().filter(|event| event.change.is_ruling());
    !bug.awaits_triage
        && bug.flagged.is_none()
        && rulings.next().is_some_and(|last| last.change == *change && last.why.as_deref() == why)
}

fn check_confirmation(project: &Project, audit: &Audit, bug: &Bug, change: &Change, has_reason: bool) -> Result<()> {
    let id = &bug.id;
    let Some((file, cited)) = track::present_citation(&project.tree, bug)? else {
        refuse!(
            "the code that {id} cites at {} has changed since it was reported. Read it again; discard the finding or hunt the file anew",
            bug.citation
        );
    };
    if let Some(run) = bug.last_run.as_ref().filter(|run| run.verdict.speaks_against() && !has_reason) {
        refuse!(
            "the last proof run of {id} was `{}`. To confirm it anyway give a `reason`, which the report will print",
            run.verdict
        );
    }
    if let Change::Confirmed { severity, data_flow, guards } = change
        && severity.is_serious()
    {
        if !was_read(project, audit, &file, &cited)? {
            refuse!(
                "{id} is {severity}, and has not been read at its present content. Call read_cited_lines with `finding` and `audit` first"
            );
        }
        if data_flow.is_none() || guards.is_none() {
            refuse!(
                "{id} is {severity}. To confirm it, state `data_flow` (how untrusted input reaches the line) and `guards` (the checks you looked for)"
            );
        }
    }
    Ok(())
}

pub fn was_read(project: &Project, audit: &Audit, file: &SourceFile, cited: &Citation) -> Result<bool> {
    project.ledger.was_read(&Reading {
        audit: &audit.id,
        path: &file.path,
        content: &file.content_id(),
        lines: (cited.line, cited.line),
    })
}
