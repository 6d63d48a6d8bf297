//! A report as a short plain-text mail.

use std::fmt::Write;

use mail_builder::MessageBuilder;
use mail_builder::headers::raw::Raw;
use mail_builder::mime::MimePart;

use super::{Address, ID_HEADER, suggestions};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::finding::{BugId, Case};
use crate::patch::Patch;
use crate::project::Project;
use crate::publish::embargo::{Embargo, PublicBug};
use crate::publish::sheet::{Content, Options, Sheet};
use crate::report::{Dossier, Part};
use crate::{digest, proof, text};

const WIDTH: usize = 72;
const LOG_CHARS: usize = 3_000;
const REPRODUCER_CHARS: usize = 20_000;
/// RFC 5322 allows 998 bytes.
const LONGEST_LINE: usize = 990;

/// A mail and its recipients. Its two constructors are the embargo's rule for mail.
pub struct Draft {
    pub bug: BugId,
    pub from: Address,
    to: Vec<Address>,
    pub is_public: bool,
    /// With `\n` line ends, as `git apply` and `sendmail` want them.
    pub message: String,
}

impl Draft {
    /// By default to the suggested recipients who have opted in, or under embargo to the security contact.
    pub fn of(project: &Project, case: &Case, asked: &[String], with_reproducer: bool) -> Result<Self> {
        let (bug, mail, mut asked) = (&case.bug, &project.settings.mail, Address::all(asked)?);
        asked.sort();
        asked.dedup();
        let contact = mail.security_contact.as_deref().map(Address::parse).transpose()?;
        let Some(public) = Embargo::of(project)?.public_bug(project, &bug.id, with_reproducer)? else {
            if let Some(other) = asked.iter().find(|address| Some(*address) != contact.as_ref()) {
                refuse!(
                    "{} is under embargo, so its mail can go only to `mail.security_contact`, not to {other}",
                    bug.id
                );
            }
            let dossier = Dossier::of(&project.ledger, case.clone())?;
            return Self::compose(
                project,
                &Sheet::of(&dossier, &Options::outgoing(project, with_reproducer), |text| text),
                contact.into_iter().collect(),
                false,
            );
        };
        let opted_in: Vec<Address> = Address::all(&mail.recipients)?.into_iter().chain(contact).collect();
        let has_left = |address: &Address| bug.uncopied.iter().any(|left| left == address.as_str());
        if let Some(other) = asked.iter().find(|address| !opted_in.contains(address) || has_left(address)) {
            refuse!(
                "{other} has not opted in to this mail. Ask them first, then add them to `mail.recipients` in {}",
                project.home.settings_file.display()
            );
        }
        let suggested = suggestions(&project.tree, &bug.citation.path).into_iter().map(|(address, _)| address);
        let to = if asked.is_empty() {
            suggested.filter(|address| opted_in.contains(address) && !has_left(address)).collect()
        } else {
            asked
        };
        Self::for_anyone(project, &public, to)
    }

    pub fn to(&self) -> &[Address] {
        &self.to
    }

    fn for_anyone(project: &Project, bug: &PublicBug, to: Vec<Address>) -> Result<Self> {
        Self::compose(project, bug.sheet(), to, true)
    }

    fn compose(project: &Project, sheet: &Sheet, to: Vec<Address>, is_public: bool) -> Result<Self> {
        let report = &project.settings.report;
        let from = report.address_for(sheet.id.as_str()).ok_or_else(|| {
            refusal!(
                "mail needs a sender. Set `address` and `name` under [report] in {}",
                project.home.settings_file.display()
            )
        })?;
        let from = Address::parse(&from)?;
        let text =
            MimePart::new("text/plain; charset=utf-8", body(project, sheet).into_bytes()).transfer_encoding("8bit");
        // Archives drop a second mail with one id, and a report may go to a list after the security contact.
        let recipients = digest::of(to.iter().map(Address::as_str), 8);
        // A reader would decode an encoded word, and with it any line break inside.
        let subject = format!("[bugs] [{}] {}", text::clip(&sheet.component, 30), text::clip(&sheet.title, 120))
            .replace("=?", "= ?");
        let mut builder = MessageBuilder::new()
            .from((text::brief(report.sender_name(), 60), from.to_string()))
            .message_id(format!("bugs-{}.{recipients}@{}", sheet.id, from.domain()))
            .header(ID_HEADER, Raw::new(sheet.id.to_string()))
            .body(text);
        if !to.is_empty() {
            builder = builder.to(to.iter().map(Address::to_string).collect::<Vec<_>>());
        }
        // The builder encodes any long subject, which the person who is asked to send it could not read.
        let mut message = String::new();
        if subject.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            message = format!("Subject: {subject}\n");
        } else {
            builder = builder.subject(subject);
        }
        message += &builder.write_to_string().doing("write the mail")?.replace("\r\n", "\n");
        Ok(Self { bug: sheet.id.clone(), from, to, is_public, message })
    }
}

