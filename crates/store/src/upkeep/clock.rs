//! What a clock that ran ahead leaves behind: leases and holds that would not end, coupons that would not start, and a
//! ledger that would stay in the future.
//!
//! Rightly dated rows look just the same to a clock that has fallen behind. So nothing here may take anything from a
//! customer in that case.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};
use db::clock::FAR_AHEAD;
use db::shards::locking;
use db::sql;
use domain::id::TemplateId;
use parking_lot::Mutex;
use sea_orm::sea_query::{Expr, LockBehavior};
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use crate::events::tables::{webhook, webhook_retry};
use crate::offers::tables::coupon;
use crate::offers::templates;
use crate::orders::ledger;
use crate::orders::tables::redemption;
use crate::platform::jobs;
use crate::platform::tables::outbox;
use crate::reporting::results;
use crate::{Database, Result};

/// Two clocks that differ by more than this disagree.
pub const TOLERATED_LEAD: TimeDelta = TimeDelta::seconds(5);
const ROWS_AT_ONCE: u64 = 5000;

/// When this process first saw each hold that is dated in the future, by the clock that cannot be set.
#[derive(Clone, Default)]
pub struct HoldsAhead(Arc<Mutex<HashMap<Uuid, Instant>>>);

impl HoldsAhead {
    /// Takes each hold's id, start and end, and forgets the holds that are not among them.
    fn watched_to_their_end(&self, holds: Vec<(Uuid, DateTime<Utc>, DateTime<Utc>)>) -> Vec<Uuid> {
        let mut first_seen = self.0.lock();
        let earlier = std::mem::take(&mut *first_seen);
        let mut over = Vec::new();
        for (id, created_at, expires_at) in holds {
            let since = earlier.get(&id).copied().unwrap_or_else(Instant::now);
            first_seen.insert(id, since);
            if since.elapsed() >= (expires_at - created_at).to_std().unwrap_or_default() {
                over.push(id);
            }
        }
        over
    }
}

/// The least that this process's clock can be ahead of the database's, or behind it. SQLite has no clock of its own.
pub async fn lead_over_database(db: &Database) -> Result<TimeDelta> {
    let asked = db.now();
    if !sql::is_postgres(db) {
        return Ok(TimeDelta::zero());
    }
    let time = ledger::database_time(db).await?;
    Ok(time.clamp(asked, db.now().max(asked)) - time)
}

/// It does nothing unless this process's clock agrees with the database's.
pub async fn undo_times_ahead(db: &Database, holds: &HoldsAhead) -> Result<()> {
    if lead_over_database(db).await?.abs() > TOLERATED_LEAD {
        return Ok(());
    }
    let (ahead, only) = (db.now() + FAR_AHEAD, |rows: Expr| Condition::all().add(rows));
    bring_back::<outbox::Entity>(db, Condition::all(), outbox::Column::AvailableAt).await?;
    // A receiver may ask for a long pause, so only one that was asked for in the future is wrong.
    let failed_ahead = only(webhook::Column::LastErrorAt.gt(ahead));
    bring_back::<webhook::Entity>(db, failed_ahead, webhook::Column::PausedUntil).await?;
    let scheduled_ahead = only(webhook_retry::Column::ScheduledAt.gt(ahead));
    bring_back::<webhook_retry::Entity>(db, scheduled_ahead, webhook_retry::Column::DueAt).await?;
    // After the webhooks, whose jobs then find the right times.
    jobs::bring_back_times_ahead(db).await?;
    end_holds_made_after(db, ahead, holds).await?;
    start_coupons_issued_after(db, ahead).await?;
    bring_seal_back(db).await
}

async fn bring_seal_back(db: &Database) -> Result<()> {
    if !ledger::seal_is_far_ahead(db).await? {
        return Ok(());
    }
    let bring_back = |txn| async move {
        let Some((now, first_ahead)) = ledger::bring_seal_back(&txn).await? else { return Ok(None) };
        results::start_again_if_past(&txn, now).await?;
        Ok(Some(first_ahead.to_rfc3339_opts(SecondsFormat::Secs, true)))
    };
    if let Some(from) = db.write(bring_back).await? {
        tracing::warn!(%from, "a clock ran ahead; ledger entries that it dated are only listed by asking for this `from`");
    }
    Ok(())
}

/// Sets `time` to now in those of the rows where it is far ahead.
async fn bring_back<E: EntityTrait>(db: &Database, rows: Condition, time: E::Column) -> Result<()> {
    let ahead = &rows.add(time.gt(db.now() + FAR_AHEAD));
    if sql::reaches(db, E::find().filter(ahead.clone()), 1).await? {
        let update = || E::update_many().filter(ahead.clone()).col_expr(time, Expr::val(db.now()));
        db.write(|txn| async move { Ok(update().exec(&txn).await?) }).await?;
    }
    Ok(())
}

/// A hold ends once it has been watched for as long as it was to last, which is right whichever way the clock erred.
async fn end_holds_made_after(db: &Database, time: DateTime<Utc>, seen: &HoldsAhead) -> Result<()> {
    use redemption::{Column, Entity};
    // The status is written out, so that the partial index matches.
    let held = || Expr::cust("status = 'held'");
    let ahead = Entity::find().filter(held()).filter(Column::ExpiresAt.gt(time)).filter(Column::CreatedAt.gt(time));
    let times = ahead.select_only().columns([Column::Id, Column::CreatedAt, Column::ExpiresAt]);
    let holds = times.order_by_asc(Column::ExpiresAt).limit(ROWS_AT_ONCE).into_tuple().all(db).await?;

    let over = seen.watched_to_their_end(holds);
    if !over.is_empty() {
        let over = Condition::all().add(held()).add(sql::any_of(db, Column::Id, over));
        bring_back::<Entity>(db, over, Column::ExpiresAt).await?;
    }
    Ok(())
}

async fn start_coupons_issued_after(db: &Database, time: DateTime<Utc>) -> Result<()> {
    use coupon::{Column, Entity};
    let ahead = Entity::find().filter(Column::Id.gt(ledger::first_id_at(time))).filter(Column::ValidFrom.gt(time));
    let template_ids =
        ahead.clone().select_only().column(Column::TemplateId).distinct().into_tuple::<Uuid>().all(db).await?;
    let Some(template_ids) = sql::nonempty(template_ids.into_iter().map(TemplateId)) else { return Ok(()) };
    for (id, template) in templates::find_many(db, template_ids).await? {
        let starts_at = template.terms.starts_at;
        let waiting = &ahead.clone().filter(Column::TemplateId.eq(id.0)).filter(Column::ValidFrom.gt(starts_at));
        let start = |txn| async move {
            let some = locking::rows(&txn, waiting.clone().limit(ROWS_AT_ONCE), Some(LockBehavior::SkipLocked)).await?;
            let update = Entity::update_many().filter(sql::any_id(&txn, Column::Id, some.iter().map(|row| row.id)));
            Ok(update.col_expr(Column::ValidFrom, Expr::val(starts_at)).exec(&txn).await?)
        };
        if sql::reaches(db, waiting.clone(), 1).await? {
            db.write(start).await?;
        }
    }
    Ok(())
}
