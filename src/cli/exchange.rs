//! `bugs export`, `import` and `link`.

use std::io::{Read, Write};
use std::path::PathBuf;

use super::{Exit, output};
use crate::error::{IoContext, Result, refusal, refuse};
use crate::finding::Change;
use crate::ledger::{Imported, LEDGER_FILE};
use crate::project::{Project, location_of};
use crate::source::Tree;
use crate::{files, text};

/// Write the ledger as JSON Lines. It holds unfixed bugs, so keep it private
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugs export --out ledger.jsonl")]
pub struct Export {
    /// Write a file that only you can read, instead of standard output
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Accepted for symmetry: the output is always JSON Lines
    #[arg(long, hide = true)]
    json: bool,
}

impl Export {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        match self.out {
            Some(file) => {
                let mut export = Vec::new();
                project.ledger.export(&mut export)?;
                files::replace(&file, &export)?;
            }
            None => {
                let mut out = std::io::BufWriter::new(std::io::stdout().lock());
                project.ledger.export(&mut out)?;
                out.flush().doing("write the export")?;
            }
        }
        Ok(Exit::Done)
    }
}

/// Merge exports into this ledger. Their proofs count once they have run here
#[derive(clap::Args)]
#[command(after_help = "Example:\n  bugs import shard-*.jsonl && bugs report")]
pub struct Import {
    /// Files from `bugs export` [default: standard input]
    files: Vec<PathBuf>,
    /// Also accept the other ledgers' decisions to make bugs public
    #[arg(long)]
    accept_clearances: bool,
    #[arg(long)]
    json: bool,
}

impl Import {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let ledger = &project.ledger;
        let files = if self.files.is_empty() { vec![PathBuf::from("-")] } else { self.files };
        let read = |file: &PathBuf| {
            let mut bytes = Vec::new();
            if file.as_os_str() == "-" {
                std::io::stdin().read_to_end(&mut bytes).map(|_| bytes)
            } else {
                std::fs::read(file)
            }
            .on("read", file)
        };
        let exports = files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let mut imported = Imported::default();
        let waiting = ledger.write(|| {
            for (file, export) in files.iter().zip(exports) {
                let name = file.display().to_string();
                ledger.import(
                    &name,
                    &text::decode(&export)
                        .ok_or_else(|| refusal!("{name} is not text. Give a file from `bugs export`"))?,
                    &mut imported,
                )?;
            }
            let mut waiting = if self.accept_clearances {
                ledger.all_bugs()?
            } else {
                imported.bugs.iter().filter_map(|id| ledger.find_bug(id).transpose()).collect::<Result<_>>()?
            };
            waiting.retain(|bug| bug.imported_clearance.is_some() && bug.clearance.is_none());
            for bug in waiting.iter().filter(|_| self.accept_clearances) {
                bug.imported_clearance
                    .map(|clearance| {
                        ledger.record(
                            &bug.id,
                            &project.user(),
                            Some("accepted from an import"),
                            Change::Cleared { clearance },
                        )
                    })
                    .transpose()?;
            }
            Ok(waiting.len())
        })?;
        if self.json {
            output::json(&imported)?;
        } else {
            output::lines(&format!(
                "Imported {} ({} already known), for {}.",
                text::count(imported.new_records, "record"),
                imported.known_records,
                text::count(imported.bugs.len(), "bug")
            ))?;
        }
        if waiting > 0 && !self.accept_clearances {
            output::note(&format!(
                "Cleared to publish elsewhere, and still embargoed here: {}. Accept with `bugs mark`, or import again with --accept-clearances.",
                text::count(waiting, "bug")
            ));
        }
        Ok(Exit::Done)
    }
}

/// Use the ledger of another folder: where this project used to be, or the project that it forks
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  bugs link ~/old/place/of/project\n  bugs link --undo")]
pub struct Link {
    /// That folder, which need not exist any more
    #[arg(required_unless_present = "undo")]
    folder: Option<PathBuf>,
    /// Go back to this folder's own ledger
    #[arg(long, conflicts_with = "folder")]
    undo: bool,
}

impl Link {
    pub(super) fn run(self, project: &Project) -> Result<Exit> {
        let here = location_of(&project.tree);
        let Some(other) = self.folder else {
            project.home.link(&here, None)?;
            return output::lines("This folder uses its own ledger again.").map(|()| Exit::Done);
        };
        let absolute = std::path::absolute(&other).on("resolve", &other)?;
        // Of a folder that is gone, as much as remains is resolved.
        let resolved = absolute.ancestors().find_map(|start| {
            Some(
                start
                    .canonicalize()
                    .ok()?
                    .components()
                    .chain(absolute.strip_prefix(start).ok()?.components())
                    .collect::<PathBuf>(),
            )
        });
        let there = Tree::open(&other).map(|tree| location_of(&tree)).ok().or(resolved).unwrap_or(absolute);
        let ledger_folder = project.home.project_folder(&there)?;
        if !ledger_folder.join(LEDGER_FILE).exists() {
            refuse!("{} has no ledger. Give the folder where the project was when it was audited", there.display());
        }
        // What was found here before the link must not drop out of sight.
        let mut own = Vec::new();
        project.ledger.export(&mut own)?;
        crate::ledger::Ledger::open(&ledger_folder)?.import(
            "this folder's ledger",
            &String::from_utf8_lossy(&own),
            &mut Imported::default(),
        )?;
        project.home.link(&here, Some(&ledger_folder))?;
        output::lines(&format!("This folder now uses the ledger of {}.", there.display())).map(|()| Exit::Done)
    }
}
