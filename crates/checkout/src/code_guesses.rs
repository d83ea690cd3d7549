//! Throttles those whose guesses at codes fail, before they reach SQL.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use domain::id::IdentityHash;
use domain::input::ExternalId;
use domain::offers::code::FoundCodes;
use domain::offers::code_text::TypedCode;
use moka::sync::Cache;
use service_kit::Problem;
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use uuid::Uuid;

const FAILURES_ALLOWED: u32 = 10;
const ONE_FORGIVEN_EVERY: Duration = Duration::from_secs(6);
const MISTAKES_REMEMBERED: usize = 3;
const MAX_GUESSERS: u64 = 200_000;
const LOCK_WAIT: Duration = Duration::from_secs(10);

/// A shop's visitors cannot be told apart, so together they are allowed what this many customers are.
const VISITORS_COUNT_AS: u32 = 20;

/// Whom an unknown code counts against. What a shop's own key reports counts only at that shop, apart from a customer's id.
#[derive(Clone, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Guesser {
    Customer(ExternalId),
    Identity(IdentityHash, Option<String>),
    Visitors(Option<String>),
    /// A person or a key at the counter.
    Cashier(Uuid),
}

impl Guesser {
    pub fn all_of(customer_id: Option<&ExternalId>, identities: &[IdentityHash], only_shop: Option<&str>) -> Vec<Self> {
        let identities = identities.iter().map(|identity| Self::Identity(*identity, only_shop.map(String::from)));
        let known = Vec::from_iter(customer_id.cloned().map(Self::Customer).into_iter().chain(identities));
        if known.is_empty() { vec![Self::Visitors(only_shop.map(String::from))] } else { known }
    }
}

pub struct CodeGuesses {
    /// The lock makes parallel guesses count one by one.
    failures: Cache<Guesser, Arc<Mutex<Failures>>>,
}

struct Failures {
    all_forgiven_at: Instant,
    one_forgiven_every: Duration,
    /// A cart page sends the same mistake with every quote, and that is one guess.
    latest: VecDeque<TypedCode>,
}

/// The guesser must wait this long before another guess.
pub struct Throttled(Duration);

impl From<Throttled> for Problem {
    fn from(Throttled(wait): Throttled) -> Self {
        Problem::too_many("too_many_guesses", "Too many of the codes that were tried are unknown.", wait)
    }
}

impl Default for CodeGuesses {
    fn default() -> Self {
        let remembered = ONE_FORGIVEN_EVERY * FAILURES_ALLOWED * 2;
        // By default a full cache refuses newcomers, which would let a new guesser go uncounted.
        let guessers = Cache::builder().eviction_policy(moka::policy::EvictionPolicy::lru());
        Self { failures: guessers.max_capacity(MAX_GUESSERS).time_to_idle(remembered).build() }
    }
}

impl CodeGuesses {
    /// Waits for the guessers' other lookups to finish. Visitors do not wait for each other.
    pub async fn of(&self, mut guessers: Vec<Guesser>) -> Result<Guesses, Problem> {
        guessers.sort_unstable();
        let mut guesses = Guesses { locked: Vec::new(), of_visitors: None };
        for guesser in guessers {
            let is_shared = matches!(guesser, Guesser::Visitors(_));
            let one_forgiven_every = ONE_FORGIVEN_EVERY / if is_shared { VISITORS_COUNT_AS } else { 1 };
            let none = || Failures { all_forgiven_at: Instant::now(), one_forgiven_every, latest: VecDeque::new() };
            let failures = self.failures.get_with(guesser, || Arc::new(Mutex::new(none())));
            if is_shared {
                guesses.of_visitors = Some(failures);
            } else {
                let locked = tokio::time::timeout(LOCK_WAIT, failures.lock_owned()).await;
                guesses.locked.push(locked.map_err(|_| Problem::overloaded())?);
            }
        }
        Ok(guesses)
    }
}

pub struct Guesses {
    locked: Vec<OwnedMutexGuard<Failures>>,
    of_visitors: Option<Arc<Mutex<Failures>>>,
}

impl Guesses {
    /// Ask before a search, so that a guesser who must wait costs none.
    pub async fn admit(&mut self) -> Result<(), Throttled> {
        self.for_each(|failures| failures.admit()).await
    }

    /// Counts, in order, those of the typed codes that were not found. After an error, the guesser must not be told
    /// what was. Those that were `accepted` before pass the throttle.
    pub async fn count(
        &mut self,
        typed: &[TypedCode],
        found: &FoundCodes,
        accepted: &[TypedCode],
    ) -> Result<(), Throttled> {
        for typed in typed {
            match self.admit().await {
                Err(_) if accepted.contains(typed) => continue,
                admission => admission?,
            }
            if !found.knows(typed) {
                self.for_each(|failures| failures.count(typed)).await?;
            }
        }
        Ok(())
    }

    async fn for_each(&mut self, act: impl Fn(&mut Failures) -> Result<(), Throttled>) -> Result<(), Throttled> {
        if let Some(failures) = &self.of_visitors {
            act(&mut *failures.lock().await)?;
        }
        self.locked.iter_mut().try_for_each(|failures| act(failures))
    }
}

impl Failures {
    fn admit(&self) -> Result<(), Throttled> {
        let unforgiven = self.all_forgiven_at.duration_since(Instant::now());
        let wait = unforgiven.saturating_sub(ONE_FORGIVEN_EVERY * FAILURES_ALLOWED - self.one_forgiven_every);
        if wait.is_zero() { Ok(()) } else { Err(Throttled(wait)) }
    }

    fn count(&mut self, typed: &TypedCode) -> Result<(), Throttled> {
        self.admit()?;
        if !self.latest.contains(typed) {
            self.all_forgiven_at = self.all_forgiven_at.max(Instant::now()) + self.one_forgiven_every;
            self.latest.push_front(typed.clone());
            self.latest.truncate(MISTAKES_REMEMBERED);
        }
        Ok(())
    }
}
