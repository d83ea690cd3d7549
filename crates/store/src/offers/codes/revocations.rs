//! Revoking the unused coupons of a code, a few at a time.

use std::collections::HashMap;

use db::sql;
use domain::id::{CodeId, CouponId};
use domain::offers::code::CodeRecord;
use domain::offers::coupon::RevocationCause;
use domain::offers::promo_code::{BatchStatus, CodeRevocation};
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::Expr;
use sea_orm::{
    ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};
use uuid::Uuid;

use super::manage;
use crate::offers::coupons::revoke;
use crate::offers::tables::code_revocation::{Column, Entity, Model};
use crate::offers::tables::coupon;
use crate::offers::templates;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Error, Reader, Result, Txn};

/// Its subject is the code.
pub const JOB: Kind = Kind("revoke_coupons_of_codes");
const COUPONS_PER_STEP: u64 = 2000;

/// Records the request, for the distribution service to carry out. The code must be locked, and disabled. What it issued
/// in the templates that handed it over is revoked too.
pub async fn insert(txn: &Txn, id: CodeId) -> Result<CodeRevocation> {
    let codes = manage::with_predecessors(txn, id).await?;
    let begun = of_codes(txn, codes.iter().map(|code| code.id).collect()).await?;
    let row = |code: &CodeRecord| Model {
        code_id: code.id.0,
        template_id: code.template_id.0,
        last_coupon_id: None,
        revoked: 0,
        held: 0,
        finished_at: None,
        created_at: txn.now(),
    };
    let rows: Vec<Model> = codes.iter().filter(|code| !begun.contains_key(&code.id)).map(row).collect();
    sql::insert(txn, rows.clone()).await?;
    for row in rows {
        templates::enqueue_for(txn, row.template_id.into(), JOB, row.code_id, AT_ONCE).await?;
    }
    find(txn, id).await?.ok_or(Error::NotFound("revocation"))
}

/// A code's revocation, with its work in the templates that handed the code over.
pub async fn find(sql: &impl Reader, id: CodeId) -> Result<Option<CodeRevocation>> {
    let Some(own) = of_codes(sql, vec![id]).await?.remove(&id) else { return Ok(None) };
    let earlier = manage::with_predecessors(sql, id).await?.into_iter().skip(1).map(|code| code.id).collect();
    Ok(Some(of_codes(sql, earlier).await?.into_values().fold(own, |sum, part| CodeRevocation {
        status: if part.status == BatchStatus::Running { part.status } else { sum.status },
        revoked: sum.revoked + part.revoked,
        held: sum.held + part.held,
        ..sum
    })))
}

/// The revocations of those of the codes that have one.
pub async fn of_codes(sql: &impl Reader, ids: Vec<CodeId>) -> Result<HashMap<CodeId, CodeRevocation>> {
    let rows = Entity::find().filter(sql::any_id(sql, Column::CodeId, ids)).all(sql).await?;
    Ok(rows.into_iter().map(|row| (row.code_id.into(), from_row(row))).collect())
}

/// Revokes the next few coupons. Says whether more may remain.
pub async fn advance(txn: &Txn, id: CodeId) -> Result<bool> {
    let unfinished = Entity::find_by_id(id.0).filter(Column::FinishedAt.is_null());
    let Some(row) = sql::for_writing(unfinished).one(txn).await? else { return Ok(false) };
    // Under the template's lock, every coupon that the code issued before it was disabled has been committed.
    templates::lock(txn, row.template_id.into()).await?;
    let ids = next_coupons(txn, &row).await?;
    let coupons = revoke::lock(txn, ids.clone()).await?;
    let changed = revoke::revoke_in_campaign(txn, &coupons, RevocationCause::CodeRevoked).await?;
    // For a refund that read the code just before it was disabled.
    revoke::bar_from_restoring(txn, &coupons).await?;
    let held = changed.iter().filter(|coupon| coupon.takes_stock()).count() as i64;
    let mut progress = row.clone().into_active_model();
    progress.revoked = Set(row.revoked + changed.len() as i64 - held);
    progress.held = Set(row.held + held);
    progress.last_coupon_id = Set(ids.last().map(|id| id.0).or(row.last_coupon_id));
    progress.finished_at = Set(((ids.len() as u64) < COUPONS_PER_STEP).then(|| txn.now()));
    Ok(progress.update(txn).await?.finished_at.is_none())
}

async fn next_coupons(txn: &Txn, revocation: &Model) -> Result<Vec<CouponId>> {
    use coupon::Column::{Id, SourceId};
    // Written out, so that the partial index matches.
    let issued = coupon::Entity::find().filter(Expr::cust("source = 'code'")).filter(SourceId.eq(revocation.code_id));
    let next = issued.apply_if(revocation.last_coupon_id, |select, last| select.filter(Id.gt(last))).order_by_asc(Id);
    let ids: Vec<Uuid> = next.select_only().column(Id).limit(COUPONS_PER_STEP).into_tuple().all(txn).await?;
    Ok(ids.into_iter().map(CouponId).collect())
}

fn from_row(row: Model) -> CodeRevocation {
    CodeRevocation {
        code_id: row.code_id.into(),
        template_id: row.template_id.into(),
        status: if row.finished_at.is_some() { BatchStatus::Completed } else { BatchStatus::Running },
        revoked: row.revoked,
        held: row.held,
        created_at: row.created_at,
    }
}
