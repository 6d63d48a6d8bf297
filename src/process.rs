//! Child processes that never outlive their purpose, or this process.

use std::io::Read;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal};

use crate::error::{IoContext, Result};

/// A child in a process group of its own. The group is killed on drop, and also if this process is.
pub struct Group {
    child: Child,
    /// Waits on a pipe from this process, and kills the group when the pipe closes.
    watchdog: Option<Child>,
}

impl Group {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let mut group = Self::spawn_unwatched(command)?;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", r#"read _; kill -s KILL -- "-$0""#, &group.id().to_string()]).process_group(0);
        group.watchdog = Some(
            watchdog.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().doing("run /bin/sh")?,
        );
        Ok(group)
    }

    /// For a program that arranges by itself to die with its parent.
    pub fn spawn_unwatched(command: &mut Command) -> Result<Self> {
        let program = PathBuf::from(command.get_program());
        Ok(Self { child: command.process_group(0).spawn().on("run", &program)?, watchdog: None })
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    pub fn status(&mut self) -> Result<Option<ExitStatus>> {
        self.child.try_wait().doing("wait for a child process")
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            // Descendants that started a session of their own are not in the group.
            descendants(self.id()).iter().for_each(|process| signal(process.id, Signal::KILL));
        }
        if let Some(group) = Pid::from_raw(self.id() as i32) {
            let _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        let _ = self.child.wait();
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill();
            let _ = watchdog.wait();
        }
    }
}

pub fn signal(id: u32, signal: Signal) {
    if let Some(process) = Pid::from_raw(id as i32) {
        let _ = rustix::process::kill_process(process, signal);
    }
}

#[derive(Clone, Copy)]
pub struct Process {
    pub id: u32,
    pub parent: u32,
    pub resident_bytes: u64,
}

/// The process `root` and all below it.
pub fn descendants(root: u32) -> Vec<Process> {
    let all = all_processes();
    let mut found: Vec<Process> = all.iter().filter(|process| process.id == root).copied().collect();
    let mut next = 0;
    while let Some(parent) = found.get(next).map(|process| process.id) {
        found.extend(all.iter().filter(|process| process.parent == parent));
        next += 1;
    }
    found
}

fn all_processes() -> Vec<Process> {
    if cfg!(target_os = "linux") {
        let read = |entry: std::fs::DirEntry| {
            let id = entry.file_name().to_str()?.parse().ok()?;
            let stat = std::fs::read(entry.path().join("stat")).ok()?;
            let stat = String::from_utf8_lossy(&stat);
            let mut fields = stat.rsplit_once(") ")?.1.split(' ');
            let (parent, pages): (u32, u64) = (fields.nth(1)?.parse().ok()?, fields.nth(19)?.parse().ok()?);
            Some(Process { id, parent, resident_bytes: pages * rustix::param::page_size() as u64 })
        };
        return std::fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(read).collect();
    }
    let listing = Command::new("/bin/ps")
        .args(["-axo", "pid=,ppid=,rss="])
        .output()
        .map(|output| output.stdout)
        .unwrap_or_default();
    let read = |line: &str| {
        let mut numbers = line.split_whitespace().filter_map(|number| number.parse::<u32>().ok());
        Some(Process {
            id: numbers.next()?,
            parent: numbers.next()?,
            resident_bytes: u64::from(numbers.next()?) * 1024,
        })
    };
    String::from_utf8_lossy(&listing).lines().filter_map(read).collect()
}

/// Collects a pipe on a thread. Of much output it keeps the start and the end.
pub struct Collector {
    kept: Arc<Mutex<Kept>>,
    reader: std::thread::JoinHandle<()>,
}

#[derive(Default)]
struct Kept {
    bytes: Vec<u8>,
    total: u64,
}

impl Collector {
    const KEPT_AT_EACH_END: usize = 512 << 10;

    pub fn start(mut pipe: impl Read + Send + 'static) -> Self {
        let kept = Arc::new(Mutex::new(Kept::default()));
        let shared = Arc::clone(&kept);
        let reader = std::thread::spawn(move || {
            let mut chunk = vec![0; 64 << 10];
            while let Ok(size @ 1..) = pipe.read(&mut chunk)
                && let Ok(mut kept) = shared.lock()
            {
                kept.total += size as u64;
                kept.bytes.extend_from_slice(&chunk[..size]);
                if kept.bytes.len() > 3 * Self::KEPT_AT_EACH_END {
                    let middle = Self::KEPT_AT_EACH_END..kept.bytes.len() - Self::KEPT_AT_EACH_END;
                    kept.bytes.splice(middle, *b"\n[...]\n");
                }
            }
        });
        Self { kept, reader }
    }

    pub fn total(&self) -> u64 {
        self.kept.lock().map_or(0, |kept| kept.total)
    }

    /// The text, once the writers are gone. One that escaped and keeps the pipe open is not waited for.
    pub fn finish(self) -> String {
        let started = std::time::Instant::now();
        while !self.reader.is_finished() && started.elapsed().as_secs() < 2 {
            std::thread::sleep(std::time::Duration::from_micros(200));
        }
        self.kept.lock().map(|kept| String::from_utf8_lossy(&kept.bytes).into_owned()).unwrap_or_default()
    }
}

/// Keeps descriptors that this process inherited from reaching the child.
#[allow(unsafe_code)]
pub fn close_inherited_descriptors(command: &mut Command) {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let open: Vec<i32> = listed
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .filter(|descriptor| *descriptor > 2)
        .collect();
    // SAFETY: between fork and exec this only calls fcntl, which is async-signal-safe.
    unsafe {
        command.pre_exec(move || {
            for descriptor in &open {
                libc::fcntl(*descriptor, libc::F_SETFD, libc::FD_CLOEXEC);
            }
            Ok(())
        });
    }
}

/// A program on `PATH`. Relative entries are passed over: they would be the audited tree's.
pub fn find_program(name: &str) -> Option<PathBuf> {
    let path = std::env::var_os("PATH")?;
    let is_executable =
        |file: &PathBuf| file.is_file() && rustix::fs::access(file, rustix::fs::Access::EXEC_OK).is_ok();
    std::env::split_paths(&path)
        .filter(|folder| folder.is_absolute())
        .map(|folder| folder.join(name))
        .find(is_executable)
}
