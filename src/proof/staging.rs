//! What a proof may lay over the snapshot: new files, an appended test module, and for one check its patch.

use std::collections::{BTreeMap, BTreeSet};

use super::snapshot::Snapshot;
use super::workspace::Overlay;
use crate::error::{Result, refuse};
use crate::finding::{Proof, ProofFile};
use crate::patch::Patch;
use crate::source::{Language, RelPath, SourceFile, Tree};
use crate::{surface, text};

/// Files that decide what gets built from the source.
const MANIFESTS: &[&str] = &["Cargo.toml", "go.mod", "package.json", "Makefile", "CMakeLists.txt", "pom.xml"];
const INDEX_STEMS: &[&str] = &["index", "__init__", "mod"];

/// A proof's files, sorted into those that it adds and those that it appends to.
#[derive(Default)]
pub struct Staged {
    added: Overlay,
    appended: BTreeMap<RelPath, String>,
}

/// Why a proof is invalid before it has run.
pub struct Forbidden(pub String);

impl Staged {
    pub fn of(tree: &Tree, snapshot: &Snapshot, proof: &Proof) -> Result<std::result::Result<Self, Forbidden>> {
        let mut staged = Self::default();
        for file in &proof.files {
            let path = RelPath::new(&file.path)?;
            let blocked = std::iter::once(path.clone()).chain(path.ancestors()).find(|part| {
                snapshot.kind_of(part).is_some_and(|about| about.is_symlink() || (about.is_dir() == (*part == path)))
            });
            if let Some(part) = blocked {
                refuse!(
                    "the proof file `{path}` cannot be written, because of what `{part}` is. Give the path of a regular file"
                );
            }
            let verdict = match snapshot.read(&path).map(|content| text::decode(&content).unwrap_or_default()) {
                Some(original) => {
                    appendix(&path, &original, file).map(|appendix| drop(staged.appended.insert(path, appendix)))
                }
                None => check_addition(tree, snapshot, &path)
                    .map(|()| drop(staged.added.insert(path, file.content.clone().into_bytes()))),
            };
            if let Err(forbidden) = verdict {
                return Ok(Err(forbidden));
            }
        }
        Ok(Ok(staged))
    }

    /// The proof's files over `base`, which holds any source files that the server itself has changed.
    pub fn over(&self, snapshot: &Snapshot, mut base: Overlay) -> Overlay {
        for (path, appendix) in &self.appended {
            let content = base.entry(path.clone()).or_insert_with(|| snapshot.read(path).unwrap_or_default());
            content.extend(format!("\n{appendix}").bytes());
        }
        base.extend(self.added.clone());
        base
    }

    /// The files as they are stored: an appended one holds only what is appended.
    pub fn files(&self) -> Vec<ProofFile> {
        let added =
            self.added.iter().map(|(path, content)| (path, String::from_utf8_lossy(content).into_owned(), false));
        let appended = self.appended.iter().map(|(path, content)| (path, content.clone(), true));
        added
            .chain(appended)
            .map(|(path, content, append)| ProofFile { path: path.as_str().to_owned(), content, append })
            .collect()
    }

    pub fn adds(&self, path: &RelPath) -> bool {
        self.added.contains_key(path)
    }

    /// The patched files and the patch as an exact diff, or why the patch does not count.
    pub fn patched(&self, snapshot: &Snapshot, patch: &Patch) -> std::result::Result<(Overlay, String), String> {
        let (mut overlay, mut exact, mut changes_code) = (Overlay::new(), String::new(), false);
        for file in &patch.files {
            let path = &file.path;
            if self.adds(path) || surface::is_test(path) {
                return Err(format!("it edits {path}, which is the proof or a test. Patch only the code at fault"));
            }
            let present = overlay.get(path).cloned().or_else(|| snapshot.read(path));
            let original = match (present.clone(), file.creates) {
                (Some(content), false) => String::from_utf8(content)
                    .unwrap_or_else(|other| text::decode(other.as_bytes()).unwrap_or_default()),
                (None, true) => String::new(),
                (Some(_), true) => return Err(format!("it creates {path}, which exists")),
                (None, false) => return Err(format!("there is no file {path}. Give paths from the root")),
            };
            let patched = file.apply(&original).map_err(|problem| problem.to_string())?;
            changes_code |= !file.creates && code_of(path, &original) != code_of(path, &patched);
            exact.push_str(&file.exact(&original, &patched));
            overlay.insert(path.clone(), text::encode_like(&present.unwrap_or_default(), patched));
        }
        if !changes_code {
            return Err("it changes no existing code".into());
        }
        Ok((overlay, exact))
    }
}

/// A source's lines without those that are only a comment.
fn code_of(path: &RelPath, source: &str) -> Vec<String> {
    let mark = if matches!(Language::of(path), Some(Language::Python | Language::Ruby)) { "#" } else { "//" };
    source
        .lines()
        .filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with(mark))
        .map(str::to_owned)
        .collect()
}

/// Whether a change to this file while a proof runs is a change to the code under audit.
pub fn is_guarded(path: &RelPath) -> bool {
    Language::of(path).is_some() || MANIFESTS.contains(&path.name())
}

