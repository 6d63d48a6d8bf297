//! Stack traces. Each reader takes the first stack in its text, innermost first, without the runtime's own frames.

use regex::Regex;

use super::pattern;
use crate::finding::Frame;

const MAX_FRAMES: usize = 60;

pub fn at(function: Option<&str>, file: &str, line: &str) -> Frame {
    Frame {
        function: function.map(str::to_owned),
        file: Some(file.trim_start_matches("file://").to_owned()),
        line: line.parse().ok(),
    }
}

/// The frames that `frame` captures as `function`, `file` and `line`, up to the end of the first stack.
fn read(text: &str, frame: &Regex, end: &Regex, runtime: &Regex) -> Vec<Frame> {
    let start = frame.find(text).map_or(text.len(), |first| first.start());
    let stack = &text[start..end.find_at(text, start).map_or(text.len(), |end| end.start())];
    let own = frame.captures_iter(stack).filter(|found| !runtime.is_match(&found[0]));
    let frames = own.map(|found| {
        let part = |name| found.name(name).map(|part| part.as_str());
        match part("file") {
            Some(file) => at(part("function"), file, part("line").unwrap_or_default()),
            None => Frame { function: part("function").map(str::to_owned), ..Frame::default() },
        }
    });
    frames.take(20 * MAX_FRAMES).collect()
}

fn innermost(mut frames: Vec<Frame>, outermost_first: bool) -> Vec<Frame> {
    if outermost_first {
        frames.reverse();
    }
    frames.dedup();
    frames.truncate(MAX_FRAMES);
    frames
}

pub fn native(text: &str) -> Vec<Frame> {
    let frame = pattern!(
        r"(?m)^\s*#[0-9]+ (?:0x[0-9a-f]+ in )?(?<function>[^\s(]+)(?:.* (?<file>[^\s():]+):(?<line>[0-9]+)(?::[0-9]+)?)?.*$"
    );
    let runtime = pattern!(
        r"__interceptor_|__asan|__sanitizer|__ubsan|libsanitizer|compiler-rt|libasan|__libc_|libc\.so|sysdeps/|/rustc/| _start| 0x[0-9a-f]+ +\("
    );
    innermost(read(text, frame, pattern!(r"\n\s*\n"), runtime), false)
}

pub fn valgrind(text: &str) -> Vec<Frame> {
    let frame = pattern!(
        r"(?m)^==[0-9]+==\s+(?:at|by) 0x[0-9A-F]+: (?<function>[^\s(]+).*?(?: \((?<file>[^():]+):(?<line>[0-9]+)\))?$"
    );
    innermost(
        read(
            text,
            frame,
            pattern!(r"(?m)^==[0-9]+==( *$|  \w)"),
            pattern!(r"vg_replace|vgpreload|libc\.so|below main"),
        ),
        false,
    )
}

pub fn rust(text: &str) -> Vec<Frame> {
    let frame = pattern!(
        r"(?m)^\s+[0-9]+: (?:\s*0x[0-9a-f]+ - )?(?<function>.+?)(?:::h[0-9a-f]{16})?\n\s+at (?<file>.+):(?<line>[0-9]+):[0-9]+$"
    );
    let runtime = pattern!(r"/rustc/|/rustlib/|/registry/src/|/rust/deps/");
    innermost(read(text, frame, pattern!(r"(?m)^(note: |thread '|$)"), runtime), false)
}

