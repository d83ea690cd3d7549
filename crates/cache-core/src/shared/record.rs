//! An entry as Redis holds it; `record.lua` describes the layout.

use crate::client::Call;
use crate::clock::{Tick, millis};
use crate::policy::Lifetime;

const HEADER_BYTES: usize = 46;

/// A record that was read, with its times moved to this process's clock.
pub(crate) struct Record {
    bytes: Vec<u8>,
    pub fresh_until: Tick,
    pub served_until: Tick,
}

impl Record {
    /// Counting from when the lookup was sent errs towards expiring early.
    pub(super) fn parse(bytes: Vec<u8>, sent_at: Tick, redis_now_ms: i64) -> Option<Self> {
        let header = str::from_utf8(bytes.get(..HEADER_BYTES)?).ok()?;
        let time = |at: usize| {
            let time_ms: i64 = header.get(at..at + 15)?.parse().ok()?;
            Some(sent_at.offset_ms(time_ms.saturating_sub(redis_now_ms)))
        };
        Some(Self { fresh_until: time(16)?, served_until: time(31)?, bytes })
    }

    /// `None` for an absent marker.
    pub fn value(&self) -> Option<&[u8]> {
        self.bytes.starts_with(b"V").then(|| &self.bytes[HEADER_BYTES..])
    }
}

/// A record to write: a value, or with none an absent marker.
pub(crate) struct NewRecord {
    pub value: Option<Vec<u8>>,
    pub lifetime: Lifetime,
}

impl NewRecord {
    pub(super) fn add_to(&self, call: Call) -> Call {
        let Lifetime { fresh, served, kept, pinned } = self.lifetime;
        call.arg(if self.value.is_some() { "V" } else { "A" })
            .arg(millis(fresh))
            .arg(millis(served))
            .arg(millis(kept).max(1))
            .arg(millis(pinned))
            .arg(self.value.as_deref().unwrap_or_default())
    }
}
