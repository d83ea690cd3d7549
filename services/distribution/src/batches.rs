//! How many rows of events are moved at a time.

use store::platform::outbox::relay::MessageId;

pub const MAX_ROWS: u64 = 500;
/// One row may stand for thousands of coupons, so a batch is bounded by its size too.
const MAX_BATCH_BYTES: i64 = 1 << 20;

/// As many of the oldest rows as one batch takes, and whether more are waiting.
pub fn first_batch(sizes: Vec<(MessageId, i64)>) -> (Vec<MessageId>, bool) {
    let (mut ids, mut bytes) = (Vec::new(), 0);
    for (id, size) in sizes {
        ids.push(id);
        bytes += size;
        if bytes >= MAX_BATCH_BYTES || ids.len() as u64 == MAX_ROWS {
            return (ids, true);
        }
    }
    (ids, false)
}
