//! What a merchant does with codes: choosing one, disabling one, and asking for a batch.

use chrono::{DateTime, Utc};
use db::shards::locking;
use db::sql;
use domain::Refusal;
use domain::id::{CodeBatchId, CodeId, TemplateId};
use domain::offers::code::{CodeRecord, Referral};
use domain::offers::code_pattern::{CodeCount, CodePattern};
use domain::offers::promo_code::{CodeBatch, PromoCode};
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, QueryFilter, QuerySelect, Select};

use super::generate::batch_from_row;
use super::texts::{self, NewCode};
use super::{from_row, generate};
use crate::offers::tables::code::{Column, Entity};
use crate::offers::tables::code_batch;
use crate::offers::{announce, templates};
use crate::platform::jobs::AT_ONCE;
use crate::{Error, Reader, Result, Txn, paging};

pub async fn insert_chosen(
    txn: &Txn,
    template: &Template,
    code: NewCode,
    referral: Option<Referral>,
) -> Result<CodeRecord> {
    texts::lock(txn).await?;
    let clashes = texts::clashes(txn, template, vec![code.code.key()]).await?;
    if !clashes.taken.is_empty() {
        return Err(Refusal::CodeTaken.into());
    }
    let mut row = texts::prepare(txn, template, vec![code], clashes).await?.pop().ok_or(DbErr::RecordNotInserted)?;
    (row.automation_id, row.advocate_id) = referral.map(|it| (it.automation_id.0, it.advocate_id)).unzip();
    sql::insert(txn, [row.clone()]).await?;
    let code = from_row(row);
    announce::of_codes(txn, "code.created", code.id, &PromoCode::new(code.clone(), 0, txn.now()), template.id).await?;
    Ok(code)
}

/// Reads a code, and keeps every other writer off it until the transaction ends.
pub async fn lock(txn: &Txn, id: CodeId) -> Result<CodeRecord> {
    locking::rows(txn, Entity::find_by_id(id.0), None).await?.pop().map(from_row).ok_or(Error::NotFound("code"))
}

/// The code, and then the rows from which version 0.2.0 copied it when it replaced their templates, newest first.
pub async fn with_predecessors(sql: &impl Reader, id: CodeId) -> Result<Vec<CodeRecord>> {
    let (mut codes, mut next) = (Vec::new(), Some(id.0));
    while let Some(id) = next {
        let row = Entity::find_by_id(id).one(sql).await?.ok_or(Error::NotFound("code"))?;
        next = row.handed_from;
        codes.push(from_row(row));
    }
    Ok(codes)
}

/// Typing the code stops finding it, and its text is free for another. It counts as disabled in the templates that
/// handed it over too, so that no refund restores what it issued there.
pub async fn disable(txn: &Txn, id: CodeId) -> Result<()> {
    let ids = with_predecessors(txn, id).await?.into_iter().map(|code| code.id.0);
    let stop = Entity::update_many().col_expr(Column::IsCurrent, Expr::val(false));
    stop.col_expr(Column::IsTakenOver, Expr::val(false)).filter(Column::Id.is_in(ids)).exec(txn).await?;
    let code = super::search::view(txn, vec![lock(txn, id).await?]).await?.pop().ok_or(Error::NotFound("code"))?;
    announce::of_codes(txn, "code.disabled", id, &code, code.template_id).await
}

/// Records the request. The distribution service generates the codes.
pub async fn insert_batch(
    txn: &Txn,
    template_id: TemplateId,
    count: CodeCount,
    pattern: CodePattern,
    expires_at: Option<DateTime<Utc>>,
) -> Result<CodeBatch> {
    texts::lock(txn).await?;
    let alike = code_batch::Entity::find()
        .filter(code_batch::Column::Prefix.eq(&pattern.prefix))
        .filter(code_batch::Column::Length.eq(pattern.length));
    pattern.check_hard_to_guess(sum_requested(txn, alike).await? + count.get())?;
    let CodePattern { prefix, length } = pattern;
    let (id, created_at) = (txn.new_id(), txn.now());
    let row = code_batch::Model {
        id,
        template_id: template_id.0,
        requested: count.get(),
        requested_before_cancelling: None,
        generated: 0,
        prefix,
        length,
        expires_at,
        created_at,
    };
    sql::insert(txn, [row.clone()]).await?;
    templates::enqueue_for(txn, template_id, generate::JOB, id, AT_ONCE).await?;
    let batch = batch_from_row(row);
    announce::of_codes(txn, "code_batch.created", id, &batch, template_id).await.map(|()| batch)
}

pub async fn find_batch(sql: &impl Reader, id: CodeBatchId) -> Result<Option<CodeBatch>> {
    Ok(code_batch::Entity::find_by_id(id.0).one(sql).await?.map(batch_from_row))
}

/// A page of some templates' batches, newest first.
pub async fn list_batches(
    sql: &impl Reader,
    owners: &[TemplateId],
    cursor: Option<CodeBatchId>,
    limit: Limit,
) -> Result<Page<CodeBatch>> {
    let batches = batches_of(sql, owners);
    Ok(paging::newest_first(sql, batches, code_batch::Column::Id, cursor.map(Into::into), limit)
        .await?
        .map(batch_from_row))
}

/// How many single-use codes some templates have been asked for in all.
pub async fn count_requested(sql: &impl Reader, owners: &[TemplateId]) -> Result<i64> {
    sum_requested(sql, batches_of(sql, owners)).await
}

async fn sum_requested(sql: &impl Reader, batches: Select<code_batch::Entity>) -> Result<i64> {
    let total = batches.select_only().expr(Expr::cust("CAST(coalesce(sum(requested), 0) AS bigint)"));
    Ok(total.into_tuple().one(sql).await?.unwrap_or_default())
}

/// How many of some templates' codes are still to be generated.
pub async fn count_pending(sql: &impl Reader, owners: &[TemplateId]) -> Result<i64> {
    let batches = batches_of(sql, owners).filter(Expr::cust("generated < requested")).all(sql).await?;
    Ok(batches.iter().map(|batch| batch.requested - batch.generated).sum())
}

fn batches_of(sql: &impl Reader, owners: &[TemplateId]) -> Select<code_batch::Entity> {
    code_batch::Entity::find().filter(sql::any_id(sql, code_batch::Column::TemplateId, owners.iter().copied()))
}
