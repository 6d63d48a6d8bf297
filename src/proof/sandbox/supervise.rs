//! Watching a confined command: its limits, its output, and its tripwire.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::Job;
use crate::error::{IoContext, Result};
use crate::process::{self, Collector, Group};
use crate::progress::Progress;
use crate::proof::{disk, tripwire};

const POLL: Duration = Duration::from_millis(50);
/// How long a hung process has to print its stack.
const LAST_WORDS: Duration = Duration::from_millis(1_000);

pub struct Execution {
    pub ending: Ending,
    pub output: String,
    pub elapsed: Duration,
    pub trips: tripwire::Trips,
    pub captured_config: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Death by a signal shows as 128 and its number, as in a shell.
    Exited(i32),
    Stopped(Limit),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Time,
    Memory,
    Disk,
    Output,
    Processes,
}

pub fn run(mut command: Command, job: &Job, dies_with_parent: bool, progress: &Progress) -> Result<Execution> {
    let (pipe, writer) = std::io::pipe().doing("create a pipe")?;
    command.stdin(Stdio::null()).stdout(writer.try_clone().doing("create a pipe")?).stderr(writer);
    let mut disk = DiskWatch::new(job);
    let started = Instant::now();
    let mut group = if dies_with_parent { Group::spawn_unwatched(&mut command) } else { Group::spawn(&mut command) }?;
    drop(command);
    let output = Collector::start(pipe);
    let mut trips = tripwire::Watch::new(job.scratch.join("signals"));
    let too_much_output = || output.total() > megabytes(job.limits.output_mb);

    let mut polled = started;
    let ending = loop {
        if let Some(status) = group.status()? {
            break Ending::Exited(status.code().unwrap_or_else(|| 128 + status.signal().unwrap_or(0)));
        }
        progress.check()?;
        if polled.elapsed() >= POLL {
            polled = Instant::now();
            trips.poll();
            let processes = process::descendants(group.id());
            let exceeded = [
                (
                    processes.iter().map(|process| process.resident_bytes).sum::<u64>()
                        > megabytes(job.limits.memory_mb),
                    Limit::Memory,
                ),
                (processes.len() as u64 >= job.limits.processes, Limit::Processes),
                (too_much_output(), Limit::Output),
                (disk.is_due() && disk.is_exceeded(), Limit::Disk),
                (started.elapsed() >= job.timeout, Limit::Time),
            ];
            if let Some((_, limit)) = exceeded.into_iter().find(|(is_exceeded, _)| *is_exceeded) {
                break Ending::Stopped(limit);
            }
        }
        // Most commands that end at all end soon.
        std::thread::sleep((started.elapsed() / 20).clamp(Duration::from_micros(300), Duration::from_millis(10)));
    };
    let (elapsed, trips) = (started.elapsed(), trips.finish());
    if matches!(ending, Ending::Stopped(Limit::Time | Limit::Memory)) {
        ask_for_stacks(&mut group)?;
    }
    drop(group);
    let ending = match ending {
        Ending::Exited(_) if too_much_output() => Ending::Stopped(Limit::Output),
        Ending::Exited(_) if disk.is_exceeded() => Ending::Stopped(Limit::Disk),
        ending => ending,
    };
    Ok(Execution { ending, output: output.finish(), elapsed, trips, captured_config: None })
}

fn megabytes(count: u64) -> u64 {
    count.saturating_mul(1 << 20)
}

/// Python, Go and the sanitizers print where they are when aborted.
fn ask_for_stacks(group: &mut Group) -> Result<()> {
    let processes = process::descendants(group.id());
    let leaves = processes.iter().filter(|process| processes.iter().all(|other| other.parent != process.id));
    leaves.for_each(|leaf| process::signal(leaf.id, Signal::ABORT));
    let asked = Instant::now();
    while asked.elapsed() < LAST_WORDS && group.status()?.is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    Ok(())
}

/// Measures growth on disk, spending at most a tenth of the time on it.
struct DiskWatch<'a> {
    job: &'a Job<'a>,
    allowed: u64,
    next: Instant,
}

impl<'a> DiskWatch<'a> {
    fn new(job: &'a Job<'a>) -> Self {
        Self {
            job,
            allowed: disk::used_bytes(job.measured).saturating_add(megabytes(job.limits.disk_mb)),
            next: Instant::now(),
        }
    }

    fn is_due(&self) -> bool {
        Instant::now() >= self.next
    }

    fn is_exceeded(&mut self) -> bool {
        let started = Instant::now();
        let used = disk::used_bytes(self.job.measured);
        self.next = Instant::now() + started.elapsed() * 10;
        used >= self.allowed
    }
}
