//! Where a bug is, in terms that survive edits: a statement in a function, never a line number.

mod follow;

use serde::{Deserialize, Serialize};

pub use follow::Whereabouts;

use crate::digest;
use crate::error::Result;
use crate::source::{Citation, RelPath, SourceFile, Statement, Tree};

/// How many statements on each side describe a site's surroundings.
const SURROUNDINGS: usize = 60;
const MAX_TWINS: usize = 200;
const MAX_TWIN_FILES: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    pub path: RelPath,
    /// The qualified name of the function, or empty outside any.
    pub symbol: String,
    /// A hash of the statement's tokens.
    pub code: String,
    /// How many equal statements precede it under the same symbol.
    pub ordinal: u32,
    signature: String,
    /// Short hashes of the statements around it in its function, and its own place among them.
    surroundings: Vec<String>,
    place: usize,
    /// Its longest word, to search for it by.
    word: String,
    /// The other functions that held the same statement, which it must never be mistaken for.
    twins: Vec<Holder>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Holder {
    path: RelPath,
    symbol: String,
    signature: String,
}

impl Site {
    pub fn of(tree: &Tree, file: &SourceFile, citation: &Citation) -> Result<Self> {
        let mut site = Self::within(file, citation);
        let own = site.holder();
        for other in site.look_alike_files(tree)? {
            let holders = other.outline().statements.iter().filter(|statement| code_of(statement) == site.code);
            site.twins.extend(holders.map(|statement| Holder::of(&other, statement)).filter(|holder| *holder != own));
        }
        site.twins.dedup();
        site.twins.sort_by_key(|twin| (twin.path != own.path, twin.symbol != own.symbol));
        site.twins.truncate(MAX_TWINS);
        Ok(site)
    }

    /// Names the statement with all around it in its function, since most fixes add a check and leave the line be.
    pub fn state(&self) -> String {
        let around = self.surroundings.iter().filter(|_| !self.symbol.is_empty());
        digest::of(around.chain([&self.code]), 16)
    }

    /// Whether both name one statement of the same file content.
    pub fn is_same_place(&self, other: &Self) -> bool {
        (&self.path, &self.symbol, &self.code, self.ordinal) == (&other.path, &other.symbol, &other.code, other.ordinal)
    }

    /// The site without its twins, which take a search of the tree.
    pub fn within(file: &SourceFile, citation: &Citation) -> Self {
        let outline = file.outline();
        let Some(index) = outline.statement_in(file, citation.span(file)) else {
            // A comment between items is all there is to go by.
            let code = digest::of([crate::text::without_space(&citation.quote)], 16);
            let (symbol, signature, word) = (String::new(), String::new(), longest_word(&citation.quote));
            return Self {
                path: file.path.clone(),
                symbol,
                code,
                ordinal: 0,
                signature,
                surroundings: Vec::new(),
                place: 0,
                word,
                twins: Vec::new(),
            };
        };
        let statement = &outline.statements[index];
        let Holder { path, symbol, signature } = Holder::of(file, statement);
        let equals = outline.statements[..index]
            .iter()
            .filter(|other| other.code == statement.code && outline.symbol_of(other) == symbol);
        let ordinal = equals.count() as u32;
        let peers = peers_of(file, statement.function);
        let place = peers.iter().position(|peer| *peer == index).unwrap_or(0);
        let window = &peers[place.saturating_sub(SURROUNDINGS)..peers.len().min(place + SURROUNDINGS + 1)];
        let own_words =
            file.text()[statement.bytes.clone()].split(is_no_word).filter(|word| statement.code.contains(word));
        Self {
            path,
            symbol,
            code: code_of(statement),
            ordinal,
            signature,
            surroundings: window.iter().map(|peer| mark_of(&outline.statements[*peer])).collect(),
            place: place.min(SURROUNDINGS),
            word: own_words.take(40).max_by_key(|word| word.len()).unwrap_or_default().to_owned(),
            twins: Vec::new(),
        }
    }

    fn holder(&self) -> Holder {
        Holder { path: self.path.clone(), symbol: self.symbol.clone(), signature: self.signature.clone() }
    }

    /// The files that may hold this statement: its own, then those with its word, likeliest first.
    fn look_alike_files(&self, tree: &Tree) -> Result<Vec<SourceFile>> {
        let language = crate::source::Language::of(&self.path);
        let is_kin = |path: &&RelPath| {
            **path != self.path && crate::source::Language::of(path).zip(language).is_some_and(|(a, b)| a.links_with(b))
        };
        let kin: Vec<&RelPath> = tree.source_files().filter(is_kin).collect();
        let mut paths: Vec<&RelPath> =
            tree.search_words(&[&self.word], &kin)?.into_iter().map(|hit| hit.path).collect();
        // A function that moves to another file keeps its name.
        if let Some(name) = self.symbol.rsplit(is_no_word).find(|name| !name.is_empty()) {
            paths = tree.search_words(&[name], &paths)?.into_iter().map(|hit| hit.path).collect();
        }
        paths.sort_by_key(|path| strsim::levenshtein(path.as_str(), self.path.as_str()));
        let paths = std::iter::once(&self.path).chain(paths).take(MAX_TWIN_FILES);
        Ok(paths.filter_map(|path| tree.read(path).ok()).collect())
    }
}

impl Holder {
    fn of(file: &SourceFile, statement: &Statement) -> Self {
        let outline = file.outline();
        let header = statement
            .function
            .and_then(|_| outline.statements.iter().find(|other| other.function == statement.function));
        Self {
            path: file.path.clone(),
            symbol: outline.symbol_of(statement).to_owned(),
            signature: header.map(mark_of).unwrap_or_default(),
        }
    }
}

/// The indices of a function's statements, or of those outside any.
fn peers_of(file: &SourceFile, function: Option<usize>) -> Vec<usize> {
    let statements = file.outline().statements.iter().enumerate();
    statements.filter(|(_, statement)| statement.function == function).map(|(index, _)| index).collect()
}

fn code_of(statement: &Statement) -> String {
    digest::of([&statement.code], 16)
}

fn mark_of(statement: &Statement) -> String {
    digest::of([&statement.code], 6)
}

fn is_no_word(c: char) -> bool {
    !c.is_ascii_alphanumeric() && c != '_'
}

fn longest_word(text: &str) -> String {
    text.split(is_no_word).max_by_key(|word| word.len()).unwrap_or_default().to_owned()
}
