//! The operator's view of the parts that work in the background.

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::OperatorAccess;
use cache_core::FilterStatus;
use chrono::TimeDelta;
use events::DeadLetter;
use store::Database;
use store::platform::jobs::status::{Failure, Waiting};

use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};
use crate::health::{self, Health, LETTERS_SHOWN, Probes};

/// Even when they are idle, the relay, the jobs and the filter's keeper each pass within half of this.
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
    due_jobs: Waiting,
    failing_jobs: u64,
    failures: Vec<Failure>,
    /// `None` without Kafka.
    letters: Result<Option<Vec<DeadLetter>>, String>,
}

#[get("/health")]
async fn show(caller: OperatorAccess, frame: Frame, db: Data<Database>, probes: Data<Probes>) -> Html {
    let Health { filter, planned_false_positive_rate, backlogs, failures, letters } =
        health::read(&db, &probes, &caller).await?;
    frame.render(HealthPage {
        frame: &frame,
        filter,
        planned_false_positive_rate,
        marks: backlogs.marks,
        lanes: [("Events", backlogs.events), ("Distribution steps", backlogs.steps)],
        due_jobs: backlogs.jobs.values().fold(Waiting::default(), |all, kind| all.and(kind.due)),
        failing_jobs: backlogs.jobs.values().map(|kind| kind.failing.count).sum(),
        failures,
        letters,
    })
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

    fn is_behind(&self, waiting: &Waiting) -> bool {
        waiting.since.is_some_and(|since| self.frame.now - since > BEHIND_AFTER)
    }

    fn outbox_is_behind(&self) -> bool {
        self.lanes.iter().any(|(_, lane)| self.is_behind(lane))
    }
}
