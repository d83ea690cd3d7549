//! Attends to distributions whose time has come: those that are due to start, those whose message may be lost, and
//! those whose rows are no longer wanted. So nothing depends on Kafka keeping a message.

use domain::distribution::DistributionStatus;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use service_kit::host::Backlog;
use store::distributions::{self, RESEND_AFTER};
use store::tables::distribution::{Column, Entity};
use store::tables::distribution_chunk;
use store::{Database, Txn, sql};
use uuid::Uuid;

const DISTRIBUTIONS_PER_SWEEP: u64 = 100;
const CHUNKS_DELETED_AT_ONCE: u64 = 50;

pub async fn sweep(db: Database) -> store::Result<Backlog> {
    let due = Entity::find().filter(Column::DueAt.lte(store::now())).order_by_asc(Column::DueAt);
    let ids: Vec<Uuid> =
        due.select_only().column(Column::Id).limit(DISTRIBUTIONS_PER_SWEEP).into_tuple().all(&db).await?;
    for id in &ids {
        db.write(|txn| attend_to(txn, *id)).await?;
    }
    Ok(Backlog::remains_if(!ids.is_empty()))
}

async fn attend_to(txn: Txn, id: Uuid) -> store::Result<()> {
    let still_due = Entity::find_by_id(id).filter(Column::DueAt.lte(store::now()));
    let Some(mut row) = sql::for_writing(still_due).one(&txn).await? else { return Ok(()) };
    match row.status.as_deref().map(str::parse).transpose()? {
        Some(DistributionStatus::Scheduled) => distributions::run(&txn, &mut row).await?,
        Some(DistributionStatus::Running | DistributionStatus::Revoking) => {
            // The version stays, so whichever of the old message and the new arrives first is the one that counts.
            let postpone = Entity::update_many().col_expr(Column::DueAt, Expr::val(store::now() + RESEND_AFTER));
            postpone.filter(Column::Id.eq(id)).exec(&txn).await?;
            distributions::queue_step(&txn, &row).await?;
        }
        // An abandoned upload, or a dry run that nobody started.
        _ if !clear_some_chunks(&txn, id).await? => {}
        None => {
            Entity::delete_by_id(id).exec(&txn).await?;
        }
        Some(_) => {
            row.due_at = None;
            distributions::save(&txn, &mut row).await?;
        }
    }
    Ok(())
}

/// Says whether all are gone.
async fn clear_some_chunks(txn: &Txn, distribution_id: Uuid) -> store::Result<bool> {
    use distribution_chunk::{Column, Entity};
    let own = Column::DistributionId.eq(distribution_id);
    let some = Entity::find().select_only().column(Column::Number).filter(own.clone()).limit(CHUNKS_DELETED_AT_ONCE);
    let deleted =
        Entity::delete_many().filter(own).filter(Column::Number.in_subquery(some.into_query())).exec(txn).await?;
    Ok(deleted.rows_affected < CHUNKS_DELETED_AT_ONCE)
}
