//! Batches of single-use codes that are not all generated yet.

use domain::code_pattern::CodePattern;
use domain::id::{CodeBatchId, TemplateId};
use sea_orm::sea_query::{Expr, LockBehavior, LockType};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select, Value};
use uuid::Uuid;

use crate::Reader;
use crate::Result;
use crate::Txn;
use crate::tables::code_batch::{Column, Entity};
use db::sql;

/// Written out, so that the partial index matches.
const UNFINISHED: &str = "generated < requested";
const SHOPS_AT_ONCE: u64 = 20;

/// A batch that this transaction has locked.
pub struct UnfinishedBatch {
    id: CodeBatchId,
    pub template_id: TemplateId,
    requested: i64,
    generated: i64,
    pub pattern: CodePattern,
}

impl UnfinishedBatch {
    pub fn codes_missing(&self) -> i64 {
        self.requested - self.generated
    }
}

fn unfinished() -> Select<Entity> {
    Entity::find().filter(Expr::cust(UNFINISHED))
}

/// One batch of each shop, so that shops take turns. It is the one that has the fewest codes so far, so that a small
/// batch never waits for a large one.
pub async fn next_batches(sql: &impl Reader, except: &[CodeBatchId]) -> Result<Vec<CodeBatchId>> {
    const RANK_IN_SHOP: &str =
        "row_number() OVER (PARTITION BY (SELECT shop_id FROM templates WHERE id = template_id) ORDER BY generated)";
    let batches = unfinished().filter(sql::no_id(sql, Column::Id, except)).select_only().column(Column::Id);
    let ranked = batches.expr_as(Expr::cust(RANK_IN_SHOP), "rank_in_shop").order_by_asc(Expr::cust("rank_in_shop"));
    let ranked: Vec<(Uuid, i64)> =
        ranked.order_by_asc(Column::Generated).limit(SHOPS_AT_ONCE).into_tuple().all(sql).await?;
    Ok(ranked.into_iter().filter(|(_, rank)| *rank == 1).map(|(id, _)| id.into()).collect())
}

/// False if it had finished already.
pub async fn cancel(txn: &Txn, id: CodeBatchId) -> Result<bool> {
    let cancel = Entity::update_many()
        .col_expr(Column::RequestedBeforeCancelling, Column::Requested.into_expr())
        .col_expr(Column::Requested, Column::Generated.into_expr());
    Ok(cancel.filter(Column::Id.eq(id.0)).filter(Expr::cust(UNFINISHED)).exec(txn).await?.rows_affected > 0)
}

/// `None` if another process is working on the batch, or has finished it.
pub async fn try_lock(txn: &Txn, id: CodeBatchId) -> Result<Option<UnfinishedBatch>> {
    let free =
        unfinished().filter(Column::Id.eq(id.0)).lock_with_behavior(LockType::NoKeyUpdate, LockBehavior::SkipLocked);
    Ok(free.one(txn).await?.map(|row| UnfinishedBatch {
        id,
        template_id: row.template_id.into(),
        requested: row.requested,
        generated: row.generated,
        pattern: CodePattern { prefix: row.prefix, length: row.length },
    }))
}

/// A code that any shop has already is left out, and a later step makes up for it. One that is being added at the same
/// moment breaks the unique index, which makes [`crate::Database::write`] run its work again.
pub async fn add_codes(txn: &Txn, batch: UnfinishedBatch, mut codes: Vec<String>) -> Result<()> {
    // In order, they reach each page of the index once.
    codes.sort_unstable();
    codes.dedup();
    let ids: Vec<Uuid> = codes.iter().map(|_| txn.new_id()).collect();

    let mut values: Vec<Value> = vec![batch.template_id.0.into(), batch.id.0.into(), txn.now().into()];
    let text = if sql::is_postgres(txn) {
        values.extend([ids.into(), codes.into()]);
        include_str!("insert_generated.postgres.sql")
    } else {
        values.push(serde_json::to_string(&ids.iter().zip(&codes).collect::<Vec<_>>())?.into());
        include_str!("insert_generated.sqlite.sql")
    };
    let generated = batch.generated + txn.execute_raw(sql::statement(txn, text, values)).await?.rows_affected() as i64;
    let progress = Entity::update_many().col_expr(Column::Generated, Expr::val(generated));
    progress.filter(Column::Id.eq(batch.id.0)).exec(txn).await?;
    Ok(())
}
