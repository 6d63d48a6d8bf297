//! The user's own command, for containers and virtual machines. Isolation is that command's job.

use std::io::Read;
use std::process::Command;

use super::Job;

const MAX_CONFIG_BYTES: u64 = 1 << 20;

pub fn command(runner: &str, job: &Job, canary: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", runner]).current_dir(job.scratch.join("tmp"));
    command.env("BUGS_TREE", &job.tree.writable).env("BUGS_COMMAND", job.command).env("BUGS_CANARY", canary);
    command.env("BUGS_CONFIG_OUT", job.scratch.join("config")).env("BUGS_TIMEOUT_S", job.timeout.as_secs().to_string());
    command
}

/// What the runner wrote to `$BUGS_CONFIG_OUT`, such as a kernel's configuration.
pub fn captured_config(job: &Job) -> Option<String> {
    let path = job.scratch.join("config");
    let mut config = Vec::new();
    path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
    std::fs::File::open(path).ok()?.take(MAX_CONFIG_BYTES).read_to_end(&mut config).ok()?;
    crate::text::decode(&config)
}
