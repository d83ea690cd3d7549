//! Counts who views each template. A view only changes a sketch in memory, and the sketches are saved every two seconds.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::time::Duration;

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, post};
use auth::RateLimits;
use catalog::PublicCatalog;
use chrono::NaiveDate;
use datasketches::hash::value::raw_bytes;
use datasketches::hll::{HllSketch, HllType, HllUnion};
use domain::id::TemplateId;
use domain::input::ExternalId;
use itertools::Itertools;
use parking_lot::Mutex;
use serde::Deserialize;
use service_kit::http::body::{JsonBody, KIB};
use service_kit::repeat::Backlog;
use service_kit::{Host, Problem};
use store::Database;
use store::discovery::viewers::{self, Sketch};
use utoipa::ToSchema;

use crate::shops::find_template;

/// 2^15 registers take 16 KiB, and have a standard error of 0.57%. The promised 3% is five times that.
const REGISTER_BITS: u8 = 15;
const SAVE_PAUSE: Duration = Duration::from_secs(2);
const SAVED_AT_ONCE: usize = 50;
/// A sketch of a few viewers takes about a hundred bytes.
const MAX_UNSAVED: usize = 100_000;

type Sketches = HashMap<(NaiveDate, TemplateId), HllSketch>;

pub struct Viewers {
    db: Database,
    recent: Mutex<Sketches>,
    /// Each stays here until it is committed. Adding one twice changes nothing, so a save may fail or be abandoned.
    being_saved: tokio::sync::Mutex<Sketches>,
}

impl Viewers {
    pub fn start(host: &mut Host, db: &Database) -> Arc<Self> {
        let viewers = Arc::new(Self { db: db.clone(), recent: Mutex::default(), being_saved: Default::default() });
        host.repeat("save_viewers", SAVE_PAUSE, viewers.clone(), |viewers| async move { viewers.save().await });
        let last = viewers.clone();
        host.after_draining(async move {
            if let Err(error) = last.save().await {
                tracing::warn!(%error, "the last views were not saved");
            }
        });
        viewers
    }

    fn add(&self, template_id: TemplateId, visitor_id: &str) -> Result<(), Problem> {
        let key = (self.db.now().date_naive(), template_id);
        let mut recent = self.recent.lock();
        let is_full = recent.len() >= MAX_UNSAVED;
        let sketch = match recent.entry(key) {
            Entry::Occupied(sketch) => sketch.into_mut(),
            Entry::Vacant(_) if is_full => return Err(Problem::overloaded()),
            Entry::Vacant(place) => {
                place.insert(HllSketch::new(REGISTER_BITS, HllType::Hll4).map_err(Problem::internal)?)
            }
        };
        sketch.update(raw_bytes::from_str(visitor_id));
        Ok(())
    }

    async fn save(&self) -> store::Result<Backlog> {
        let mut being_saved = self.being_saved.lock().await;
        self.commit(&mut being_saved).await?;
        *being_saved = std::mem::take(&mut *self.recent.lock());
        self.commit(&mut being_saved).await.map(|()| Backlog::Cleared)
    }

    async fn commit(&self, sketches: &mut Sketches) -> store::Result<()> {
        for (day, ids) in sketches.keys().copied().into_group_map() {
            for ids in ids.chunks(SAVED_AT_ONCE) {
                let news: &Vec<_> = &ids.iter().map(|id| (*id, sketches[&(day, *id)].clone())).collect();
                // One damaged sketch must not keep all the others from being saved.
                let join = |id: TemplateId, stored: Option<&[u8]>, news: &HllSketch| {
                    joined(stored, news)
                        .inspect_err(|error| tracing::warn!(%id, %error, "a template's viewers cannot be read"))
                        .ok()
                };
                self.db.write(|txn| async move { viewers::add(&txn, day, news, join).await }).await?;
                ids.iter().for_each(|id| drop(sketches.remove(&(day, *id))));
                metrics::counter!("viewer_saves_total").increment(1);
            }
        }
        Ok(())
    }
}

fn joined(stored: Option<&[u8]>, news: &HllSketch) -> Result<Sketch, datasketches::error::Error> {
    let mut union = HllUnion::new(REGISTER_BITS)?;
    if let Some(stored) = stored {
        union.update(&HllSketch::deserialize(stored)?);
    }
    union.update(news);
    // This estimate does not depend on the order in which the sketches came.
    Ok(Sketch { bytes: union.serialize(HllType::Hll4), viewers: union.composite_estimate().round() as i64 })
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct View {
    /// Whatever tells one visitor from another. It is not stored.
    visitor_id: ExternalId,
}

/// Counts a visitor among a template's `unique_viewers`, within 5 seconds.
#[service_kit::route(
    tags = ["views", "unkeyed"],
    security(()),
    params(("id" = Uuid, Path)),
    request_body = View,
    responses((status = 204, description = "It is counted, unless the process crashes in those seconds.")),
    refusals(template_not_found, rate_limited),
    example(id = "$TEMPLATE", body = r#"{"visitor_id": "c1f0a7"}"#),
)]
#[post("/v1/templates/{id}/views")]
pub async fn count_view(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    viewers: Data<Viewers>,
    limits: Data<RateLimits>,
    body: JsonBody<View, KIB>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let template = find_template(&catalog, request.match_info().query("id")).await?;
    viewers.add(template.value.id, body.0.visitor_id.as_str())?;
    Ok(HttpResponse::NoContent().finish())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlapping_sketches_that_are_saved_in_turn_count_within_three_percent() {
        let mut stored: Option<Vec<u8>> = None;
        for (from, to) in [(0, 7), (3, 900), (500, 6000), (0, 40_000), (30_000, 250_000), (0, 250_000)] {
            let mut news = HllSketch::new(REGISTER_BITS, HllType::Hll4).unwrap();
            (from..to).for_each(|number| news.update(raw_bytes::from_str(&format!("visitor-{number}"))));

            let Sketch { bytes, viewers } = joined(stored.as_deref(), &news).unwrap();

            assert!((viewers - to).abs() * 100 <= 3 * to, "{viewers} for {to}");
            assert!(bytes.len() < 17_000);
            stored = Some(bytes);
        }
    }
}
