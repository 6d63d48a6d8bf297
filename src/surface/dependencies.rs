//! The dependencies that a text names: their locked versions, and the files that use them.

use std::collections::{BTreeMap, BTreeSet};

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::error::{Result, refusal};
use crate::source::{RelPath, Tree};
use crate::text;

const MAX_DEPENDENCIES: usize = 10;

/// Lock files by name, each with a pattern that captures a package and its version.
const LOCK_FILES: &[(&[&str], &str)] = &[
    (&["Cargo.lock", "poetry.lock", "uv.lock", "pdm.lock"], r#"(?m)^name = "([^"]+)"\s*\nversion = "([^"]+)""#),
    (
        &["package-lock.json", "npm-shrinkwrap.json"],
        r#""(?:[^"]*node_modules/)?([^"]+)":\s*\{\s*(?:"name":\s*"[^"]*",\s*)?"version":\s*"([^"]+)""#,
    ),
    (&["Pipfile.lock"], r#""([^"]+)":\s*\{[^{}]*"version":\s*"==([^"]+)""#),
    (&["yarn.lock"], r#"(?m)^"?(@?[^@\s"]+)@[^\n]*:\n\s+version:? "?([^"\n]+)"#),
    (&["pnpm-lock.yaml"], r"(?m)^  '?/?(@?[^@\s']+)@([0-9][^:('\s]*)"),
    (&["requirements.txt"], r"(?m)^([A-Za-z0-9_.-]+)(?:\[[^\]]*\])?\s*==\s*([^\s;\\]+)"),
    (&["go.mod"], r"(?m)^(?:require)?\s+([a-z0-9.-]+\.[a-z]+/\S+) (v\S+)"),
    (&["Gemfile.lock"], r"(?m)^    ([\w.-]+) \(([0-9][^)]*)\)"),
    (&["composer.lock"], r#""name":\s*"([^"]+)",\s*"version":\s*"([^"]+)""#),
    (&["pom.xml"], r"<artifactId>([^<]+)</artifactId>\s*<version>([^<]+)</version>"),
    (&["gradle.lockfile"], r"(?m)^[^:#\n]+:([^:\n]+):([^=\n]+)="),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Dependency {
    pub name: String,
    pub versions: BTreeSet<String>,
    pub lock_files: BTreeSet<RelPath>,
    pub used_by: Vec<RelPath>,
}

pub fn named_in(tree: &Tree, focus: &str, ignored: &BTreeSet<&str>, sources: &[&RelPath]) -> Result<Vec<Dependency>> {
    let plain = |name: &str| name.to_lowercase().replace('_', "-");
    let words = focus
        .split(|c: char| !c.is_alphanumeric() && !"-_./@".contains(c))
        .map(|word| word.trim_matches(['.', '-', '/']));
    let unversioned =
        words.map(|word| word.rsplit_once('@').filter(|(name, _)| !name.is_empty()).map_or(word, |(name, _)| name));
    let named: BTreeSet<String> = unversioned.map(plain).filter(|word| !ignored.contains(word.as_str())).collect();

    let mut found: BTreeMap<String, Dependency> = BTreeMap::new();
    for (names, pattern) in LOCK_FILES {
        let entry = Regex::new(pattern).map_err(|error| refusal!("a lock file pattern is broken: {error}"))?;
        for lock in tree
            .listing()
            .files
            .iter()
            .filter(|path| names.contains(&path.name()))
            .filter_map(|path| tree.read(path).ok())
        {
            for (_, [name, version]) in entry.captures_iter(lock.text()).map(|captures| captures.extract()) {
                if named.contains(&plain(name)) || (!name.starts_with('@') && named.contains(&plain(short_name(name))))
                {
                    let name = text::brief(name, 100);
                    let blank = Dependency {
                        name: name.clone(),
                        versions: BTreeSet::new(),
                        lock_files: BTreeSet::new(),
                        used_by: Vec::new(),
                    };
                    let dependency = found.entry(name).or_insert(blank);
                    dependency.versions.insert(text::brief(version, 40));
                    dependency.lock_files.insert(lock.path.clone());
                }
            }
        }
    }
    let with_users = found.into_values().take(MAX_DEPENDENCIES).map(|dependency| {
        let hits = tree.search(&import_pattern(&dependency.name), sources)?;
        Ok(Dependency { used_by: hits.into_iter().map(|hit| hit.path.clone()).collect(), ..dependency })
    });
    with_users.collect()
}

/// `yaml` from `gopkg.in/yaml.v3`, `jwt` from `github.com/golang-jwt/jwt/v5`.
fn short_name(name: &str) -> &str {
    let is_version = |part: &str| part.strip_prefix('v').is_some_and(|digits| digits.parse::<u32>().is_ok());
    let last = name.rsplit('/').find(|part| !is_version(part)).unwrap_or(name);
    last.rsplit_once('.').filter(|(_, end)| is_version(end)).map_or(last, |(start, _)| start)
}

fn import_pattern(name: &str) -> String {
    let spelled = |name: &str| regex::escape(name).replace(r"\-", "[-_.]");
    let module = match name.to_lowercase().as_str() {
        "pillow" => "PIL".to_owned(),
        "beautifulsoup4" => "bs4".to_owned(),
        lower if lower.starts_with("py") && lower.len() > 4 => {
            format!("(?:py(?:thon.)?)?{}", spelled(lower.trim_start_matches("python-").trim_start_matches("py")))
        }
        _ => spelled(short_name(name).trim_end_matches("-core")),
    };
    let quoted = format!(r#"(?:require|import|from|^\s*\w*)\s*\(?\s*["']{}["'/]"#, spelled(name));
    let imported =
        format!(r"^\s*(?:pub\s+)?(?:use|import|from|extern crate)\s+(?:static\s+)?(?:\w+[.\\])*(?i:{module})\b");
    format!(r"{quoted}|{imported}|(?:^|[^:\w]){module}::")
}
