//! The queue for running proofs, shared by every process of this user: first come, first served.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::disk;
use crate::error::{IoContext, Result};
use crate::progress::Progress;
use crate::project::Project;
use crate::time::Moment;
use crate::{digest, files, text};

const POLL: Duration = Duration::from_millis(100);
/// A host takes a long silence for a dead call.
const POLLS_PER_MESSAGE: u32 = 100;
/// A waiter that is silent for this long was killed or suspended, and must not hold up the rest.
const ABANDONED: Duration = Duration::from_secs(5);

/// One of as many places as there are cores.
pub struct Slot {
    pub folder: PathBuf,
    _held: fs::File,
}

impl Slot {
    pub fn take(project: &Project, progress: &Progress) -> Result<Self> {
        let slots = project.home.data.join("runs");
        let ticket = Ticket::draw(&slots.join("queue"))?;
        let mut polls = 0;
        loop {
            let ahead = ticket.renew()?;
            if ahead == 0
                && let Some(slot) = Self::any_free(&slots)?
            {
                return Ok(slot);
            }
            if polls % POLLS_PER_MESSAGE == 0 {
                progress
                    .say(&format!("Waiting for a free core, with {} ahead in the queue", text::count(ahead, "proof")));
            }
            progress.check()?;
            std::thread::sleep(POLL);
            polls += 1;
        }
    }

    fn any_free(slots: &Path) -> Result<Option<Self>> {
        for number in 0..std::thread::available_parallelism().map_or(1, usize::from) {
            let lock = disk::lock_file(&slots.join(format!("{number}.lock")))?;
            if lock.try_lock().is_ok() {
                // What a killed process left behind goes first.
                let folder = slots.join(number.to_string());
                disk::remove(&folder)?;
                disk::create_folder(&folder)?;
                return Ok(Some(Self { folder, _held: lock }));
            }
        }
        Ok(None)
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let _ = disk::remove(&self.folder);
    }
}

/// A place in the queue: a file whose name sorts by arrival.
struct Ticket(PathBuf);

impl Ticket {
    fn draw(queue: &Path) -> Result<Self> {
        files::create_private_dir(queue)?;
        Ok(Self(queue.join(digest::random(&format!("{:020}", Moment::now().micros()), 4)?)))
    }

    /// Shows that its holder is still waiting, and returns how many earlier ones are.
    fn renew(&self) -> Result<usize> {
        fs::write(&self.0, "").on("write", &self.0)?;
        let queue = self.0.with_file_name("");
        let earlier = fs::read_dir(&queue).on("read", &queue)?.flatten().filter(|other| other.path() < self.0);
        let is_waiting = |other: &fs::DirEntry| {
            // A time in the future, after the clock was set back, would otherwise never grow old.
            let silence = other.metadata().and_then(|about| about.modified()).ok().and_then(|at| at.elapsed().ok());
            silence.is_some_and(|silence| silence < ABANDONED)
        };
        let (waiting, gone): (Vec<_>, Vec<_>) = earlier.partition(is_waiting);
        gone.iter().for_each(|other| drop(fs::remove_file(other.path())));
        Ok(waiting.len())
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
