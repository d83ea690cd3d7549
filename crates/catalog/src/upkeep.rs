//! Warming the cache, and keeping its filter.

use std::time::Duration;

use cache_core::{FilterPass, FilterPlan, FilterStatus};
use domain::id::TemplateId;
use service_kit::Host;
use service_kit::repeat::{Backlog, Pace};
use store::offers::templates::scan;
use store::offers::templates::scan::Unended;
use store::platform::cache_marks;

use crate::source::keys_of;
use crate::{Catalog, marks};

const FILTER_PAUSE: Duration = Duration::from_secs(1);
/// How soon a pinned template is back after Redis has lost it, if nobody has looked it up.
const WARM_PAUSE: Duration = Duration::from_secs(60);

impl Catalog {
    /// Starts the jobs that keep the shared cache right. Any number of processes may run them.
    pub fn maintain(&self, host: &mut Host) {
        let pace = Pace::when_woken(&self.db, cache_marks::LEFT, marks::SWEEP_PAUSE, marks::LONGEST_PAUSE);
        host.repeat("sweep_cache_marks", pace, self.clone(), Self::sweep_marks);
        if self.redis.is_some() {
            self.keep_filter(host);
        }
    }

    /// Sweeps the cache marks whenever no process that [maintains](Catalog::maintain) the cache is running.
    pub fn stand_by_to_sweep(&self, host: &mut Host) {
        let state = (self.clone(), std::sync::Arc::default());
        let pace = Pace::when_woken(&self.db, cache_marks::LEFT, marks::STANDBY_PAUSE, marks::LONGEST_PAUSE);
        host.repeat("sweep_neglected_cache_marks", pace, state, Self::sweep_marks_if_nobody_does);
    }

    /// Brings the pinned templates into this process now, and keeps them there.
    pub fn keep_pinned_warm(&self, host: &mut Host) {
        host.repeat("warm_pinned_templates", WARM_PAUSE, self.clone(), |catalog| async move {
            catalog.warm_unended(Unended::Pinned).await.map(|_| Backlog::Cleared)
        });
    }

    pub(crate) fn keep_filter(&self, host: &mut Host) {
        host.repeat("keep_filter", FILTER_PAUSE, self.templates.clone(), |templates| async move {
            templates.keep_filter().await.map(|_| Backlog::Cleared)
        });
    }

    /// Returns how many of the templates exist.
    pub async fn warm(&self, ids: &[TemplateId]) -> anyhow::Result<usize> {
        Ok(self.templates.warm(&keys_of(ids)).await?)
    }

    /// Returns how many there were.
    pub async fn warm_unended(&self, which: Unended) -> anyhow::Result<usize> {
        let (mut warmed, mut cursor) = (0, None);
        loop {
            let page = scan::unended_ids(&self.db, which, cursor).await?;
            warmed += self.warm(&page.data).await?;
            if page.next_cursor.is_none() {
                return Ok(warmed);
            }
            cursor = page.data.last().copied();
        }
    }

    pub async fn filter_status(&self) -> anyhow::Result<FilterStatus> {
        Ok(self.templates.filter_status().await?)
    }

    pub async fn rebuild_filter(&self, plan: FilterPlan) -> anyhow::Result<FilterPass> {
        Ok(self.templates.rebuild_filter(plan).await?)
    }
}
