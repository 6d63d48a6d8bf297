//! Each wall and limit of the sandbox, on canaries of the test's own.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixListener;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::*;

const MODES: [&str; 2] = ["overlay = true", "overlay = false"];

fn limited(settings: &str) -> Fixture {
    let project = python_project();
    project.settings(&format!("[proof]\nrepeats = 1\n{settings}\n"));
    project
}

fn shell(audit: &Audit, command: &str) -> Value {
    audit.prove("wire.py", PYTHON_BUG, json!({ "command": command }))
}

fn proof_of(audit: &Audit, command: &str) -> String {
    json!({ "hunt": audit.hunt, "path": "wire.py", "line": 8, "command": command }).to_string()
}

fn is_running(marker: &str) -> bool {
    let command_lines = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|process| std::fs::read(process.path().join("cmdline")).ok());
    command_lines.into_iter().any(|line| line == format!("sleep\0{marker}\0").as_bytes())
}

fn eventually(what: &str, holds: impl Fn() -> bool) {
    let came = (0..3_000).any(|_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        holds()
    });
    assert!(came, "{what} never happened");
}

#[test]
fn the_view_holds_the_work_tree_and_nothing_of_the_host() {
    for mode in MODES {
        let project = limited(mode);
        project.write(".gitignore", "secrets.txt\n");
        project.write("secrets.txt", "canary-ignored");
        project.write(".env", "canary-env-file");
        project.write("uncommitted.txt", "fresh-edit");
        write(&project.home.join("canary"), "canary-home");
        std::os::unix::fs::symlink(project.home.join("canary"), project.root.join("link")).unwrap();
        let audit = project.audit();
        let (home, state, root) = (project.home.display(), project.state.display(), project.root.display());
        let snoop = format!(
            "cat uncommitted.txt secrets.txt .env link .git/HEAD {home}/canary {root}/secrets.txt {state}/config.toml; env; cat /proc/*/environ; cat <&7; true"
        );
        // Descriptor 7 is open on a canary when the server starts.
        let mut server = project.program("sh");
        server.args([
            "-c",
            "exec \"$0\" call run_proof \"$1\" 7<\"$HOME/canary\"",
            BUGS,
            &proof_of(&audit, &format!("sh -c '{snoop}' 2>/dev/null")),
        ]);
        let output = succeeded(server.env("SECRET", "canary-variable").output().unwrap());
        has(&output, "fresh-edit");
        ["canary-", "refs/heads", "repeats"].iter().for_each(|secret| lacks(&output, secret));
    }
}

#[test]
fn nothing_outside_is_writable_and_no_run_sees_another() {
    for mode in MODES {
        let project = limited(mode);
        let shown = project.outside.join("shown");
        write(&shown.join("note"), "readable");
        std::fs::set_permissions(&shown, std::fs::Permissions::from_mode(0o777)).unwrap();
        project.settings(&format!("[proof]\nrepeats = 1\n{mode}\nread_only = [{shown:?}]\n"));
        let audit = project.audit();
        let (shown_sh, root) = (shown.display(), project.root.display());
        let first = shell(
            &audit,
            &format!(
                "cat {shown_sh}/note; for at in {shown_sh} {root} /usr / /dev . /tmp ../cache; do touch $at/left 2>/dev/null && echo \" $at\"; done; true"
            ),
        );
        assert_eq!(text(&first["log"]).split_whitespace().collect::<Vec<_>>(), ["readable", ".", "/tmp", "../cache"]);
        assert!(!shown.join("left").exists() && !project.root.join("left").exists());
        assert_eq!(shell(&audit, "ls left /tmp/left ../cache/left 2>/dev/null; true")["log"], "");
        assert_verdict(&shell(&audit, "echo >> wire.py"), "invalid");
        assert_verdict(&audit.prove("wire.py", PYTHON_BUG, python_proof()), "reproduced");
    }
}

