//! Tells the start and the end of an outage from the failures and successes within it.

use std::time::{Duration, Instant};

/// A job with nothing to do succeeds even in an outage, so one success is no recovery.
const OVER_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(crate) struct Outage {
    last_failure: Option<Instant>,
}

impl Outage {
    /// Takes a failure.
    pub(crate) fn begins(&mut self, now: Instant) -> bool {
        self.last_failure.replace(now).is_none()
    }

    /// Takes a success.
    pub(crate) fn ends(&mut self, now: Instant) -> bool {
        self.last_failure.take_if(|failed| now - *failed >= OVER_AFTER).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successes_between_failures_do_not_end_it() {
        let (mut outage, start) = (Outage::default(), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);

        assert!(!outage.ends(at(0)) && outage.begins(at(1)));
        assert!(!outage.ends(at(2)) && !outage.begins(at(20)) && !outage.ends(at(40)));
        assert!(outage.ends(at(50)) && !outage.ends(at(90)) && outage.begins(at(91)));
    }
}
