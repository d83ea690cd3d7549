//! Tells the cache about committed changes: at once, and again from the marks that they left.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, future, stream};
use parking_lot::Mutex;
use service_kit::repeat::Backlog;
use store::platform::cache_marks;
use store::platform::cache_marks::{Mark, MarkId, MarkKind, MarkListener};

use crate::{Catalog, offers};

pub(crate) const SWEEP_PAUSE: Duration = Duration::from_millis(500);
/// A little longer, so that a sweeper which is running gets to every mark first.
pub(crate) const STANDBY_PAUSE: Duration = Duration::from_millis(600);
/// How soon a mark is noticed whose writer died just after its commit. With the pause above, it is within two seconds.
pub(crate) const LONGEST_PAUSE: Duration = Duration::from_millis(1200);
const MARKS_PER_SWEEP: u64 = 5000;
const MARKS_AT_ONCE: usize = 8;

#[async_trait::async_trait]
impl MarkListener for Catalog {
    async fn committed(&self, mark: &Mark) {
        if let Err(error) = self.apply(mark).await {
            tracing::debug!(%error, template_id = %mark.template_id, "left to the sweeper");
        }
    }
}

impl Catalog {
    async fn apply(&self, mark: &Mark) -> Result<(), cache_core::Error> {
        if mark.kind.is_left_to_the_sweeper() {
            return self.apply_to_template(mark).await;
        }
        // All are tried, since each takes effect in this process even when Redis fails.
        let issuer = offers::key_of(mark.shop_id.as_deref());
        let (offers, automatic) =
            future::join(self.offers.invalidate(&issuer), self.automatic.invalidate(&issuer)).await;
        self.apply_to_template(mark).await.and(offers).and(automatic)
    }

    async fn apply_to_template(&self, mark: &Mark) -> Result<(), cache_core::Error> {
        let id = mark.template_id.0;
        match mark.kind {
            MarkKind::Created => {
                self.templates.seed(&id).await?;
                self.templates.warm(&[id]).await.map(drop)
            }
            MarkKind::Changed => self.templates.invalidate(&id).await,
            MarkKind::Counted | MarkKind::CountedInBook => self.templates.expire(&id).await,
        }
    }

    /// Sweeps only if the oldest mark is the one that was oldest last time, which shows that nobody else is sweeping.
    pub(crate) async fn sweep_marks_if_nobody_does(
        (catalog, last_oldest): (Self, Arc<Mutex<Option<MarkId>>>),
    ) -> anyhow::Result<Backlog> {
        let oldest = cache_marks::oldest(&catalog.db, 1).await?.pop().map(|(id, _)| id);
        if oldest.is_some_and(|id| last_oldest.lock().replace(id) == Some(id)) {
            while catalog.clone().sweep_marks().await? == Backlog::Remains {}
        }
        Ok(oldest.map_or(Backlog::Cleared, |_| Backlog::SOON))
    }

    pub(crate) async fn sweep_marks(self) -> anyhow::Result<Backlog> {
        let rows = cache_marks::oldest(&self.db, MARKS_PER_SWEEP).await?;
        let backlog = Backlog::remains_if(rows.len() as u64 == MARKS_PER_SWEEP);
        let mut marks: HashMap<Mark, Vec<MarkId>> = HashMap::new();
        for (id, mark) in rows {
            marks.entry(mark).or_default().push(id);
        }

        // An order moves the counters of many templates of one book, which is read again once for all of them.
        let mut issuers = HashSet::new();
        let is_first_of_book =
            |mark: &Mark| mark.kind == MarkKind::CountedInBook && issuers.insert(mark.shop_id.clone());
        let expires_book = Vec::from_iter(marks.keys().map(is_first_of_book));
        let catalog = &self;
        let apply = |((mark, ids), expires_book): ((Mark, Vec<MarkId>), bool)| async move {
            let issuer = offers::key_of(mark.shop_id.as_deref());
            let of_book = if expires_book { catalog.automatic.expire(&issuer).await } else { Ok(()) };
            (catalog.apply(&mark).await.and(of_book), ids)
        };
        let mut outcomes = stream::iter(marks.into_iter().zip(expires_book)).map(apply).buffer_unordered(MARKS_AT_ONCE);
        let (mut done, mut failure) = (Vec::new(), None);
        while let Some((outcome, mut ids)) = outcomes.next().await {
            if let Err(error) = outcome {
                // One mark says as much as many, so a long outage leaves one for each template and no more.
                ids.pop();
                failure = Some(error);
            }
            done.append(&mut ids);
        }

        let done = &done;
        if !done.is_empty() {
            self.db.write(|txn| async move { cache_marks::delete(&txn, done).await }).await?;
        }
        failure.map_or(Ok(backlog), |error| Err(error.into()))
    }
}
