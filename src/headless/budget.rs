//! Spend. An agent reports its cost only when it ends, so each is given a share of the budget beforehand.

/// A smaller share would end most hunts half way, and buy nothing.
const LEAST_SHARE_USD: f64 = 5.0;
/// Less than this is no money.
const DUST_USD: f64 = 0.0001;

pub struct Budget {
    limit: Option<f64>,
    /// `None` until an agent has reported a cost.
    pub spent: Option<f64>,
    reserved: f64,
    written_off: f64,
}

impl Budget {
    pub fn new(limit: Option<f64>) -> Self {
        Self { limit, spent: None, reserved: 0.0, written_off: 0.0 }
    }

    fn unspent(&self) -> Option<f64> {
        self.limit.map(|limit| limit - self.spent.unwrap_or(0.0) - self.written_off)
    }

    pub fn is_exhausted(&self) -> bool {
        self.unspent().is_some_and(|unspent| unspent < DUST_USD)
    }

    /// False while running agents hold so much that another would get too little.
    pub fn has_room(&self) -> bool {
        self.unspent().is_none_or(|unspent| {
            unspent - self.reserved >= if self.reserved < DUST_USD { DUST_USD } else { LEAST_SHARE_USD }
        })
    }

    /// The most that the next agent may spend, with `places` agents still to start beside those running.
    pub fn reserve(&mut self, places: usize) -> Option<f64> {
        let free = self.unspent()? - self.reserved;
        let share = (free / places.max(1) as f64).max(LEAST_SHARE_USD).min(free);
        self.reserved += share;
        Some(share)
    }

    /// A killed agent reports nothing, and may have spent its whole share.
    pub fn write_off(&mut self, share: Option<f64>) {
        self.written_off += share.unwrap_or(0.0);
    }

    pub fn settle(&mut self, share: Option<f64>, cost: Option<f64>) {
        self.reserved -= share.unwrap_or(0.0);
        self.spent = [self.spent, cost].into_iter().flatten().reduce(|before, now| before + now);
    }
}
