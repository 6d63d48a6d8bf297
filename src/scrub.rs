//! Removing home paths and likely secrets from text that leaves the machine.

use std::sync::LazyLock;

use regex::Regex;

const SECRETS: &[&str] = &[
    r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?s:.)*?(?:-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----|\z)",
    // An excerpt may start in the middle of a key.
    r"(?:[A-Za-z0-9+/=]{40,}\s+)+[A-Za-z0-9+/=]*\s*-----END [A-Z ]*PRIVATE KEY[A-Z ]*-----",
    r"\b(?:AKIA|ASIA)[0-9A-Z]{16}\b",
    r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[abprs]-|npm_|pypi-|hf_|[sr]k_(?:live|test)_|sk-|AIza)[A-Za-z0-9_-]{20,}",
    r"\beyJ[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]{8,}\.[A-Za-z0-9_-]+",
];

/// Each keeps its first group, which says what the secret was. Unquoted values in code are names, and stay.
const LABELLED_SECRETS: &[&str] = &[
    r"(://[^/\s:@]+:)[^/\s@]+(@)",
    r"(?i)(\b(?:bearer|authorization: basic) )[A-Za-z0-9._~+/=-]{16,}()",
    r#"(?i)((?:password|passwd|secret|token|api_?key|access_?key)\w*["']?\s*[:=]\s*["'])[^"'\s]{6,}(["'])"#,
    r#"((?:PASSWORD|PASSWD|SECRET|TOKEN|API_?KEY|ACCESS_?KEY)[A-Z_]*=)[^\s"'=][^\s"']{5,}()"#,
    r"((?:[?&\s]|^)(?:password|passwd|secret|token|api_?key)=)[A-Za-z0-9!@#%^*+/_-]*[0-9][A-Za-z0-9!@#%^*+/_-]*(\s|&|$)",
];

fn compile(pattern: &str) -> Regex {
    // ASCII word boundaries keep the fast engine on text in any script.
    Regex::new(&pattern.replace(r"\b", r"(?-u:\b)")).expect("a valid pattern")
}

pub fn scrub(text: &str) -> String {
    static PLAIN: LazyLock<Regex> = LazyLock::new(|| compile(&SECRETS.join("|")));
    static LABELLED: LazyLock<Vec<Regex>> =
        LazyLock::new(|| LABELLED_SECRETS.iter().map(|pattern| compile(pattern)).collect());
    static HOMES: LazyLock<Regex> = LazyLock::new(|| {
        let own = dirs::home_dir()
            .map(|home| regex::escape(home.to_string_lossy().trim_end_matches('/')))
            .filter(|home| home.len() > 1);
        let homes = own.into_iter().chain([
            r"/(?:home|Users)/[\w.-]+".to_owned(),
            "/root".to_owned(),
            r"[A-Z]:\\Users\\[\w.-]+".to_owned(),
        ]);
        compile(&format!(r"(^|[^\w.-]|file://)(?:{})\b", homes.collect::<Vec<_>>().join("|")))
    });
    // Lines keep their numbers.
    let blank = |secret: &regex::Captures| format!("[redacted]{}", "\n".repeat(secret[0].matches('\n').count()));
    let text = HOMES.replace_all(&PLAIN.replace_all(text, blank), "${1}~").into_owned();
    LABELLED.iter().fold(text, |text, secret| {
        if secret.is_match(&text) { secret.replace_all(&text, "${1}[redacted]${2}").into_owned() } else { text }
    })
}