/// Summary first. All text from a model or a log is indented, so none of it can pass for a trailer, a command or a diff.
fn body(project: &Project, sheet: &Sheet) -> String {
    let function = if sheet.symbol.is_empty() { String::new() } else { format!(", in {}", sheet.symbol) };
    let mut body = format!(
        "Hello,\n\nA language model found this bug ({}):\n\n{}\n",
        sheet.severity,
        prose(&format!("{}:{}{function}", sheet.path, sheet.line))
    );
    let data_flow = sheet.data_flow.as_ref().map(|flow| format!("Data flow: {flow}"));
    body.extend(
        [Some(&sheet.title), Some(&sheet.impact), data_flow.as_ref()]
            .into_iter()
            .flatten()
            .map(|text| prose(&text::clip(text, 1_200)) + "\n"),
    );
    let untested = if sheet.crash.is_some() {
        "Nothing else was tested: no other configuration, and no test suite."
    } else {
        "Nothing was tested."
    };
    let _ = writeln!(body, "Evidence:\n{}", prose(&format!("{} {untested}", sheet.evidence)));
    let mut section = |heading: &str, part: Part, shorten: &dyn Fn(&str) -> String| {
        let _ = match sheet.part(part) {
            Content::Text(text) => writeln!(body, "{heading}:\n{}", indented(&shorten(text))),
            Content::Absent(why) => writeln!(body, "{heading}:\n{}", prose(&text::clip(why, 1_500))),
        };
    };
    section("Tested tree", Part::Tree, &str::to_owned);
    section("Config and environment", Part::Environment, &|config| {
        config.lines().take(8).collect::<Vec<_>>().join("\n")
    });
    section("Suspected introducing commit", Part::Origin, &str::to_owned);
    section("Crash log", Part::Log, &|log| proof::telling_part(log, LOG_CHARS));
    section("Reproducer", Part::Reproducer, &|script| {
        format!("(Take two spaces off each line below.)\n{}", text::clip(script, REPRODUCER_CHARS))
    });
    let trailers: Vec<String> = sheet.trailers.iter().map(|trailer| fitted(trailer)).collect();
    let _ = writeln!(body, "If you fix this, please add to the commit:\n\n{}\n", trailers.join("\n"));
    body.push_str("To update it, reply with one of these at the start of a line:\n  #bugs fix: COMMIT TITLE\n  #bugs dup: OTHER REPORT'S SUBJECT\n  #bugs invalid\n  #bugs uncc  (no more mail to you about this bug)\n\n");
    body + &patch_section(project, sheet)
}

fn patch_section(project: &Project, sheet: &Sheet) -> String {
    let Content::Text(patch) = sheet.part(Part::Patch) else { return "Suggested patch:\n  missing\n".into() };
    // Scrubbing or escaping may have changed it, and the tree may have moved on.
    let exact = Patch::parse(patch).and_then(|patch| patch.exact_for(&project.tree)).ok();
    let survives_mail = |patch: &String| {
        text::visible(patch) == *patch
            && crate::scrub::scrub(patch) == *patch
            && patch.lines().all(|line| line.len() <= LONGEST_LINE)
    };
    match exact.filter(survives_mail) {
        Some(patch) => format!(
            "Suggested patch, {}. A model wrote it,\nand it needs human review:\n\n---\n{patch}",
            if sheet.patch_tested { "tested against the reproducer" } else { "not tested" }
        ),
        None => "Suggested patch:\n  missing: the one on record no longer applies, or cannot go by plain mail\n".into(),
    }
}

fn indented(block: &str) -> String {
    block.lines().map(|line| format!("  {}", fitted(line)).trim_end().to_owned() + "\n").collect()
}

fn fitted(line: &str) -> String {
    if line.len() <= LONGEST_LINE {
        return line.to_owned();
    }
    format!("{}…", &line[..line.floor_char_boundary(LONGEST_LINE)])
}

fn prose(text: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for word in text.split_whitespace() {
        match lines.last_mut().filter(|line| line.chars().count() + word.chars().count() < WIDTH - 2) {
            Some(line) => line.extend([" ", word]),
            None => lines.push(word.to_owned()),
        }
    }
    indented(&lines.join("\n"))
}
