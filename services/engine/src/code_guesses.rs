//! Looks typed codes up, and throttles customers whose guesses fail before they reach SQL.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use domain::code::TypedCode;
use domain::input::ExternalId;
use moka::sync::Cache;
use service_kit::Problem;
use store::Database;
use store::tables::code;
use tokio::sync::Mutex;
use tokio::time::Instant;

const FAILURES_ALLOWED: u32 = 10;
const ONE_FORGIVEN_EVERY: Duration = Duration::from_secs(6);
const MISTAKES_REMEMBERED: usize = 3;
const MAX_CUSTOMERS: u64 = 200_000;
const TURN_WAIT: Duration = Duration::from_secs(10);

pub struct CodeGuesses {
    db: Database,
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
    pub fn new(db: Database) -> Self {
        let remembered = ONE_FORGIVEN_EVERY * FAILURES_ALLOWED * 2;
        // By default a full cache refuses newcomers, which would let a new guesser go uncounted.
        let customers = Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self { db, failures: customers.max_capacity(MAX_CUSTOMERS).time_to_idle(remembered).build() }
    }

    pub async fn find(
        &self,
        customer_id: &ExternalId,
        typed: &TypedCode,
    ) -> Result<Result<Option<code::Model>, Throttled>, Problem> {
        let none = || Arc::new(Mutex::new(Failures { all_forgiven_at: Instant::now(), latest: VecDeque::new() }));
        let record = self.failures.get_with_by_ref(customer_id, none);
        let mut failures = tokio::time::timeout(TURN_WAIT, record.lock()).await.map_err(|_| Problem::overloaded())?;
        let now = Instant::now();
        let wait =
            failures.all_forgiven_at.duration_since(now).saturating_sub(ONE_FORGIVEN_EVERY * (FAILURES_ALLOWED - 1));
        if !wait.is_zero() {
            return Ok(Err(Throttled(wait)));
        }
        let found = find(&self.db, typed).await?;
        if found.is_none() && !failures.latest.contains(typed) {
            failures.all_forgiven_at = failures.all_forgiven_at.max(now) + ONE_FORGIVEN_EVERY;
            failures.latest.push_front(typed.clone());
            failures.latest.truncate(MISTAKES_REMEMBERED);
        }
        Ok(Ok(found))
    }
}

/// With no throttle: for a code that has been accepted before.
pub async fn find(db: &Database, typed: &TypedCode) -> store::Result<Option<code::Model>> {
    match typed.code() {
        Some(code) => store::codes::find(db, &code).await,
        None => Ok(None),
    }
}
