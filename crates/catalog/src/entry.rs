//! A template as the cache holds it: with its lookup's reply ready to send.

use std::borrow::Cow;
use std::ops::Deref;
use std::sync::OnceLock;
use std::time::SystemTime;

use actix_web::http::header::HeaderValue;
use bytes::Bytes;
use cache_core::BoxError;
use chrono::{DateTime, Utc};
use domain::input::Metadata;
use domain::offers::template::{PublicTemplate, Template, TemplateStatus};
use domain::offers::terms::Terms;
use domain::offers::wording::for_customers::Wording;
use serde_json::value::RawValue;

pub struct CachedTemplate {
    template: Template,
    /// The clock alone takes a template from the first of these to the second, so a sale opens on time.
    before_start: OnceLock<Lookup>,
    after_start: OnceLock<Lookup>,
    /// Filled only for the replies that are put together for each request, such as a wallet.
    wording: OnceLock<Box<RawValue>>,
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
        Self { template, before_start: OnceLock::new(), after_start: OnceLock::new(), wording: OnceLock::new() }
    }

    /// `None` once the template has ended.
    pub fn lookup(&self, now: DateTime<Utc>, stale: bool) -> Option<Lookup> {
        let ready = match self.status_at(now) {
            TemplateStatus::Draft | TemplateStatus::Ended => return None,
            _ if stale => return Some(Lookup::of(&self.public_view(now, stale))),
            TemplateStatus::Scheduled => &self.before_start,
            TemplateStatus::Active | TemplateStatus::Paused => &self.after_start,
        };
        Some(ready.get_or_init(|| Lookup::of(&self.template.public_view(now, stale))).clone())
    }

    /// As [`Template::public_view`], but the offer is put into words only once.
    pub fn public_view(&self, now: DateTime<Utc>, stale: bool) -> PublicTemplate<'_> {
        self.public_view_with(Cow::Borrowed(self.wording()), now, stale)
    }

    /// The JSON of its [`Wording`].
    pub fn wording(&self) -> &RawValue {
        self.wording.get_or_init(|| Wording::of(&self.terms).to_json())
    }
}

impl Lookup {
    fn of(view: &PublicTemplate) -> Self {
        // Neither step can fail: the view has only string keys, and the tag only hexadecimal digits.
        let body = serde_json::to_vec(view).unwrap_or_default();
        let etag = format!("\"{:016x}\"", xxhash_rust::xxh3::xxh3_64(&body));
        // One buffer holds both, so that a template which is seldom read costs fewer misses of the processor's cache.
        let mut both = Bytes::from([etag.as_bytes(), &body].concat());
        let etag = HeaderValue::from_maybe_shared(both.split_to(etag.len()));
        Self { etag: etag.unwrap_or(HeaderValue::from_static("\"\"")), body: both }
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
        let template: Template = serde_json::from_slice(bytes)?;
        // It is then loaded again, since the upgrade may have joined it to a campaign.
        if template.campaign_id.0.is_nil() {
            return Err("it was cached by a version that had no campaigns".into());
        }
        Ok(Self::new(template))
    }

    fn weight(&self) -> usize {
        /// A reply without its texts and rules, and the allocator's overhead on the entry's small allocations.
        const FIXED_BYTES: usize = 600;
        let terms = &self.terms;
        let texts = terms.name.len() + terms.description.len() + terms.shop_id.as_ref().map_or(0, String::len);
        // Tags and tiers take about twice their JSON in memory, and that JSON is in the reply too.
        let Terms { discount, shipping_discount, line_tags, cart_tags, schedule, sets, stack_group, .. } = terms;
        let of_any_size = (discount, shipping_discount, line_tags, cart_tags, schedule, sets, stack_group);
        let rules = serde_json::to_vec(&of_any_size).map_or(0, |json| json.len());
        // It is in the reply, and may be kept by itself too.
        let wording = Wording::of(terms).to_json().get().len();
        size_of::<Self>() + FIXED_BYTES + 2 * texts + 3 * rules + 2 * wording + size_of_val(&self.campaign[..])
    }

    fn pinned_until(&self) -> Option<SystemTime> {
        self.pinned.then(|| self.ended_at.unwrap_or(self.terms.ends_at).into())
    }
}

#[cfg(test)]
mod tests {
    use cache_core::Value;

    use super::CachedTemplate;

    const ENTRY: &str = concat!(
        r#"{"id":"01900000-0000-7000-8000-000000000001","campaign_id":"01900000-0000-7000-8000-000000000001","#,
        r#""for_support":false,"shop_id":"acme","name":"Spring","description":"","#,
        r#""currency":"EUR","discount":{"type":"amount_off","amount":500},"applies_to":"goods","sku_count":null,"#,
        r#""min_spend":0,"per_customer_limit":1,"claimable":true,"starts_at":"2026-01-01T00:00:00Z","#,
        r#""ends_at":"2999-01-01T00:00:00Z","valid_for_seconds":null,"restore_on_refund":true,"#,
        r#""alone_in_group":false,"stock":100,"issued":3,"budget":null,"budget_used":0,"pinned":false,"paused":false,"ended_at":null,"archived":false,"#,
        r#""metadata":{},"version":1,"created_at":"2026-01-01T00:00:00Z"}"#,
    );

    fn read_and_write(entry: &str) -> String {
        String::from_utf8(CachedTemplate::decode(entry.as_bytes()).unwrap().encode().unwrap()).unwrap()
    }

    #[test]
    fn an_entry_with_a_later_versions_fields_is_read() {
        let later = ENTRY
            .replace(r#""amount":500"#, r#""amount":500,"later":1"#)
            .replace(r#""version":1"#, r#""version":1,"later":[{}]"#);

        assert_eq!(read_and_write(&later), ENTRY);
    }
}
