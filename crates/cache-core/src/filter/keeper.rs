//! Brings shards up to date, and builds those that are missing or too small.
//!
//! Keepers need no lock among themselves: every write leaves a shard complete up to the watermark that it then holds.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::join_all;

use super::FilterPlan;
use super::scan::{PAGE_KEYS, Scan, Scanned};
use super::shard::{Header, LAST_WATERMARK_MS, Shard, Size};
use super::store::Store;
use crate::{Error, KeyScan};

/// Shards are built in memory, this many bytes of them (or one shard) for each scan of the source.
const BUILD_BYTES: u64 = 256 << 20;

/// How many bytes of shards are on their way to Redis at once.
const UPLOAD_BYTES: u64 = 8 << 20;

/// What one pass over the filter did.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FilterPass {
    /// The time, in Unix milliseconds, that the pass brought the shards up to.
    pub watermark_ms: u64,
    /// The keys read from the source.
    pub keys_scanned: u64,
    /// The shards built from nothing.
    pub shards_rebuilt: u32,
}

pub(crate) struct Keeper<'a, S> {
    source: &'a S,
    store: Store<'a>,
    plan: FilterPlan,
    timeout: Duration,
    pass: FilterPass,
    /// The first shard to fail. The pass goes on, so that one dead node does not hold back the others' shards.
    failure: Option<Error>,
}

impl<'a, S: KeyScan> Keeper<'a, S> {
    pub fn new(source: &'a S, store: Store<'a>, plan: FilterPlan, timeout: Duration) -> Self {
        Self { source, store, plan, timeout, pass: FilterPass::default(), failure: None }
    }

    pub async fn keep(mut self) -> Result<FilterPass, Error> {
        let headers = join_all((0..self.plan.shards()).map(|index| self.store.inspect(index, false))).await;
        let (mut usable, mut to_build) = (Vec::new(), Vec::new());
        let (mut oldest_ms, mut size) = (u64::MAX, self.plan.size);
        for (index, header) in (0..).zip(headers) {
            match self.ok_or_record_failure(header) {
                // Shards only grow here, so keepers with different plans do not undo each other's work.
                Some(Some((header, _))) if header.size.bits >= self.plan.size.bits => {
                    usable.push(index);
                    oldest_ms = oldest_ms.min(header.watermark_ms);
                    size = if header.size.bits > size.bits { header.size } else { size };
                }
                Some(_) => to_build.push(index),
                None => {}
            }
        }
        self.seal().await?;
        if oldest_ms < self.pass.watermark_ms {
            self.catch_up(&usable, oldest_ms).await?;
        }
        self.build(&to_build, size).await?;
        self.failure.map_or(Ok(self.pass), Err)
    }

    pub async fn rebuild(mut self) -> Result<FilterPass, Error> {
        self.seal().await?;
        self.build(&Vec::from_iter(0..self.plan.shards()), self.plan.size).await?;
        self.failure.map_or(Ok(self.pass), Err)
    }

    async fn seal(&mut self) -> Result<(), Error> {
        let sealed = tokio::time::timeout(self.timeout, self.source.seal()).await.map_err(|_| Error::Timeout)?;
        self.pass.watermark_ms = sealed.map_err(Error::from_source)?;
        if self.pass.watermark_ms > LAST_WATERMARK_MS {
            return Err(Error::from_source("the seal is not a time in Unix milliseconds"));
        }
        Ok(())
    }

    async fn catch_up(&mut self, shards: &[u32], mut from_ms: u64) -> Result<(), Error> {
        let mut scan = Scan::new(self.source, self.timeout, from_ms, self.pass.watermark_ms);
        let mut pending = Vec::new();
        while let Some(page) = scan.next_page().await? {
            self.pass.keys_scanned += page.len() as u64;
            pending.extend(page);
            // A batch holds whole milliseconds, and the next page may have more of the last one.
            let to_ms = pending.last().map_or(from_ms, |key| key.born_ms - 1);
            if pending.len() >= PAGE_KEYS && to_ms > from_ms {
                let unfinished = pending.split_off(pending.partition_point(|key| key.born_ms <= to_ms));
                self.advance(shards, from_ms, to_ms, &pending).await;
                (from_ms, pending) = (to_ms, unfinished);
            }
        }
        self.advance(shards, from_ms, self.pass.watermark_ms, &pending).await;
        Ok(())
    }

    async fn advance(&mut self, shards: &[u32], from_ms: u64, to_ms: u64, keys: &[Scanned]) {
        let mut by_shard = vec![Vec::new(); self.plan.shards() as usize];
        for key in keys {
            by_shard[key.fingerprint.shard(self.plan.shards()) as usize].push(key.fingerprint);
        }
        let calls = shards.iter().map(|&index| self.store.advance(index, from_ms, to_ms, &by_shard[index as usize]));
        for outcome in join_all(calls).await {
            self.ok_or_record_failure(outcome);
        }
    }

    async fn build(&mut self, shards: &[u32], size: Size) -> Result<(), Error> {
        // Otherwise a full Redis would cost a scan of every key on every pass.
        let room_checks = join_all(shards.iter().map(|&index| self.store.check_room(index))).await;
        let shards: Vec<u32> = shards
            .iter()
            .zip(room_checks)
            .filter_map(|(&index, room)| self.ok_or_record_failure(room).map(|()| index))
            .collect();

        let shards_in = |bytes: u64| (bytes / size.bytes()).max(1) as usize;
        for group in shards.chunks(shards_in(BUILD_BYTES)) {
            let mut built = self.fill(group, size).await?.into_iter();
            while built.len() > 0 {
                let uploads = built.by_ref().take(shards_in(UPLOAD_BYTES));
                let uploads: Vec<_> = uploads.map(|(index, shard)| self.store.install(index, shard)).collect();
                for outcome in join_all(uploads).await {
                    self.pass.shards_rebuilt += u32::from(self.ok_or_record_failure(outcome).is_some());
                }
            }
        }
        Ok(())
    }

    async fn fill(&mut self, group: &[u32], size: Size) -> Result<HashMap<u32, Shard>, Error> {
        let header = Header { watermark_ms: self.pass.watermark_ms, size };
        let mut shards: HashMap<_, _> = group.iter().map(|&index| (index, Shard::empty(header))).collect();
        let mut scan = Scan::new(self.source, self.timeout, 0, header.watermark_ms);
        while let Some(page) = scan.next_page().await? {
            self.pass.keys_scanned += page.len() as u64;
            for key in page {
                if let Some(shard) = shards.get_mut(&key.fingerprint.shard(self.plan.shards())) {
                    shard.insert(key.fingerprint);
                }
            }
        }
        Ok(shards)
    }

    fn ok_or_record_failure<T>(&mut self, outcome: Result<T, Error>) -> Option<T> {
        outcome.map_err(|error| self.failure.get_or_insert(error)).ok()
    }
}
