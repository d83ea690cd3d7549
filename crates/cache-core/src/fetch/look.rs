//! Asks Redis about one key, and decides what comes next.

use std::sync::Arc;

use super::{Errand, load::Job};
use crate::{
    BoxError, Source, Value,
    cache::Core,
    client::Session,
    clock::Tick,
    coherence::UNPROVEN_FRESHNESS,
    filter::Verdict,
    gate::Lane,
    memory::{Answer, Entry, Phase},
    shared::{Lease, Lookup, Outcome, Record},
};

pub(super) enum Step<S: Source> {
    /// The readers have their answer.
    Landed,
    Load(Job<S>),
    /// Look again shortly.
    Wait(Errand<S>),
}

impl<S: Source> Core<S> {
    pub(super) async fn look(&self, mut errand: Errand<S>, session: Option<&Session>) -> Step<S> {
        let Some(Lookup { outcome, verdict, record, sent_at }) = self.lookup(&errand, session).await else {
            return self.job(errand, None, Verdict::Silent);
        };
        if verdict == Verdict::Excluded {
            self.meters.lookup_filtered.increment(1);
            errand.flight.finish(None, Answer { value: None, good_until: Tick::FOREVER });
            return Step::Landed;
        }
        let found = record.and_then(|record| {
            let decoded = Self::decode(&record, errand.address.text.len(), sent_at).inspect_err(|error| {
                tracing::warn!(cache = self.name, %error, "a value in Redis cannot be decoded, and will be replaced");
                errand.doubted_at = Tick::now();
            });
            decoded.ok().map(|(entry, answer)| (entry, answer, sent_at < record.served_until))
        });
        match (&outcome, found) {
            (Outcome::Hit, Some((entry, answer, _))) => {
                self.meters.lookup_hit.increment(1);
                errand.flight.finish(Some(entry), answer);
                return Step::Landed;
            }
            (_, Some((entry, answer, is_served))) => errand.flight.offer(entry, is_served.then_some(answer)),
            (_, None) => {}
        }
        match outcome {
            Outcome::Hit => Step::Wait(errand),
            Outcome::Blocked => {
                self.meters.lookup_blocked.increment(1);
                errand.flight.enter(Phase::Blocked);
                Step::Wait(errand)
            }
            Outcome::Leased(lease) => {
                self.meters.lookup_leased.increment(1);
                self.job(errand, Some(lease), verdict)
            }
            Outcome::Unleased => {
                self.meters.lookup_unleased.increment(1);
                self.job(errand, None, verdict)
            }
        }
    }

    async fn lookup(&self, errand: &Errand<S>, session: Option<&Session>) -> Option<Lookup> {
        let shared = self.shared.as_ref()?;
        let lookup = match session {
            Some(session) => shared.lookup(session, &errand.address, errand.doubted_at).await,
            None => {
                self.meters.lookup_failed.increment(1);
                return None;
            }
        };
        lookup
            .inspect_err(|error| {
                self.meters.lookup_failed.increment(1);
                tracing::debug!(cache = self.name, %error, "a lookup failed, so the key is loaded with no lease");
            })
            .ok()
    }

    fn decode(record: &Record, key_bytes: usize, sent_at: Tick) -> Result<Decoded<S::Value>, BoxError> {
        let value = record.value().map(S::Value::decode).transpose()?.map(Arc::new);
        let entry = Entry::new(value.clone(), key_bytes, sent_at, record.fresh_until, record.served_until);
        Ok((entry, Answer { value, good_until: sent_at + UNPROVEN_FRESHNESS }))
    }

    fn job(&self, errand: Errand<S>, lease: Option<Lease>, verdict: Verdict) -> Step<S> {
        let verdict = if verdict == Verdict::Silent { self.local_filter.judge(&errand.address) } else { verdict };
        let is_vouched_for = matches!(verdict, Verdict::Young | Verdict::Sealed);
        let is_real = is_vouched_for || self.memory.has_held(&errand.flight.key);
        errand.flight.enter(Phase::Loading);
        Step::Load(Job {
            lease,
            lane: if is_real { Lane::Reserved } else { Lane::Unreserved },
            may_be_created: errand.address.born_ms.is_some() && verdict != Verdict::Sealed,
            errand,
        })
    }
}

type Decoded<V> = (Entry<V>, Answer<V>);
