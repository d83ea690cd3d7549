//! Throttles customers whose guesses at codes fail, before they reach SQL.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use domain::input::ExternalId;
use domain::offers::code::FoundCodes;
use domain::offers::code_text::TypedCode;
use moka::sync::Cache;
use service_kit::Problem;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;

const FAILURES_ALLOWED: u32 = 10;
const ONE_FORGIVEN_EVERY: Duration = Duration::from_secs(6);
const MISTAKES_REMEMBERED: usize = 3;
const MAX_CUSTOMERS: u64 = 200_000;
const LOCK_WAIT: Duration = Duration::from_secs(10);

pub struct CodeGuesses {
    /// The lock makes a customer's parallel guesses count one by one.
    failures: Cache<ExternalId, Arc<Mutex<Failures>>>,
}

struct Failures {
    all_forgiven_at: Instant,
    /// A cart page sends the same mistake with every quote, and that is one guess.
    latest: VecDeque<TypedCode>,
}

/// The customer must wait this long before another guess.
pub struct Throttled(Duration);

impl From<Throttled> for Problem {
    fn from(Throttled(wait): Throttled) -> Self {
        Problem::too_many("too_many_guesses", "Too many of this customer's codes were unknown.", wait)
    }
}

impl CodeGuesses {
    pub fn new() -> Self {
        let remembered = ONE_FORGIVEN_EVERY * FAILURES_ALLOWED * 2;
        // By default a full cache refuses newcomers, which would let a new guesser go uncounted.
        let customers = Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self { failures: customers.max_capacity(MAX_CUSTOMERS).time_to_idle(remembered).build() }
    }

    /// Waits for the customer's other lookups to finish.
    pub async fn of(&self, customer_id: &ExternalId) -> Result<CustomerGuesses, Problem> {
        let none = || Arc::new(Mutex::new(Failures { all_forgiven_at: Instant::now(), latest: VecDeque::new() }));
        let failures = self.failures.get_with_by_ref(customer_id, none).lock_owned();
        tokio::time::timeout(LOCK_WAIT, failures).await.map(CustomerGuesses).map_err(|_| Problem::overloaded())
    }

    /// `search` only runs if the customer may guess.
    pub async fn find(
        &self,
        customer_id: &ExternalId,
        typed: &[TypedCode],
        search: impl Future<Output = store::Result<FoundCodes>>,
    ) -> Result<Result<FoundCodes, Throttled>, Problem> {
        if typed.is_empty() {
            return Ok(Ok(FoundCodes::default()));
        }
        let mut guesses = self.of(customer_id).await?;
        if let Err(throttled) = guesses.admit() {
            return Ok(Err(throttled));
        }
        let found = search.await?;
        Ok(guesses.count(typed, &found, &[]).map(|()| found))
    }
}

pub struct CustomerGuesses(OwnedMutexGuard<Failures>);

impl CustomerGuesses {
    fn admit(&self) -> Result<(), Throttled> {
        let unforgiven = self.0.all_forgiven_at.duration_since(Instant::now());
        let wait = unforgiven.saturating_sub(ONE_FORGIVEN_EVERY * (FAILURES_ALLOWED - 1));
        if wait.is_zero() { Ok(()) } else { Err(Throttled(wait)) }
    }

    /// Counts, in order, those of the typed codes that were not found. After an error, the customer must not be told
    /// what was. Those that were `accepted` before pass the throttle.
    pub fn count(&mut self, typed: &[TypedCode], found: &FoundCodes, accepted: &[TypedCode]) -> Result<(), Throttled> {
        for typed in typed {
            match self.admit() {
                Err(_) if accepted.contains(typed) => continue,
                admission => admission?,
            }
            let failures = &mut *self.0;
            if !found.knows(typed) && !failures.latest.contains(typed) {
                failures.all_forgiven_at = failures.all_forgiven_at.max(Instant::now()) + ONE_FORGIVEN_EVERY;
                failures.latest.push_front(typed.clone());
                failures.latest.truncate(MISTAKES_REMEMBERED);
            }
        }
        Ok(())
    }
}