pub fn miri(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)(?:-->|inside `(?<function>[^`]+)` at) (?<file>\S+?):(?<line>[0-9]+):[0-9]+");
    let frames = read(text, frame, pattern!(r"(?m)^error"), pattern!(r"/rustlib/|/rustc/")).into_iter().enumerate();
    // Later arrows point at where the memory was allocated or freed, which is not the stack.
    innermost(
        frames.filter(|(index, frame)| *index == 0 || frame.function.is_some()).map(|(_, frame)| frame).collect(),
        false,
    )
}

pub fn go(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)^(?<function>\S+)\(.*\)\n\t(?<file>\S+):(?<line>[0-9]+)");
    innermost(
        read(
            text,
            frame,
            pattern!(r"\n(FAIL|exit status)"),
            pattern!(r"^(runtime|testing|syscall|reflect)[./]|^panic\(|_testmain"),
        ),
        false,
    )
}

fn python_runtime() -> &'static Regex {
    pattern!(r"/lib/python[0-9.]+/|site-packages/|dist-packages/|<frozen ")
}

pub fn python(text: &str) -> Vec<Frame> {
    let frame = pattern!(r#"(?m)^\s*File "(?<file>[^"]+)", line (?<line>[0-9]+), in (?<function>\S+)"#);
    let frames = read(text, frame, pattern!(r"(?m)^\w"), python_runtime());
    innermost(frames, true)
}

/// What `faulthandler` prints.
pub fn python_dump(text: &str) -> Vec<Frame> {
    let frame = pattern!(r#"(?m)^\s*File "(?<file>[^"]+)", line (?<line>[0-9]+) in (?<function>\S+)"#);
    innermost(read(text, frame, pattern!(r"(?m)^Extension modules"), python_runtime()), false)
}

pub fn pytest(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)^(?<file>[^\s:][^:\n]*\.py):(?<line>[0-9]+):(?: in (?<function>\S+))?");
    innermost(read(text, frame, pattern!(r"(?m)^={3,}"), python_runtime()), true)
}

pub fn java(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)^\s+at (?:\S+/)?(?<function>[\w.$<>]+)\((?<file>[\w$]+\.\w+):(?<line>[0-9]+)\)");
    innermost(read(text, frame, pattern!(r"(?m)^\S"), pattern!(r"at (java|jdk|sun|org\.junit)[./]")), false)
}

pub fn node(text: &str) -> Vec<Frame> {
    let frame = pattern!(
        r"(?m)^[#\s]+(?:at )?(?:async )?(?:(?:new )?(?<function>[^\s(]+)(?: \[as \w+\])? \()?(?<file>(?:file://)?/[^\n()]+?):(?<line>[0-9]+):[0-9]+\)?(?: \{)?$"
    );
    innermost(read(text, frame, pattern!(r"(?m)^\s*(\.\.\.)?$"), pattern!(r"/node_modules/")), false)
}

/// PHP names the place of the throw, and then each call site with the function that was called there.
pub fn php(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)(?: in |^#[0-9]+ )(?<file>/[^\n():]+)[:(](?<line>[0-9]+)(?:\)|$)");
    innermost(read(text, frame, pattern!(r"(?m)^#[0-9]+ \{main\}"), pattern!(r"/vendor/")), false)
}

pub fn ruby(text: &str) -> Vec<Frame> {
    let frame = pattern!(r"(?m)^(?:\tfrom )?(?<file>\S+\.rb):(?<line>[0-9]+):in [`'](?<function>[^']+)'");
    // The next unindented trace is that of the exception's cause, which was handled.
    innermost(read(text, frame, pattern!(r"\n\S+\.rb:[0-9]+:in "), pattern!(r"/lib/ruby/|/gems/")), false)
}

pub fn kernel(text: &str) -> Vec<Frame> {
    let frame = pattern!(
        r"(?m)(?<unsure>\? )?\b(?<function>[A-Za-z_]\w*)(?:\.\w+)*\+0x[0-9a-f]+/0x[0-9a-f]+(?: (?<file>[\w/.-]+):(?<line>[0-9]+))?"
    );
    let runtime = pattern!(
        r"^\? |^(dump_stack|panic|print_report|print_address|kasan_|__asan|__warn|report_bug|handle_bug|exc_|asm_exc|check_memory|show_stack)"
    );
    innermost(read(text, frame, pattern!(r"</TASK>|---\[ end|Allocated by task"), runtime), false)
}

/// The stack that a runtime prints when it is sent SIGABRT.
pub fn of_abort(log: &str) -> Vec<Frame> {
    let after = |marker: &str| log.rfind(marker).map_or("", |at| &log[at..]);
    let stacks = [
        python_dump(after("Fatal Python error: Aborted")),
        go(after("SIGABRT: abort")),
        native(after("ERROR: AddressSanitizer: ABRT")),
    ];
    stacks.into_iter().find(|frames| !frames.is_empty()).unwrap_or_default()
}
