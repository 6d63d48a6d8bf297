//! `bugs prepare`: fetches dependencies, then warms the build offline in the sandbox.

use std::path::Path;
use std::time::Duration;

use super::bench::Bench;
use super::deps::{self, Dependencies, folders_with};
use super::sandbox::{Ending, Job, Layer};
use super::slot::Slot;
use super::snapshot::{self, Copier, Warm};
use super::{disk, log};
use crate::config::ProofSettings;
use crate::error::{IoContext, Result, refuse};
use crate::progress::Progress;
use crate::project::Project;
use crate::source::RelPath;
use crate::{digest, files};

const BUILD_TIME: Duration = Duration::from_secs(4 * 3600);
/// A whole build may take this many times what one proof may.
const BUILD_ALLOWANCE: u64 = 8;

#[derive(Default)]
pub struct PrepareOptions {
    /// Warm only the packages below or around these; none means all.
    pub paths: Vec<RelPath>,
    /// Cargo features.
    pub features: Option<String>,
}

/// Returns each step and how it went. One that fails does not stop the others.
pub fn prepare(project: &Project, options: &PrepareOptions, progress: &Progress) -> Result<Vec<(String, Result<()>)>> {
    let store = Warm::store(project);
    let turn = disk::lock_file(&store.join("turn"))?;
    turn.lock().on("lock", &store)?;
    let mut bench = Bench::open(project, progress)?;
    let name = digest::random("build", 6)?;
    let folder = store.join(&name);
    let (tree, cache) = (folder.join("src"), folder.join("cache"));
    let mut copier = Copier::new(&tree, None)?;
    copier.copy_work_tree(&project.tree)?;
    disk::create_folder(&cache)?;

    let mut steps = deps::fetch(project, &tree, progress)?;
    disk::entries(&tree).try_for_each(|(path, _)| disk::hand_over(&tree.join(path)))?;
    bench.dependencies = Dependencies::of(project)?;
    bench.dependencies.furnish_cache(&cache)?;
    for (name, command) in builds(project, options) {
        progress.say(&name);
        steps.push((name, build(&bench, &folder, &command)));
        progress.check()?;
    }

    // Runs get the sources from their snapshot, so only what the build made stays.
    for (path, _) in
        disk::entries(&tree).filter(|(_, about)| about.is_file() && Copier::is_as_written(about)).collect::<Vec<_>>()
    {
        disk::remove(&tree.join(path))?;
    }
    files::replace(&folder.join(Warm::SOURCES), &serde_json::to_vec(&copier.written)?)?;
    files::replace(&store.join("current"), name.as_bytes())?;
    drop(bench);
    snapshot::remove_unused(&store, &folder)?;
    Ok(steps)
}

fn builds(project: &Project, options: &PrepareOptions) -> Vec<(String, String)> {
    let tree = &project.tree;
    let quoted = |text: &str| shlex::try_quote(text).map(String::from).unwrap_or_default();
    let packages = |manifest: &str| {
        let all = folders_with(tree, manifest);
        let holds =
            |folder: &RelPath, path: &RelPath| all.iter().filter(|outer| path.is_within(outer)).max() == Some(folder);
        let is_wanted = |folder: &&RelPath| {
            options.paths.is_empty() || options.paths.iter().any(|path| folder.is_within(path) || holds(folder, path))
        };
        all.iter().filter(is_wanted).cloned().collect::<Vec<_>>()
    };
    let in_folder = |folder: &RelPath, command: &str| {
        (format!("Build {folder}"), format!("cd ./{} && {command}", quoted(folder.as_str())))
    };
    let features =
        options.features.as_deref().map(|features| format!(" --features {}", quoted(features))).unwrap_or_default();
    let is_package = |folder: &RelPath| {
        folder
            .join("Cargo.toml")
            .and_then(|manifest| tree.read(&manifest))
            .is_ok_and(|manifest| manifest.text().contains("[package]"))
    };
    // One package at a time, since that is how proofs build, and cargo picks features by what is built together.
    let crates = packages("Cargo.toml")
        .into_iter()
        .filter(is_package)
        .map(|folder| in_folder(&folder, &format!("cargo test --no-run{features}")));
    let modules = packages("go.mod").into_iter().map(|folder| in_folder(&folder, "go test -run '^$' ./..."));
    let configured = project.settings.proof.build.iter().map(|command| (format!("Run {command}"), command.clone()));
    crates.chain(modules).chain(configured).collect()
}

fn build(bench: &Bench, folder: &Path, command: &str) -> Result<()> {
    let (project, tree, cache) = (bench.project, folder.join("src"), folder.join("cache"));
    let slot = Slot::take(project, bench.progress)?;
    let scratch = slot.folder.join("scratch");
    let places = bench.sandbox.places(&tree, &cache, &scratch);
    bench.dependencies.furnish_tree(&tree, &places, |path| tree.join(path).symlink_metadata().is_ok())?;
    let own = &project.settings.proof;
    let [memory_mb, disk_mb, output_mb] =
        [own.memory_mb, own.disk_mb, own.output_mb].map(|limit| limit.saturating_mul(BUILD_ALLOWANCE));
    let job = Job {
        command,
        tree: Layer { writable: tree, beneath: Vec::new() },
        cache: Layer { writable: cache, beneath: Vec::new() },
        scratch: &scratch,
        measured: folder,
        view: &bench.dependencies.view(project, &places),
        limits: &ProofSettings { memory_mb, disk_mb, output_mb, ..own.clone() },
        timeout: BUILD_TIME,
    };
    let execution = bench.sandbox.execute(&job, bench.progress)?;
    match execution.ending {
        Ending::Exited(0) => Ok(()),
        Ending::Exited(_) => refuse!("{}", log::telling_part(&execution.output, 800)),
        Ending::Stopped(limit) => {
            refuse!("it was stopped at a limit ({limit:?}). Raise that under [proof] in config.toml")
        }
    }
}
