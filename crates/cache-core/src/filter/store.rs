use super::remote::RemoteFilter;
use super::shard::{Header, Shard};
use super::{Fingerprint, LocalFilter};
use crate::Error;

/// Where the filter that the keeper tends is kept.
pub(crate) enum Store<'a> {
    Local(&'a LocalFilter),
    Remote(Box<RemoteFilter<'a>>),
}

impl Store<'_> {
    /// A shard's header and, if asked for, the number of ones in a sample of it.
    pub(super) async fn inspect(&self, index: u32, count_ones: bool) -> Result<Option<(Header, u64)>, Error> {
        match self {
            Self::Local(filter) => Ok(filter.inspect(index, count_ones)),
            Self::Remote(filter) => filter.inspect(index, count_ones).await,
        }
    }

    /// Adds the keys born in `(from_ms, to_ms]` and moves the watermark, unless the shard is now short of `from_ms`.
    pub(super) async fn advance(
        &self,
        index: u32,
        from_ms: u64,
        to_ms: u64,
        keys: &[Fingerprint],
    ) -> Result<(), Error> {
        match self {
            Self::Local(filter) => filter.advance(index, from_ms, to_ms, keys),
            Self::Remote(filter) => filter.advance(index, from_ms, to_ms, keys).await?,
        }
        Ok(())
    }

    pub(super) async fn check_room(&self, index: u32) -> Result<(), Error> {
        match self {
            Self::Local(_) => Ok(()),
            Self::Remote(filter) => filter.check_room(index).await,
        }
    }

    pub(super) async fn install(&self, index: u32, shard: Shard) -> Result<(), Error> {
        match self {
            Self::Local(filter) => filter.install(index, shard),
            Self::Remote(filter) => filter.install(index, &shard).await?,
        }
        Ok(())
    }

    pub(super) async fn is_evictable(&self) -> Option<bool> {
        match self {
            Self::Local(_) => Some(false),
            Self::Remote(filter) => filter.is_evictable().await,
        }
    }
}
