//! A test runner's output, cut into the part that each failed test printed.

use super::pattern;

const PYTEST_HEADING: &str = "= FAILURES =";

/// Each part has the heading that its reader looks for. Go is absent because its first panic ends the run.
pub fn failed_tests(log: &str) -> Vec<String> {
    let cargo = log.split("\nfailures:\n\n").skip(1).flat_map(|failures| {
        let printed = failures.split("\nfailures:\n").next().unwrap_or_default();
        parts(printed, pattern!(r"(?m)^---- \S+ stdout ----$"))
    });
    let unittest = parts(log, pattern!(r"(?m)^={70}\n(ERROR|FAIL): "));
    let node = parts(log, pattern!(r"(?m)^\s*(not )?ok [0-9]+ - ")).into_iter().filter(|part| {
        part.trim_start().lines().next().is_some_and(|line| line.starts_with("not ok") && !line.contains("# TODO"))
    });
    let pytest = parts(pytest_failures(log).unwrap_or_default(), pattern!(r"(?m)^_{2,} .+ _{2,}$"));
    let pytest = pytest.into_iter().map(|part| format!("{PYTEST_HEADING}\n{part}"));
    cargo.chain(unittest).chain(node).map(str::to_owned).chain(pytest).collect()
}

/// Without pytest's later sections, which hold the traces of tests that were expected to fail.
pub fn pytest_failures(log: &str) -> Option<&str> {
    let (_, failures) = log.rsplit_once(PYTEST_HEADING)?;
    pattern!(r"\n=+ \S.* =+\n").split(failures).next()
}

/// From each heading to the next.
fn parts<'a>(log: &'a str, heading: &regex::Regex) -> Vec<&'a str> {
    let starts: Vec<usize> = heading.find_iter(log).map(|found| found.start()).chain([log.len()]).collect();
    starts.windows(2).map(|part| &log[part[0]..part[1]]).collect()
}
