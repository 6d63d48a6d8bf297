//! What a project's manifests say that it needs.

use std::collections::BTreeSet;

use crate::project::Project;
use crate::source::{RelPath, Tree};
use crate::surface;

/// The folders that hold a file of this name, outside tests and their fixtures.
pub fn folders_with(tree: &Tree, name: &str) -> Vec<RelPath> {
    let is_shipped = |path: &&RelPath| {
        path.parent().join("main.c").is_ok_and(|probe| !surface::is_test(&probe)) && !path.as_str().contains("vendor/")
    };
    let mut folders: Vec<RelPath> = tree
        .listing()
        .files
        .iter()
        .filter(|path| path.name() == name)
        .filter(is_shipped)
        .map(RelPath::parent)
        .collect();
    folders.sort();
    folders
}

pub fn outermost(folders: Vec<RelPath>) -> Vec<RelPath> {
    let all: BTreeSet<&RelPath> = folders.iter().collect();
    folders.iter().filter(|folder| !folder.ancestors().any(|outer| all.contains(&outer))).cloned().collect()
}

fn read(tree: &Tree, folder: &RelPath, name: &str) -> Option<String> {
    Some(tree.read(&folder.join(name).ok()?).ok()?.text().to_owned())
}

/// The channel in `rust-toolchain.toml`, if it is a name. A path there would be a command.
pub fn rust_channel(tree: &Tree) -> Option<String> {
    let folders = || std::iter::once(RelPath::default()).chain(outermost(folders_with(tree, "Cargo.toml")));
    let file = folders().find_map(|folder| {
        read(tree, &folder, "rust-toolchain.toml").or_else(|| read(tree, &folder, "rust-toolchain"))
    })?;
    let channel = match file.parse::<toml::Table>() {
        Ok(table) => table.get("toolchain")?.get("channel")?.as_str()?.to_owned(),
        Err(_) => file.trim().to_owned(),
    };
    (channel.starts_with(char::is_alphanumeric)
        && channel.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c)))
    .then_some(channel)
}

/// Plain requirements only: a path, a URL or an option could run the project's code or redirect pip.
pub fn python_requirements(tree: &Tree) -> BTreeSet<String> {
    let is_list = |path: &&RelPath| {
        path.extension() == "txt"
            && path.as_str().contains("requirements")
            && path.ancestors().count() <= 2
            && !path.as_str().contains("doc")
    };
    let lists = tree.listing().files.iter().filter(is_list).filter_map(|path| tree.read(path).ok());
    let mut wanted: Vec<String> =
        lists.flat_map(|list| list.text().lines().map(str::to_owned).collect::<Vec<_>>()).collect();
    for folder in outermost(folders_with(tree, "pyproject.toml")) {
        let Some(manifest) =
            read(tree, &folder, "pyproject.toml").and_then(|text| toml::from_str::<toml::Value>(&text).ok())
        else {
            continue;
        };
        let at = |keys: &[&str]| keys.iter().try_fold(&manifest, |value, key| value.get(key));
        let groups = ["test", "tests", "testing"]
            .into_iter()
            .flat_map(|name| [at(&["project", "optional-dependencies", name]), at(&["dependency-groups", name])]);
        let listed =
            groups.chain([at(&["project", "dependencies"])]).flatten().filter_map(toml::Value::as_array).flatten();
        wanted.extend(listed.filter_map(toml::Value::as_str).map(str::to_owned));
        let poetry = at(&["tool", "poetry", "dependencies"])
            .and_then(toml::Value::as_table)
            .into_iter()
            .flat_map(toml::Table::keys);
        wanted.extend(poetry.filter(|name| *name != "python").cloned());
    }
    let plain = wanted
        .iter()
        .map(|line| line.split(['#', '\\']).next().unwrap_or_default().split(" --").next().unwrap_or_default().trim());
    let is_archive = |line: &str| {
        [".whl", ".zip", ".tar", ".tgz", ".tbz", ".txz", ".tlz"]
            .iter()
            .any(|ending| line.to_lowercase().contains(ending))
    };
    plain
        .filter(|line| {
            line.starts_with(char::is_alphanumeric) && !line.contains(['/', '@', ':', '\n']) && !is_archive(line)
        })
        .map(str::to_owned)
        .collect()
}

/// The kind of dependency that this project needs and this machine plainly lacks.
pub fn absent(project: &Project) -> Option<&'static str> {
    let tree = &project.tree;
    let dependencies = super::Dependencies::of(project).ok().filter(|_| !super::prepared_folder(project).exists())?;
    let downloaded: BTreeSet<String> = dependencies
        .toolchains
        .cargo_home
        .iter()
        .flat_map(|home| crate::proof::disk::entries(&home.join("registry/cache")).collect::<Vec<_>>())
        .filter_map(|(path, _)| Some(path.file_stem()?.to_str()?.to_owned()))
        .collect();
    let lacks_crates =
        |folder: &RelPath| match read(tree, folder, "Cargo.lock").and_then(|lock| lock.parse::<toml::Table>().ok()) {
            Some(lock) => {
                let packages = lock
                    .get("package")
                    .and_then(toml::Value::as_array)
                    .into_iter()
                    .flatten()
                    .filter(|package| package.get("checksum").is_some());
                let names: Vec<String> = packages
                    .filter_map(|package| {
                        Some(format!("{}-{}", package.get("name")?.as_str()?, package.get("version")?.as_str()?))
                    })
                    .collect();
                // A build downloads only this platform's crates, so some are always missing.
                names.iter().filter(|name| downloaded.contains(*name)).count() * 2 < names.len()
            }
            None => folders_with(tree, "Cargo.toml").iter().filter_map(|member| read(tree, member, "Cargo.toml")).any(
                |manifest| {
                    manifest.parse::<toml::Table>().ok().and_then(|table| {
                        Some(
                            table
                                .get("dependencies")?
                                .as_table()?
                                .values()
                                .any(|dependency| dependency.get("path").is_none()),
                        )
                    }) == Some(true)
                },
            ),
        };
    let needs = |name: &str, marker: &str| {
        outermost(folders_with(tree, name))
            .iter()
            .any(|folder| read(tree, folder, name).is_some_and(|manifest| manifest.contains(marker)))
    };
    let lacks = [
        (dependencies.cargo_projects.iter().any(lacks_crates), "The project's crates"),
        (dependencies.node_modules.is_empty() && needs("package.json", "ependencies\""), "The project's npm packages"),
        (dependencies.virtualenv.is_none() && !python_requirements(tree).is_empty(), "The project's Python packages"),
        (
            !dependencies.toolchains.go_modules.as_ref().is_some_and(|modules| modules.is_dir())
                && needs("go.mod", "require"),
            "The project's Go modules",
        ),
    ];
    lacks.into_iter().find_map(|(is_lacking, what)| is_lacking.then_some(what))
}
