//! The Linux backend.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Job, Layer, Places};
use crate::error::{IoContext, Result};
use crate::proof::disk;

pub const NOT_INSTALLED: &str =
    "bubblewrap is not installed, so proofs cannot run. Install it, as with `sudo apt install bubblewrap`";

const SYSTEM_FOLDERS: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store"];
const SYSTEM_FILES: &[&str] = &[
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ssl/openssl.cnf",
    "/etc/ssl/certs",
    "/etc/protocols",
    "/etc/services",
];
/// Where the second bubblewrap is mounted, since the first may lie in a folder that is not.
const NESTED: &str = "/bugs/bwrap";

pub fn places() -> Places {
    Places {
        tree: "/bugs/src".into(),
        cache: "/bugs/cache".into(),
        tmp: "/tmp".into(),
        signals: Some("/bugs/signals".into()),
    }
}

pub fn remedy(failure: &str) -> &'static str {
    if failure.contains("RTM_NEWADDR") || failure.contains("uid map") {
        "AppArmor restricts user namespaces here: load the `bwrap-userns-restrict` profile"
    } else if failure.contains("Unknown option") {
        "Install bubblewrap 0.8 or later"
    } else {
        "Allow user namespaces (a container needs more than its default privileges), or set `proof.runner` in config.toml"
    }
}

struct Arguments(Command);

impl Arguments {
    fn flags(&mut self, flags: &str) -> &mut Self {
        self.0.args(flags.split(' '));
        self
    }

    fn value(&mut self, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.arg(value);
        self
    }

    fn layer(&mut self, layer: &Layer, work: &Path, place: &Path) -> Result<()> {
        if layer.beneath.is_empty() {
            self.flags("--bind").value(&layer.writable).value(place);
            return Ok(());
        }
        disk::create_folder(work)?;
        for lower in &layer.beneath {
            self.flags("--overlay-src").value(lower);
        }
        self.flags("--overlay").value(&layer.writable).value(work).value(place);
        Ok(())
    }

    /// Bubblewrap would create a mount's missing parents closed to the sandbox's user.
    fn parents(&mut self, path: &Path) -> &mut Self {
        for parent in path.ancestors().skip(1).collect::<Vec<_>>().into_iter().rev().skip(1) {
            self.flags("--dir").value(parent);
        }
        self
    }
}

pub fn command(program: &Path, job: &Job) -> Result<Command> {
    let (places, is_root) = (places(), disk::is_root());
    let mut bwrap = Arguments(Command::new(program));
    // Its own environment would stay readable in /proc/1/environ, whatever --clearenv does.
    bwrap.0.env_clear().current_dir("/");
    bwrap.flags("--unshare-ipc --unshare-pid --unshare-net --unshare-uts --unshare-cgroup-try --hostname sandbox");
    bwrap.flags("--die-with-parent --new-session --clearenv --cap-drop ALL");
    bwrap.flags(if is_root { "--cap-add CAP_SETUID --cap-add CAP_SETGID" } else { "--unshare-user --disable-userns" });
    mount_system(&mut bwrap, job)?;
    bwrap.layer(&job.tree, &job.scratch.join("tree-work"), &places.tree)?;
    bwrap.layer(&job.cache, &job.scratch.join("cache-work"), &places.cache)?;
    bwrap.flags("--bind").value(job.scratch.join("signals")).value(places.signals.unwrap_or_default());
    if is_root {
        bwrap.flags("--ro-bind").value(program).value(NESTED);
    }
    bwrap.flags("--remount-ro /dev --remount-ro /");
    for (name, value) in &job.view.env {
        bwrap.flags("--setenv").value(name).value(value);
    }
    if is_root {
        // Root in a user namespace still reads root's files and ignores the process limit. So root only
        // mounts, then becomes nobody, and a second bubblewrap takes user namespaces away.
        let nobody = disk::NOBODY;
        bwrap.flags(&format!(
            "-- /usr/bin/setpriv --reuid {nobody} --regid {nobody} --clear-groups --no-new-privs {NESTED}"
        ));
        bwrap.flags("--unshare-user --disable-userns --cap-drop ALL --dev-bind / /");
    }
    let limits = job.limits;
    bwrap.flags("--chdir").value(&places.tree);
    bwrap.flags(&format!(
        "-- /usr/bin/prlimit --core=0 --nproc={} --fsize={}",
        limits.processes,
        limits.disk_mb.saturating_mul(1 << 20)
    ));
    bwrap.flags("/bin/sh -c").value(job.command);
    Ok(bwrap.0)
}

fn mount_system(bwrap: &mut Arguments, job: &Job) -> Result<()> {
    bwrap.flags(
        "--dir /bugs --dir /etc --dir /etc/ssl --proc /proc --dev /dev --perms 1777 --size 268435456 --tmpfs /dev/shm",
    );
    bwrap.flags("--bind").value(job.scratch.join("tmp")).value("/tmp");
    for folder in SYSTEM_FOLDERS.iter().map(Path::new).filter(|folder| folder.exists()) {
        match std::fs::read_link(folder) {
            Ok(target) => bwrap.flags("--symlink").value(target).value(folder),
            Err(_) => bwrap.parents(folder).flags("--ro-bind").value(folder).value(folder),
        };
    }
    let java_settings = std::fs::read_dir("/etc")
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("java"));
    for file in SYSTEM_FILES.iter().map(PathBuf::from).chain(java_settings.map(|entry| entry.path())) {
        bwrap.flags("--ro-bind-try").value(&file).value(&file);
    }
    let user = if disk::is_root() { disk::NOBODY } else { rustix::process::geteuid().as_raw() };
    for (name, content) in [
        ("hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n".to_owned()),
        ("passwd", format!("proof:x:{user}:{user}::/tmp:/bin/sh\n")),
    ] {
        let file = job.scratch.join(name);
        std::fs::write(&file, content).on("write", &file)?;
        disk::hand_over(&file)?;
        bwrap.flags("--ro-bind").value(file).value(format!("/etc/{name}"));
    }
    let is_system = |path: &Path| SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
    let covered: Vec<&PathBuf> = job.view.hidden.iter().filter(|path| is_system(path) && path.is_dir()).collect();
    for folder in &covered {
        bwrap.flags("--tmpfs").value(folder);
    }
    for path in job
        .view
        .read_only
        .iter()
        .filter(|path| !is_system(path) || covered.iter().any(|folder| path.starts_with(folder)))
    {
        bwrap.parents(path).flags("--ro-bind-try").value(path).value(path);
    }
    for (from, to) in &job.view.redirected {
        bwrap.parents(from).flags("--symlink").value(to).value(from);
    }
    for folder in covered {
        bwrap.flags("--remount-ro").value(folder);
    }
    Ok(())
}
