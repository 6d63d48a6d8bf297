//! Waiting out a model's rate limit.

use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_secs(2);
/// After this many pauses in a row, about two minutes, waiting longer is the user's call.
const MOST_PAUSES: u32 = 6;

#[derive(Default)]
pub struct BackOff {
    pauses: u32,
    until: Option<Instant>,
}

pub enum Response {
    /// Agents that started together are turned away together; that counts once.
    AlreadyPaused,
    Pause(Duration),
    GiveUp,
}

impl BackOff {
    pub fn is_paused(&self) -> bool {
        self.until.is_some_and(|until| Instant::now() < until)
    }

    pub fn turned_away(&mut self) -> Response {
        if self.is_paused() {
            return Response::AlreadyPaused;
        }
        if self.pauses == MOST_PAUSES {
            return Response::GiveUp;
        }
        let pause = FIRST_PAUSE * 2_u32.pow(self.pauses);
        (self.pauses, self.until) = (self.pauses + 1, Some(Instant::now() + pause));
        Response::Pause(pause)
    }

    pub fn served(&mut self) {
        self.pauses = 0;
    }
}
