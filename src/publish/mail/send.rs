//! Sending: within each recipient's daily limit, and never twice.

use super::transport::{Failure, Transport};
use super::{Check, Draft, Standing};
use crate::error::{Result, refuse};
use crate::finding::{Case, Change, Status};
use crate::ledger::DeliveryState;
use crate::project::Project;
use crate::publish::embargo;
use crate::time::Moment;

const DAY_MICROS: i64 = 86_400_000_000;

#[derive(Clone, Copy, Default)]
pub struct Overrides {
    pub unreproduced: bool,
    /// The person has looked at what the checks found, and it is neither a fix nor a report.
    pub despite_checks: bool,
}

/// Refuses a mail that must not go, before the person is asked.
pub fn check_sendable(
    project: &Project,
    case: &Case,
    draft: &Draft,
    checks: &[Check],
    overrides: Overrides,
) -> Result<()> {
    let (id, settings) = (&case.bug.id, project.home.settings_file.display());
    if !case.bug.status.is_open() && case.bug.status != Status::Upstream {
        refuse!("{id} is {}. Only a verified, unfixed bug is reported", case.bug.status);
    }
    match (draft.to(), draft.is_public) {
        ([], true) => refuse!(
            "no suggested recipient has opted in. Add one to `mail.recipients` in {settings}, and name any other with --to"
        ),
        ([], false) => refuse!(
            "{id} is under embargo, so its mail can go only to the security contact. Set `mail.security_contact` in {settings}"
        ),
        _ => check_limits(project, draft)?,
    }
    if !case.is_reproduced() && !overrides.unreproduced {
        refuse!("{id} was never reproduced. Type `/bugs complete {id}` first, or send it as it is with --unreproduced");
    }
    if checks.iter().any(|check| check.standing == Standing::Found) && !overrides.despite_checks {
        refuse!("{id} may already be fixed or reported: see above. If it is neither, send it with --despite-checks");
    }
    Transport::of(project).map(drop)
}

fn check_limits(project: &Project, draft: &Draft) -> Result<()> {
    let (ledger, limit) = (&project.ledger, project.settings.mail.daily_limit);
    // A report of a bug that has since been merged into this one is a report of this one.
    let case = ledger.case(ledger.bug(&draft.bug)?)?;
    let events = case.members().flat_map(|member| &member.history);
    let already: Vec<&String> = events
        .filter_map(|event| if let Change::Reported { to } = &event.change { Some(to) } else { None })
        .flatten()
        .collect();
    for to in draft.to() {
        let earlier = case.members().find_map(|member| ledger.delivery(&member.id, to.as_str()).transpose());
        match earlier.transpose()? {
            Some(earlier) if earlier.state == DeliveryState::InDoubt => {
                refuse!(
                    "a send of {} to {to} was cut off at {}, and may have arrived, so it is not sent again. If it did not, send `bugs mail draft` yourself",
                    draft.bug,
                    earlier.at
                )
            }
            Some(earlier) => refuse!("{} was already sent to {to}, at {}", draft.bug, earlier.at),
            None if already.iter().any(|known| known.eq_ignore_ascii_case(to.as_str())) => {
                refuse!("{} was already reported to {to}", draft.bug)
            }
            None if ledger
                .deliveries_since(to.as_str(), Moment::from_micros(Moment::now().micros() - DAY_MICROS))?
                >= limit =>
            {
                refuse!("{to} has had the daily limit of {limit} in the last 24 hours. Send this one later")
            }
            None => {}
        }
    }
    Ok(())
}

pub fn send(project: &Project, draft: &Draft) -> Result<()> {
    let (ledger, transport) = (&project.ledger, Transport::of(project)?);
    transport.check_connection()?;
    let set = |state| draft.to().iter().try_for_each(|to| ledger.set_delivery(&draft.bug, to.as_str(), state));
    // Checked again under the lock: the person may have taken a while, and others may be sending.
    ledger.write(|| {
        if draft.is_public && !embargo::is_public(project, &ledger.bug(&draft.bug)?)? {
            refuse!("{} has been put under embargo meanwhile. Nothing was sent", draft.bug);
        }
        check_limits(project, draft)?;
        set(Some(DeliveryState::InDoubt))
    })?;
    match transport.deliver(draft) {
        Ok(()) => ledger.write(|| {
            set(Some(DeliveryState::Sent))?;
            ledger.record(
                &draft.bug,
                &project.user(),
                None,
                Change::Reported { to: draft.to().iter().map(ToString::to_string).collect() },
            )
        }),
        Err(Failure::Rejected(why)) => {
            ledger.write(|| set(None))?;
            refuse!("the mail was not sent: {why}")
        }
        Err(Failure::Unknown(why)) => {
            refuse!("the send was cut off ({why}). The mail may have arrived, so it will not be sent again")
        }
    }
}
