//! Waiting on conditions rather than for a guessed time.

use std::time::{Duration, Instant};

/// Generous, since it only ever delays a test that is about to fail.
const PATIENCE: Duration = Duration::from_secs(30);
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(200);

/// What a check returns: `true`, or `Some` of what was waited for.
pub trait Condition {
    type Output;

    fn met(self) -> Option<Self::Output>;
}

impl Condition for bool {
    type Output = ();

    fn met(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Condition for Option<T> {
    type Output = T;

    fn met(self) -> Option<T> {
        self
    }
}

/// Repeats `check` until it is met, and panics naming `what` if that takes 30 seconds.
pub async fn eventually<C: Condition>(what: &str, check: impl AsyncFnMut() -> C) -> C::Output {
    eventually_within(PATIENCE, what, check).await
}

/// Like [`eventually`], with a limit of the caller's.
pub async fn eventually_within<C: Condition>(
    limit: Duration,
    what: &str,
    mut check: impl AsyncFnMut() -> C,
) -> C::Output {
    let began = Instant::now();
    loop {
        if let Some(output) = check().await.met() {
            return output;
        }
        assert!(began.elapsed() < limit, "waited {limit:?} in vain for: {what}");
        // Each check takes processor time from what is waited for, so a long wait checks seldom.
        tokio::time::sleep((began.elapsed() / 8).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await;
    }
}
