//! The macOS backend. It has no namespaces: folders keep their host paths, and there is no loopback.

use std::ffi::OsString;
use std::fmt::Write;
use std::path::Path;
use std::process::Command;

use super::Job;

const PROFILE: &str = r#"(version 1)
(deny default)
(allow process-exec process-fork sysctl-read file-read-metadata)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/") (subpath "/usr") (subpath "/bin") (subpath "/sbin") (subpath "/System")
    (subpath "/Library/Developer") (subpath "/Library/Apple") (subpath "/Applications/Xcode.app")
    (subpath "/private/var/db/dyld") (subpath "/private/var/select") (subpath "/private/etc/ssl")
    (subpath "/opt/homebrew") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero"))
(deny file-read-data (subpath "/System/Volumes/Data"))
(allow file-read* file-write* (literal "/dev/null") (subpath "/dev/fd"))
"#;

pub fn command(job: &Job) -> Command {
    let mut command = Command::new("/usr/bin/sandbox-exec");
    command.env_clear().envs(&job.view.env).current_dir(&job.tree.writable);
    let (tmp, signals) = (job.scratch.join("tmp"), job.scratch.join("signals"));
    let hidden = job.view.hidden.iter().map(|path| ("deny file-read-data", path));
    let readable = job.view.read_only.iter().map(|path| ("allow file-read*", path));
    let writable =
        [&job.tree.writable, &job.cache.writable, &tmp, &signals].map(|path| ("allow file-read* file-write*", path));
    let mut profile = PROFILE.to_owned();
    // The last rule that matches wins. Paths go in as parameters, so none can write a rule.
    for (index, (rule, path)) in hidden.chain(readable).chain(writable).enumerate() {
        let _ = writeln!(profile, "({rule} (subpath (param \"P{index}\")))");
        command.arg(parameter(index, path));
    }
    let limited = format!("ulimit -c 0; ulimit -f {}; exec /bin/sh -c \"$0\"", job.limits.disk_mb.saturating_mul(1024));
    command.args(["-p", &profile, "/bin/sh", "-c", &limited, job.command]);
    command
}

fn parameter(index: usize, path: &Path) -> OsString {
    let mut parameter = OsString::from(format!("-DP{index}="));
    parameter.push(path.canonicalize().as_deref().unwrap_or(path));
    parameter
}
