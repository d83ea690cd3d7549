//! Pages through a source's keys, holding it to the order that the watermark depends on.

use std::time::Duration;

use super::Fingerprint;
use crate::{Birth, Error, Key, KeyScan};

pub(super) const PAGE_KEYS: usize = 5_000;

pub(super) struct Scanned {
    pub born_ms: u64,
    pub fingerprint: Fingerprint,
}

pub(super) struct Scan<'a, S: KeyScan> {
    source: &'a S,
    timeout: Duration,
    born_after_ms: u64,
    up_to_ms: u64,
    last_key: Option<S::Key>,
    last_born_ms: u64,
}

impl<'a, S: KeyScan> Scan<'a, S> {
    pub fn new(source: &'a S, timeout: Duration, born_after_ms: u64, up_to_ms: u64) -> Self {
        Self { source, timeout, born_after_ms, up_to_ms, last_key: None, last_born_ms: born_after_ms + 1 }
    }

    /// Only an empty page ends the scan: a short one may just be the source's own limit.
    pub async fn next_page(&mut self) -> Result<Option<Vec<Scanned>>, Error> {
        let page = self.source.scan(self.born_after_ms, self.up_to_ms, self.last_key.as_ref(), PAGE_KEYS);
        let mut keys =
            tokio::time::timeout(self.timeout, page).await.map_err(|_| Error::Timeout)?.map_err(Error::from_source)?;
        if keys.is_empty() {
            return Ok(None);
        }
        if keys.last() == self.last_key.as_ref() {
            return Err(Error::from_source("the scan does not resume after the key that it is given"));
        }
        let scanned = keys.iter().map(|key| self.check(key)).collect::<Result<_, _>>()?;
        self.last_key = keys.pop();
        Ok(Some(scanned))
    }

    fn check(&mut self, key: &S::Key) -> Result<Scanned, Error> {
        match key.birth() {
            Birth::At(born_ms) if (self.last_born_ms..=self.up_to_ms).contains(&born_ms) => {
                self.last_born_ms = born_ms;
                Ok(Scanned { born_ms, fingerprint: Fingerprint::of(&key.to_string()) })
            }
            _ => Err(Error::from_source("the scan returned a key out of order, out of range or with no birth")),
        }
    }
}
