//! How the parts that work in the background are doing.

mod backlogs;
pub mod gauges;
pub mod page;

use std::sync::Arc;
use std::time::Duration;

use auth::OperatorAccess;
use cache_core::FilterStatus;
use catalog::Catalog;
use events::{DeadLetter, DeadLetters, Kafka};
use service_kit::Settings;
use store::Database;
use store::platform::jobs::status;
use store::platform::jobs::status::Failure;
use tokio::sync::Semaphore;

use self::backlogs::Backlogs;

const PROBE_TIMEOUT: Duration = Duration::from_secs(5);
const FAILURES_SHOWN: u64 = 20;
const LETTERS_SHOWN: usize = 20;

pub struct Probes {
    catalog: Catalog,
    settings: Arc<Settings>,
    /// A reading that Kafka does not answer keeps its thread after the page has given up on it.
    letter_readers: Arc<Semaphore>,
}

struct Health {
    filter: Result<FilterStatus, String>,
    planned_false_positive_rate: f64,
    backlogs: Backlogs,
    failures: Vec<Failure>,
    /// `None` without Kafka.
    letters: Result<Option<Vec<DeadLetter>>, String>,
}

async fn read(db: &Database, probes: &Probes, _: &OperatorAccess) -> store::Result<Health> {
    let (filter, letters) = tokio::join!(answer_of(probes.catalog.filter_status()), answer_of(probes.first_letters()));
    Ok(Health {
        filter,
        planned_false_positive_rate: probes.settings.cache.filter_false_positive_rate,
        backlogs: backlogs::read(db).await?,
        failures: status::failures(db, FAILURES_SHOWN).await?,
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
