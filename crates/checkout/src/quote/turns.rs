//! Where pricing runs: at once, or for much work on another thread, in its shop's turn.

use std::sync::Arc;

use domain::id::TemplateId;
use serde::Serialize;
use service_kit::Problem;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};

/// In candidates times runs of units. Less takes a few milliseconds at most, for which a worker's other connections can wait.
const LARGE: usize = 50_000;
const QUEUED_FOR_A_SHOP: usize = 256;

pub(super) struct Priced {
    pub json: Vec<u8>,
    /// If a winner is near its limit, every template whose cached counters could then decide.
    pub to_count_again: Vec<TemplateId>,
}

impl Priced {
    /// `entries` counts the reply's objects, roughly. Writing it is a good part of a quote, and this writer is the quicker.
    pub fn of(reply: &impl Serialize, entries: usize, to_count_again: Vec<TemplateId>) -> Result<Self, Problem> {
        const BYTES_PER_ENTRY: usize = 256;
        let mut json = Vec::with_capacity(BYTES_PER_ENTRY * entries);
        sonic_rs::to_writer(&mut json, reply).map_err(Problem::internal)?;
        Ok(Self { json, to_count_again })
    }
}

pub(super) struct Turns(Groups<OnAnotherThread>);

impl Turns {
    pub fn new() -> Self {
        Self(Groups::new(OnAnotherThread, Bounds::one_by_one_on_half_the_cores(QUEUED_FOR_A_SHOP)))
    }

    /// A marketplace's request has no shop.
    pub async fn run(
        &self,
        size: usize,
        shop_id: Option<&str>,
        work: impl Fn() -> Result<Priced, Problem> + Send + Sync + 'static,
    ) -> Result<Priced, Problem> {
        if size < LARGE {
            work()
        } else {
            Box::pin(self.0.submit(shop_id.map(String::from), Arc::new(work), None)).await?
        }
    }
}

struct OnAnotherThread;

impl GroupWork for OnAnotherThread {
    type Key = Option<String>;
    type Request = Arc<dyn Fn() -> Self::Outcome + Send + Sync>;
    type Outcome = Result<Priced, Problem>;

    async fn serve(&self, _: &Self::Key, group: &[Queued<Self::Request>]) -> Vec<Option<Self::Outcome>> {
        let requests = Vec::from_iter(group.iter().map(|work| Arc::clone(work)));
        tokio::task::spawn_blocking(move || requests.iter().map(|work| Some(work())).collect())
            .await
            .unwrap_or_default()
    }
}
