//! The operator's view of the parts that work in the background.

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::OperatorAccess;
use cache_core::FilterStatus;
use chrono::TimeDelta;
use events::DeadLetter;
use store::Database;
use store::outbox::Waiting;

use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::health::{self, Health, LETTERS_SHOWN, Probes};

/// The relay and the filter's keeper each pass every second or sooner.
const BEHIND_AFTER: TimeDelta = TimeDelta::seconds(30);

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "health/page.html")]
struct HealthPage<'a> {
    frame: &'a Frame,
    filter: Result<FilterStatus, String>,
    planned_false_positive_rate: f64,
    marks: u64,
    lanes: [(&'static str, Waiting); 2],
    /// `None` without Kafka.
    letters: Result<Option<Vec<DeadLetter>>, String>,
}

#[get("/health")]
async fn show(caller: OperatorAccess, frame: Frame, db: Data<Database>, probes: Data<Probes>) -> Html {
    let Health { filter, planned_false_positive_rate, marks, waiting_events, waiting_steps, letters } =
        health::read(&db, &probes, &caller).await?;
    let lanes = [("Events", waiting_events), ("Distribution steps", waiting_steps)];
    frame.render(HealthPage { frame: &frame, filter, planned_false_positive_rate, marks, lanes, letters })
}

impl HealthPage<'_> {
    fn filter_advice(&self, filter: &FilterStatus) -> Option<&'static str> {
        let behind_ms = filter.watermark_ms.map(|ms| self.frame.now.timestamp_millis().saturating_sub_unsigned(ms));
        if behind_ms.is_none_or(|ms| ms > BEHIND_AFTER.num_milliseconds()) {
            Some(
                "The filter is being built or has fallen behind, so more unknown ids reach the database. If this lasts, look at the admin service's log.",
            )
        } else if filter.evictable == Some(true) {
            Some("Redis may evict the filter. Set its maxmemory-policy to volatile-lfu.")
        } else if filter.estimated_false_positive_rate > 2.0 * self.planned_false_positive_rate {
            Some("The filter has outgrown its size. Raise cache.filter_keys, and run couponry cache rebuild-filter.")
        } else {
            None
        }
    }

    fn outbox_is_behind(&self) -> bool {
        self.lanes.iter().filter_map(|(_, lane)| lane.since).any(|since| self.frame.now - since > BEHIND_AFTER)
    }
}