/// What `file` adds to the end of `original`. It may come alone, or after the whole original.
fn appendix(path: &RelPath, original: &str, file: &ProofFile) -> std::result::Result<String, Forbidden> {
    let content = file.content.replace("\r\n", "\n");
    let appendix = content.strip_prefix(original.trim_end()).unwrap_or(&content);
    let altered = |why: String| {
        Forbidden(format!("the source was altered: {why}. A proof may only add files, or append a test module"))
    };
    let (existing, added) =
        (SourceFile::new(path.clone(), original.to_owned()), SourceFile::new(path.clone(), appendix.to_owned()));
    if appendix.trim().is_empty() {
        return Ok(String::new());
    }
    if !added.outline().parsed {
        return Err(altered(format!(
            "{path} exists, and only source in a language with a grammar here can be appended to"
        )));
    }
    let defined: BTreeSet<&str> = top_level_names(&existing).collect();
    if let Some(name) = top_level_names(&added).find(|name| defined.contains(name)) {
        return Err(altered(format!("the proof defines `{name}` again in {path}")));
    }
    let is_whole = appendix.len() < content.len();
    let is_test = match added.language() {
        // An item outside a test module could shadow a name that the audited code imports.
        Language::Rust if !surface::is_test(path) => is_only_rust_tests(&added),
        _ => file.append || is_whole || appendix.to_lowercase().contains("test"),
    };
    if is_test {
        Ok(appendix.to_owned())
    } else {
        Err(altered(format!("what the proof gives for {path} is not a test module")))
    }
}

fn is_only_rust_tests(file: &SourceFile) -> bool {
    let mut is_marked = false;
    file.outline().statements.iter().filter(|item| item.parent.is_none()).all(|item| {
        if item.code.starts_with("#[") {
            is_marked |= item.code.starts_with("#[cfgtest")
                || item.code.starts_with("#[cfgalltest")
                || item.code.ends_with("test]");
            return true;
        }
        std::mem::take(&mut is_marked)
            && ["mod", "pubmod", "fn", "asyncfn"].iter().any(|start| item.code.starts_with(start))
    })
}

/// The names that a file's outermost code defines or assigns.
fn top_level_names(file: &SourceFile) -> impl Iterator<Item = &str> {
    let outline = file.outline();
    let functions = outline.functions.iter().map(|function| function.qualified.as_str());
    let outermost =
        outline.statements.iter().filter(|statement| statement.parent.is_none() && file.language() != Language::Rust);
    functions.chain(outermost.filter_map(|statement| {
        let (target, rest) = file.text()[statement.bytes.clone()].split_once('=')?;
        let name = target
            .split_whitespace()
            .next_back()
            .filter(|_| !rest.starts_with('=') && !target.contains(['(', '\n']))?;
        Some(name).filter(|name| name.starts_with(|c: char| c.is_alphabetic() || c == '_'))
    }))
}

fn check_addition(tree: &Tree, snapshot: &Snapshot, path: &RelPath) -> std::result::Result<(), Forbidden> {
    let beside = |name: &str| path.parent().join(name).is_ok_and(|other| snapshot.kind_of(&other).is_some());
    let rewires = ["sitecustomize.py", "usercustomize.py", "GNUmakefile", "go.work"].contains(&path.name())
        || ["pth", "pyc"].contains(&path.extension())
        || path.as_str().split('/').any(|part| [".cargo", "node_modules"].contains(&part))
        || (path.name() == "build.rs" && beside("Cargo.toml"));
    if rewires {
        return Err(Forbidden(format!(
            "the source was altered: {path} would change how the audited code is built or loaded"
        )));
    }
    // Python and the C preprocessor look beside the running file first.
    let is_found_by_name = ["py", "h", "hpp"].contains(&path.extension())
        && !["__init__", "conftest", "main", "__main__"].contains(&path.stem());
    let namesake = || {
        tree.source_files()
            .find(|other| is_found_by_name && other.name() == path.name() && !surface::is_test(other))
            .cloned()
    };
    match shadowed_module(snapshot, path).or_else(namesake) {
        Some(hidden) => {
            Err(Forbidden(format!("the source was altered: {path} shadows {hidden}. Give the file another name")))
        }
        None => Ok(()),
    }
}

/// The existing module that an import would no longer find if `path` were there: `a.py` behind `a/__init__.py`.
pub fn shadowed_module(snapshot: &Snapshot, path: &RelPath) -> Option<RelPath> {
    let extensions: &[&str] = match Language::of(path)? {
        Language::Python => &["py"],
        Language::JavaScript => &["js", "mjs", "cjs"],
        Language::Rust => &["rs"],
        _ => return None,
    };
    let module =
        if INDEX_STEMS.contains(&path.stem()) { path.parent() } else { path.parent().join(path.stem()).ok()? };
    let spellings = extensions.iter().flat_map(|extension| {
        let module = module.as_str();
        INDEX_STEMS
            .iter()
            .map(move |index| format!("{module}/{index}.{extension}"))
            .chain([format!("{module}.{extension}")])
    });
    spellings
        .filter_map(|spelling| RelPath::new(&spelling).ok())
        .find(|other| other != path && snapshot.kind_of(other).is_some() && !surface::is_test(other))
}
