//! Finds distributions that stand still. Their messages may be lost, so nothing depends on Kafka keeping one.

use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use service_kit::host::Backlog;
use store::distributions::{self, RESEND_AFTER};
use store::tables::distribution::{Column, Entity, Model};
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
    let Some(row) = sql::for_writing(still_due).one(&txn).await? else { return Ok(()) };
    if row.status.is_none() {
        return clear_abandoned_upload(&txn, &row).await;
    }
    // The version stays, so whichever of the old message and the new arrives first is the one that counts.
    let postpone = Entity::update_many().col_expr(Column::DueAt, Expr::val(store::now() + RESEND_AFTER));
    postpone.filter(Column::Id.eq(id)).exec(&txn).await?;
    distributions::queue_step(&txn, &row).await
}

async fn clear_abandoned_upload(txn: &Txn, row: &Model) -> store::Result<()> {
    use distribution_chunk::{Column, Entity as Chunks};
    let of_upload = Column::DistributionId.eq(row.id);
    let some =
        Chunks::find().select_only().column(Column::Number).filter(of_upload.clone()).limit(CHUNKS_DELETED_AT_ONCE);
    let deleted =
        Chunks::delete_many().filter(of_upload).filter(Column::Number.in_subquery(some.into_query())).exec(txn).await?;
    if deleted.rows_affected < CHUNKS_DELETED_AT_ONCE {
        Entity::delete_by_id(row.id).exec(txn).await?;
    }
    Ok(())
}
