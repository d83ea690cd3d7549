//! Tells the start and the end of an outage from the failures and successes within it.

use std::fmt::Display;
use std::time::{Duration, Instant};

/// A job with nothing to do succeeds even in an outage, so one success is no recovery.
const OVER_AFTER: Duration = Duration::from_secs(30);

pub struct Outage {
    name: &'static str,
    failures: metrics::Counter,
    last_failure: Option<Instant>,
}

impl Outage {
    /// `name` is that of the loop whose passes it is told of.
    pub fn of(name: &'static str) -> Self {
        Self { name, failures: metrics::counter!("job_failures_total", "name" => name), last_failure: None }
    }

    /// Counts a failure. Only changes are logged, so that an outage does not bury its own cause.
    pub fn note<T>(&mut self, outcome: &Result<T, impl Display>) {
        self.failures.increment(outcome.is_err().into());
        match outcome {
            Err(error) if self.begins(Instant::now()) => {
                tracing::warn!(job = self.name, %error, "job failed; it will keep trying");
            }
            Ok(_) if self.ends(Instant::now()) => tracing::info!(job = self.name, "job works again"),
            _ => {}
        }
    }

    /// Takes a failure.
    fn begins(&mut self, now: Instant) -> bool {
        self.last_failure.replace(now).is_none()
    }

    /// Takes a success.
    fn ends(&mut self, now: Instant) -> bool {
        self.last_failure.take_if(|failed| now - *failed >= OVER_AFTER).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn successes_between_failures_do_not_end_it() {
        let (mut outage, start) = (Outage::of("test"), Instant::now());
        let at = |seconds| start + Duration::from_secs(seconds);

        assert!(!outage.ends(at(0)) && outage.begins(at(1)));
        assert!(!outage.ends(at(2)) && !outage.begins(at(20)) && !outage.ends(at(40)));
        assert!(outage.ends(at(50)) && !outage.ends(at(90)) && outage.begins(at(91)));
    }
}
