//! The commands in a reply. None can publish a bug or run code: there is no such command to parse.

use crate::text;

#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    Fix(String),
    Unfix,
    Dup(String),
    Undup,
    Invalid,
    Uncc,
    Unknown(String),
}

/// Commands stand at the very start of a line, so quoted and indented ones do not count.
pub fn commands(body: &str) -> Vec<Command> {
    // Some clients quote with no `>`, below a line such as these.
    let starts_quote = |line: &str| {
        let line = line.trim().to_lowercase();
        line.starts_with("from: ")
            || line.starts_with("________")
            || (line.starts_with("--") && (line.contains("original message") || line.contains("forwarded message")))
    };
    let mut lines = body.lines().take_while(|line| !starts_quote(line) && *line != "-- ").peekable();
    let mut commands = Vec::new();
    while let Some(line) = lines.next() {
        let Some(rest) = line.strip_prefix("#bugs").filter(|rest| rest.starts_with([' ', '\t', '\u{a0}', ':'])) else {
            continue;
        };
        let rest = rest.trim_start_matches(':').trim_start();
        let (verb, argument) = rest.split_at(rest.find(|c: char| !c.is_alphabetic()).unwrap_or(rest.len()));
        let verb = verb.to_lowercase();
        let mut argument = argument.trim_start().trim_start_matches(':').trim_start().to_owned();
        // A title too long for the line can go on the next.
        if ["fix", "dup"].contains(&verb.as_str())
            && argument.is_empty()
            && let Some(next) = lines.next_if(|next| !next.starts_with(['>', '#']))
        {
            argument.push_str(next);
        }
        let argument = text::brief(&argument, 300);
        commands.push(match (verb.as_str(), argument.is_empty()) {
            ("fix", false) => Command::Fix(argument),
            ("dup", false) => Command::Dup(argument),
            ("unfix", _) => Command::Unfix,
            ("undup", _) => Command::Undup,
            ("invalid", _) => Command::Invalid,
            ("uncc", _) => Command::Uncc,
            _ => Command::Unknown(text::brief(rest, 60)),
        });
    }
    commands
}
