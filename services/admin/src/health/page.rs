//! The operator's view of the parts that work in the background.

use std::sync::Arc;
use std::time::Duration;

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::OperatorAccess;
use cache_core::FilterStatus;
use catalog::Catalog;
use chrono::TimeDelta;
use events::{DeadLetter, DeadLetters, Kafka};
use service_kit::Settings;
use store::outbox::{self, Lane, Waiting};
use store::{Database, cache_marks};
use tokio::sync::Semaphore;

use crate::console::frame::{Frame, Html};
use crate::console::{numbers, wording};

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const LETTERS_SHOWN: usize = 20;
/// The relay and the filter's keeper each pass every second or sooner.
const BEHIND_AFTER: TimeDelta = TimeDelta::seconds(30);

pub struct Probes {
    catalog: Catalog,
    settings: Arc<Settings>,
    /// A reading that Kafka does not answer keeps its thread after the page has given up on it.
    letter_readers: Arc<Semaphore>,
}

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
async fn show(_: OperatorAccess, frame: Frame, db: Data<Database>, probes: Data<Probes>) -> Html {
    let (filter, letters) = tokio::join!(answer_of(probes.catalog.filter_status()), answer_of(probes.first_letters()));
    frame.render(HealthPage {
        frame: &frame,
        filter,
        planned_false_positive_rate: probes.settings.cache.filter_false_positive_rate,
        marks: cache_marks::count(&db).await?,
        lanes: [
            ("Events", outbox::waiting(&db, Lane::Events).await?),
            ("Distribution steps", outbox::waiting(&db, Lane::Distributions).await?),
        ],
        letters,
    })
}

async fn answer_of<T>(probe: impl Future<Output = anyhow::Result<T>>) -> Result<T, String> {
    match tokio::time::timeout(PROBE_TIMEOUT, probe).await {
        Ok(answer) => answer.map_err(|error| format!("{error:#}")),
        Err(_) => Err(format!("no answer in {} seconds", PROBE_TIMEOUT.as_secs())),
    }
}

impl Probes {
    pub fn new(catalog: Catalog, settings: Arc<Settings>) -> Self {
        Self { catalog, settings, letter_readers: Arc::new(Semaphore::new(2)) }
    }

    /// One more than are shown, if there are that many.
    async fn first_letters(&self) -> anyhow::Result<Option<Vec<DeadLetter>>> {
        let (permit, settings) = (self.letter_readers.clone().acquire_owned().await?, self.settings.clone());
        let read = async move {
            let _permit = permit;
            let Some(kafka) = Kafka::open(&settings.kafka)? else { return Ok(None) };
            let (mut unsettled, mut letters) = (DeadLetters::open(kafka, false)?, Vec::new());
            while letters.len() <= LETTERS_SHOWN
                && let Some(letter) = unsettled.next().await?
            {
                letters.push(letter);
            }
            Ok(Some(letters))
        };
        // Opening and closing a consumer both block.
        tokio::task::spawn_blocking(|| tokio::runtime::Handle::current().block_on(read)).await?
    }
}

impl HealthPage<'_> {
    fn filter_advice(&self, filter: &FilterStatus) -> Option<&'static str> {
        let behind_ms = filter.watermark_ms.map(|ms| store::now().timestamp_millis().saturating_sub_unsigned(ms));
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
        self.lanes.iter().filter_map(|(_, lane)| lane.since).any(|since| store::now() - since > BEHIND_AFTER)
    }
}
