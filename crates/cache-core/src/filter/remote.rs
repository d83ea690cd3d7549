//! Shards in Redis.

use std::sync::Arc;
use std::time::Duration;

use super::Fingerprint;
use super::shard::{Header, SAMPLE_BYTES, Shard};
use crate::Error;
use crate::client::{Script, Session, script};
use crate::lock::unique_token;
use crate::shared::{Names, SharedLevel};

static ADVANCE: Script = script!("shard.lua", "advance.lua");
static UPLOAD: Script = script!("upload.lua");
static CHECK_ROOM: Script = script!("check_room.lua");
static DOWNLOAD: Script = script!("download.lua");
static INSPECT: Script = script!("inspect.lua");
static EVICTABLE: Script = script!("evictable.lua");

const CHUNK_BYTES: usize = 1 << 20;

pub(crate) struct RemoteFilter<'a> {
    names: &'a Names,
    session: Session,
}

impl<'a> RemoteFilter<'a> {
    pub async fn open(shared: &'a SharedLevel) -> Result<Self, Error> {
        Ok(Self { names: &shared.names, session: shared.redis.bulk_session().await? })
    }

    /// The outer `None` is a missing shard; the inner, one larger than `most_bytes`.
    pub async fn download(&self, index: u32, most_bytes: u64) -> Result<Option<Option<Shard>>, Error> {
        let call = DOWNLOAD.call(&[&self.names.filter(index)]).arg(most_bytes);
        Ok(self.session.run::<Option<Vec<u8>>>(call).await?.map(Shard::parse))
    }

    pub(super) async fn inspect(&self, index: u32, count_ones: bool) -> Result<Option<(Header, u64)>, Error> {
        let call = INSPECT.call(&[&self.names.filter(index)]).arg(if count_ones { SAMPLE_BYTES } else { 0 });
        let (header, ones): (Vec<u8>, u64) = self.session.run(call).await?;
        Ok(Header::parse(&header).map(|header| (header, ones)))
    }

    pub(super) async fn advance(
        &self,
        index: u32,
        from_ms: u64,
        to_ms: u64,
        keys: &[Fingerprint],
    ) -> Result<(), Error> {
        let call = ADVANCE.call(&[&self.names.filter(index)]).arg(from_ms).arg(to_ms);
        self.session.run(keys.iter().fold(call, |call, key| call.arg(key.start).arg(key.step))).await
    }

    pub(super) async fn check_room(&self, index: u32) -> Result<(), Error> {
        self.session.run(CHECK_ROOM.call(&[&self.draft(index)])).await
    }

    pub(super) async fn install(&self, index: u32, shard: &Shard) -> Result<(), Error> {
        let (key, draft) = (self.names.filter(index), self.draft(index));
        for (number, chunk) in shard.bytes().chunks(CHUNK_BYTES).enumerate() {
            let call = UPLOAD.call(&[&key, &draft]).arg(number * CHUNK_BYTES).arg(chunk).arg(shard.bytes().len());
            self.session.run::<()>(call).await?;
        }
        Ok(())
    }

    /// `None` if Redis will not say, as to an ACL user without `INFO`.
    pub(super) async fn is_evictable(&self) -> Option<bool> {
        self.session.run(EVICTABLE.call(&[&self.names.filter(0)])).await.ok()
    }

    fn draft(&self, index: u32) -> String {
        format!("{}:{}", self.names.filter(index), unique_token())
    }
}

/// Waits for Redis, then looks at its eviction policy once.
pub(crate) async fn warn_if_evictable(shared: Arc<SharedLevel>) {
    let filter = loop {
        match RemoteFilter::open(&shared).await {
            Ok(filter) => break filter,
            Err(_) => tokio::time::sleep(Duration::from_secs(1)).await,
        }
    };
    if filter.is_evictable().await == Some(true) {
        tracing::warn!(
            cache = shared.names.cache(),
            "an allkeys-* maxmemory-policy lets Redis evict the Bloom filter, and unknown keys then reach the source \
             until it is rebuilt; use volatile-lfu"
        );
    }
}
