//! Writing the site into a folder that may hold other things, such as `.git` or `CNAME`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rayon::prelude::*;
use regex::Regex;

use super::Site;
use crate::error::{IoContext, Result, refusal};

pub fn write(site: &Site, folder: &Path) -> Result<()> {
    let shared = site.shared_files()?;
    let bug_folders: BTreeSet<String> = site.sheets.iter().map(|sheet| format!("bug/{}", sheet.id)).collect();
    // Withdrawn pages go first, so that a failure further on cannot leave one up.
    let ours = Regex::new(
        r"^(bug/[0-9a-f]{12}|component/.*-[0-9a-f]{8}(-[0-9]+)?\.(html|js)|(index|fixed|invalid)-[0-9]+\.html)$",
    )
    .map_err(|error| refusal!("{error}"))?;
    for below in ["", "bug/", "component/"] {
        fs::create_dir_all(folder.join(below)).on("create", &folder.join(below))?;
        remove_all_but(&folder.join(below), |name| {
            let path = format!("{below}{name}");
            !ours.is_match(&path) || shared.contains_key(&path) || bug_folders.contains(&path)
        })?;
    }
    shared
        .par_iter()
        .try_for_each(|(path, text)| fs::write(folder.join(path), text).on("write", &folder.join(path)))?;
    site.sheets.par_iter().try_for_each(|sheet| {
        let (own, files) = (folder.join("bug").join(sheet.id.as_str()), site.bug_files(sheet)?);
        let is_new = fs::create_dir(&own).is_ok();
        if !is_new {
            remove_all_but(&own, |name| files.iter().any(|(kept, _)| kept == name))?;
        }
        // An unchanged file keeps its time, so an upload sends only what is new.
        let mut changed = files
            .iter()
            .filter(|(name, text)| is_new || !fs::read(own.join(name)).is_ok_and(|old| old == text.as_bytes()));
        changed.try_for_each(|(name, text)| fs::write(own.join(name), text).on("write", &own.join(name)))
    })
}

fn remove_all_but(folder: &Path, stays: impl Fn(&str) -> bool) -> Result<()> {
    for entry in fs::read_dir(folder).on("read", folder)? {
        let entry = entry.on("read", folder)?;
        if !stays(&entry.file_name().to_string_lossy()) {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder { fs::remove_dir_all(entry.path()) } else { fs::remove_file(entry.path()) }
                .on("remove", &entry.path())?;
        }
    }
    Ok(())
}
