//! From the text after `/bugs` to folders and files.

use serde::{Deserialize, Serialize};

use crate::config::{NamedScope, RepoConfig};
use crate::error::{Result, refusal, refuse};
use crate::source::{RelPath, Tree};
use crate::text;

const MAX_AREAS: usize = 1_000;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    /// Never empty.
    pub areas: Vec<Area>,
    /// The project's name, for what no named scope covers.
    pub system: String,
}

/// A folder or a file to audit.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Area {
    pub path: RelPath,
    /// Set for a named scope.
    pub name: Option<String>,
    pub system: Option<String>,
}

impl Scope {
    /// Each word is a scope's name or a path. With none: the named scopes that exist here, else everything.
    pub fn resolve(tree: &Tree, config: &RepoConfig, words: &[String]) -> Result<Self> {
        if words.len() > MAX_AREAS {
            refuse!("the scope names more than {MAX_AREAS} paths. Name their folders instead");
        }
        let mut areas = Vec::new();
        for word in words {
            let area = Area::resolve(tree, config, word)?;
            if !areas.contains(&area) {
                areas.push(area);
            }
        }
        if words.is_empty() {
            areas.extend(config.scopes.iter().filter_map(|(name, scope)| Area::named(tree, name, scope).ok()));
        }
        if areas.is_empty() {
            areas.push(Area { path: RelPath::default(), name: None, system: None });
        }
        let folder = tree.root().file_name().unwrap_or_default().to_string_lossy();
        Ok(Self { areas, system: text::brief(config.system.as_deref().unwrap_or(&folder), 120) })
    }

    /// Splits typed text as a shell would, unless all of it is one path.
    pub fn words(tree: &Tree, typed: &str) -> Vec<String> {
        let exists = |word: &str| matches!(tree.locate(word), Ok(Some(_)));
        match typed.trim() {
            "" => Vec::new(),
            whole if exists(whole) => vec![whole.to_owned()],
            typed => {
                let quoted = shlex::split(typed).filter(|_| !typed.contains('\\') || typed.contains("\\ "));
                let words = quoted.unwrap_or_else(|| typed.split_whitespace().map(str::to_owned).collect());
                let listed = |word: String| {
                    if exists(&word) {
                        vec![word]
                    } else {
                        word.split(',').filter(|w| !w.is_empty()).map(str::to_owned).collect()
                    }
                };
                words.into_iter().flat_map(listed).collect()
            }
        }
    }

    /// The narrowest area that holds `path`.
    pub fn area_of(&self, path: &RelPath) -> Option<&Area> {
        self.areas.iter().filter(|area| path.is_within(&area.path)).max_by_key(|area| area.path.as_str().len())
    }

    pub fn contains(&self, path: &RelPath) -> bool {
        self.area_of(path).is_some()
    }

    pub fn system_of(&self, path: &RelPath) -> &str {
        self.area_of(path).and_then(|area| area.system.as_deref()).unwrap_or(&self.system)
    }

    /// As a report's heading names it.
    pub fn label(&self) -> String {
        let name = |area: &Area| match &area.name {
            Some(name) => name.clone(),
            None if area.path.is_root() => self.system.clone(),
            None => area.path.to_string(),
        };
        text::brief(&self.areas.iter().map(name).collect::<Vec<_>>().join(", "), 200)
    }
}

impl Area {
    fn resolve(tree: &Tree, config: &RepoConfig, word: &str) -> Result<Self> {
        let named = config
            .scopes
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(word))
            .map(|(name, scope)| Self::named(tree, name, scope));
        if let Some(Ok(area)) = named {
            return Ok(area);
        }
        // A host started in a subfolder takes paths from there, and `@` marks a file in its prompt.
        let from_here =
            std::env::current_dir().ok().map(|here| here.join(word)).filter(|path| path.starts_with(tree.root()));
        let spellings = [
            Some(word.to_owned()),
            from_here.and_then(|path| path.to_str().map(str::to_owned)),
            Some(word.trim_start_matches('@').replace('\\', "/")),
        ];
        if let Some(path) = spellings.iter().flatten().find_map(|spelling| tree.locate(spelling).ok().flatten()) {
            return Ok(Self { path, name: None, system: None });
        }
        named.transpose()?;
        tree.locate(word)?;
        let folders: std::collections::BTreeSet<RelPath> =
            tree.source_files().flat_map(RelPath::ancestors).filter(|folder| !folder.is_root()).collect();
        let known = config
            .scopes
            .keys()
            .map(String::as_str)
            .chain(folders.iter().chain(tree.source_files()).map(RelPath::as_str));
        let nearest = text::brief(text::nearest(word, known).unwrap_or_default(), 200);
        refuse!(
            "`{}` is neither a named scope nor a path in {}. The nearest is `{nearest}`",
            text::brief(word, 200),
            tree.root().display()
        )
    }

    fn named(tree: &Tree, name: &str, scope: &NamedScope) -> Result<Self> {
        let name = text::brief(name, 60);
        let path = tree.locate(&scope.path.replace('\\', "/"))?.ok_or_else(|| {
            refusal!(
                "the scope `{name}` is {}, which does not exist in {}. Give a path instead",
                text::brief(&scope.path, 200),
                tree.root().display()
            )
        })?;
        Ok(Self { path, name: Some(name), system: scope.system.as_deref().map(|system| text::brief(system, 120)) })
    }
}
