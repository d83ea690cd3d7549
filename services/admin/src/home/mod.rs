//! How the last days went, and which templates need a look.

pub mod page;

use std::collections::BTreeMap;

use auth::ShopAccess;
use chrono::Days;
use domain::offers::template::Template;
use domain::reporting::results::Slot;
use domain::time_zone::TimeZone;
use store::Database;
use store::offers::templates::attention;
use store::offers::templates::attention::Reason;
use store::reporting::results::read::Overall;
use store::reporting::results::roll_up;
use store::reporting::results::roll_up::Freshness;

struct Comparison {
    freshness: Freshness,
    /// For each currency: this period, and the one before.
    currencies: BTreeMap<String, [Overall; 2]>,
}

/// Today is not over, so the period before ends at the same time of day.
async fn compare(db: &Database, caller: &ShopAccess, days: u64, zone: TimeZone) -> store::Result<Comparison> {
    let (freshness, now) = (roll_up::catch_up(db, Slot::NEVER).await?, zone.local(db.now()).naive_local());
    let start = |days_ago| Slot::first_of(now.date() - Days::new(days_ago), zone);
    let end_before = Slot::containing(zone.first_time_showing(now - Days::new(days))).next();
    let periods = [start(days - 1)..Slot::NEVER, start(2 * days - 1)..end_before];
    let mut currencies = store::reporting::results::read::of_all_templates(db, caller.scope(), periods).await?;
    currencies.retain(|_, periods| *periods != [Overall::default(); 2]);
    Ok(Comparison { freshness, currencies })
}

async fn needing_a_look(
    db: &Database,
    caller: &ShopAccess,
    reason: Reason,
    limit: u64,
) -> store::Result<Vec<Template>> {
    attention::list(db, caller.scope(), reason, limit, db.now()).await
}

async fn failed_webhooks(db: &Database, caller: &ShopAccess) -> store::Result<u64> {
    store::events::webhooks::count_failed(db, caller.scope()).await
}
