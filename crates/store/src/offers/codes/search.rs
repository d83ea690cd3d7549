//! Finding a merchant's codes.

use std::collections::HashMap;

use db::sql;
use domain::id::{CodeBatchId, CodeId, CodeImportId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::code_text::{CodePrefix, TypedCode};
use domain::offers::promo_code::PromoCode;
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::{from_row, with_keys};
use crate::offers::tables::code::{Column, Entity};
use crate::offers::tables::coupon;
use crate::offers::templates;
use crate::{Reader, Result, ShopScope, paging};

const FEW_CODES: u64 = 1000;

/// It always names templates, and the caller has checked whose they are.
pub struct Filter {
    pub owners: Vec<TemplateId>,
    pub batch_id: Option<CodeBatchId>,
    /// For the shared codes of an import. Its single-use ones have its id as their `batch_id`.
    pub import_id: Option<CodeImportId>,
    pub ids: Option<Vec<CodeId>>,
    pub single_use: Option<bool>,
    pub prefix: Option<CodePrefix>,
    /// The customer to whom they are bound.
    pub customer_id: Option<String>,
}

/// A page of codes, newest first.
pub async fn list(
    sql: &impl Reader,
    filter: &Filter,
    cursor: Option<CodeId>,
    limit: Limit,
) -> Result<Page<CodeRecord>> {
    let own = filter.customer_id.as_ref().map(|id| Column::CustomerId.eq(id));
    let mut codes = Entity::find();
    for condition in own.into_iter().chain(filter.prefix.as_ref().map(starting_with)) {
        codes = codes.filter(by_id_if_few(sql, condition).await?);
    }
    let codes = codes
        .apply_if(filter.batch_id, |select, batch| select.filter(Column::BatchId.eq(batch.0)))
        .apply_if(filter.import_id, |select, id| {
            select.filter(Expr::cust("batch_id IS NULL")).filter(Column::ImportId.eq(id.0))
        })
        .apply_if(filter.ids.as_ref(), |select, ids| select.filter(sql::any_id(sql, Column::Id, ids.iter().copied())))
        .apply_if(filter.single_use, |select, single_use| {
            let is_shared = Expr::cust("batch_id IS NULL AND coalesce(max_uses, 0) <> 1");
            select.filter(if single_use { is_shared.not() } else { is_shared })
        });
    // One template at a time, since the index gives only one's codes in order.
    let mut rows = Vec::new();
    for id in &filter.owners {
        let own = codes.clone().filter(Column::TemplateId.eq(id.0));
        rows.extend(paging::newest_after(own, Column::Id, cursor.map(Into::into), limit).all(sql).await?);
        rows.sort_unstable_by_key(|row| std::cmp::Reverse(row.id));
        rows.truncate(limit.rows_to_fetch() as usize);
    }
    Ok(Page::new(rows, limit, |row| row.id).map(from_row))
}

/// For a condition that has an index of its own. A planner would rather go through a template's codes in order, which is only
/// quick if many of them meet it.
async fn by_id_if_few(sql: &impl Reader, condition: Expr) -> Result<Expr> {
    let meeting = Entity::find().filter(condition.clone()).select_only().column(Column::Id);
    let ids: Vec<Uuid> = meeting.limit(FEW_CODES + 1).into_tuple().all(sql).await?;
    Ok(if ids.len() as u64 > FEW_CODES { condition } else { sql::any_id(sql, Column::Id, ids) })
}

/// Current and former codes each have an index, and each half of this condition matches one.
fn starting_with(prefix: &CodePrefix) -> Expr {
    let range = || Column::Code.between(prefix.as_str().to_owned(), format!("{}{}", prefix.as_str(), char::MAX));
    range().and(Expr::cust("is_current")).or(range().and(Expr::cust("NOT is_current")))
}

/// Those of the codes that belong to a template in the scope, newest first.
pub async fn in_scope(sql: &impl Reader, scope: ShopScope<'_>, ids: &[CodeId]) -> Result<Vec<CodeRecord>> {
    let codes = Entity::find().filter(sql::any_id(sql, Column::Id, ids.iter().copied()));
    let in_scope = templates::narrow_to(sql, scope, codes, Column::TemplateId).await?;
    Ok(in_scope.order_by_desc(Column::Id).all(sql).await?.into_iter().map(from_row).collect())
}

/// Every code that the text means in any shop, disabled or not.
pub async fn ids_with_text(sql: &impl Reader, typed: &TypedCode) -> Result<Vec<CodeId>> {
    let mut ids: Vec<Uuid> = Vec::new();
    for key in typed.keys() {
        for is_current in [true, false] {
            ids.extend(
                with_keys(sql, vec![key.clone()], is_current)
                    .select_only()
                    .column(Column::Id)
                    .into_tuple::<Uuid>()
                    .all(sql)
                    .await?,
            );
        }
        if !ids.is_empty() {
            break;
        }
    }
    Ok(ids.into_iter().map(CodeId).collect())
}

/// Codes as their merchant sees them, with their uses.
pub async fn view(sql: &impl Reader, codes: Vec<CodeRecord>) -> Result<Vec<PromoCode>> {
    let mut counts = HashMap::<Uuid, i64>::new();
    if let Some(ids) = sql::nonempty(codes.iter().filter(|code| code.uses_left().is_none()).map(|code| code.id)) {
        let issued = coupon::Entity::find().filter(Expr::cust("source = 'code'")).filter(sql::any_id(
            sql,
            coupon::Column::SourceId,
            ids,
        ));
        let counted = issued
            .select_only()
            .column(coupon::Column::SourceId)
            .expr(Expr::cust("count(*)"))
            .group_by(coupon::Column::SourceId);
        counts.extend(counted.into_tuple::<(Uuid, i64)>().all(sql).await?);
    }
    Ok(codes
        .into_iter()
        .map(|code| (counts.get(&code.id.0).copied(), code))
        .map(|(count, code)| PromoCode::new(code, count.unwrap_or(0), sql.now()))
        .collect())
}
