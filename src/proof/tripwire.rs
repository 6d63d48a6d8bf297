//! Code planted at the cited statement, in a copy, that tells the host when that statement runs.
//!
//! It creates `hit` on entry, and keeps the folder `inside` until the statement ends. It also
//! moves every line down, so that a real stack trace moves with it and a printed one does not.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crate::source::{Citation, Language, Placement, SourceFile, Statement};

/// What the host saw of a tripwire.
#[derive(Clone, Copy, Debug, Default)]
pub struct Trips {
    pub fired: bool,
    /// The command ended while the statement was running.
    pub inside: bool,
    /// It was still being run again and again.
    pub recurring: bool,
}

/// Clears `hit` as it appears, to learn whether the statement keeps running.
pub struct Watch {
    signals: PathBuf,
    hits: u32,
    last_hit: Option<Instant>,
}

impl Watch {
    const RECURRING_HITS: u32 = 3;
    const RECENT: Duration = Duration::from_millis(500);

    pub fn new(signals: PathBuf) -> Self {
        Self { signals, hits: 0, last_hit: None }
    }

    pub fn poll(&mut self) {
        let hit = self.signals.join("hit");
        if std::fs::remove_dir(&hit).or_else(|_| std::fs::remove_file(&hit)).is_ok() {
            (self.hits, self.last_hit) = (self.hits + 1, Some(Instant::now()));
        }
    }

    pub fn finish(mut self) -> Trips {
        self.poll();
        let is_recurring =
            self.hits >= Self::RECURRING_HITS && self.last_hit.is_some_and(|hit| hit.elapsed() < Self::RECENT);
        let inside = self.hits > 0 && self.signals.join("inside").symlink_metadata().is_ok();
        Trips { fired: self.hits > 0, inside, recurring: is_recurring }
    }
}

/// Only moves the lines, for code where nothing can be planted.
pub fn shifted(file: &SourceFile, shift: u32) -> String {
    with_prelude(file.text(), "", shift)
}

/// The file with a tripwire, and the cited lines moved down by `shift`. `None` if the citation is no statement that runs, or the language has no tripwire.
pub fn planted(file: &SourceFile, cited: &Citation, signals: &Path, shift: u32) -> Option<String> {
    let signals = signals.to_str().filter(|path| !path.contains(['"', '\'', '\\', '$', '#']))?;
    let (hit, inside) = (format!("{signals}/hit"), format!("{signals}/inside"));
    let (statement, bytes) = place(file, cited)?;
    let code = &file.text()[bytes.clone()];
    let first_word = code.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let (mut prelude, mut added_lines) = (String::new(), 0);
    let wired = match file.language() {
        Language::Rust => {
            let guard = format!(
                "#[allow(warnings, unused)] let bugs_tripwire = {{ extern crate std; struct Inside; impl Drop for Inside {{ fn drop(&mut self) {{ \
                 extern crate std; let _ = std::fs::remove_dir(\"{inside}\"); }} }} let _ = std::fs::create_dir(\"{hit}\"); \
                 let _ = std::fs::create_dir(\"{inside}\"); Inside }};"
            );
            if first_word == "let" {
                format!("{guard} {code} ::core::mem::drop(bugs_tripwire);")
            } else {
                format!("{{ {guard} {code} }}")
            }
        }
        Language::C | Language::Cpp => {
            let (prefix, errno) = if cfg!(target_os = "macos") { ("_", "___error") } else { ("", "__errno_location") };
            prelude = format!(
                "#ifndef BUGS_TRIPWIRE\n#define BUGS_TRIPWIRE\n\
                 extern int bugs_mkdir(const char *, unsigned) __asm__(\"{prefix}mkdir\"); \
                 extern int bugs_rmdir(const char *) __asm__(\"{prefix}rmdir\"); \
                 extern int *bugs_errno(void) __asm__(\"{errno}\"); \
                 __attribute__((unused)) static int bugs_enter(void) {{ int saved = *bugs_errno(); \
                 bugs_mkdir(\"{hit}\", 0777); bugs_mkdir(\"{inside}\", 0777); return *bugs_errno() = saved; }} \
                 __attribute__((unused)) static void bugs_leave(int *guard) {{ int saved = *bugs_errno(); \
                 (void)guard; bugs_rmdir(\"{inside}\"); *bugs_errno() = saved; }}\n#endif\n"
            );
            if statement.declares {
                format!("bugs_enter(); {code} bugs_leave(0);")
            } else {
                format!("{{ int bugs_guard __attribute__((cleanup(bugs_leave), unused)) = bugs_enter(); {code} }}")
            }
        }
        Language::JavaScript | Language::TypeScript => {
            // Inside a string, so that no type checker or bundler looks at it.
            let with_fs = |calls: &str| {
                format!(
                    "Function(\"const fs = process.getBuiltinModule?.('fs') ?? process.mainModule.require('fs'); {calls}\")();"
                )
            };
            let enter =
                with_fs(&format!("for (const f of ['{hit}', '{inside}']) try {{ fs.mkdirSync(f) }} catch {{}}"));
            let leave = with_fs(&format!("try {{ fs.rmdirSync('{inside}') }} catch {{}}"));
            if statement.declares {
                format!(";{enter} {code}; {leave}")
            } else {
                format!("try {{ {enter} {code} }} finally {{ {leave} }}")
            }
        }
        Language::Java => {
            let (enter, leave) = (
                format!("new java.io.File(\"{hit}\").mkdir(); new java.io.File(\"{inside}\").mkdir();"),
                format!("new java.io.File(\"{inside}\").delete();"),
            );
            if statement.declares {
                format!("{enter} {code} {leave}")
            } else {
                format!("try {{ {enter} {code} }} finally {{ {leave} }}")
            }
        }
        Language::Go if first_word == "for" => {
            // Nothing may follow a loop with no condition, if the function ends in it.
            let leave =
                if code.starts_with("for {") { String::new() } else { format!("; bugsos.Remove(\"{inside}\")") };
            format!(
                "bugsos.Mkdir(\"{hit}\", 0777); bugsos.Mkdir(\"{inside}\", 0777); defer bugsos.Remove(\"{inside}\"); {code}{leave}"
            )
        }
        // Go and Python print their stack when a hang is stopped, so they need no `inside`.
        Language::Go if statement.placement == Placement::Alone => {
            format!("{{ bugsos.Mkdir(\"{hit}\", 0777); {code} }}")
        }
        Language::Go => format!("bugsos.Mkdir(\"{hit}\", 0777); {code}"),
        Language::Python => {
            // A file, since making a folder that may or may not be there can raise.
            let enter = format!("__import__(\"io\").open(\"{hit}\", \"w\").close()");
            let indent = &file.text()[file.span(statement.first_line, statement.first_line).start..bytes.start];
            if let Some(condition) = code.strip_prefix("elif").filter(|_| first_word == "elif") {
                format!("elif {enter} or {condition}")
            } else if indent.trim().is_empty() {
                // The statement may be a compound one, which cannot share its line.
                added_lines = 1;
                format!("{enter}\n{indent}{code}")
            } else {
                format!("{enter}; {code}")
            }
        }
        Language::Php if statement.placement == Placement::Alone => format!("{{ @\\mkdir('{hit}'); {code} }}"),
        Language::Php => format!("@\\mkdir('{hit}'); {code}"),
        Language::Ruby => format!("(::Dir.mkdir('{hit}') rescue nil); {code}"),
        Language::Other => return None,
    };
    let mut text = format!("{}{wired}{}", &file.text()[..bytes.start], &file.text()[bytes.end..]);
    if file.language() == Language::Go {
        let package = file.outline().statements.iter().find(|clause| clause.code.starts_with("package"))?;
        text.insert_str(package.bytes.end.min(bytes.start), "; import bugsos \"os\"");
    }
    Some(with_prelude(&text, &prelude, shift - added_lines))
}

