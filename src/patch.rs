//! Unified diffs as models write them: the hunks are right, the counts and line numbers often not.

use crate::error::{Result, refusal, refuse};
use crate::source::{RelPath, Tree};
use crate::text;

pub struct Patch {
    pub files: Vec<FilePatch>,
}

pub struct FilePatch {
    pub path: RelPath,
    pub creates: bool,
    hunks: Vec<Hunk>,
}

struct Hunk {
    /// Where it claims to start, from 1.
    start: usize,
    /// Each with its sign: a space, `-` or `+`.
    lines: Vec<(char, String)>,
}

impl Patch {
    pub fn parse(diff: &str) -> Result<Self> {
        let mut files: Vec<FilePatch> = Vec::new();
        let mut lines = diff.trim_end_matches(['\n', '\r']).lines().peekable();
        let mut in_hunk = false;
        while let Some(line) = lines.next() {
            if let Some(old) = line.strip_prefix("--- ")
                && let Some(new) = lines.next_if(|next| next.starts_with("+++ "))
            {
                let creates = old.starts_with("/dev/null");
                if new[4..].starts_with("/dev/null") {
                    refuse!("the patch deletes a file. A fix may only change and add files");
                }
                files.push(FilePatch { path: path_of(&new[4..])?, creates, hunks: Vec::new() });
                in_hunk = false;
            } else if let (Some(header), Some(file)) = (line.strip_prefix("@@"), files.last_mut()) {
                let start = header
                    .trim_start_matches([' ', '-'])
                    .split(|c: char| !c.is_ascii_digit())
                    .next()
                    .and_then(|digits| digits.parse().ok());
                file.hunks.push(Hunk { start: start.unwrap_or(1), lines: Vec::new() });
                in_hunk = true;
            } else if let Some(hunk) = files.last_mut().and_then(|file| file.hunks.last_mut()).filter(|_| in_hunk) {
                match line.chars().next().unwrap_or(' ') {
                    _ if line == "-- " => in_hunk = false,
                    sign @ (' ' | '-' | '+') => hunk.lines.push((sign, line.get(1..).unwrap_or_default().to_owned())),
                    '\\' => {}
                    _ => in_hunk = false,
                }
            }
        }
        if files.is_empty() || files.iter().any(|file| file.hunks.is_empty()) {
            refuse!("the patch is not a unified diff. It needs `--- a/PATH` and `+++ b/PATH` lines, and `@@` hunks");
        }
        Ok(Self { files })
    }

    /// A diff that `git apply` accepts, if this patch applies to the work tree.
    pub fn exact_for(&self, tree: &Tree) -> Result<String> {
        let exact = |file: &FilePatch| {
            let original = if file.creates { Vec::new() } else { tree.read_bytes(&file.path)? };
            let original = String::from_utf8(original).map_err(|_| refusal!("{} is not UTF-8", file.path))?;
            Ok(file.exact(&original, &file.apply(&original)?))
        };
        self.files.iter().map(exact).collect()
    }

    /// The lines that it claims to change or add at, by path.
    pub fn touched_lines(&self) -> Vec<(String, u32)> {
        let mut touched = Vec::new();
        for (file, hunk) in self.files.iter().flat_map(|file| file.hunks.iter().map(move |hunk| (file, hunk))) {
            let mut line = u32::try_from(hunk.start).unwrap_or(u32::MAX);
            for (sign, _) in &hunk.lines {
                touched.extend((*sign != ' ').then(|| (file.path.as_str().to_owned(), line)));
                line = line.saturating_add(u32::from(*sign != '+'));
            }
        }
        touched
    }
}

fn path_of(header: &str) -> Result<RelPath> {
    let path = header.split('\t').next().unwrap_or_default().trim().trim_matches('"');
    RelPath::new(path.strip_prefix("b/").unwrap_or(path))
}

impl FilePatch {
    /// Applies each hunk where its old lines stand, nearest to where it claims they do.
    pub fn apply(&self, original: &str) -> Result<String> {
        let line_end = if original.contains("\r\n") { "\r\n" } else { "\n" };
        let mut lines: Vec<String> = original.split_inclusive('\n').map(str::to_owned).collect();
        let mut drift = 0_isize;
        for (number, hunk) in (1..).zip(&self.hunks) {
            let old: Vec<&str> =
                hunk.lines.iter().filter(|(sign, _)| *sign != '+').map(|(_, line)| line.trim()).collect();
            let claimed = hunk.start.saturating_sub(usize::from(!old.is_empty())).saturating_add_signed(drift);
            let stands_at = |at: &usize| {
                lines[*at..]
                    .iter()
                    .map(|line| line.trim().trim_start_matches('\u{feff}'))
                    .take(old.len())
                    .eq(old.iter().copied())
            };
            let at = (0..=lines.len()).filter(stands_at).min_by_key(|at| at.abs_diff(claimed)).ok_or_else(|| {
                let absent = old.iter().find(|wanted| lines.iter().all(|line| line.trim() != **wanted));
                let detail = absent.map_or("its context lines are not consecutive there".to_owned(), |line| {
                    format!("`{}` is not in the file", text::brief(line, 120))
                });
                refusal!("hunk {number} of the patch does not apply to {}: {detail}", self.path)
            })?;
            let mut kept = lines[at..].iter().cloned();
            let mut new: Vec<String> = Vec::new();
            for (sign, line) in &hunk.lines {
                match sign {
                    '+' => new.push(format!("{line}{line_end}")),
                    '-' => drop(kept.next()),
                    _ => new.extend(kept.next()),
                }
            }
            drift += new.len() as isize - old.len() as isize;
            lines.splice(at..at + old.len(), new);
        }
        let last = lines.len().saturating_sub(1);
        lines[..last].iter_mut().filter(|line| !line.ends_with('\n')).for_each(|line| line.push_str(line_end));
        Ok(lines.concat())
    }

    /// The same change as an exact diff that `git apply` accepts.
    pub fn exact(&self, original: &str, patched: &str) -> String {
        let path = self.path.as_str();
        let tab = if path.contains(' ') { "\t" } else { "" };
        let (mode, old) = if self.creates {
            ("new file mode 100644\n", "/dev/null".to_owned())
        } else {
            ("", format!("a/{path}{tab}"))
        };
        let diff = similar::TextDiff::from_lines(original, patched);
        format!("diff --git a/{path} b/{path}\n{mode}{}", diff.unified_diff().header(&old, &format!("b/{path}{tab}")))
    }
}
