//! Logs that no test can produce on every machine. Each file's first line is the title that it should get.

use bugs::proof::{Diagnosis, diagnose};

#[test]
fn each_log_gets_its_title() {
    let logs: Vec<_> = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/logs"))
        .unwrap()
        .map(|log| log.unwrap().path())
        .collect();
    assert!(logs.len() >= 6);
    for path in logs.iter().filter(|path| path.extension().is_some_and(|ending| ending == "log")) {
        let content = std::fs::read_to_string(path).unwrap();
        let (title, log) = content.split_once('\n').unwrap();
        let Diagnosis::Failed(failure) = diagnose(log, 1) else { panic!("{} shows no failure", path.display()) };
        assert_eq!(failure.title, title, "{}", path.display());
    }
}
