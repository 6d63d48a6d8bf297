//! The compilers and runtimes on this machine, and the least of it that must be readable to use them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::config::Home;
use crate::error::Result;
use crate::{digest, files, process, text};

/// Each with the argument that prints its version, and a way to print its real path from behind a shim.
const PROGRAMS: &[(&str, &str, &[&str])] = &[
    ("cargo", "--version", &[]),
    ("rustc", "--version", &[]),
    ("python3", "--version", &["-I", "-c", "import sys; print(sys.executable)"]),
    ("node", "--version", &["-p", "process.execPath"]),
    ("go", "version", &[]),
    ("cc", "--version", &[]),
    ("clang", "--version", &[]),
    ("java", "--version", &[]),
    ("ruby", "--version", &["-e", "puts RbConfig.ruby"]),
    ("php", "--version", &[]),
    ("valgrind", "--version", &[]),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Toolchains {
    /// The first line of each program's version.
    pub versions: BTreeMap<String, String>,
    pub(super) path: Vec<PathBuf>,
    pub(super) read_only: BTreeSet<PathBuf>,
    pub(super) rustup_home: Option<PathBuf>,
    pub(super) cargo_home: Option<PathBuf>,
    pub(super) go_modules: Option<PathBuf>,
}

impl Toolchains {
    /// Asking takes a second, so the answer is kept until a program changes, or for the day.
    /// A program inside `root` is the audited tree's own, and is never run.
    pub fn find(home: &Home, root: &Path) -> Result<Self> {
        let found: Vec<_> = PROGRAMS
            .iter()
            .filter_map(|program| {
                Some((program, process::find_program(program.0).filter(|path| !path.starts_with(root))?))
            })
            .collect();
        let stamps = found
            .iter()
            .map(|(_, path)| format!("{path:?} {:?}", path.metadata().and_then(|about| about.modified()).ok()));
        let settings = ["HOME", "CARGO_HOME", "RUSTUP_HOME", "GOMODCACHE", "GOPATH"]
            .map(|name| format!("{:?}", std::env::var_os(name)));
        let today = (crate::time::Moment::now().micros() / 86_400_000_000).to_string();
        let (record, key) =
            (home.data.join("sandbox/toolchains.json"), digest::of(stamps.chain(settings).chain([today]), 20));
        let known =
            files::read_if_present(&record)?.and_then(|json| serde_json::from_slice::<(String, Self)>(&json).ok());
        if let Some((_, toolchains)) = known.filter(|(known, _)| *known == key) {
            return Ok(toolchains);
        }

        let mut toolchains = Self::default();
        toolchains.find_rust();
        let ask = |program: &Path, args: &[&str]| {
            let mut command = Command::new(program);
            command
                .args(args)
                .current_dir("/")
                .envs(toolchains.rustup_home.iter().map(|home| ("RUSTUP_HOME", home)))
                .stdin(Stdio::null());
            let output = command.output().ok().filter(|output| output.status.success())?;
            Some(String::from_utf8_lossy(&output.stdout).lines().next()?.to_owned())
        };
        let answers: Vec<_> = found
            .par_iter()
            .map(|((name, version, real), path)| {
                let real = if real.is_empty() { None } else { ask(path, real) };
                (*name, ask(path, &[version]), real.map_or(path.clone(), PathBuf::from))
            })
            .collect();
        toolchains.go_modules = found
            .iter()
            .find(|(program, _)| program.0 == "go")
            .and_then(|(_, go)| ask(go, &["env", "GOMODCACHE"]))
            .map(PathBuf::from);
        for (name, version, path) in answers {
            let Some(version) = version else { continue };
            let version = text::brief(&version, 100);
            toolchains
                .versions
                .insert(name.to_owned(), if version.starts_with('v') { format!("{name} {version}") } else { version });
            toolchains.expose(&path);
        }
        files::replace(&record, &serde_json::to_vec(&(key, &toolchains))?)?;
        Ok(toolchains)
    }

    fn find_rust(&mut self) {
        let proxies_home =
            process::find_program("rustup").and_then(|rustup| Some(rustup.parent()?.parent()?.to_owned()));
        let locate = |variable: &str, name: &str, holding: &str| {
            let beside_proxies = proxies_home.as_ref().map(|cargo_home| cargo_home.with_file_name(name));
            let usual = [dirs::home_dir().map(|home| home.join(name)), beside_proxies]
                .into_iter()
                .flatten()
                .collect::<Vec<_>>();
            std::env::var_os(variable)
                .map(PathBuf::from)
                .or_else(|| usual.iter().find(|folder| folder.join(holding).is_dir()).or(usual.first()).cloned())
        };
        self.rustup_home = locate("RUSTUP_HOME", ".rustup", "toolchains").filter(|home| home.is_dir());
        self.cargo_home = locate("CARGO_HOME", ".cargo", "registry");
        self.read_only.extend(self.rustup_home.clone());
    }

    /// Makes a program's installation readable. A folder that holds more than programs is never one.
    fn expose(&mut self, program: &Path) {
        let home = dirs::home_dir().unwrap_or_default();
        for spelling in [Some(program.to_owned()), program.canonicalize().ok()].into_iter().flatten() {
            let Some((folder, prefix)) = spelling.parent().and_then(|folder| Some((folder, folder.parent()?))) else {
                continue;
            };
            let is_shared = home.starts_with(prefix)
                || prefix.ends_with(".local")
                || prefix.ends_with(".cargo")
                || Some(prefix) == self.cargo_home.as_deref();
            let is_installation = !is_shared && ["lib", "pkg"].iter().any(|part| prefix.join(part).is_dir());
            self.read_only.insert(
                if is_installation {
                    prefix
                } else if folder.ends_with("bin") {
                    folder
                } else {
                    &spelling
                }
                .to_owned(),
            );
            if !["/usr/bin", "/bin", "/usr/local/bin"].iter().any(|system| folder == Path::new(system))
                && !self.path.iter().any(|known| known == folder)
            {
                self.path.push(folder.to_owned());
            }
        }
    }
}
