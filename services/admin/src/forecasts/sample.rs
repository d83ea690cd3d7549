//! A forecast from a few recent orders, which is made at once and is not stored.

use std::time::Duration;

use auth::ShopAccess;
use chrono::TimeDelta;
use domain::offers::draft::TemplateDraft;
use domain::reporting::forecast::ForecastResult;
use domain::time_zone::TimeZone;
use store::Database;

use super::draft_of;

/// Saving a template looks at so many orders at most, and for so long, so that it stays quick.
const SAMPLE_ORDERS: usize = 1000;
const SAMPLE_WAIT: Duration = Duration::from_secs(3);
const SAMPLE_PERIOD: TimeDelta = TimeDelta::days(30);

/// `None` if it fails or takes too long.
pub async fn replay(db: &Database, caller: &ShopAccess, draft: &TemplateDraft) -> Option<ForecastResult> {
    let (db, now) = (db.for_reports(caller.scope()), db.now());
    let (unsaved, period) = (draft_of(caller, draft, now).ok()?, now - SAMPLE_PERIOD..now);
    let sample = store::reporting::forecasts::replay(&db, unsaved, (&period, TimeZone::UTC), SAMPLE_ORDERS);
    tokio::time::timeout(SAMPLE_WAIT, sample).await.ok()?.ok()
}
