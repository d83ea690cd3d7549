//! How long a CDN may keep a public reply. Browsers always ask again, which an ETag makes cheap.

use actix_web::HttpResponse;
use actix_web::http::header::{CACHE_CONTROL, HeaderValue};
use chrono::{DateTime, TimeDelta, Utc};
use domain::offers::template::Template;

/// Caches count in whole seconds, so one second's life may last almost two.
const LONGEST_LIFE: TimeDelta = TimeDelta::seconds(2);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lifetime {
    None,
    OneSecond,
}

impl Lifetime {
    /// For a reply that rests on these templates. It must not outlive the start or the end of any.
    pub fn of<'t>(templates: impl IntoIterator<Item = &'t Template>, now: DateTime<Utc>) -> Self {
        let mut changes = templates.into_iter().flat_map(|it| [it.terms.starts_at, it.terms.ends_at]);
        if changes.any(|time| now < time && time <= now + LONGEST_LIFE) { Self::None } else { Self::OneSecond }
    }

    pub fn give_to(self, mut reply: HttpResponse) -> HttpResponse {
        let value = match self {
            Self::None => const { HeaderValue::from_static("no-cache") },
            Self::OneSecond => const { HeaderValue::from_static("public, max-age=0, s-maxage=1") },
        };
        reply.headers_mut().insert(CACHE_CONTROL, value);
        reply
    }
}
