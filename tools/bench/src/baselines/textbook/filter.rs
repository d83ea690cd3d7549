//! A Bloom filter in one Redis string, sized like Couponry's default: a million keys at 0.1%.

use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, RedisResult};
use uuid::Uuid;

const KEY: &str = "filter";
const BITS: u64 = 14_377_600;
const HASHES: u64 = 10;

pub async fn build(redis_url: &str, ids: impl IntoIterator<Item = Uuid>) -> RedisResult<()> {
    let mut bytes = vec![0_u8; (BITS / 8) as usize];
    for position in ids.into_iter().flat_map(positions) {
        bytes[(position / 8) as usize] |= 0x80 >> (position % 8);
    }
    redis::Client::open(redis_url)?.get_multiplexed_async_connection().await?.set(KEY, bytes).await
}

/// Reads all the bits with one command.
pub(super) async fn may_hold(redis: &mut MultiplexedConnection, id: Uuid) -> RedisResult<bool> {
    let mut read = redis::cmd("BITFIELD_RO");
    read.arg(KEY);
    for position in positions(id) {
        read.arg("GET").arg("u1").arg(position);
    }
    Ok(!read.query_async::<Vec<bool>>(redis).await?.contains(&false))
}

fn positions(id: Uuid) -> impl Iterator<Item = u64> {
    let hash = xxhash_rust::xxh3::xxh3_128(id.as_bytes());
    let (first, step) = (hash as u64 % BITS, (hash >> 64) as u64 % BITS);
    (0..HASHES).map(move |round| (first + round * step) % BITS)
}