/// The statement that runs when the cited code does, and the bytes to wire.
fn place<'a>(file: &'a SourceFile, cited: &Citation) -> Option<(&'a Statement, std::ops::Range<usize>)> {
    let outline = file.outline();
    let index = outline.statement_in(file, cited.span(file))?;
    let statement = &outline.statements[index];
    // A definition "runs" on import, which says nothing; its body is what was meant.
    let defines = outline.functions.iter().any(|function| {
        statement.bytes.contains(&function.bytes.start)
            && function.first_line <= cited.end_line.max(statement.first_line + 1)
    });
    let is_condition = file.language() == Language::Python && statement.branches;
    if (statement.placement != Placement::Declaration || is_condition) && !defines {
        return Some((statement, statement.bytes.clone()));
    }
    let mut inner =
        outline.statements[index + 1..].iter().take_while(|inner| statement.bytes.contains(&inner.bytes.start));
    let is_code = |inner: &&Statement| {
        inner.placement == Placement::InBlock
            && inner.function.is_some()
            && outline.functions.iter().all(|function| function.bytes.start != inner.bytes.start)
    };
    if let Some(first) = inner.find(is_code).filter(|_| defines || statement.function.is_some()) {
        return Some((first, first.bytes.clone()));
    }
    let arm = file.text()[statement.bytes.clone()].trim_end_matches(',');
    let value =
        arm.find("=>").filter(|_| file.language() == Language::Rust && statement.function.is_some() && !defines)?;
    Some((statement, statement.bytes.start + value + 2..statement.bytes.start + arm.len()))
}

/// Puts `shift` lines, starting with `prelude`, after the lines that must stay first.
fn with_prelude(text: &str, prelude: &str, shift: u32) -> String {
    let must_stay = |line: &&str| {
        line.starts_with("#!/") || line.starts_with("<?php") || (line.starts_with('#') && line.contains("coding"))
    };
    let (head, rest) = text.split_at(text.split_inclusive('\n').take(2).take_while(must_stay).map(str::len).sum());
    format!("{head}{prelude}{}{rest}", "\n".repeat((shift as usize).saturating_sub(prelude.lines().count())))
}
