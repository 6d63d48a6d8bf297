//! Files that are always audited, and what to do when one is gone.

use serde::{Deserialize, Serialize};

use super::Scope;
use crate::config::RepoConfig;
use crate::error::{Result, refuse};
use crate::source::{RelPath, Tree};
use crate::text;

const MAX_PINS: usize = 500;
const MANIFESTS: &[&str] = &["Cargo.toml", "go.mod", "package.json", "pyproject.toml", "pom.xml", "composer.json"];

pub struct Pin {
    pub path: RelPath,
    pub component: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct MissingPin {
    pub path: String,
    pub nearest: Option<RelPath>,
    /// The file that is hunted in its place. Without one it goes unexamined.
    pub successor: Option<RelPath>,
}

/// The pins inside the scope, whichever way the scope was named.
pub fn resolve(tree: &Tree, config: &RepoConfig, scope: &Scope) -> Result<(Vec<Pin>, Vec<MissingPin>)> {
    let mut declared: Vec<(RelPath, &String, Option<&String>)> =
        config.pins.iter().map(|pin| (RelPath::default(), pin, None)).collect();
    for named in config.scopes.values() {
        let Ok(Some(folder)) = tree.locate(&named.path.replace('\\', "/")) else { continue };
        let by_component =
            named.components.iter().flat_map(|(component, pins)| pins.iter().map(move |pin| (pin, Some(component))));
        declared.extend(
            named
                .pins
                .iter()
                .map(|pin| (pin, None))
                .chain(by_component)
                .map(|(pin, component)| (folder.clone(), pin, component)),
        );
    }
    if declared.len() > MAX_PINS {
        refuse!("bugs.toml pins more than {MAX_PINS} files. Keep the ones that every audit must cover");
    }
    let wanted: Vec<Option<RelPath>> =
        declared.iter().map(|(folder, pin, _)| folder.join(&pin.replace('\\', "/")).ok()).collect();
    let (mut pins, mut missing) = (Vec::<Pin>::new(), Vec::new());
    for ((folder, pin, component), path) in declared.iter().zip(&wanted) {
        let Some(path) = path else {
            missing.extend(scope.contains(folder).then(|| MissingPin {
                path: text::brief(pin, 200),
                nearest: None,
                successor: None,
            }));
            continue;
        };
        if !scope.contains(path) {
            continue;
        }
        let found = tree.real_file(path).or_else(|| {
            let successor =
                successor(tree, folder, path).filter(|successor| !wanted.iter().flatten().any(|pin| pin == successor));
            let nearest = successor.clone().or_else(|| tree.nearest_file(path.as_str()).cloned());
            missing.push(MissingPin { path: path.to_string(), nearest, successor: successor.clone() });
            successor
        });
        if let Some(path) = found.filter(|path| pins.iter().all(|pin| pin.path != *path)) {
            pins.push(Pin { path, component: component.map(|name| text::brief(name, 80)) });
        }
    }
    Ok((pins, missing))
}

/// The one file in the pin's crate with its name: `x.rs` elsewhere, or `x.rs` become `x/mod.rs` or the reverse.
fn successor(tree: &Tree, scope_folder: &RelPath, pin: &RelPath) -> Option<RelPath> {
    let module = |path: &RelPath| match path.stem() {
        "mod" | "index" | "__init__" => format!("{}.{}", path.parent().name(), path.extension()),
        _ => path.name().to_owned(),
    };
    let has_manifest =
        |folder: &RelPath| MANIFESTS.iter().any(|name| folder.join(name).is_ok_and(|manifest| tree.is_file(&manifest)));
    let holds_sources = |folder: &RelPath| pin.below(folder).is_some_and(|rest| rest.starts_with("src/"));
    let home =
        pin.ancestors().find(|folder| folder == scope_folder || has_manifest(folder) || holds_sources(folder))?;
    let wanted = module(pin);
    let heirs: Vec<&RelPath> = tree
        .source_files()
        .filter(|path| path.is_within(&home) && module(path) == wanted && !super::is_test(path))
        .collect();
    let in_place = heirs.iter().find(|heir| heir.parent().parent() == pin.parent() && heir.name() != pin.name());
    in_place.or(heirs.first().filter(|_| heirs.len() == 1)).map(|heir| (*heir).clone())
}
