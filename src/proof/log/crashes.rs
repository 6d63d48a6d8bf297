//! The failures that runtimes, test runners, sanitizers and kernels print.

use super::{failure, frames, pattern, suites};
use crate::finding::FailureKind::{Exception, Kernel, Memory, Panic, Sanitizer, Signal, Test};
use crate::finding::{Failure, Frame};

/// The most specific reader first: a test runner's verdict comes after the crash that caused it.
pub fn find(log: &str) -> Option<Failure> {
    let readers = [
        exhausted,
        sanitizer,
        undefined_behaviour,
        miri,
        valgrind,
        rust_panic,
        go_panic,
        python_fault,
        python,
        java,
        node,
        php,
        ruby,
        killed,
        failed_test,
    ];
    readers.iter().find_map(|read| read(log))
}

pub fn signal_name(number: i32) -> Option<&'static str> {
    let names = [
        (libc::SIGILL, "SIGILL"),
        (libc::SIGTRAP, "SIGTRAP"),
        (libc::SIGABRT, "SIGABRT"),
        (libc::SIGBUS, "SIGBUS"),
        (libc::SIGFPE, "SIGFPE"),
        (libc::SIGSEGV, "SIGSEGV"),
    ];
    names.into_iter().find(|(known, _)| *known == number).map(|(_, name)| name)
}

fn exhausted(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^memory allocation of [0-9]+ bytes failed|^(E\s+)?MemoryError\b|JavaScript heap out of memory|java\.lang\.OutOfMemoryError|fatal error: (runtime: )?out of memory|Sanitizer: (out-of-memory|allocation-size-too-big|requested allocation size|allocator is out of memory)").find(log)?;
    let after = &log[found.start()..];
    let stacks = [
        frames::native(after),
        frames::rust(after),
        frames::go(after),
        frames::java(after),
        frames::python(&log[..found.start()]),
    ];
    Some(failure(Memory, "memory exhausted", stacks.into_iter().find(|frames| !frames.is_empty()).unwrap_or_default()))
}

fn sanitizer(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?:ERROR|WARNING): (Address|Leak|Memory|Thread)Sanitizer: (?:attempting )?(detected memory leaks|data race|[\w-]+)").captures(log)?;
    let after = &log[found.get_match().end()..];
    let access = pattern!(r"(?m)^(READ|WRITE) of size")
        .captures(after)
        .map(|access| format!(" {}", &access[1]))
        .unwrap_or_default();
    Some(failure(Sanitizer, &format!("{}Sanitizer: {}{access}", &found[1], &found[2]), frames::native(after)))
}

fn undefined_behaviour(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^(\S+?):([0-9]+):[0-9]+: runtime error: ([^:\n]+)").captures(log)?;
    let stack = frames::native(&log[found.get_match().end()..]);
    let stack = if stack.is_empty() { vec![frames::at(None, &found[1], &found[2])] } else { stack };
    Some(failure(Sanitizer, &format!("UBSan: {}", &found[3]), stack))
}

fn miri(log: &str) -> Option<Failure> {
    let found = pattern!(r"error: (Undefined Behavior: [^:,\n]+|memory leaked)").captures(log)?;
    let what = pattern!(r"alloc[0-9]+|<[0-9]+>").replace_all(&found[1], "an allocation");
    Some(failure(Sanitizer, &format!("Miri: {what}"), frames::miri(&log[found.get_match().end()..])))
}

fn valgrind(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^==[0-9]+== (?:[0-9,]+ .*blocks are )?(Invalid (?:read|write|free)|Mismatched free|Conditional jump|Use of uninitialised value|Syscall param|definitely lost|Process terminating)").captures(log)?;
    Some(failure(Sanitizer, &format!("Valgrind: {}", &found[1]), frames::valgrind(&log[found.get_match().end()..])))
}

/// The last panic is the one that was not caught, unless it only passes on another thread's.
fn rust_panic(log: &str) -> Option<Failure> {
    let panics: Vec<_> = pattern!(r"(?m)^thread '.*'(?: \([0-9]+\))? panicked at (.+):([0-9]+):[0-9]+:\n(.*)")
        .captures_iter(log)
        .collect();
    let is_relayed = |message: &str| {
        pattern!(
            r"Any \{ \.\. \}|JoinError::Panic|PoisonError|cannot unwind|panic in a destructor|a scoped thread panicked"
        )
        .is_match(message)
    };
    let found = panics.iter().rfind(|panic| !is_relayed(&panic[3])).or(panics.last())?;
    // A test that expects its panic prints it too, and the run may have failed for another reason.
    if log.contains("- should panic ... ok") && !log.contains("test result: FAILED") {
        return None;
    }
    let mut stack = frames::rust(&log[found.get_match().end()..]);
    if stack.is_empty() {
        stack.push(frames::at(None, &found[1], &found[2]));
    }
    if found[3].starts_with("assertion")
        && stack.first().and_then(|frame| frame.function.as_ref()).is_some_and(|function| function.contains("test"))
    {
        return failed_test(log).map(|test| Failure { frames: stack, ..test });
    }
    Some(failure(Panic, &format!("panic: {}", &found[3]), stack))
}

fn go_panic(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^(panic|fatal error): (.*?)(?: \[recovered.*\])?$")
        .captures(log)
        .filter(|_| log.contains("\ngoroutine "))?;
    let kind = if found[2].starts_with("test timed out") { crate::finding::FailureKind::Hang } else { Panic };
    Some(failure(kind, &format!("{}: {}", &found[1], &found[2]), frames::go(&log[found.get_match().end()..])))
}

