//! What a clock that ran ahead leaves behind: leases and holds that would not end, coupons that would not start, and a
//! ledger that would stay in the future.

use chrono::{DateTime, TimeDelta, Utc};
use domain::distribution::DistributionStatus::{Revoking, Running};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use crate::tables::{coupon, distribution, event_log_mark, outbox, redemption, webhook, webhook_retry};
use crate::{Database, Result, ledger, sql};

/// Longer than any lease. A right clock never dates a row's creation this far ahead.
pub const FAR_AHEAD: TimeDelta = TimeDelta::minutes(10);
const COUPONS_AT_ONCE: u64 = 5000;

/// The least that this process's clock can be ahead of the database's, or behind it. SQLite has no clock of its own.
pub async fn lead_over_database(db: &Database) -> Result<TimeDelta> {
    let asked = crate::now();
    if !sql::is_postgres(db) {
        return Ok(TimeDelta::zero());
    }
    let time = ledger::database_time(db).await?;
    Ok(time.clamp(asked, crate::now().max(asked)) - time)
}

/// Only for a process whose clock agrees with the database's.
pub async fn undo_times_ahead(db: &Database) -> Result<()> {
    let (now, ahead) = (crate::now(), crate::now() + FAR_AHEAD);
    let (all, only) = (Condition::all, |rows: Expr| Condition::all().add(rows));
    bring_back::<outbox::Entity>(db, all(), outbox::Column::AvailableAt, now).await?;
    bring_back::<event_log_mark::Entity>(db, all(), event_log_mark::Column::LeasedUntil, now).await?;
    bring_back::<webhook::Entity>(db, all(), webhook::Column::FreeAt, now).await?;
    // A receiver may ask for a long pause, so only one that was asked for in the future is wrong.
    let failed_ahead = only(webhook::Column::LastErrorAt.gt(ahead));
    bring_back::<webhook::Entity>(db, failed_ahead, webhook::Column::PausedUntil, now).await?;
    let failed_ahead = only(webhook_retry::Column::FirstFailedAt.gt(ahead));
    bring_back::<webhook_retry::Entity>(db, failed_ahead, webhook_retry::Column::DueAt, now).await?;
    let under_way = only(distribution::Column::Status.is_in([Running.as_ref(), Revoking.as_ref()]));
    bring_back::<distribution::Entity>(db, under_way, distribution::Column::DueAt, now).await?;
    // Its shopper may still be paying. The status is written out, so that the partial index matches.
    let held_ahead = only(Expr::cust("status = 'held'")).add(redemption::Column::CreatedAt.gt(ahead));
    bring_back::<redemption::Entity>(db, held_ahead, redemption::Column::ExpiresAt, ahead).await?;
    start_coupons_issued_after(db, ahead).await?;
    ledger::bring_seal_back(db).await
}

/// Changes the rows whose `time` is far ahead.
async fn bring_back<E: EntityTrait>(db: &Database, rows: Condition, time: E::Column, to: DateTime<Utc>) -> Result<()> {
    let ahead = &rows.add(time.gt(crate::now() + FAR_AHEAD));
    if sql::reaches(db, E::find().filter(ahead.clone()), 1).await? {
        let update = || E::update_many().filter(ahead.clone()).col_expr(time, Expr::val(to));
        db.write(|txn| async move { Ok(update().exec(&txn).await?) }).await?;
    }
    Ok(())
}

async fn start_coupons_issued_after(db: &Database, time: DateTime<Utc>) -> Result<()> {
    use coupon::{Column, Entity};
    const TEMPLATES_START: &str = "(SELECT starts_at FROM templates WHERE templates.id = template_id)";
    let waiting = &Entity::find()
        .filter(Column::Id.gt(ledger::first_id_at(time)))
        .filter(Column::ValidFrom.gt(time))
        .filter(Expr::cust(format!("valid_from > {TEMPLATES_START}")));
    if sql::reaches(db, waiting.clone(), 1).await? {
        let start = |txn| async move {
            let some =
                sql::for_writing_if_free(waiting.clone()).select_only().column(Column::Id).limit(COUPONS_AT_ONCE);
            let update = Entity::update_many().filter(sql::any_selected(&txn, Column::Id, some.into_query()));
            Ok(update.col_expr(Column::ValidFrom, Expr::cust(TEMPLATES_START)).exec(&txn).await?)
        };
        db.write(start).await?;
    }
    Ok(())
}
