//! Batches of single-use codes that are not all generated yet.

use chrono::{DateTime, Utc};
use db::sql;
use domain::id::{CodeBatchId, TemplateId};
use domain::offers::code_pattern::CodePattern;
use domain::offers::promo_code::{BatchStatus, CodeBatch};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, Select, Value};
use uuid::Uuid;

use crate::offers::tables::code_batch::{Column, Entity};
use crate::platform::jobs::Kind;
use crate::{Result, Txn};

/// Its subject is the batch.
pub const JOB: Kind = Kind("generate_codes");
/// Written out, so that the partial index matches.
const UNFINISHED: &str = "generated < requested";

/// A batch that this transaction has locked.
pub struct UnfinishedBatch {
    id: CodeBatchId,
    pub template_id: TemplateId,
    requested: i64,
    generated: i64,
    pub pattern: CodePattern,
    expires_at: Option<DateTime<Utc>>,
}

impl UnfinishedBatch {
    pub fn codes_missing(&self) -> i64 {
        self.requested - self.generated
    }
}

fn unfinished() -> Select<Entity> {
    Entity::find().filter(Expr::cust(UNFINISHED))
}

/// False if it had finished already.
pub async fn cancel(txn: &Txn, id: CodeBatchId) -> Result<bool> {
    let cancel = Entity::update_many()
        .col_expr(Column::RequestedBeforeCancelling, Column::Requested.into_expr())
        .col_expr(Column::Requested, Column::Generated.into_expr());
    let was_running =
        cancel.filter(Column::Id.eq(id.0)).filter(Expr::cust(UNFINISHED)).exec(txn).await?.rows_affected > 0;
    if was_running {
        tell_of(txn, "code_batch.cancelled", id).await?;
    }
    Ok(was_running)
}

async fn tell_of(txn: &Txn, name: &str, id: CodeBatchId) -> Result<()> {
    let row = Entity::find_by_id(id.0).one(txn).await?.ok_or(crate::Error::NotFound("code_batch"))?;
    let batch = batch_from_row(row);
    crate::offers::announce::of_codes(txn, name, id, &batch, batch.template_id).await
}

/// `None` if it is finished.
pub async fn lock(txn: &Txn, id: CodeBatchId) -> Result<Option<UnfinishedBatch>> {
    Ok(sql::for_writing(unfinished().filter(Column::Id.eq(id.0))).one(txn).await?.map(|row| UnfinishedBatch {
        id,
        template_id: row.template_id.into(),
        requested: row.requested,
        generated: row.generated,
        pattern: CodePattern { prefix: row.prefix, length: row.length },
        expires_at: row.expires_at,
    }))
}

/// A code that any shop has already is left out, and a later step makes up for it. One that is being added at the same
/// moment breaks the unique index, which makes [`crate::Database::write`] run its work again.
pub async fn add_codes(txn: &Txn, batch: &mut UnfinishedBatch, mut codes: Vec<String>) -> Result<()> {
    // In order, they reach each page of the index once.
    codes.sort_unstable();
    codes.dedup();
    let ids: Vec<Uuid> = codes.iter().map(|_| txn.new_id()).collect();

    let mut values: Vec<Value> =
        vec![batch.template_id.0.into(), batch.id.0.into(), txn.now().into(), batch.expires_at.into()];
    let text = if sql::is_postgres(txn) {
        values.extend([ids.into(), codes.into()]);
        include_str!("insert_generated.postgres.sql")
    } else {
        values.push(serde_json::to_string(&ids.iter().zip(&codes).collect::<Vec<_>>())?.into());
        include_str!("insert_generated.sqlite.sql")
    };
    batch.generated += txn.execute_raw(sql::statement(txn, text, values)).await?.rows_affected() as i64;
    let progress = Entity::update_many().col_expr(Column::Generated, Expr::val(batch.generated));
    progress.filter(Column::Id.eq(batch.id.0)).exec(txn).await?;
    if batch.codes_missing() > 0 { Ok(()) } else { tell_of(txn, "code_batch.completed", batch.id).await }
}

pub(super) fn batch_from_row(row: crate::offers::tables::code_batch::Model) -> CodeBatch {
    CodeBatch {
        id: row.id.into(),
        template_id: row.template_id.into(),
        status: match row.requested_before_cancelling {
            Some(_) => BatchStatus::Cancelled,
            None if row.generated < row.requested => BatchStatus::Running,
            None => BatchStatus::Completed,
        },
        count: row.requested_before_cancelling.unwrap_or(row.requested),
        generated: row.generated,
        prefix: row.prefix,
        length: row.length,
        expires_at: row.expires_at,
        created_at: row.created_at,
    }
}
