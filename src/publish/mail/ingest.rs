//! Replies: linking each to its bug, and applying its commands.

use std::path::Path;

use mail_parser::Message;
use serde::Serialize;

use super::words::own_words;
use super::{Address, Command, ID_HEADER, commands, mailbox};
use crate::error::{Error, Result, refuse};
use crate::finding::{Bug, BugId, Change, Commit, Status};
use crate::ledger::Filter;
use crate::project::Project;
use crate::publish::embargo;
use crate::{digest, text, track};

#[derive(Serialize)]
pub struct Ingested {
    pub id: BugId,
    pub from: Address,
    /// What came of each command.
    pub commands: Vec<String>,
}

struct Reply {
    id: String,
    date: i64,
    from: Address,
    subject: String,
    /// The ids that its addresses, its thread and its text hold, surest first.
    bugs: Vec<BugId>,
    commands: Vec<Command>,
}

/// Reads the replies that are new, oldest first. Reading a mailbox again changes nothing.
pub fn ingest(project: &Project, mailbox: &Path) -> Result<Vec<Ingested>> {
    let own = project.settings.report.address.as_deref().map(Address::parse).transpose()?;
    let mut replies = Vec::new();
    mailbox::read(mailbox, |mail| replies.extend(Reply::of(&mail, own.as_ref())))?;
    replies.sort_by_key(|reply| reply.date);
    replies.iter().filter_map(|reply| project.ledger.write(|| apply(project, reply)).transpose()).collect()
}

impl Reply {
    fn of(mail: &Message, own: Option<&Address>) -> Option<Self> {
        let from = Address::parse(mail.from()?.first()?.address()?).ok()?;
        if mail.header(ID_HEADER).is_some() || (from.untagged().1.is_some() && Some(&from.untagged().0) == own) {
            return None;
        }
        let body = own_words(mail);
        let recipients = [mail.to(), mail.cc()]
            .into_iter()
            .flatten()
            .flat_map(|list| list.iter())
            .filter_map(|to| Address::parse(to.address()?).ok());
        let tags = recipients.filter_map(|to| to.untagged().1.map(str::to_owned));
        let thread = [mail.in_reply_to(), mail.references()].into_iter().filter_map(|ids| ids.as_text_list()).flatten();
        let in_thread = thread.filter_map(|id| Some(id.strip_prefix("bugs-")?.split(['.', '@']).next()?.to_owned()));
        let in_trailer = body
            .lines()
            .filter(|line| line.contains("Reported-by:"))
            .filter_map(|line| Some(line.split_once('+')?.1.split('@').next()?.to_owned()));
        Some(Self {
            id: digest::of([mail.message_id().map_or(mail.raw_message(), str::as_bytes), from.as_str().as_bytes()], 20),
            date: mail.date().map_or(0, mail_parser::DateTime::to_timestamp),
            subject: text::brief(mail.subject().unwrap_or_default(), 200),
            bugs: tags.chain(in_thread).chain(in_trailer).filter_map(|id| id.try_into().ok()).collect(),
            commands: commands(&body),
            from,
        })
    }
}

fn apply(project: &Project, reply: &Reply) -> Result<Option<Ingested>> {
    let (ledger, mail, who) = (&project.ledger, &project.settings.mail, reply.from.as_str());
    let Some(bug) = reply.bugs.iter().find_map(|id| ledger.find_bug(id).transpose()).transpose()? else {
        return Ok(None);
    };
    let received = Change::Replied { message: reply.id.clone() };
    if bug.history.iter().any(|event| event.change == received) {
        return Ok(None);
    }
    ledger.record(&bug.id, who, Some(&reply.subject), received)?;
    let is_allowed = Address::all(&mail.allowed_senders)?.contains(&reply.from);
    // Whoever gets the mail may always stop it.
    let is_recipient = Address::all(&mail.recipients)?.contains(&reply.from);
    let mut outcomes = Vec::new();
    for command in &reply.commands {
        let change = if is_allowed || (is_recipient && *command == Command::Uncc) {
            change(project, &ledger.bug(&bug.id)?, command, &reply.from)
        } else {
            Err(Error::Refused("the sender is not in `mail.allowed_senders`".into()))
        };
        outcomes.push(match change {
            Ok(change) => {
                let label = change.label();
                ledger.record(&bug.id, who, Some("by mail"), change).map(|()| label)?
            }
            Err(Error::Refused(why)) => format!("ignored: {why}"),
            Err(error) => return Err(error),
        });
    }
    Ok(Some(Ingested { id: bug.id, from: reply.from.clone(), commands: outcomes }))
}

fn change(project: &Project, bug: &Bug, command: &Command, from: &Address) -> Result<Change> {
    // Such a bug is hidden only by its status, so changing that would publish it.
    if *command != Command::Uncc && bug.clearance.is_some() && !embargo::is_public(project, bug)? {
        refuse!("that could publish it, which a reply cannot. Use `bugs mark`");
    }
    Ok(match command {
        Command::Fix(_) if bug.status == Status::Fixed => refuse!("it is already fixed"),
        Command::Fix(title) => {
            Change::FixPending { commit: Some(Commit { id: None, subject: commit_title(title).to_owned() }) }
        }
        Command::Dup(other) => track::merger(project, bug, &named_bug(project, other)?)?,
        Command::Invalid => Change::Dismissed { guards: Vec::new() },
        Command::Uncc => Change::Uncopied { address: from.to_string() },
        Command::Unfix if bug.status == Status::FixPending => Change::Reopened,
        Command::Undup if bug.status == Status::Duplicate => Change::Reopened,
        Command::Unfix | Command::Undup => refuse!("there is nothing to undo"),
        Command::Unknown(words) => refuse!("`{words}` is no command"),
    })
}

/// The title alone, also from `0123abcd ("title")`.
fn commit_title(written: &str) -> &str {
    written.split_once(" (\"").and_then(|(_, rest)| rest.strip_suffix("\")")).unwrap_or(written.trim_matches('"'))
}

/// The id of the bug that a reply names by its id or by its mail's subject.
fn named_bug(project: &Project, written: &str) -> Result<String> {
    if let Ok(bug) = project.ledger.bug_named(written) {
        return Ok(bug.id.to_string());
    }
    let mut title = written.trim_start_matches("Re:").trim();
    while let Some((_, rest)) = title.strip_prefix('[').and_then(|tagged| tagged.split_once(']')) {
        title = rest.trim();
    }
    let rows = project.ledger.list(&Filter::default())?;
    match rows
        .iter()
        .filter(|row| [title, written].contains(&text::brief(&row.title, 120).as_str()))
        .collect::<Vec<_>>()[..]
    {
        [only] => Ok(only.id.clone()),
        _ => refuse!("`{written}` names no one bug"),
    }
}
