//! Reading mail from an mbox, a Maildir, a single message or a public-inbox git mirror.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use mail_parser::{Message, MessageParser};

use crate::error::{IoContext, Result, refuse};
use crate::git::Git;

/// Of a mirror, only the newest messages are read.
pub const MIRROR_MESSAGES: usize = 200_000;

/// Gives `each` message, decoded.
pub fn read(path: &Path, mut each: impl FnMut(Message)) -> Result<()> {
    let mut has_sender = false;
    let mut parse = |raw: &[u8]| {
        if let Some(mail) = MessageParser::default().parse(raw) {
            has_sender |= mail.from().is_some();
            each(mail);
        }
    };
    if !path.is_dir() {
        if read_file(path, parse)? && !has_sender {
            refuse!("{} holds no mail. Give an mbox, a Maildir or one message with its headers", path.display());
        }
        return Ok(());
    }
    if ["cur", "new"].iter().any(|folder| path.join(folder).is_dir()) {
        let files = sorted_entries(&path.join("cur")).into_iter().chain(sorted_entries(&path.join("new")));
        return files
            .filter(|file| file.is_file())
            .try_for_each(|file| fs::read(&file).on("read", &file).map(|raw| parse(&raw)));
    }
    let mut left = MIRROR_MESSAGES;
    for git in epochs(path)? {
        let mut reader = git.blob_reader()?;
        for blob in git.added_blobs(left)? {
            left = left.saturating_sub(1);
            reader.read(&blob)?.iter().for_each(|raw| parse(raw));
        }
    }
    Ok(())
}

/// An mbox or one message. Says whether the file held anything.
fn read_file(path: &Path, mut parse: impl FnMut(&[u8])) -> Result<bool> {
    let mut file = BufReader::new(fs::File::open(path).on("read", path)?);
    let opening = file.fill_buf().on("read", path)?;
    if opening.starts_with(&[0x1f, 0x8b]) {
        refuse!("{} is compressed. Unpack it with gunzip first", path.display());
    }
    if [[0xff, 0xfe], [0xfe, 0xff]].iter().any(|mark| opening.starts_with(mark)) {
        refuse!("{} is UTF-16, which mail never is. Save the original message instead", path.display());
    }
    let padding =
        opening.iter().take_while(|byte| byte.is_ascii_whitespace() || [0xef, 0xbb, 0xbf].contains(byte)).count();
    let is_mbox = opening[padding..].starts_with(b"From ");
    file.consume(padding);
    if is_mbox {
        for message in mail_parser::mailbox::mbox::MessageIterator::new(file) {
            parse(message.on("read", path)?.contents());
        }
        return Ok(true);
    }
    let mut raw = Vec::new();
    file.read_to_end(&mut raw).on("read", path)?;
    parse(&raw);
    Ok(!raw.is_empty())
}

fn sorted_entries(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<PathBuf> =
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    entries.sort();
    entries
}

/// The repositories of a mirror, newest first: `git/N.git` in version 2, or the folder itself.
fn epochs(path: &Path) -> Result<Vec<Git>> {
    let mut numbered = sorted_entries(&path.join("git"));
    numbered.sort_by_key(|epoch| {
        std::cmp::Reverse(epoch.file_stem().and_then(|number| number.to_str()?.parse::<u32>().ok()))
    });
    let repositories: Vec<Git> = numbered
        .into_iter()
        .chain([path.to_owned(), path.join(".git")])
        .filter(|folder| folder.join("objects").is_dir())
        .map(|folder| Git::bare(&folder))
        .collect();
    if repositories.is_empty() {
        refuse!("{} is not an mbox, a Maildir or a public-inbox mirror", path.display());
    }
    Ok(repositories)
}
