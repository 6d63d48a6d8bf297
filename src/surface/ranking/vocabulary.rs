//! Every word and phrase that the ranker knows, loaded from `data/`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::sheet;
use super::words::{self, Key};
use crate::finding::Criterion;
use crate::source::Language;

pub static VOCABULARY: LazyLock<Vocabulary> = LazyLock::new(Vocabulary::load);

/// An index into [`Vocabulary::terms`].
pub type TermId = u16;

#[derive(Default)]
pub struct Vocabulary {
    pub families: Vec<Family>,
    pub terms: Vec<Term>,
    words: FxHashMap<Key, Word>,
    phrases: FxHashMap<(TermId, TermId), TermId>,
}

pub struct Family {
    pub name: String,
    pub signal: String,
    pub risky: bool,
    criterion: Option<Criterion>,
}

/// A word, or a phrase of two.
#[derive(Default)]
pub struct Term {
    /// Its spelling and weight, if `words.txt` lists it.
    pub fitted: Option<(&'static str, f32)>,
    memberships: Vec<Membership>,
}

#[derive(Clone, Copy)]
pub struct Membership {
    pub family: usize,
    /// What the term is evidence of.
    pub criterion: Option<Criterion>,
    /// `None` for every language.
    pub language: Option<Language>,
}

#[derive(Clone, Copy)]
pub struct Word {
    pub term: TermId,
    pub starts_phrase: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenFamily {
    risky: bool,
    criterion: Option<Criterion>,
    telling: String,
    loose: String,
}

impl Term {
    pub fn memberships(&self, language: Language) -> impl Iterator<Item = &Membership> {
        let base = match language {
            Language::Cpp => Language::C,
            Language::TypeScript => Language::JavaScript,
            same => same,
        };
        self.memberships.iter().filter(move |member| member.language.is_none_or(|own| own == language || own == base))
    }
}

impl Vocabulary {
    #[inline]
    pub fn word(&self, key: Key) -> Option<Word> {
        self.words.get(&key).copied()
    }

    #[inline]
    pub fn phrase(&self, first: TermId, second: TermId) -> Option<TermId> {
        self.phrases.get(&(first, second)).copied()
    }

    pub fn term(&self, id: TermId) -> &Term {
        &self.terms[usize::from(id)]
    }

    fn load() -> Self {
        let families: BTreeMap<String, WrittenFamily> =
            toml::from_str(include_str!("data/families.toml")).expect("families.toml is valid");
        let languages: BTreeMap<Language, BTreeMap<String, String>> =
            toml::from_str(include_str!("data/languages.toml")).expect("languages.toml is valid");

        let mut vocabulary = Self::default();
        for (word, weight) in sheet::weights(include_str!("data/words.txt")) {
            vocabulary.intern(word).fitted = Some((word, weight));
        }
        for (family, (name, written)) in families.iter().enumerate() {
            let (risky, criterion) = (written.risky, written.criterion);
            let signal = format!("{}.{name}", if risky { "risk" } else { "topic" });
            vocabulary.families.push(Family { name: name.clone(), signal, risky, criterion });
            vocabulary.enrol(&written.telling, Membership { family, criterion, language: None });
            vocabulary.enrol(&written.loose, Membership { family, criterion: None, language: None });
        }
        for (language, additions) in &languages {
            for (name, entries) in additions {
                let family = families.keys().position(|known| known == name).expect("a family in families.toml");
                let criterion = vocabulary.families[family].criterion;
                vocabulary.enrol(entries, Membership { family, criterion, language: Some(*language) });
            }
        }
        vocabulary
    }

    fn enrol(&mut self, entries: &str, membership: Membership) {
        for entry in entries.split_whitespace() {
            self.intern(entry).memberships.push(membership);
        }
    }

    fn intern(&mut self, entry: &str) -> &mut Term {
        let keys: Vec<Key> = words::keys(entry).collect();
        let id = match keys[..] {
            [word] => self.intern_word(word, false),
            [first, second] => {
                let pair = (self.intern_word(first, true), self.intern_word(second, false));
                *self.phrases.entry(pair).or_insert_with(|| new_term(&mut self.terms))
            }
            _ => panic!("`{entry}` in the ranking data is not one word or two"),
        };
        &mut self.terms[usize::from(id)]
    }

    fn intern_word(&mut self, key: Key, starts_phrase: bool) -> TermId {
        let word = self.words.entry(key).or_insert_with(|| Word { term: new_term(&mut self.terms), starts_phrase });
        word.starts_phrase |= starts_phrase;
        word.term
    }
}

fn new_term(terms: &mut Vec<Term>) -> TermId {
    terms.push(Term::default());
    TermId::try_from(terms.len() - 1).expect("the vocabulary is small")
}
