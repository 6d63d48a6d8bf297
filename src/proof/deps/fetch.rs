//! Downloading dependencies: the one step with a network, so none of the project's code may run in it.
//!
//! Each package manager starts in a folder of ours, since it would obey a config file in the project's.

use std::path::Path;
use std::process::{Command, Stdio};

use super::manifests::{folders_with, outermost, python_requirements, rust_channel};
use super::{Toolchains, prepared_folder};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::progress::Progress;
use crate::project::Project;
use crate::proof::disk;
use crate::source::{Language, RelPath};
use crate::{files, process, text};

/// Fetches for every ecosystem in the project, whose copy is at `copy`. Returns each step and how it went.
pub fn fetch(project: &Project, copy: &Path, progress: &Progress) -> Result<Vec<(String, Result<()>)>> {
    let (tree, prepared) = (&project.tree, prepared_folder(project));
    disk::remove(&prepared)?;
    files::create_private_dir(&prepared)?;
    let fetcher =
        Fetcher { project, copy, prepared: &prepared, toolchains: Toolchains::find(&project.home, tree.root())? };
    let mut steps = Vec::new();
    let mut step = |name: String, work: &dyn Fn() -> Result<()>| {
        progress.say(&name);
        steps.push((name, work()));
    };
    let cargo_projects = outermost(folders_with(tree, "Cargo.toml"));
    for folder in &cargo_projects {
        step(format!("Fetch crates for {folder}"), &|| fetcher.crates(folder));
    }
    if !cargo_projects.is_empty()
        && fetcher.run("cargo", &fetcher.with_channel(&["miri", "--version"]), |same| same).is_ok()
    {
        step("Build Miri's sysroot".into(), &|| {
            fetcher.run("cargo", &fetcher.with_channel(&["miri", "setup"]), |cargo| {
                cargo.env("MIRI_SYSROOT", prepared.join("miri"))
            })
        });
    }
    let is_python = ["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|name| !folders_with(tree, name).is_empty());
    let only_python = || {
        tree.source_files().next().is_some()
            && tree.source_files().all(|path| Language::of(path) == Some(Language::Python))
    };
    if is_python || !python_requirements(tree).is_empty() || only_python() {
        step("Fetch Python wheels".into(), &|| fetcher.wheels());
    }
    for folder in outermost(folders_with(tree, "package.json")) {
        step(format!("Fetch npm packages for {folder}"), &|| fetcher.npm_packages(&folder));
    }
    for folder in folders_with(tree, "go.mod") {
        let settings = [("GOTOOLCHAIN", "local"), ("GOWORK", "off")];
        step(format!("Fetch Go modules for {folder}"), &|| {
            fetcher.run("go", &["mod", "download", "all"], |go| go.current_dir(copy.join(&folder)).envs(settings))
        });
    }
    Ok(steps)
}

struct Fetcher<'a> {
    project: &'a Project,
    copy: &'a Path,
    prepared: &'a Path,
    toolchains: Toolchains,
}

impl Fetcher<'_> {
    fn run(
        &self,
        program: &str,
        args: &[impl AsRef<std::ffi::OsStr>],
        adjust: impl Fn(&mut Command) -> &mut Command,
    ) -> Result<()> {
        let trusted = process::find_program(program).filter(|path| !path.starts_with(self.project.tree.root()));
        let mut command = Command::new(trusted.ok_or_else(|| refusal!("`{program}` is not installed"))?);
        let homes = [("RUSTUP_HOME", &self.toolchains.rustup_home), ("CARGO_HOME", &self.toolchains.cargo_home)];
        command
            .args(args)
            .current_dir(self.prepared)
            .stdin(Stdio::null())
            .envs(homes.into_iter().filter_map(|(name, home)| Some((name, home.as_ref()?))));
        adjust(&mut command);
        let output = command.output().doing(&format!("run {program}"))?;
        if !output.status.success() {
            refuse!("{}", crate::proof::telling_part(&String::from_utf8_lossy(&output.stderr), 800));
        }
        Ok(())
    }

    /// Cargo's arguments, for the project's own toolchain if rustup has it or can get it.
    fn with_channel(&self, args: &[&str]) -> Vec<String> {
        let is_there = |channel: &String| {
            self.run("rustup", &["which", "--toolchain", channel, "cargo"], |rustup| {
                rustup.env("RUSTUP_AUTO_INSTALL", "0")
            })
            .is_ok()
                || self
                    .run(
                        "rustup",
                        &["toolchain", "install", "--profile", "minimal", "--no-self-update", channel],
                        |same| same,
                    )
                    .is_ok()
        };
        let channel = rust_channel(&self.project.tree).filter(is_there).map(|channel| format!("+{channel}"));
        channel.into_iter().chain(args.iter().map(|arg| arg.to_string())).collect()
    }

    /// For every feature and git dependency. A missing lock file is written to the copy, and kept with the build.
    fn crates(&self, folder: &RelPath) -> Result<()> {
        let manifest = self.copy.join(folder).join("Cargo.toml");
        self.run("cargo", &self.with_channel(&["fetch", "--manifest-path", &manifest.to_string_lossy()]), |same| same)
    }

    /// Wheels only: building a source package runs its code.
    fn wheels(&self) -> Result<()> {
        self.run("python3", &["-I", "-m", "venv", "--system-site-packages", "venv"], |same| same)?;
        let install = |requirements: &[&String]| {
            let pip = [
                "-I",
                "-m",
                "pip",
                "--python",
                "venv/bin/python",
                "install",
                "--quiet",
                "--only-binary",
                ":all:",
                "--",
            ];
            self.run(
                "python3",
                &pip.into_iter().chain(requirements.iter().map(|line| line.as_str())).collect::<Vec<_>>(),
                |same| same,
            )
        };
        let mut requirements = python_requirements(&self.project.tree);
        requirements.insert("pytest".into());
        if install(&requirements.iter().collect::<Vec<_>>()).is_ok() {
            return Ok(());
        }
        let lacking: Vec<&str> =
            requirements.iter().filter(|one| install(&[one]).is_err()).map(String::as_str).collect();
        if lacking.is_empty() {
            Ok(())
        } else {
            refuse!("no wheel could be installed for: {}", text::brief(&lacking.join(", "), 400))
        }
    }

    /// From the manifests alone. npm runs a git dependency's scripts whatever it is told, so it gets no git.
    fn npm_packages(&self, top: &RelPath) -> Result<()> {
        let tree = &self.project.tree;
        let is_manifest = |path: &&RelPath| {
            path.is_within(top) && ["package.json", "package-lock.json", "npm-shrinkwrap.json"].contains(&path.name())
        };
        for manifest in tree.listing().files.iter().filter(is_manifest) {
            files::replace(&self.prepared.join("npm").join(manifest), &tree.read_bytes(manifest)?)?;
        }
        let args = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--git=false", "--allow-git=none"];
        self.run("npm", &args, |npm| npm.current_dir(self.prepared.join("npm").join(top)))
    }
}
