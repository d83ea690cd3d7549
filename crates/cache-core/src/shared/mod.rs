//! The level in Redis: entries, leases and the announcement of changes, each step one script.

mod names;
mod record;
mod unsent_changes;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::try_join_all;

pub(crate) use self::names::Names;
pub(crate) use self::record::{NewRecord, Record};
use self::unsent_changes::UnsentChanges;
use crate::client::{Script, Session, script};
use crate::clock::{AtomicTick, Tick, millis};
use crate::coherence::{Effect, Notice};
use crate::filter::Verdict;
use crate::key::Address;
use crate::lock::{Hold, unique_token};
use crate::{Error, Policy, Redis, Topology};

static LOOKUP: Script =
    script!("../client/now.lua", "../lock/holders.lua", "../filter/shard.lua", "record.lua", "lookup.lua");
static STORE: Script = script!("../client/now.lua", "record.lua", "store.lua");
static CHANGE: Script = script!("../client/now.lua", "../filter/shard.lua", "record.lua", "change.lua");
static ORIGIN: Script = script!("../client/now.lua", "origin.lua");
static UNPIN: Script = script!("../client/now.lua", "unpin.lua");

/// How long lookups pass over a shard whose node failed while the rest of a cluster or proxy works.
const SKIP_FAILED_SHARD_FOR: Duration = Duration::from_secs(1);

/// Both clocks round down to a millisecond, and the rounding must err towards ignoring a record.
const ROUNDING_MS: u64 = 2;

const UNPIN_EVERY: Duration = Duration::from_millis(250);
const UNPIN_BATCH: usize = 500;

pub(crate) struct SharedLevel {
    pub redis: Redis,
    pub names: Names,
    /// Marks this cache's own notices, which it has acted on already.
    pub origin: String,
    policy: Policy,
    unsent_changes: UnsentChanges,
    skipped_until: Vec<AtomicTick>,
}

pub(crate) struct Lookup {
    pub outcome: Outcome,
    pub verdict: Verdict,
    pub record: Option<Record>,
    pub sent_at: Tick,
}

pub(crate) enum Outcome {
    /// The record is fresh.
    Hit,
    Leased(Lease),
    /// Others hold every lease.
    Blocked,
    /// The filter does not know the key, or Redis has no room for a lease.
    Unleased,
}

pub(crate) struct Lease {
    pub hold: Hold,
    granted_at_ms: i64,
}

pub(crate) enum Change {
    Invalidate,
    Expire,
    /// An invalidation that also sets the key's filter bits.
    Seed,
    Put(NewRecord),
}

impl Change {
    pub fn effect(&self) -> Effect {
        match self {
            Self::Expire => Effect::Expire,
            Self::Invalidate | Self::Seed | Self::Put(_) => Effect::Invalidate,
        }
    }

    pub fn sets_bits(&self) -> bool {
        matches!(self, Self::Seed | Self::Put(_))
    }
}

impl SharedLevel {
    pub fn new(redis: Redis, names: Names, policy: Policy) -> Self {
        let skipped_until = (0..names.shards()).map(|_| AtomicTick::default()).collect();
        Self { redis, names, origin: unique_token(), policy, unsent_changes: UnsentChanges::new(), skipped_until }
    }

    pub fn has_pub_sub(&self) -> bool {
        *self.redis.topology() != Topology::Proxy
    }

    /// Reads the entry, consults the filter and takes a lease, ignoring a record older than `ignore_before`.
    pub async fn lookup(&self, session: &Session, address: &Address, ignore_before: Tick) -> Result<Lookup, Error> {
        let sent_at = Tick::now();
        let skipped_until = &self.skipped_until[address.shard as usize];
        if sent_at < skipped_until.get() {
            return Err(Error::redis("the key's node failed a moment ago"));
        }
        let ignore_before = ignore_before.max(self.unsent_changes.latest(address));
        let ignored_age_ms =
            (ignore_before > Tick::LONG_AGO).then(|| millis(sent_at - ignore_before).saturating_sub(ROUNDING_MS));
        let hold = Hold { key: self.names.lease(address), token: unique_token(), ttl: self.policy.lease_ttl };
        let call = LOOKUP
            .call(&[
                &self.names.entry(address),
                &hold.key,
                &self.names.filter(address.shard),
                &self.names.origin(address.shard),
            ])
            .arg(&hold.token)
            .arg(millis(hold.ttl))
            .arg(self.policy.leases)
            .arg(or_blank(ignored_age_ms))
            .arg(or_blank(address.born_ms))
            .arg(address.fingerprint.start)
            .arg(address.fingerprint.step);

        let reply: Result<(String, String, i64, Option<Vec<u8>>), _> = session.run(call).await;
        if reply.is_err() && matches!(self.redis.topology(), Topology::Cluster | Topology::Proxy) {
            skipped_until.set(Tick::now() + SKIP_FAILED_SHARD_FOR);
        }
        let (outcome, verdict, now_ms, record) = reply?;
        Ok(Lookup {
            outcome: match outcome.as_str() {
                "hit" => Outcome::Hit,
                "leased" => Outcome::Leased(Lease { hold, granted_at_ms: now_ms }),
                "blocked" => Outcome::Blocked,
                _ => Outcome::Unleased,
            },
            verdict: match verdict.as_str() {
                "excluded" => Verdict::Excluded,
                "recent_and_unset" => Verdict::RecentAndUnset,
                "recent_and_set" => Verdict::RecentAndSet,
                "sealed_and_set" => Verdict::SealedAndSet,
                _ => Verdict::Undecided,
            },
            record: record.and_then(|bytes| Record::parse(bytes, sent_at, now_ms)),
            sent_at,
        })
    }

