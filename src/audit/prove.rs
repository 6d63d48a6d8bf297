//! `run_proof`: runs a proof for a hunt or a finding, and keeps the record.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

use super::Caller;
use super::submit::{cited_file, within};
use crate::error::{Result, refusal, refuse};
use crate::finding::{Proof, ProofFile, Run};
use crate::project::Project;
use crate::source::{Citation, Reference, RelPath};
use crate::{proof, text, track};

const MAX_FILES: usize = 50;
const MAX_FILE_CHARS: usize = 1_000_000;
const MAX_COMMAND_CHARS: usize = 20_000;
const LOG_BYTES: usize = 6_000;

#[derive(Debug, Deserialize, JsonSchema)]
pub struct Args {
    /// The bug to prove. Give this, or `hunt` with `path` and `line`.
    pub finding: Option<String>,
    pub hunt: Option<String>,
    /// The file with the faulty statement.
    pub path: Option<String>,
    pub line: Option<u32>,
    /// Files to add to the copy of the tree.
    pub files: Option<Vec<ProofFile>>,
    /// A shell command line, run from the root, that fails because of the bug and passes once it is fixed.
    pub command: String,
    /// The same with a harmless input. It must pass; a hang or a memory blow-up counts only beside one.
    pub control: Option<String>,
    /// Text that the failure's output must contain.
    pub expect: Option<String>,
    /// A unified diff, with paths from the root, that makes both commands pass.
    pub patch: Option<String>,
    /// For each execution. A hang waits this long three times, so keep it short: the control builds first, with more time.
    pub timeout_s: Option<u64>,
}

pub fn call(project: &Project, caller: &Caller, args: Args) -> Result<Value> {
    let proof = Proof {
        files: files(project, args.files.unwrap_or_default())?,
        command: command_line("command", args.command)?,
        control: text::stated(args.control).map(|control| command_line("control", control)).transpose()?,
        expect: text::stated(args.expect),
        patch: text::stated(args.patch).map(|patch| within("patch", patch, MAX_FILE_CHARS)).transpose()?,
        timeout_s: args.timeout_s,
    };
    let run = match (text::stated(args.finding), text::stated(args.hunt), text::stated(args.path)) {
        (Some(id), ..) => {
            track::prove(project, &project.ledger.bug_named(&id)?, proof, caller.role.as_str(), &caller.progress)?
        }
        (None, Some(hunt), Some(path)) => {
            let hunt = project.ledger.hunt(&hunt)?;
            caller.check_hunt(&hunt.id)?;
            let line = args
                .line
                .or(Reference::parse(&path).lines.map(|(first, _)| first))
                .ok_or_else(|| refusal!("give `line`: the faulty statement's"))?;
            let target = Citation::of_lines(&cited_file(project, &hunt, &path)?, line, line)?;
            let run = proof::run(project, &target, proof, &caller.progress)?;
            project.ledger.add_run(&run)?;
            run
        }
        _ => refuse!("a proof needs a subject: give `finding`, or `hunt` with `path` and `line`"),
    };
    Ok(result(&run))
}

fn files(project: &Project, files: Vec<ProofFile>) -> Result<Vec<ProofFile>> {
    if files.len() > MAX_FILES {
        refuse!("a proof may have at most {MAX_FILES} files. Let a script make the rest");
    }
    let checked = |file: ProofFile| {
        let inside =
            std::path::Path::new(&file.path).strip_prefix(project.tree.root()).ok().and_then(std::path::Path::to_str);
        let path = RelPath::new(inside.unwrap_or(&file.path))?;
        // Refuses a path through a link that leaves the root, even if the file is new.
        path.ancestors().chain([path.clone()]).try_for_each(|part| project.tree.locate(part.as_str()).map(drop))?;
        Ok(ProofFile {
            path: path.as_str().to_owned(),
            content: within("content", file.content, MAX_FILE_CHARS)?,
            append: file.append,
        })
    };
    files.into_iter().map(checked).collect()
}

fn command_line(field: &str, command: String) -> Result<String> {
    if command.trim().is_empty() || command.contains('\0') {
        refuse!("`{field}` must be a shell command line");
    }
    within(field, command, MAX_COMMAND_CHARS)
}

fn result(run: &Run) -> Value {
    // Escapes and wide characters take more room in JSON than they do in the log.
    let fits = |log: &String| super::page::size(&json!(log)) <= LOG_BYTES + LOG_BYTES / 2;
    let log = [LOG_BYTES, LOG_BYTES / 2, LOG_BYTES / 6]
        .into_iter()
        .map(|limit| proof::telling_part(&run.log, limit))
        .find(fits);
    json!({
        "run": run.id,
        "verdict": run.verdict,
        "reason": text::brief(&run.reason, 800),
        "title": run.failure.as_ref().map(|failure| &failure.title),
        "reach": run.reach,
        "failed": run.failed,
        "attempts": run.attempts,
        "debug_only": run.debug_only,
        "log": log,
    })
}
