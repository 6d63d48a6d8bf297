//! Reasons for which a command fails, or passes, without having tested anything.

use super::{Diagnosis, pattern};
use crate::text;

const TOOLCHAINS: &[&str] = &[
    "cargo", "rustc", "go", "node", "npm", "npx", "python", "python3", "pytest", "cc", "gcc", "g++", "c++", "clang",
    "clang++", "make", "cmake", "ninja", "java", "javac", "mvn", "gradle", "php", "ruby", "valgrind", "dotnet", "zig",
    "swift", "swiftc", "kotlinc", "forge",
];

pub fn find(log: &str, status: i32) -> Option<Diagnosis> {
    let line = |pattern: &regex::Regex| {
        let found = pattern.find(log)?;
        let start = log[..found.start()].rfind('\n').map_or(0, |at| at + 1);
        Some(text::brief(log[start..].lines().next().unwrap_or_default(), 240))
    };
    // A suite may skip what needs a device, and pass.
    let has_run = pattern!(r"(?m)^running [1-9]|^=* ?[1-9][0-9]* (passed|failed)|, [1-9][0-9]* (passed|failed)|^Ran [1-9]|^(#|ℹ) (pass|fail) [1-9]|^--- (PASS|FAIL)|^ok\s+\S+\s+(\(cached\)|[0-9.]+s)$").is_match(log);
    let none_ran = pattern!(
        r"(?m)^running 0 tests|no tests ran|^Ran 0 tests|^(#|ℹ) pass 0|no tests to run|\[no test files\]|No tests found|no test target named|^=* ?[0-9]+ (deselected|skipped)|file or directory not found|^Could not find '"
    );
    let broken = |why: &str, pattern| line(pattern).map(|line| Diagnosis::Broken(format!("{why}: {line}")));
    let no_tests = || broken("no test ran", none_ran).filter(|_| !has_run);
    if status == 0 {
        return no_tests();
    }

    let device = pattern!(
        r"(?i)/dev/(kvm|mshv|net/tun|vhost-\w+|vfio|fuse|userfaultfd|sev|loop-control)\b.*(no such file|not found|enoent|permission denied)|(no such file|not found|enoent|cannot open|failed to open|could not open|can't open).*/dev/(kvm|mshv|net/tun|vhost-\w+|vfio|fuse|userfaultfd|sev|loop-control)\b"
    );
    if let Some(line) = line(device) {
        return Some(Diagnosis::Unavailable(format!(
            "it needs a device that the sandbox lacks: {line}. Set `proof.runner` to a machine that has it"
        )));
    }
    let offline = pattern!(
        r"no matching package named|attempting to make an HTTP request, but --offline|you are in the offline mode|failed to download|module lookup disabled by GOPROXY|missing go\.sum entry|ENOTCACHED|No module named pytest"
    );
    if let Some(line) = line(offline) {
        return Some(Diagnosis::Unavailable(format!(
            "a dependency is not on this machine: {line}. The user can run `bugs prepare`"
        )));
    }
    let uninstalled = pattern!(
        r"toolchain '.*' is not installed|is not installed for the toolchain|'miri' component|no such command: `(miri|fuzz|nextest|\+\w+)`|rustup could not choose|cannot find .*lib(asan|ubsan|clang_rt)|only accepted on the nightly"
    );
    if let Some(line) = line(uninstalled) {
        return Some(Diagnosis::Unavailable(format!("a toolchain is not installed: {line}")));
    }
    if let Some(missing) = pattern!(r"(?m)([^\s:]+): (?:command )?not found$").captures(log).filter(|_| status == 127) {
        let name = text::brief(&missing[1], 100);
        return Some(if TOOLCHAINS.contains(&name.as_str()) {
            Diagnosis::Unavailable(format!("`{name}` is not installed here"))
        } else {
            Diagnosis::Broken(format!("there is no command `{name}`"))
        });
    }

    let unbuilt = pattern!(
        r"(?m)^error\[E[0-9]+\]|^\S+\.(c|h|cc|cpp|cxx|hpp|m|S|java|kt|swift|zig):[0-9]+(:[0-9]+)?: (fatal )?error[: ]|undefined reference to|^(gcc|cc|g\+\+|cc1|cc1plus|clang|collect2): (fatal )?error|^\S+\.go:[0-9]+:[0-9]+: |error TS[0-9]+|^error: (could not compile|failed to (parse|load|run custom)|package ID spec|could not find `Cargo|unexpected argument)|\[(build|setup) failed\]|No rule to make target|PHP Parse error|can't open file|go: (cannot find main|go\.mod file not)"
    );
    // A syntax error with a stack through the audited code is that code parsing its input.
    let unparsed = pattern!(
        r#"(?m)^(E\s+)?\s*File "[^"<]+", line [0-9]+\n(.*\n){1,3}(E\s+)?(Syntax|Indentation|Tab)Error|^(# )?SyntaxError: .*\n(# )?\s+at (wrapSafe|internalCompileFunction|compileSourceTextModule|ModuleLoader|ModuleJob|Object\.compileFunction)"#
    );
    let unimported = pattern!(
        r"(?m)^(E\s+)?(ModuleNotFoundError|ImportError)\b|No module named |Cannot find (module|package) |ERR_MODULE_NOT_FOUND|NoClassDefFoundError|Could not find or load main class|cannot load such file|error while loading shared libraries"
    );
    broken("it does not build", unbuilt)
        .or_else(|| broken("it does not parse", unparsed))
        .or_else(|| broken("an import is missing", unimported))
        .or_else(|| {
            // These runners fail when they find no test; cargo's empty doc-test run says nothing about a crash before it.
            no_tests().filter(|_| super::crashes::find(log).is_none())
        })
}
