//! Running one agent to its end, its time limit or the audit's stop.

use std::io::Write;
use std::process::Stdio;
use std::time::{Duration, Instant};

use super::agent::{Agent, Brief};
use super::ending::{Ending, Problem};
use crate::error::{IoContext, Result};
use crate::process::{Collector, Group};
use crate::progress::Progress;

pub fn run(agent: &Agent, brief: &Brief, timeout: Duration, stop: &Progress) -> Ending {
    try_run(agent, brief, timeout, stop).unwrap_or_else(|error| Ending::with(Problem::Failed(error.to_string())))
}

fn try_run(agent: &Agent, brief: &Brief, timeout: Duration, stop: &Progress) -> Result<Ending> {
    let scratch = tempfile::tempdir().doing("create a temporary folder")?;
    let mut command = agent.command(brief, scratch.path())?;
    let mut group = Group::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let child = group.child();
    let (stdout, stderr) = (child.stdout.take().map(Collector::start), child.stderr.take().map(Collector::start));
    // On a thread, since an agent may never read it.
    let (input, prompt) = (child.stdin.take(), brief.prompt.clone());
    std::thread::spawn(move || input.map(|mut input| input.write_all(prompt.as_bytes())));
    let started = Instant::now();
    let status = loop {
        if let Some(status) = group.status()? {
            break status;
        } else if stop.is_cancelled() {
            return Ok(Ending::with(Problem::Stopped));
        } else if started.elapsed() > timeout {
            return Ok(Ending::with(Problem::TimedOut));
        }
        std::thread::sleep(Duration::from_millis(20));
    };
    drop(group);
    let text = |pipe: Option<Collector>| pipe.map(Collector::finish).unwrap_or_default();
    Ok(Ending::read(status.code(), &text(stdout), &text(stderr)))
}