fn python_fault(log: &str) -> Option<Failure> {
    let found = pattern!(r"Fatal Python error: (.+)").captures(log)?;
    Some(failure(Signal, &found[1], frames::python_dump(&log[found.get_match().end()..])))
}

/// The last exception, from a plain traceback or from pytest's.
fn python(log: &str) -> Option<Failure> {
    let plain = log.rfind("Traceback (most recent call last):").and_then(|start| {
        let raised = pattern!(r"(?m)^([A-Za-z_][\w.]*)(:|$)").captures(&log[start..])?;
        Some((raised[1].to_owned(), frames::python(&log[start..start + raised.get_match().start()])))
    });
    let pytest = |log: &str| {
        let section =
            pattern!(r"(?m)^_{2,} .+ _{2,}$|^(?:During handling of|The above exception was)").find_iter(log).last()?;
        let report = log[section.end()..].split("- Captured ").next()?;
        let raised = pattern!(r"(?m)^E\s+([A-Za-z_][\w.]*(?:Error|Exception|Exit|error|Iteration)|Failed|assert)\b|^\S+:[0-9]+: ([A-Z]\w+)$").captures(report)?;
        Some((raised.get(1).or(raised.get(2))?.as_str().to_owned(), frames::pytest(report)))
    };
    let (name, stack) = suites::pytest_failures(log).and_then(pytest).or(plain)?;
    Some(exception(log, &name, stack, ["AssertionError", "assert", "Failed"].contains(&name.as_str())))
}

fn java(log: &str) -> Option<Failure> {
    // Otherwise something caught the exception and printed it.
    pattern!(r"Exception in thread|FAIL|Tests run:|[0-9]+ tests failed").find(log)?;
    let found = pattern!(r#"(?m)^(?:Exception in thread "[^"]*" |Caused by: )?((?:\w+\.)+\w*(?:Exception|Error))\b.*\n\s+at [\w.$/<>]+\("#).captures_iter(log).last()?;
    Some(exception(log, &found[1], frames::java(&log[found.get_match().start()..]), found[1].contains("Assertion")))
}

fn node(log: &str) -> Option<Failure> {
    // The TAP reporter gives the name and the stack as YAML.
    let reported = pattern!(r"(?m)^\s+name: '(\w+)'\n(?:.*\n){0,40}?\s+stack: \|-\n").captures(log);
    let thrown = || {
        pattern!(r"(?m)^[#\s]*(?:Uncaught )?(\w*(?:Error|Exception))\b.*\n(?:.*\n){0,12}?[#\s]+at ")
            .captures_iter(log)
            .last()
    };
    // Otherwise something caught the error and printed it.
    let was_fatal = pattern!(r"(?m)^(# )?Node\.js v|^\s*(not ok|FAIL|✖|[0-9]+ failing)").is_match(log);
    let found = reported.or_else(|| thrown().filter(|_| was_fatal))?;
    Some(exception(log, &found[1], frames::node(&log[found.get_match().start()..]), found[1].contains("Assertion")))
}

fn php(log: &str) -> Option<Failure> {
    let found = pattern!(r"Fatal error: +Uncaught ([\w\\]+)").captures(log)?;
    Some(exception(log, &found[1], frames::php(&log[found.get_match().end()..]), found[1].contains("Assertion")))
}

fn ruby(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^\S+\.rb:[0-9]+:in [`'].* \(([A-Z][\w:]*)\)$").captures(log)?;
    Some(exception(log, &found[1], frames::ruby(&log[found.get_match().start()..]), found[1].contains("Assertion")))
}

fn exception(log: &str, name: &str, frames: Vec<Frame>, is_assertion: bool) -> Failure {
    match failed_test(log).filter(|_| is_assertion) {
        Some(test) => Failure { frames, ..test },
        None => failure(Exception, name, frames),
    }
}

fn killed(log: &str) -> Option<Failure> {
    if log.contains("has overflowed its stack") {
        return Some(failure(Signal, "stack overflow", Vec::new()));
    }
    let found = pattern!(r"\(signal: [0-9]+, (SIG[A-Z]+)").captures(log)?;
    Some(failure(Signal, &format!("killed by {}", &found[1]), Vec::new()))
}

fn failed_test(log: &str) -> Option<Failure> {
    let found = pattern!(r"(?m)^test (\S+) (?:- should panic )?\.\.\. FAILED|^---- (\S+) stdout ----|^FAILED \S+?::(\S+)|^\s*--- FAIL: (\S+)|^\s*not ok [0-9]+ - (.+)|^(?:FAIL|ERROR): (\w+) \(|^✖ (.+) \([0-9.]+ms\)").captures(log)?;
    let name = found.iter().skip(1).flatten().next()?.as_str();
    Some(failure(Test, &format!("test failed: {name}"), Vec::new()))
}

pub fn kernel(log: &str) -> Option<Failure> {
    let report = pattern!(
        r"(?m)^(?:\[[ 0-9.]+\](?:\[[ CT0-9]+\])? ?)?(BUG: KASAN: [\w-]+|BUG: [^,:\n]+|kernel BUG|WARNING: CPU:|general protection fault|Unable to handle kernel [\w ]+? at|Oops|Kernel panic - not syncing: [^!\n]+)"
    );
    let found = report.captures(log)?;
    let stack = frames::kernel(&log[found.get_match().start()..]);
    let what = found[1].trim_start_matches("BUG: ").trim_end_matches(": CPU:").trim_end_matches(" at");
    let what = what
        .split(" in ")
        .next()
        .unwrap_or(what)
        .split(" at ")
        .next()
        .unwrap_or(what)
        .split(" for ")
        .next()
        .unwrap_or(what);
    pattern!(r"\w\+0x[0-9a-f]+/0x").is_match(log).then(|| failure(Kernel, what, stack))
}
