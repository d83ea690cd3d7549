//! When each key was last used. A request only notes it in memory, and a job writes it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use chrono::{DateTime, Utc};
use domain::id::KeyId;
use domain::identity::key::Key;
use parking_lot::Mutex;
use service_kit::Host;
use service_kit::repeat::Backlog;
use store::Database;
use store::identity::keys;
use store::identity::keys::USE_RECORDED_EVERY;

const WRITE_PAUSE: Duration = Duration::from_secs(1);
/// A use that finds no room, or whose write fails, is noted again when its key is next read.
const MAX_UNWRITTEN: usize = 10_000;

#[derive(Clone, Default)]
pub(crate) struct KeyUses(Arc<Mutex<HashSet<KeyId>>>);

impl KeyUses {
    pub fn start(host: &mut Host, db: &Database) -> Self {
        let uses = Self::default();
        host.repeat("record_key_uses", WRITE_PAUSE, (uses.clone(), db.clone()), |(uses, db)| async move {
            let ids = &Vec::from_iter(std::mem::take(&mut *uses.0.lock()));
            if !ids.is_empty() {
                db.write(|txn| async move { keys::record_use(&txn, ids).await }).await?;
            }
            Ok::<_, store::Error>(Backlog::Cleared)
        });
        uses
    }

    /// `key` has just been read for a request.
    pub fn note(&self, key: &Key, now: DateTime<Utc>) {
        if key.last_used_at.is_none_or(|then| (now - then).abs() > USE_RECORDED_EVERY) {
            let mut unwritten = self.0.lock();
            if unwritten.len() < MAX_UNWRITTEN {
                unwritten.insert(key.id);
            }
        }
    }
}
