//! The private view: every bug, each audit, and what has been hunted. It is only ever served, never written out.

use std::collections::{BTreeMap, BTreeSet};

use askama::Template;

use super::Site;
use super::pages::Frame;
use crate::audit::summary;
use crate::error::Result;
use crate::finding::HuntState;
use crate::ledger::Audit;
use crate::project::Project;
use crate::publish::sheet::{Options, Sheet};
use crate::report::html::render;
use crate::report::{Dossier, Format};
use crate::source::RelPath;
use crate::surface::{Hunted, Memory};

/// Of a larger folder, only the hunted files and the best of the rest get a tile.
const TILES_PER_FOLDER: usize = 300;
const FOLDER_DEPTH: usize = 2;

/// The text at a path of the private view.
pub fn file(project: &Project, path: &str) -> Result<Option<String>> {
    let (ledger, options) = (&project.ledger, Options::private(project));
    let sheet = |bug| Ok(Sheet::of(&Dossier::of(ledger, ledger.case(bug)?)?, &options, |text| text));
    let mut site =
        Site { name: project.name(), report: project.settings.report.clone(), is_private: true, sheets: Vec::new() };
    if let Some((id, name)) = path.strip_prefix("bug/").and_then(|rest| rest.split_once('/')) {
        let Ok(bug) = ledger.bug_named(id) else { return Ok(None) };
        return Ok(site.bug_files(&sheet(bug)?)?.into_iter().find(|(own, _)| own == name).map(|(_, text)| text));
    }
    if let Some(id) = path.strip_prefix("audit/").and_then(|rest| rest.strip_suffix(".html")) {
        let Ok(audits) = summary::find_audits(project, Some(id)) else { return Ok(None) };
        return Format::Html.render(&summary::report(project, &audits)?).map(Some);
    }
    match path {
        "audits.html" => return audits(project, &site).map(Some),
        "hunted.html" => return hunted(project, &site).map(Some),
        "style.css" | "site.js" => {}
        _ => site.sheets = ledger.read(|| ledger.all_bugs()?.into_iter().map(sheet).collect())?,
    }
    Ok(site.shared_files()?.remove(path))
}

#[derive(Template)]
#[template(path = "audits.html")]
struct AuditsPage<'a> {
    frame: Frame<'a>,
    /// Each with how many hunts found something, admitted failure, and left their target unexamined.
    audits: Vec<(Audit, [usize; 3])>,
}

fn audits(project: &Project, site: &Site) -> Result<String> {
    let counted = |audit: Audit| {
        let hunts = project.ledger.hunts_of(&audit.id)?;
        let [found, admitted] = [HuntState::Found, HuntState::AdmittedFailure]
            .map(|state| hunts.iter().filter(|hunt| hunt.state == state).count());
        Ok((audit, [found, admitted, hunts.len() - found - admitted]))
    };
    let audits = project.ledger.audits()?.into_iter().rev().map(counted).collect::<Result<_>>()?;
    render(&AuditsPage { frame: Frame { site, title: "Audits".into(), top: "", tab: "audits" }, audits })
}

#[derive(Template)]
#[template(path = "hunted.html")]
struct HuntedPage<'a> {
    frame: Frame<'a>,
    folders: Vec<Folder>,
}

#[derive(Default)]
struct Folder {
    name: String,
    files: usize,
    current: usize,
    tiles: Vec<(RelPath, Hunted)>,
}

fn hunted(project: &Project, site: &Site) -> Result<String> {
    let hunts = project.ledger.all_hunts()?;
    let memory = Memory::of(&project.tree, &hunts);
    let mut paths = Vec::new();
    for audit in project.ledger.audits()?.iter().rev() {
        paths.extend(project.ledger.surface_of(&audit.id)?);
    }
    // A hunter can be sent to a file that no map holds.
    paths.extend(hunts.into_iter().flat_map(|hunt| hunt.target.paths));
    let mut seen = BTreeSet::new();
    paths.retain(|path| project.tree.listing().files.binary_search(path).is_ok() && seen.insert(path.clone()));
    let mut folders: BTreeMap<String, Folder> = BTreeMap::new();
    for path in paths {
        let name = path.parent().to_string().split('/').take(FOLDER_DEPTH).collect::<Vec<_>>().join("/");
        let state = memory.of_file(&path);
        let folder = folders.entry(name.clone()).or_insert_with(|| Folder { name, ..Folder::default() });
        folder.files += 1;
        folder.current += usize::from(state == Hunted::Current);
        if state != Hunted::Never || folder.tiles.len() < TILES_PER_FOLDER {
            folder.tiles.push((path, state));
        }
    }
    render(&HuntedPage {
        frame: Frame { site, title: "What has been hunted".into(), top: "", tab: "hunted" },
        folders: folders.into_values().collect(),
    })
}
