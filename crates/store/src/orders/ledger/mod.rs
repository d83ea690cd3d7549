//! The ledger: every discount that was confirmed or reversed, line by line. Entries are only added, and never behind a
//! time up to which the ledger has been read.

pub mod details;
pub mod read;
mod seal;

use chrono::{DateTime, Utc};
use uuid::Uuid;

pub use self::seal::seal;
pub(crate) use self::seal::{LedgerClock, bring_seal_back, database_time, ledger_time, seal_is_far_ahead};

/// The lowest id of an entry at that time. It is a UUIDv7 with the microseconds after the milliseconds, so that one
/// index serves both cursors and time ranges.
pub(crate) fn first_id_at(time: DateTime<Utc>) -> Uuid {
    const VERSION_AND_VARIANT: u128 = 0x7 << 76 | 0b10 << 62;
    let micros = u128::try_from(time.timestamp_micros()).unwrap_or_default();
    Uuid::from_u128((micros / 1000) << 80 | (micros % 1000) << 64 | VERSION_AND_VARIANT)
}
