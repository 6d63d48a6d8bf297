use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use serde_json::Value;

pub const BUGS: &str = env!("CARGO_BIN_EXE_bugs");

/// A project folder, with its own home and `BUGS_HOME` beside it.
pub struct Fixture {
    _scratch: tempfile::TempDir,
    pub outside: PathBuf,
    pub root: PathBuf,
    pub home: PathBuf,
    pub state: PathBuf,
}

impl Fixture {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let outside = scratch.path().canonicalize().unwrap();
        let fixture = Self {
            root: outside.join("project"),
            home: outside.join("home"),
            state: outside.join("state"),
            outside,
            _scratch: scratch,
        };
        for folder in [&fixture.root, &fixture.home] {
            std::fs::create_dir(folder).unwrap();
        }
        for (path, content) in files {
            fixture.write(path, content);
        }
        fixture
    }

    /// The same, as the first commit of a git repository.
    pub fn committed(files: &[(&str, &str)]) -> Self {
        let fixture = Self::new(files);
        fixture.git(&["init", "-q", "-b", "main"]);
        fixture.commit("Start");
        fixture
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        write(&self.root.join(path), content);
    }

    pub fn git(&self, args: &[&str]) -> String {
        let mut git = self.program("git");
        git.args([
            "-c",
            "user.name=Maintainer",
            "-c",
            "user.email=maintainer@example.org",
            "-c",
            "protocol.file.allow=always",
        ]);
        succeeded(git.args(args).output().unwrap()).trim().to_owned()
    }

    pub fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// A program started in the project, with nothing of this machine's environment but its toolchains.
    pub fn program(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.root).env_clear().stdin(Stdio::null());
        command
            .env("PATH", std::env::var_os("PATH").unwrap())
            .env("HOME", &self.home)
            .env("BUGS_HOME", &self.state)
            .env("USER", "tester");
        command
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.program(BUGS);
        command.args(args);
        command
    }

    /// Standard output of a command that must succeed.
    pub fn run(&self, args: &[&str]) -> String {
        succeeded(self.command(args).output().unwrap())
    }

    pub fn json(&self, args: &[&str]) -> Value {
        serde_json::from_str(&self.run(args)).unwrap()
    }

    /// Standard error of a command that must exit with 2.
    pub fn fail(&self, args: &[&str]) -> String {
        failed(self.command(args).output().unwrap())
    }

    pub fn try_call(&self, tool: &str, args: &Value) -> Output {
        feed(self.command(&["call", tool, "-"]), args.to_string().as_bytes())
    }

    pub fn call(&self, tool: &str, args: Value) -> Value {
        let result = succeeded(self.try_call(tool, &args));
        assert!(result.chars().count() < 12_000, "{tool} returned {} characters", result.chars().count());
        serde_json::from_str(&result).unwrap()
    }

    /// The paths that `bugs map` chooses, best first.
    pub fn mapped(&self, args: &[&str]) -> Vec<String> {
        strings(&self.json(&[&["map", "--json"], args].concat())["files"], "path")
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::write(path, content).unwrap();
}

pub fn feed(mut command: Command, input: &[u8]) -> Output {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // A refusal may come before all the input has been read.
    let _ = child.stdin.take().unwrap().write_all(input);
    child.wait_with_output().unwrap()
}

#[track_caller]
pub fn succeeded(output: Output) -> String {
    let stdout = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{}\n{stdout}\n{}", output.status, String::from_utf8_lossy(&output.stderr));
    stdout
}

#[track_caller]
pub fn failed(output: Output) -> String {
    let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{}\n{stderr}", String::from_utf8_lossy(&output.stdout));
    stderr
}

/// One field of each item in a list.
pub fn strings(list: &Value, field: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|item| item[field].as_str().unwrap().to_owned()).collect()
}
