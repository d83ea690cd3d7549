//! Pages of templates, made of the replies that the cache holds ready.

use actix_web::HttpResponse;
use actix_web::http::header::ContentType;
use cache_core::Hit;
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use service_kit::Problem;

use crate::{CachedTemplate, Catalog};

const FEWEST_READ_AT_ONCE: usize = 50;

impl Catalog {
    /// The first page of those of the templates that are wanted. It reads no further than it must.
    pub async fn page_among(
        &self,
        ids: impl IntoIterator<Item = TemplateId>,
        limit: Limit,
        mut is_wanted: impl AsyncFnMut(&Template) -> Result<bool, Problem>,
    ) -> Result<Page<Hit<CachedTemplate>>, Problem> {
        let (mut ids, wanted, mut found) = (ids.into_iter(), limit.rows_to_fetch() as usize, Vec::new());
        while found.len() < wanted {
            let some: Vec<_> = ids.by_ref().take(wanted.max(FEWEST_READ_AT_ONCE)).collect();
            if some.is_empty() {
                break;
            }
            for hit in self.find_many(&some).await?.into_iter().flatten() {
                found.extend(is_wanted(&hit.value).await?.then_some(hit));
            }
        }
        Ok(Page::new(found, limit, |hit| hit.value.id))
    }
}

/// Nothing is serialised again. A template that has ended is left out.
pub fn page_reply(page: &Page<Hit<CachedTemplate>>, now: DateTime<Utc>) -> HttpResponse {
    let lookups = page.data.iter().filter_map(|hit| hit.value.lookup(now, hit.stale));
    let items = lookups.map(|lookup| lookup.body).collect::<Vec<_>>().join(&b',');
    let end = format!(r#"],"next_cursor":{}}}"#, serde_json::json!(page.next_cursor));
    HttpResponse::Ok().insert_header(ContentType::json()).body([br#"{"data":["#, &*items, end.as_bytes()].concat())
}