#[test]
fn only_a_private_loopback_works() {
    let project = limited("");
    let (tcp, socket) = (TcpListener::bind("127.0.0.1:0").unwrap(), project.outside.join("socket"));
    let unix = UnixListener::bind(&socket).unwrap();
    let script = format!(
        "import socket\nown = socket.create_server(('localhost', 0))\nprint('own', socket.socket().connect_ex(own.getsockname()))\n\
         print('host', socket.socket().connect_ex(('127.0.0.1', {})) != 0, socket.socket(socket.AF_UNIX).connect_ex({socket:?}) != 0)\n\
         print('routes', len(open('/proc/net/route').readlines()[1:]))\n",
        tcp.local_addr().unwrap().port()
    );
    let run = project.audit().prove(
        "wire.py",
        PYTHON_BUG,
        json!({ "files": file("net.py", &script), "command": "python3 net.py" }),
    );
    assert_eq!(run["log"], "own 0\nhost True True\nroutes 0");
    tcp.set_nonblocking(true).and(unix.set_nonblocking(true)).unwrap();
    assert!(tcp.accept().is_err() && unix.accept().is_err());
}

#[test]
fn each_limit_stops_a_run() {
    let project = limited("memory_mb = 100\nprocesses = 30\ndisk_mb = 10\noutput_mb = 1\ntimeout_s = 60");
    let audit = project.audit();
    for (command, reason) in [
        ("python3 -c 'import time; kept = b\"x\" * 300_000_000; time.sleep(50)'", "memory exhausted"),
        (
            "python3 -c 'import os, time\nfor _ in range(60):\n  try: os.posix_spawn(\"/bin/sleep\", [\"sleep\", \"50\"], {})\n  except OSError: pass\ntime.sleep(50)'",
            "limit on processes",
        ),
        ("for n in 1 2 3 4 5 6; do head -c 4000000 /dev/zero > /tmp/$n; done", "limit on disk"),
        ("head -c 40000000 /dev/zero > big", "limit on disk"),
        ("head -c 3000000 /dev/zero | tr '\\0' x", "limit on output"),
    ] {
        let run = shell(&audit, command);
        assert!(run["verdict"] == "invalid" && text(&run["reason"]).contains(reason), "{command}: {}", run["reason"]);
    }
    has(
        &text(&audit.prove("wire.py", PYTHON_BUG, json!({ "command": "sleep 50", "timeout_s": 1 }))["reason"]),
        "`hang`",
    );
    assert_eq!(shell(&audit, "unshare --user true 2>/dev/null || echo denied")["log"], "denied");
}

#[test]
fn every_descendant_dies_with_the_run_and_with_the_server() {
    let project = limited("");
    let audit = project.audit();
    let [left_behind, orphaned] = [1, 2].map(|number| format!("9{number}{}", std::process::id()));
    shell(&audit, &format!("setsid sleep {left_behind} & sleep 0.2"));
    eventually("the end of a detached child", || !is_running(&left_behind));

    let mut server = project
        .command(&["call", "run_proof", &proof_of(&audit, &format!("setsid sleep {orphaned} & wait"))])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually("the proof's start", || is_running(&orphaned));
    server.kill().and_then(|()| server.wait()).unwrap();
    eventually("the end of a killed server's proof", || !is_running(&orphaned));
}

#[test]
fn runs_queue_by_core_count() {
    let project = limited("");
    let audit = project.audit();
    let cores = std::thread::available_parallelism().unwrap().get();
    let spans: Vec<Vec<u128>> = std::thread::scope(|threads| {
        let runs: Vec<_> =
            (0..cores + 2).map(|_| threads.spawn(|| shell(&audit, "date +%s%N; sleep 0.5; date +%s%N"))).collect();
        runs.into_iter()
            .map(|run| text(&run.join().unwrap()["log"]).lines().map(|time| time.parse().unwrap()).collect())
            .collect()
    });
    let most_at_once =
        spans.iter().map(|span| spans.iter().filter(|other| (other[0]..other[1]).contains(&span[0])).count()).max();
    assert!(most_at_once <= Some(cores), "{spans:?}");
}

