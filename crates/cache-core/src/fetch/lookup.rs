//! Asks Redis about one key, and decides what comes next.

use std::sync::Arc;

use super::FetchRequest;
use super::load::LoadJob;
use crate::cache::Core;
use crate::client::Session;
use crate::clock::Tick;
use crate::coherence::UNPROVEN_FRESHNESS;
use crate::filter::Verdict;
use crate::load_limiter::LoadClass;
use crate::memory::{Answer, Entry, Phase};
use crate::shared::{Lease, Lookup, Outcome, Record};
use crate::{BoxError, Source, Value};

pub(super) enum NextStep<S: Source> {
    /// The readers have their answer.
    Answered,
    Load(LoadJob<S>),
    /// Check Redis again shortly.
    Wait(FetchRequest<S>),
}

impl<S: Source> Core<S> {
    pub(super) async fn check_redis(&self, mut request: FetchRequest<S>, session: Option<&Session>) -> NextStep<S> {
        let Some(Lookup { outcome, verdict, record, sent_at }) = self.lookup(&request, session).await else {
            return self.plan_load(request, None, Verdict::Undecided);
        };
        if verdict == Verdict::Excluded {
            self.counters.lookup_filtered.increment(1);
            request.flight.finish(None, Answer { value: None, good_until: Tick::FOREVER });
            return NextStep::Answered;
        }
        let found = record.and_then(|record| {
            let decoded = Self::decode(&record, request.address.text.len(), sent_at).inspect_err(|error| {
                tracing::warn!(cache = self.name, %error, "a value in Redis cannot be decoded, and will be replaced");
                request.ignore_before = Tick::now();
            });
            decoded.ok().map(|(entry, answer)| (entry, answer, sent_at < record.served_until))
        });
        match (&outcome, found) {
            (Outcome::Hit, Some((entry, answer, _))) => {
                self.counters.lookup_hit.increment(1);
                request.flight.finish(Some(entry), answer);
                return NextStep::Answered;
            }
            (_, Some((entry, answer, is_served))) => request.flight.keep_expired(entry, is_served.then_some(answer)),
            (_, None) => {}
        }
        match outcome {
            Outcome::Hit => NextStep::Wait(request),
            Outcome::Blocked => {
                self.counters.lookup_blocked.increment(1);
                request.flight.set_phase(Phase::Blocked);
                NextStep::Wait(request)
            }
            Outcome::Leased(lease) => {
                self.counters.lookup_leased.increment(1);
                self.plan_load(request, Some(lease), verdict)
            }
            Outcome::Unleased => {
                self.counters.lookup_unleased.increment(1);
                self.plan_load(request, None, verdict)
            }
        }
    }

    async fn lookup(&self, request: &FetchRequest<S>, session: Option<&Session>) -> Option<Lookup> {
        let shared = self.shared.as_ref()?;
        let lookup = match session {
            Some(session) => shared.lookup(session, &request.address, request.ignore_before).await,
            None => {
                self.counters.lookup_failed.increment(1);
                return None;
            }
        };
        lookup
            .inspect_err(|error| {
                self.counters.lookup_failed.increment(1);
                tracing::debug!(cache = self.name, %error, "a lookup failed, so the key is loaded with no lease");
            })
            .ok()
    }

    fn decode(record: &Record, key_bytes: usize, sent_at: Tick) -> Result<Decoded<S::Value>, BoxError> {
        let value = record.value().map(S::Value::decode).transpose()?.map(Arc::new);
        let entry = Entry::new(value.clone(), key_bytes, sent_at, record.fresh_until, record.served_until);
        Ok((entry, Answer { value, good_until: sent_at + UNPROVEN_FRESHNESS }))
    }

    fn plan_load(&self, request: FetchRequest<S>, lease: Option<Lease>, verdict: Verdict) -> NextStep<S> {
        let verdict = if verdict == Verdict::Undecided { self.local_filter.judge(&request.address) } else { verdict };
        let is_in_filter = matches!(verdict, Verdict::RecentAndSet | Verdict::SealedAndSet);
        let is_known = is_in_filter || self.memory.has_had_value(&request.flight.key);
        request.flight.set_phase(Phase::Loading);
        NextStep::Load(LoadJob {
            lease,
            class: if is_known { LoadClass::Reserved } else { LoadClass::Unreserved },
            may_be_created: request.address.born_ms.is_some() && verdict != Verdict::SealedAndSet,
            request,
        })
    }
}

type Decoded<V> = (Entry<V>, Answer<V>);
