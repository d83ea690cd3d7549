//! A template as the cache holds it: with its lookup's reply ready to send.

use std::ops::Deref;
use std::sync::OnceLock;
use std::time::SystemTime;

use actix_web::http::header::HeaderValue;
use bytes::Bytes;
use cache_core::BoxError;
use chrono::{DateTime, Utc};
use domain::input::Metadata;
use domain::template::{Template, TemplateStatus};

pub struct CachedTemplate {
    template: Template,
    /// The clock alone takes a template from the first of these to the second, so a sale opens on time.
    before_start: OnceLock<Lookup>,
    after_start: OnceLock<Lookup>,
}

/// The reply to a lookup. Cloning it copies no bytes.
#[derive(Clone)]
pub struct Lookup {
    pub body: Bytes,
    pub etag: HeaderValue,
}

impl CachedTemplate {
    pub(crate) fn new(template: Template) -> Self {
        // No reader needs the merchant's private notes, so they stay out of Redis.
        let template = Template { metadata: Metadata::default(), ..template };
        Self { template, before_start: OnceLock::new(), after_start: OnceLock::new() }
    }

    /// `None` once the template has ended.
    pub fn lookup(&self, now: DateTime<Utc>, stale: bool) -> Option<Lookup> {
        let ready = match self.status_at(now) {
            TemplateStatus::Ended => return None,
            _ if stale => return Some(self.render(now, stale)),
            TemplateStatus::Scheduled => &self.before_start,
            TemplateStatus::Active | TemplateStatus::Paused => &self.after_start,
        };
        Some(ready.get_or_init(|| self.render(now, stale)).clone())
    }

    fn render(&self, now: DateTime<Utc>, stale: bool) -> Lookup {
        // Neither step can fail: the view has only string keys, and the tag only hexadecimal digits.
        let body = serde_json::to_vec(&self.public_view(now, stale)).unwrap_or_default();
        let etag = format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&body));
        // One buffer holds both, so that a template which is seldom read costs fewer misses of the processor's cache.
        let mut both = Bytes::from([etag.as_bytes(), &body].concat());
        let etag = HeaderValue::from_maybe_shared(both.split_to(etag.len()));
        Lookup { etag: etag.unwrap_or(HeaderValue::from_static("\"\"")), body: both }
    }
}

impl Deref for CachedTemplate {
    type Target = Template;

    fn deref(&self) -> &Template {
        &self.template
    }
}

impl cache_core::Value for CachedTemplate {
    fn encode(&self) -> Result<Vec<u8>, BoxError> {
        Ok(serde_json::to_vec(&self.template)?)
    }

    fn decode(bytes: &[u8]) -> Result<Self, BoxError> {
        Ok(Self::new(serde_json::from_slice(bytes)?))
    }

    fn weight(&self) -> usize {
        /// A reply without its texts, and the allocator's overhead on the entry's small allocations.
        const FIXED_BYTES: usize = 800;
        let terms = &self.terms;
        let texts = terms.name.len() + terms.description.len() + terms.shop_id.as_ref().map_or(0, String::len);
        size_of::<Self>() + FIXED_BYTES + 2 * texts
    }

    fn pinned_until(&self) -> Option<SystemTime> {
        self.pinned.then(|| self.ended_at.unwrap_or(self.terms.ends_at).into())
    }
}
