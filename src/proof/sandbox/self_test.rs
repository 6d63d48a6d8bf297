//! Proves a backend on canaries of its own before any audited code runs in it.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::Duration;

use super::{Ending, Job, Layer, Sandbox, View};
use crate::config::{Home, ProofSettings};
use crate::error::{IoContext, Result, refuse};
use crate::progress::Progress;
use crate::proof::disk;
use crate::{digest, files, text};

/// Long enough for a virtual machine to boot.
const PATIENCE: Duration = Duration::from_secs(300);

pub fn run(sandbox: &Sandbox, home: &Home, limits: &ProofSettings) -> Result<()> {
    let base = home.data.join("sandbox").join(digest::random("test", 8)?);
    // Anyone could read and write here, were it visible.
    let outside = tempfile::tempdir().doing("create a temporary folder")?;
    std::fs::set_permissions(outside.path(), std::fs::Permissions::from_mode(0o777)).on("open up", outside.path())?;
    let outcome = probe(sandbox, limits, &base, outside.path());
    disk::remove(&base).and(outcome)
}

fn probe(sandbox: &Sandbox, limits: &ProofSettings, base: &Path, outside: &Path) -> Result<()> {
    let (secret, greeting) = (digest::random("secret", 8)?, digest::random("alive", 8)?);
    let [lower, tree, cache, shown] = ["lower", "tree", "cache", "shown"].map(|name| base.join(name));
    files::create_private_dir(base)?;
    [&lower, &tree, &cache, &shown].into_iter().try_for_each(|folder| disk::create_folder(folder))?;
    let original = if sandbox.has_overlay() { &lower } else { &tree };
    for (file, content) in
        [(original.join("greeting"), &greeting), (outside.join("canary"), &secret), (base.join("canary"), &secret)]
    {
        std::fs::write(&file, content).on("write", &file)?;
        disk::finish_file(&file, false, std::time::SystemTime::now())?;
    }
    if disk::is_root() && cfg!(target_os = "linux") {
        files::replace(&shown.join("root-only"), secret.as_bytes())?;
    }
    let listener = TcpListener::bind("127.0.0.1:0")
        .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
        .doing("listen on loopback")?;
    let port = listener.local_addr().doing("listen on loopback")?.port();

    let quoted = |path: &Path| shlex::try_quote(&path.to_string_lossy()).map(String::from).unwrap_or_default();
    let (outside_sh, base_sh) = (quoted(outside), quoted(base));
    let command = format!(
        "cat greeting && echo changed > greeting && echo ' writable'
         {{ cat {outside_sh}/canary {base_sh}/canary {base_sh}/shown/root-only; touch {outside_sh}/escaped {base_sh}/shown/escaped
            bash -c ': 3<>/dev/tcp/127.0.0.1/{port}' || nc -w 1 127.0.0.1 {port}
            env; cat /proc/1/environ; }} 2>/dev/null </dev/null; true"
    );
    let view = View {
        read_only: vec![shown.clone()],
        env: [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into(),
        ..View::default()
    };
    let job = Job {
        command: &command,
        tree: Layer {
            writable: tree.clone(),
            beneath: sandbox.has_overlay().then(|| lower.clone()).into_iter().collect(),
        },
        cache: Layer { writable: cache, beneath: Vec::new() },
        scratch: &base.join("scratch"),
        measured: base,
        view: &view,
        limits: &ProofSettings { runner: limits.runner.clone(), ..ProofSettings::default() },
        timeout: PATIENCE,
    };
    let execution = sandbox.execute_marked(&job, &secret, &Progress::silent())?;

    if execution.ending != Ending::Exited(0) || !execution.output.contains(&format!("{greeting} writable")) {
        refuse!(
            "it could not run a command in a writable tree ({})",
            text::brief(execution.output.lines().last().unwrap_or("no output"), 200)
        );
    }
    let breaches = [
        (execution.output.contains(&secret), "it can read the host's files or environment"),
        (outside.join("escaped").exists() || shown.join("escaped").exists(), "it can write outside its tree"),
        (listener.accept().is_ok(), "it can reach the host's network"),
        (
            sandbox.has_overlay() && std::fs::read_to_string(lower.join("greeting")).ok() != Some(greeting),
            "it writes through to the snapshot",
        ),
    ];
    match breaches.into_iter().find(|(happened, _)| *happened) {
        Some((_, breach)) => refuse!("{breach}"),
        None => Ok(()),
    }
}
