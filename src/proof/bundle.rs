//! A proof that runs without this tool.

use std::fmt::Write;
use std::path::Path;

use super::deps::DIAGNOSTICS;
use super::snapshot::Copier;
use crate::error::{IoContext, Result, refuse};
use crate::finding::Run;
use crate::project::Project;
use crate::{digest, files, text};

const RUN_SH: &str = r#"#!/bin/sh
# Runs the reproducer in a temporary copy of ./tree, or of the checkout given. It fails if the bug is there.
# There is no sandbox here: read reproducer.sh first.
#   ./run.sh [--control] [--patched] [CHECKOUT]
set -eu
bundle=$(cd "$(dirname "$0")" && pwd)
tree=$bundle/tree step=command patched=
for argument; do
    case $argument in
        --control) step=control ;;
        --patched) patched=yes ;;
        *) tree=$argument ;;
    esac
done
copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
cp -R "$tree/." "$copy"
cd "$copy"
if [ -n "$patched" ]; then patch -p1 <"$bundle/fix.patch"; fi
sh "$bundle/reproducer.sh" "$step"
"#;

/// One shell script that writes the proof's files into the current folder and runs its command.
pub fn script(run: &Run) -> String {
    let proof = &run.proof;
    let quoted = |text: &str| format!("'{}'", text.replace('\'', r"'\''"));
    let mut script = "#!/bin/sh\n# Run this in a throwaway copy of the tree: it adds files there. It fails if the bug is present.\nset -e\n".to_owned();
    for file in &proof.files {
        // No content can hold its own hash, so none can end the document early.
        let end = format!("END_{}", digest::of([&file.content], 8));
        let path = quoted(&format!("./{}", file.path));
        let (before, redirect) = if file.append {
            (format!("echo >>{path}"), ">>")
        } else {
            (format!("mkdir -p \"$(dirname {path})\""), ">")
        };
        let _ = writeln!(
            script,
            "{before}\ncat {redirect}{path} <<'{end}'\n{}\n{end}",
            file.content.strip_suffix('\n').unwrap_or(&file.content)
        );
        if file.content.starts_with("#!") {
            let _ = writeln!(script, "chmod +x {path}");
        }
    }
    let variables: Vec<String> = DIAGNOSTICS.iter().map(|(name, value)| format!("{name}={value}")).collect();
    let _ = writeln!(script, "export PYTHONPATH=\"$PWD:$PWD/src\"");
    variables.chunks(2).for_each(|some| script.push_str(&format!("export {}\n", some.join(" "))));
    if let Some(control) = &proof.control {
        let _ = writeln!(script, "if [ \"${{1:-}}\" = control ]; then exec sh -c {}; fi", quoted(control));
    }
    if run.failure.as_ref().is_some_and(crate::finding::Failure::is_exhaustion) {
        script.push_str("# This one hangs or exhausts memory: run it under a limit.\n");
    }
    let _ = writeln!(script, "exec sh -c {}", quoted(&proof.command));
    script
}

/// Writes the proof, its log, its patch and a copy of the tree into a new folder.
pub fn export(project: &Project, run: &Run, folder: &Path) -> Result<()> {
    if std::fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        refuse!("{} is not empty. Give a new folder", folder.display());
    }
    // Listed first, so that a bundle inside the tree does not copy itself.
    project.tree.listing();
    Copier::new(&folder.join("tree"), None)?.copy_work_tree(&project.tree)?;
    super::disk::take_back(&folder.join("tree"))?;
    let environment = &run.environment;
    let about = format!(
        "A reproducer for the bug at {}, written by a model.\n\nVerdict: {}: {}\nCommit: {}\nToolchain: {}\n{}\n\
         ./run.sh            fails, as in crash.log\n./run.sh --control  passes, if the proof has a control\n\
         ./run.sh --patched  passes, if there is a tested fix.patch\n",
        run.target,
        run.verdict,
        run.reason,
        environment.commit.as_deref().unwrap_or("none"),
        environment.toolchain.join("; "),
        environment.config
    );
    let parts = [
        ("run.sh", Some(RUN_SH.to_owned())),
        ("reproducer.sh", Some(script(run))),
        ("README.txt", Some(text::visible(&about))),
        ("crash.log", Some(text::visible(&crate::scrub::scrub(&run.log)))),
        ("fix.patch", run.proof.patch.clone()),
    ];
    for (name, content) in parts {
        content.map(|content| files::replace(&folder.join(name), content.as_bytes())).transpose()?;
    }
    std::fs::set_permissions(folder.join("run.sh"), std::os::unix::fs::PermissionsExt::from_mode(0o700))
        .on("write", folder)
}
