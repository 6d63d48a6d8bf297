//! A project's real dependencies, from the user's own caches or from `bugs prepare`, always read-only.

mod fetch;
mod manifests;
mod toolchains;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

pub use fetch::fetch;
pub use manifests::{absent, folders_with, outermost};
pub use toolchains::Toolchains;

use super::disk;
use super::sandbox::{Places, View};
use crate::error::Result;
use crate::finding::Proof;
use crate::project::Project;
use crate::source::{RelPath, Tree};

/// Makes failures print their stack and end the process.
pub const DIAGNOSTICS: &[(&str, &str)] = &[
    ("RUST_BACKTRACE", "1"),
    ("PYTHONFAULTHANDLER", "1"),
    ("ASAN_OPTIONS", "handle_abort=1"),
    ("UBSAN_OPTIONS", "halt_on_error=1:print_stacktrace=1"),
    ("VALGRIND_OPTS", "--error-exitcode=99"),
];

const OFFLINE_AND_PLAIN: &[(&str, &str)] = &[
    ("LANG", "C.UTF-8"),
    ("NO_COLOR", "1"),
    ("CARGO_NET_OFFLINE", "true"),
    ("RUSTUP_AUTO_INSTALL", "0"),
    // The tripwire writes a file.
    ("MIRIFLAGS", "-Zmiri-disable-isolation"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONUNBUFFERED", "1"),
    ("PYTEST_ADDOPTS", "--tb=short -p no:cacheprovider"),
    ("npm_config_offline", "true"),
    ("npm_config_update_notifier", "false"),
    ("GOPROXY", "off"),
    ("GOTOOLCHAIN", "local"),
    ("GOFLAGS", "-count=1 -buildvcs=false"),
];

/// Only these parts of `CARGO_HOME`: the rest holds credentials. Crates unpack into the run's own cache.
const CARGO_CACHES: &[&str] = &["registry/index", "registry/cache", "git/db"];

pub struct Dependencies {
    pub toolchains: Toolchains,
    virtualenv: Option<PathBuf>,
    /// Each package's folder in the tree, and its `node_modules` on the host.
    node_modules: Vec<(RelPath, PathBuf)>,
    cargo_projects: Vec<RelPath>,
    /// Where `bugs prepare` puts what has no cache of the user's to go to.
    prepared: PathBuf,
}

impl Dependencies {
    pub fn of(project: &Project) -> Result<Self> {
        let (tree, prepared) = (&project.tree, prepared_folder(project));
        let modules_of = |folder: RelPath| {
            let fetched = prepared.join("npm").join(&folder).join("node_modules");
            let found = installed_in(tree, &folder, "node_modules").or(fetched.is_dir().then_some(fetched))?;
            Some((folder, found))
        };
        Ok(Self {
            toolchains: Toolchains::find(&project.home, tree.root())?,
            virtualenv: virtualenv(project),
            node_modules: folders_with(tree, "package.json").into_iter().filter_map(modules_of).collect(),
            cargo_projects: outermost(folders_with(tree, "Cargo.toml")),
            prepared,
        })
    }

    pub fn view(&self, project: &Project, places: &Places) -> View {
        let (toolchains, settings, root) = (&self.toolchains, &project.settings.proof, project.tree.root());
        let hidden: Vec<PathBuf> =
            [Some(root.to_owned()), Some(project.home.data.clone()), dirs::home_dir()].into_iter().flatten().collect();
        let cargo_caches =
            toolchains.cargo_home.iter().flat_map(|home| CARGO_CACHES.iter().map(|cache| home.join(cache)));
        let user_site = dirs::home_dir()
            .map(|home| home.join(".local/lib"))
            .into_iter()
            .flat_map(|lib| std::fs::read_dir(lib).into_iter().flatten().flatten());
        let user_site = user_site
            .filter(|entry| entry.file_name().to_string_lossy().starts_with("python3"))
            .map(|entry| entry.path());
        let miri = Some(self.prepared.join("miri")).filter(|sysroot| sysroot.is_dir());
        let modules = self.node_modules.iter().map(|(_, modules)| modules.clone());
        let found = toolchains.read_only.iter().cloned().chain(cargo_caches).chain(user_site).chain(modules);
        let found = found
            .chain([&toolchains.go_modules, &self.virtualenv, &miri].into_iter().flatten().cloned())
            .chain(settings.read_only.iter().cloned());
        let mut read_only: Vec<PathBuf> = found
            .filter(|path| {
                path.is_absolute() && path.exists() && !hidden.iter().any(|private| private.starts_with(path))
            })
            .collect();
        read_only.sort();
        read_only.dedup_by(|inner, outer| inner.starts_with(outer));

        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let project_programs = self
            .virtualenv
            .iter()
            .map(|venv| venv.join("bin"))
            .chain(self.node_modules.iter().take(1).map(|(_, modules)| modules.join(".bin")));
        let path: Vec<String> =
            project_programs.chain(toolchains.path.iter().cloned()).map(|folder| shown(&folder)).collect();
        let located = [
            ("HOME", Some(places.tmp.clone())),
            ("TMPDIR", Some(places.tmp.clone())),
            ("CARGO_HOME", Some(places.cache.join("cargo"))),
            ("CARGO_TARGET_DIR", Some(places.cache.join("target"))),
            ("GOCACHE", Some(places.cache.join("go"))),
            ("GOMODCACHE", toolchains.go_modules.clone().filter(|modules| modules.is_dir())),
            ("RUSTUP_HOME", toolchains.rustup_home.clone()),
            ("MIRI_SYSROOT", miri),
            (
                "PYTHONUSERBASE",
                dirs::home_dir().map(|home| home.join(".local")).filter(|base| base.join("lib").is_dir()),
            ),
        ];
        let mut env: std::collections::BTreeMap<String, String> = DIAGNOSTICS
            .iter()
            .chain(OFFLINE_AND_PLAIN)
            .map(|(name, value)| (name.to_string(), value.to_string()))
            .collect();
        env.extend(located.into_iter().filter_map(|(name, path)| Some((name.to_owned(), shown(&path?)))));
        env.insert(
            "PATH".into(),
            path.into_iter().chain(["/usr/local/bin:/usr/bin:/bin".to_owned()]).collect::<Vec<_>>().join(":"),
        );
        // The copy comes before any installed or editable version of the project.
        env.insert("PYTHONPATH".into(), format!("{0}:{0}/src", shown(&places.tree)));
        env.extend(self.substitute_rust(&project.tree).map(|toolchain| ("RUSTUP_TOOLCHAIN".to_owned(), toolchain)));
        env.extend(settings.env.clone());
        View { redirected: self.workspace_links(project, places, &read_only), read_only, hidden, env }
    }

    /// npm links a workspace's packages by relative paths, which must end in the sandbox's copy.
    fn workspace_links(&self, project: &Project, places: &Places, read_only: &[PathBuf]) -> Vec<(PathBuf, PathBuf)> {
        let Some((top, modules)) = self.node_modules.first() else { return Vec::new() };
        let packages = outermost(
            folders_with(&project.tree, "package.json")
                .into_iter()
                .filter(|folder| folder != top && folder.is_within(top))
                .collect(),
        );
        let link = |folder: RelPath| Some((modules.with_file_name(folder.below(top)?), places.tree.join(&folder)));
        packages
            .into_iter()
            .filter_map(link)
            .filter(|(from, _)| read_only.iter().all(|mounted| !mounted.starts_with(from)))
            .collect()
    }

    /// The default Rust toolchain, if the project asks for one that is not installed.
    fn substitute_rust(&self, tree: &Tree) -> Option<String> {
        let (wanted, rustup) = (manifests::rust_channel(tree)?, self.toolchains.rustup_home.as_ref()?);
        let mut installed = std::fs::read_dir(rustup.join("toolchains")).ok()?.flatten();
        if installed.any(|toolchain| toolchain.file_name().to_string_lossy().starts_with(&format!("{wanted}-"))) {
            return None;
        }
        let settings: toml::Table = std::fs::read_to_string(rustup.join("settings.toml")).ok()?.parse().ok()?;
        Some(settings.get("default_toolchain")?.as_str()?.to_owned())
    }

    pub fn furnish_cache(&self, cache: &Path) -> Result<()> {
        let Some(cargo_home) = self.toolchains.cargo_home.as_ref().filter(|_| !self.cargo_projects.is_empty()) else {
            return Ok(());
        };
        disk::create_folder(&cache.join("target"))?;
        for part in CARGO_CACHES.iter().filter(|part| cargo_home.join(part).is_dir()) {
            disk::link(cache, &RelPath::new(&format!("cargo/{part}"))?, &cargo_home.join(part))?;
        }
        // The cache's folders are named after the user's mirror, if they have one.
        let config = std::fs::read_to_string(cargo_home.join("config.toml"))
            .ok()
            .and_then(|config| config.parse::<toml::Table>().ok());
        match config.and_then(|mut config| config.remove_entry("source")) {
            Some(sources) => disk::write(
                cache,
                &RelPath::new("cargo/config.toml")?,
                toml::Table::from_iter([sources]).to_string().as_bytes(),
                false,
                SystemTime::UNIX_EPOCH,
            ),
            None => Ok(()),
        }
    }

    /// Links `node_modules` and `target` in where commands expect them, unless the tree `has` its own.
    pub fn furnish_tree(&self, tree: &Path, places: &Places, has: impl Fn(&RelPath) -> bool) -> Result<()> {
        let modules = self.node_modules.iter().map(|(folder, modules)| (folder.join("node_modules"), modules.clone()));
        let targets = self.cargo_projects.iter().map(|folder| (folder.join("target"), places.cache.join("target")));
        for (path, target) in modules.chain(targets) {
            let path = path?;
            if !has(&path) && has(&path.parent()) {
                disk::link(tree, &path, &target)?;
            }
        }
        Ok(())
    }

    /// The versions of the programs that a proof's command names, or of all if it names none.
    pub fn versions_for(&self, project: &Project, proof: &Proof) -> Vec<String> {
        let words: Vec<&str> = proof.command.split(|c: char| !c.is_alphanumeric() && c != '+').collect();
        let is_named = |program: &str| {
            let also: &[&str] = match program {
                "rustc" => &["cargo"],
                "python3" => &["python", "pytest"],
                "node" => &["npm", "npx"],
                "cc" => &["gcc", "g++", "c++", "make", "cmake"],
                _ => &[],
            };
            words.iter().any(|word| *word == program || also.contains(word))
        };
        let all = &self.toolchains.versions;
        let names_any = all.keys().any(|program| is_named(program));
        let mut versions: Vec<String> = all
            .iter()
            .filter(|(program, _)| !names_any || is_named(program))
            .map(|(_, version)| version.clone())
            .collect();
        if let Some(channel) = manifests::rust_channel(&project.tree).filter(|_| is_named("rustc")) {
            match self.substitute_rust(&project.tree) {
                Some(_) => versions.push(format!("the project asks for Rust {channel}, which is not installed")),
                None => versions = vec![format!("Rust {channel}, from the project's toolchain file")],
            }
        }
        versions
    }
}

pub fn prepared_folder(project: &Project) -> PathBuf {
    project.folder.join("dependencies")
}

/// A real folder in the tree. A link could lead anywhere on the host.
fn installed_in(tree: &Tree, folder: &RelPath, name: &str) -> Option<PathBuf> {
    let path = folder.join(name).ok()?;
    (tree.locate(path.as_str()).ok()?? == path && tree.is_folder(&path)).then(|| tree.absolute(&path))
}

fn virtualenv(project: &Project) -> Option<PathBuf> {
    let in_tree =
        [".venv", "venv"].into_iter().filter_map(|name| installed_in(&project.tree, &RelPath::default(), name));
    let prepared = [prepared_folder(project).join("venv")].into_iter();
    prepared
        .chain(in_tree)
        .chain(std::env::var_os("VIRTUAL_ENV").map(PathBuf::from))
        .find(|folder| folder.join("pyvenv.cfg").is_file())
}
