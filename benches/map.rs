//! Times a first `bugs map` against its targets.
//!
//!     cargo bench --bench map -- LARGE_TREE [REPOSITORY]
//!
//! The large tree is mapped side by side with ripgrep, then whole against a tenth of its files. The
//! repository is mapped with its history. `BUGS_BENCH_TREE` and `BUGS_BENCH_REPOSITORY` can name them too.

use std::error::Error;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use bugs::source::{RelPath, Tree};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const RUNS: usize = 5;
const PATTERN: &str = r"\b(unsafe|memcpy|copy_from_user|ioctl|mmap|recv|parse|deserialize|password|token|exec|crypt)\b";
const MOST_TIMES_RIPGREP: f64 = 1.5;
const MOST_MEGABYTES: f64 = 300.0;
/// Ten times, with room for noise and for a sort.
const MOST_GROWTH: f64 = 12.0;
const MOST_REPOSITORY_SECONDS: f64 = 0.5;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    cpu_seconds: f64,
    megabytes: f64,
}

fn main() -> Result<ExitCode> {
    let mut arguments = std::env::args_os().skip(1).filter(|argument| argument != "--bench");
    let mut path = |variable| arguments.next().or_else(|| std::env::var_os(variable)).map(PathBuf::from);
    let (tree, repository) = (path("BUGS_BENCH_TREE"), path("BUGS_BENCH_REPOSITORY"));
    if tree.is_none() && repository.is_none() {
        println!("nothing to measure: cargo bench --bench map -- LARGE_TREE [REPOSITORY]");
    }
    let mut met = Vec::new();
    if let Some(tree) = tree {
        met.extend(against_ripgrep(&tree)?);
        met.push(growth(&tree)?);
    }
    if let Some(repository) = repository {
        let [cost] = side_by_side([("bugs map, with history", &|| map(&repository))])?;
        met.push(meets("seconds with history", cost.seconds, MOST_REPOSITORY_SECONDS));
    }
    Ok(if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn against_ripgrep(tree: &Path) -> Result<[bool; 2]> {
    let search =
        || cost_of(Command::new("rg").args(["--no-config", "-c", PATTERN]).arg(tree).stdout(tempfile::tempfile()?));
    let [ours, theirs] = side_by_side([("bugs map", &|| map(tree)), ("rg", &search)])?;
    println!("CPU time against ripgrep: {:.2}", ours.cpu_seconds / theirs.cpu_seconds);
    Ok([
        meets("time against ripgrep", ours.seconds / theirs.seconds, MOST_TIMES_RIPGREP),
        meets("peak megabytes", ours.megabytes, MOST_MEGABYTES),
    ])
}

fn growth(tree: &Path) -> Result<bool> {
    let tree = Tree::open(tree)?;
    let files = &tree.listing().files;
    let (tenth, whole) = (copy(&tree, files.iter().step_by(10))?, copy(&tree, files.iter())?);
    let [small, large] =
        side_by_side([("a tenth of the files", &|| map(tenth.path())), ("all of them", &|| map(whole.path()))])?;
    println!("CPU growth at ten times the files: {:.2}", large.cpu_seconds / small.cpu_seconds);
    Ok(meets("growth at ten times the files", large.seconds / small.seconds, MOST_GROWTH))
}

/// Without ignore files, which would apply to a part of the tree differently than to the whole.
fn copy<'a>(tree: &Tree, files: impl Iterator<Item = &'a RelPath>) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    for path in files.filter(|path| path.name() != ".gitignore") {
        let (from, to) = (tree.absolute(path), folder.path().join(path));
        fs::create_dir_all(folder.path().join(path.parent()))?;
        fs::hard_link(&from, &to).or_else(|_| fs::copy(&from, &to).map(drop))?;
    }
    Ok(folder)
}

/// With no state from an earlier run.
fn map(tree: &Path) -> Result<Cost> {
    let scratch = tempfile::tempdir()?;
    let output = scratch.path().join("map.json");
    let mut command = Command::new(env!("CARGO_BIN_EXE_bugs"));
    command.args(["map", "--json", "--root"]).arg(tree).env("BUGS_HOME", scratch.path().join("home"));
    let cost = cost_of(command.stdout(File::create(&output)?))?;
    let map: serde_json::Value = serde_json::from_slice(&fs::read(output)?)?;
    if map["files"].as_array().is_none_or(Vec::is_empty) {
        return Err(format!("the map of {} is empty, so its time means nothing", tree.display()).into());
    }
    Ok(cost)
}

type Job<'a> = (&'a str, &'a dyn Fn() -> Result<Cost>);

/// Median times and peak memory. The jobs take turns, so that other load falls on all alike.
fn side_by_side<const N: usize>(jobs: [Job; N]) -> Result<[Cost; N]> {
    let mut runs = [const { Vec::new() }; N];
    for _ in 0..=RUNS {
        for ((_, job), costs) in jobs.iter().zip(&mut runs) {
            costs.push(job()?);
        }
    }
    Ok(std::array::from_fn(|job| {
        let sorted = |part: fn(&Cost) -> f64| {
            // The first run only warms the file cache.
            let mut values: Vec<f64> = runs[job][1..].iter().map(part).collect();
            values.sort_by(f64::total_cmp);
            values
        };
        let seconds = sorted(|cost| cost.seconds)[RUNS / 2];
        let cpu_seconds = sorted(|cost| cost.cpu_seconds)[RUNS / 2];
        let megabytes = sorted(|cost| cost.megabytes)[RUNS - 1];
        println!("{:24}{seconds:7.3} s {cpu_seconds:7.3} s of CPU {megabytes:5.0} MB", jobs[job].0);
        Cost { seconds, cpu_seconds, megabytes }
    }))
}

fn cost_of(command: &mut Command) -> Result<Cost> {
    let started = Instant::now();
    let id = command.stdin(Stdio::null()).stderr(Stdio::null()).spawn()?.id() as libc::pid_t;
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` writes only through these two valid pointers.
    #[allow(unsafe_code)]
    let (reaped, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(id, &mut status, 0, &mut usage), usage)
    };
    if reaped != id || status != 0 {
        return Err(format!("{command:?} failed").into());
    }
    let in_seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let bytes_per_unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(Cost {
        seconds: started.elapsed().as_secs_f64(),
        cpu_seconds: in_seconds(usage.ru_utime) + in_seconds(usage.ru_stime),
        megabytes: usage.ru_maxrss as f64 * bytes_per_unit / 1e6,
    })
}

fn meets(what: &str, measured: f64, most: f64) -> bool {
    println!("{what}: {measured:.2} (at most {most}) {}\n", if measured <= most { "ok" } else { "MISSED" });
    measured <= most
}