#[test]
fn the_queue_is_served_in_order_and_a_killed_waiter_holds_up_no_one() {
    let project = limited("");
    let audit = project.audit();
    shell(&audit, "true");
    let runs = project.state.join("runs");
    let occupy = |core: usize| {
        let lock = std::fs::File::create(runs.join(format!("{core}.lock"))).unwrap();
        lock.lock().unwrap();
        lock
    };
    let mut occupied: Vec<_> = (0..std::thread::available_parallelism().unwrap().get()).map(occupy).collect();
    let join_queue = |ahead: usize| {
        let mut call = project.command(&["call", "run_proof", &proof_of(&audit, "date +%s%N")]);
        let waiter = call.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        while std::fs::read_dir(runs.join("queue")).unwrap().count() <= ahead {
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        waiter
    };
    let mut waiters: Vec<_> = (0..6).map(join_queue).collect();
    let mut first = waiters.remove(0);
    first.kill().and_then(|()| first.wait()).unwrap();
    occupied.pop();
    let start = |waiter: std::process::Child| -> u128 {
        let run: Value = serde_json::from_slice(&waiter.wait_with_output().unwrap().stdout).unwrap();
        text(&run["log"]).trim().parse().unwrap()
    };
    let starts: Vec<u128> = waiters.into_iter().map(start).collect();
    assert!(starts.is_sorted(), "{starts:?}");
}

#[test]
fn it_works_as_an_ordinary_user() {
    for mode in MODES {
        let project = limited(mode);
        let own_copy = project.outside.join("bugs");
        std::fs::copy(BUGS, &own_copy).unwrap();
        let audit = project.audit();
        let mut command = project.program("setpriv");
        // Root hands the whole fixture to another user; an ordinary user is one already.
        if rustix::process::geteuid().is_root() {
            assert!(Command::new("chown").args(["-R", "4242:4242"]).arg(&project.outside).status().unwrap().success());
            command.args(["--reuid=4242", "--regid=4242", "--clear-groups"]);
        }
        let proof = with(python_proof(), json!({ "hunt": audit.hunt, "path": "wire.py", "line": 8 }));
        let output = command
            .arg(own_copy)
            .args(["call", "run_proof", &proof.to_string()])
            .env("PATH", "/usr/bin:/bin")
            .output()
            .unwrap();
        assert_verdict(&serde_json::from_str(&succeeded(output)).unwrap(), "reproduced");
    }
}

#[test]
fn a_backend_that_fails_its_self_test_runs_nothing() {
    let project = limited("");
    let (audit, mark) = (project.audit(), project.outside.join("ran"));
    let touching = proof_of(&audit, &format!("touch {}", mark.display()));
    let leaky = project.outside.join("bin/bwrap");
    // It runs the command, which is its last argument, in the tree and with no walls at all.
    write(
        &leaky,
        "#!/bin/sh\nfor word; do [ \"$word\" = /bugs/src ] && [ -d \"$last\" ] && cd \"$last\"; last=$word; done\nexec /bin/sh -c \"$last\"\n",
    );
    std::fs::set_permissions(&leaky, std::fs::Permissions::from_mode(0o755)).unwrap();
    for (path, remedy) in [
        (format!("{}/bin:/usr/bin:/bin", project.outside.display()), "it can read the host's files"),
        ("/nonexistent".into(), "apt install bubblewrap"),
    ] {
        let run: Value = serde_json::from_str(&succeeded(
            project.command(&["call", "run_proof", &touching]).env("PATH", &path).output().unwrap(),
        ))
        .unwrap();
        assert_verdict(&run, "unavailable");
        has(&text(&run["reason"]), remedy);
        has(
            &succeeded(project.command(&["call", "map_surface"]).env("PATH", path).output().unwrap()),
            "\"proofs\":{\"ready\":false",
        );
    }
    project.settings("[proof]\nrunner = 'cd \"$BUGS_TREE\" && sh -c \"$BUGS_COMMAND\"'\n");
    has(&project.run(&["call", "run_proof", &touching]), "the runner sandbox failed its self-test");
    assert!(!mark.exists());
    audit.establish(project.finding("wire.py", PYTHON_BUG));
    has(&audit.report("markdown"), "**Evidence:** sketch");
}

#[test]
fn a_runner_that_isolates_serves_and_its_config_is_kept() {
    let runner = r#"echo CONFIG_DEMO=y > "$BUGS_CONFIG_OUT"; env -i bwrap --unshare-all --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64 --dev /dev --cap-add CAP_DAC_OVERRIDE --ro-bind "$BUGS_TREE" /given --tmpfs /tmp sh -c 'cp -r /given /tmp/w && cd /tmp/w && eval "$0"' "$BUGS_COMMAND""#;
    let project = limited(&format!("runner = '''{runner}'''"));
    let id = project.audit().reproduced(python_proof());
    let run = &project.show(&id)["run"];
    assert_eq!((&run["sandbox"], &run["reach"]), (&json!("runner"), &json!("stack_frames")));
    has(&text(&run["config"]), "CONFIG_DEMO=y");
}
