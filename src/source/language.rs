//! Which files are source code, and in what language.

use super::RelPath;
use crate::words::word_enum;

word_enum! {
    Language {
        Rust = "rust",
        C = "c",
        Cpp = "cpp",
        Go = "go",
        Python = "python",
        JavaScript = "javascript",
        TypeScript = "typescript",
        Java = "java",
        Php = "php",
        Ruby = "ruby",
        /// Source code with no grammar here.
        Other = "other",
    }
}

impl Language {
    /// `None` for data, prose and binaries.
    pub fn of(path: &RelPath) -> Option<Self> {
        Some(match path.extension() {
            "rs" => Self::Rust,
            "c" | "h" => Self::C,
            "cc" | "cpp" | "cxx" | "c++" | "hh" | "hpp" | "hxx" | "ipp" | "cu" | "C" => Self::Cpp,
            "go" => Self::Go,
            "py" | "pyw" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" => Self::JavaScript,
            "ts" | "mts" | "cts" | "tsx" => Self::TypeScript,
            "java" => Self::Java,
            "php" | "phtml" => Self::Php,
            "rb" => Self::Ruby,
            "cs" | "fs" | "vb" | "kt" | "kts" | "scala" | "groovy" | "clj" | "swift" | "m" | "mm" | "zig" | "nim"
            | "cr" | "sol" | "vy" | "move" | "cairo" | "sh" | "bash" | "zsh" | "ps1" | "pl" | "pm" | "lua" | "tcl"
            | "ex" | "exs" | "erl" | "hs" | "ml" | "dart" | "jl" | "r" | "R" | "pyx" | "vue" | "svelte" | "adb"
            | "pas" | "f90" | "vala" | "y" | "rl" | "jsp" | "erb" | "odin" | "gleam" | "lisp" | "el" | "scm"
            | "rkt" => Self::Other,
            _ => return None,
        })
    }

    /// Whether code in one can call the other directly.
    pub fn links_with(self, other: Self) -> bool {
        let family = |language| match language {
            Self::Cpp => Self::C,
            Self::TypeScript => Self::JavaScript,
            same => same,
        };
        family(self) == family(other)
    }

    pub(super) fn grammar(self, path: &RelPath) -> Option<tree_sitter::Language> {
        Some(tree_sitter::Language::new(match self {
            Self::Rust => tree_sitter_rust::LANGUAGE,
            // A header may be either, and the C++ grammar reads both.
            Self::C if path.extension() == "c" => tree_sitter_c::LANGUAGE,
            Self::C | Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::TypeScript if path.extension() == "tsx" => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Other => return None,
        }))
    }
}
