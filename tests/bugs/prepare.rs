//! Proofs against real dependencies, fetched with none of the project's scripts running.

use serde_json::json;

use crate::support::*;

/// Runs `bugs prepare` with what the package managers need to reach their registries.
fn prepare(project: &Fixture) -> String {
    let for_registries = |name: &str| {
        ["PIP_", "NPM_", "npm_config", "SSL_", "NODE_EXTRA", "CARGO_HTTP", "CARGO_REGISTR"]
            .iter()
            .any(|start| name.starts_with(start))
            || name.to_lowercase().ends_with("_proxy")
    };
    succeeded(
        project.command(&["prepare"]).envs(std::env::vars().filter(|(name, _)| for_registries(name))).output().unwrap(),
    )
}

#[test]
fn a_cargo_workspace_builds_once_and_then_only_what_changed() {
    let library = Fixture::committed(&[
        ("Cargo.toml", &RUST_MANIFEST.replace("wire", "sizes")),
        ("src/lib.rs", "pub const MOST: usize = 9;\n"),
    ]);
    let manifest = format!(
        "{RUST_MANIFEST}[dependencies]\nitoa = \"1\"\nsizes = {{ git = \"file://{}\" }}\n",
        library.root.display()
    );
    let source = "pub fn digit(at: usize) -> u8 {\n    itoa::Buffer::new().format(sizes::MOST).as_bytes()[at]\n}\n";
    let project = proving(&[
        ("Cargo.toml", "[workspace]\nmembers = [\"wire\"]\nresolver = \"2\"\n"),
        ("wire/Cargo.toml", &manifest),
        ("wire/src/lib.rs", source),
    ]);
    let mark = project.outside.join("ran");
    project.write(
        "wire/build.rs",
        format!(
            "fn main() {{ println!(\"cargo:rerun-if-changed=build.rs\"); let _ = std::fs::write({mark:?}, \"\"); }}\n"
        ),
    );
    project.write("rust-toolchain.toml", "[toolchain]\nchannel = \"stable\"\n");
    // A cargo home of the test's own, since the first one on PATH would be the machine's.
    std::fs::create_dir_all(project.home.join(".cargo/registry")).unwrap();
    has(&project.call("map_surface", json!({}))["proofs"].to_string(), "bugs prepare");
    prepare(&project);
    assert!(!mark.exists() && !project.root.join("Cargo.lock").exists());
    assert_eq!(project.call("map_surface", json!({}))["proofs"], json!({ "ready": true }));

    let audit = project.audit();
    let compiled = || {
        text(
            &audit.prove(
                "wire/src/lib.rs",
                "itoa::",
                json!({ "command": "cargo test -p wire --no-run 2>&1 | grep -o 'Compiling [a-z]*' | cut -c11-" }),
            )["log"],
        )
    };
    assert_eq!(compiled(), "");
    let proof = json!({ "files": file("wire/tests/poc.rs", "#[test]\nfn past() { wire::digit(1); }\n"), "command": "cargo test -p wire --test poc" });
    assert_verdict(&audit.prove("wire/src/lib.rs", "itoa::", proof.clone()), "reproduced");
    // An edit counts even if its time says that it is older than the build.
    project.edit("wire/src/lib.rs", "[at]", "[at.min(0)]");
    std::fs::File::open(project.root.join("wire/src/lib.rs")).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    assert_eq!(compiled(), "wire");
    assert_verdict(&audit.prove("wire/src/lib.rs", "itoa::", proof), "not_reproduced");
}

#[test]
fn python_and_npm_packages_come_without_their_scripts() {
    let project = proving(&[
        ("wire.py", "import six\ndef text(raw):\n    return six.ensure_str(raw)\n"),
        (
            "wire.js",
            "const isNumber = require('is-number');\nexports.size = (n) => {\n  return isNumber(n) ? n : n.length;\n};\n",
        ),
    ]);
    let mark = project.outside.join("ran");
    project.write("requirements.txt", "six==1.16.0\n-e .\n./local\n");
    project.write("setup.py", format!("open({mark:?}, 'w')\n"));
    project.write("package.json", json!({ "dependencies": { "is-number": "7.0.0" }, "scripts": { "preinstall": format!("touch {}", mark.display()) } }).to_string());
    project.write(".npmrc", "ignore-scripts=false\n");
    prepare(&project);
    assert!(!mark.exists() && !project.root.join("node_modules").exists());
    let audit = project.audit();
    assert_verdict(&audit.prove("wire.py", "return six", json!({ "command": "python3 -c 'import wire, six; assert six.__version__ == \"1.16.0\"; wire.text(bytes([255]))'" })), "reproduced");
    assert_verdict(
        &audit.prove("wire.js", "return isNumber", json!({ "command": "node -e 'require(\"./wire\").size(null)'" })),
        "reproduced",
    );
}

#[test]
fn the_users_own_node_modules_serve_read_only() {
    let project = proving(&[
        (".gitignore", "node_modules\n"),
        ("package.json", "{}"),
        ("wire.js", "exports.size = (n) => {\n  return require('sizes').of(n);\n};\n"),
    ]);
    project.write("node_modules/sizes/index.js", "exports.of = (n) => n.length;\n");
    let audit = project.audit();
    assert_verdict(
        &audit.prove(
            "wire.js",
            "return require",
            json!({ "command": "touch node_modules/left; node -e 'require(\"./wire\").size(null)'" }),
        ),
        "reproduced",
    );
    assert!(!project.root.join("node_modules/left").exists());
}

#[test]
fn the_users_build_command_warms_a_c_project_and_go_is_built() {
    for overlay in [true, false] {
        let project = proving(&[
            ("wire.c", "int first(int *list) {\n    return *list;\n}\n"),
            ("Makefile", "wire.o: wire.c\n\tcc -c wire.c\n"),
        ]);
        project.settings(&format!(
            "[proof]\nrepeats = 1\noverlay = {overlay}\n[project.{:?}.proof]\nbuild = \"make\"\n",
            project.root
        ));
        if overlay {
            project.write("go.mod", "module example.org/wire\n\ngo 1.19\n");
            project.write("go/wire.go", "package wire\n");
        }
        let steps = prepare(&project);
        has(&steps, "ok      Run make");
        assert_eq!(steps.contains("ok      Fetch Go modules"), overlay);
        has(
            &text(&project.audit().prove("wire.c", "return *list", json!({ "command": "make" }))["log"]),
            "is up to date",
        );
        assert!(!project.root.join("wire.o").exists());
    }
}
