//! Looks typed codes up, and throttles customers whose guesses fail before they reach SQL.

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
const MAX_CUSTOMERS: u64 = 200_000;
const TURN_WAIT: Duration = Duration::from_secs(10);

pub struct CodeGuesses {
    db: Database,
    /// When each customer's failures will all have been forgiven. The lock makes parallel guesses count one by one.
    forgiven_at: Cache<ExternalId, Arc<Mutex<Instant>>>,
}

impl CodeGuesses {
    pub fn new(db: Database) -> Self {
        let remembered = ONE_FORGIVEN_EVERY * FAILURES_ALLOWED * 2;
        // By default a full cache refuses newcomers, which would let a new guesser go uncounted.
        let customers = Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self { db, forgiven_at: customers.max_capacity(MAX_CUSTOMERS).time_to_idle(remembered).build() }
    }

    pub async fn find(&self, customer_id: &ExternalId, typed: &TypedCode) -> Result<Option<code::Model>, Problem> {
        let record = self.forgiven_at.get_with_by_ref(customer_id, || Arc::new(Mutex::new(Instant::now())));
        let mut forgiven_at =
            tokio::time::timeout(TURN_WAIT, record.lock()).await.map_err(|_| Problem::overloaded())?;
        let now = Instant::now();
        let wait = forgiven_at.duration_since(now).saturating_sub(ONE_FORGIVEN_EVERY * (FAILURES_ALLOWED - 1));
        if !wait.is_zero() {
            return Err(Problem::too_many("too_many_guesses", "Too many of this customer's codes were unknown.", wait));
        }
        let found = find(&self.db, typed).await?;
        if found.is_none() {
            *forgiven_at = forgiven_at.max(now) + ONE_FORGIVEN_EVERY;
        }
        Ok(found)
    }
}

/// With no throttle: for a code that has been accepted before.
pub async fn find(db: &Database, typed: &TypedCode) -> store::Result<Option<code::Model>> {
    match typed.code() {
        Some(code) => store::codes::find(db, &code).await,
        None => Ok(None),
    }
}