    /// Runs a lookup's script with and without the filter. It allows no lease, and so writes nothing.
    pub async fn try_lookup(&self) -> Result<(), Error> {
        let address = Address::of(&String::new(), self.names.shards(), false)?;
        let (names, shard) = (&self.names, address.shard);
        let keys = [&*names.entry(&address), &names.lease(&address), &names.filter(shard), &names.origin(shard)];
        for born_ms in [None, Some(1)] {
            let call = LOOKUP.call(&keys).arg("").arg(0).arg(0).arg("").arg(or_blank(born_ms));
            self.redis.run::<redis::Value>(call.arg(address.fingerprint.start).arg(address.fingerprint.step)).await?;
        }
        Ok(())
    }

    /// Ends a lease by writing its record, or with none by deleting the old one. `false` means that the lease was void.
    pub async fn store(
        &self,
        session: &Session,
        address: &Address,
        lease: &Lease,
        record: Option<&NewRecord>,
    ) -> Result<bool, Error> {
        let keys = [&*self.names.entry(address), &lease.hold.key, &self.names.pins(address.shard)];
        let call = STORE.call(&keys).arg(&lease.hold.token).arg(lease.granted_at_ms);
        session.run(record.iter().fold(call, |call, record| record.add_to(call))).await
    }

    /// Changes the entry, voids its leases and tells the other processes, all at once.
    pub async fn change(&self, address: &Address, change: &Change) -> Result<(), Error> {
        let changed_at = Tick::now();
        let (names, shard) = (&self.names, address.shard);
        let action = match change {
            Change::Invalidate | Change::Seed => "delete",
            Change::Expire => "expire",
            Change::Put(_) => "put",
        };
        let sets_bits = change.sets_bits() && address.born_ms.is_some();
        let call = CHANGE
            .call(&[&names.entry(address), &names.lease(address), &names.pins(shard), &names.filter(shard)])
            .arg(action)
            .arg(or_blank(self.has_pub_sub().then(|| names.changes_channel())))
            .arg(Notice { effect: change.effect(), origin: &self.origin, key: &address.text }.to_string())
            .arg(or_blank(sets_bits.then_some(address.fingerprint.start)))
            .arg(address.fingerprint.step);
        let call = match change {
            Change::Invalidate | Change::Seed => call,
            Change::Expire => call.arg(millis(self.policy.effective_grace())),
            Change::Put(record) => record.add_to(call),
        };
        self.redis.run(call).await.inspect_err(|_| self.unsent_changes.record(address, changed_at))
    }

    /// Says whether any shard had another.
    pub async fn set_origin(&self, origin: &str) -> Result<bool, Error> {
        let set = |shard| {
            let call = ORIGIN.call(&[&self.names.origin(shard), &self.names.filter(shard)]).arg(origin);
            self.redis.run::<bool>(call.arg(or_blank(self.has_pub_sub().then(|| self.names.changes_channel()))))
        };
        Ok(try_join_all((0..self.names.shards()).map(set)).await?.contains(&true))
    }

    /// Goes round the shards for ever, giving a TTL to entries whose pin ended with nobody reading them.
    pub async fn end_pins(self: Arc<Self>) {
        let shards = self.names.shards();
        let ttl_ms = millis(self.policy.fresh_for + self.policy.stale_for);
        for shard in (0..shards).cycle().skip(rand::random_range(0..shards) as usize) {
            tokio::time::sleep(UNPIN_EVERY).await;
            let call = || UNPIN.call(&[&self.names.pins(shard)]).arg(ttl_ms).arg(UNPIN_BATCH);
            while self.redis.run::<usize>(call()).await.is_ok_and(|ended| ended == UNPIN_BATCH) {}
        }
    }
}

/// A missing argument must keep its place in `ARGV`.
fn or_blank(argument: Option<impl ToString>) -> String {
    argument.map(|argument| argument.to_string()).unwrap_or_default()
}
