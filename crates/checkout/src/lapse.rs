//! Holds whose time has passed give back what they took. This is no job, since a job for each hold would add a row
//! to write and one to delete to every order, and a lapse joins the groups of the engine's orders.

use std::sync::Arc;
use std::time::Duration;

use domain::id::RedemptionId;
use futures_util::future::join_all;
use moka::future::Cache;
use service_kit::repeat::{Backlog, Pace};
use service_kit::{Host, Problem};
use store::orders::checkout::{HELD, first_lapse_at, lapsed_holds};

use super::Checkout;
use super::request::{Action, Request, Settlement};

const SWEEP_PAUSE: Duration = Duration::from_millis(500);
/// How soon a hold is noticed whose engine died just after its commit.
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const HOLDS_PER_PAGE: u64 = 200;
/// After this long the sweep goes on, and a hold that is waiting for a lock finishes by itself.
const PAGE_WAIT: Duration = Duration::from_secs(1);

/// Lets all who want to free one hold at the same moment share one request.
pub struct Lapsing(Cache<RedemptionId, ()>);

impl Default for Lapsing {
    fn default() -> Self {
        Self(Cache::builder().max_capacity(10_000).time_to_live(Duration::from_millis(100)).build())
    }
}

impl Checkout {
    pub(super) async fn lapse(&self, id: RedemptionId) -> Result<(), Problem> {
        let lapse = async {
            let mut request = Request::new(Action::Settle(id, Settlement::Lapse), None);
            self.attempt(&mut request).await?.map(drop).map_err(|(error, _)| Problem::from(error))
        };
        Box::pin(self.lapsing.0.try_get_with(id, lapse)).await.map_err(Arc::unwrap_or_clone)
    }
}

pub fn start_sweeping(host: &mut Host, checkout: Arc<Checkout>) {
    let pace = Pace::when_woken(&checkout.db, HELD, SWEEP_PAUSE, LONGEST_PAUSE);
    host.repeat("sweep_lapsed_holds", pace, checkout, sweep);
}

/// Goes through them all, whichever fail, and then reports the first failure.
async fn sweep(checkout: Arc<Checkout>) -> anyhow::Result<Backlog> {
    match first_lapse_at(&checkout.db).await? {
        None => return Ok(Backlog::Cleared),
        Some(time) if time > checkout.db.now() => return Ok(Backlog::DueAt(time)),
        Some(_) => {}
    }
    let (mut after, mut first_failure) = (None, None);
    loop {
        let page = lapsed_holds(&checkout.db, after, HOLDS_PER_PAGE).await?;
        let tasks = page.iter().map(|hold| {
            let (checkout, id) = (checkout.clone(), hold.id);
            let lapse =
                async move { checkout.lapse(id).await.map_err(|problem| anyhow::anyhow!("the hold {id}: {problem}")) };
            tokio::time::timeout(PAGE_WAIT, tokio::spawn(lapse))
        });
        let finished = join_all(tasks.collect::<Vec<_>>()).await.into_iter().flatten().flatten();
        first_failure = first_failure.or(finished.filter_map(Result::err).next());
        if (page.len() as u64) < HOLDS_PER_PAGE {
            return first_failure.map_or(Ok(Backlog::SOON), Err);
        }
        after = page.last().copied();
    }
}
