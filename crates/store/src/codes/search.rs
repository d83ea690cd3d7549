//! Finding a merchant's codes.

use domain::code::{CodePrefix, CodeRecord};
use domain::id::{CodeBatchId, CodeId, TemplateId};
use domain::page::{Limit, Page};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QueryTrait};

use super::from_row;
use crate::tables::code::{Column, Entity};
use crate::{Reader, Result, ShopScope, sql, templates};

/// It always names a template, and the caller has checked whose that is.
pub struct Filter {
    pub template_id: TemplateId,
    pub batch_id: Option<CodeBatchId>,
    pub ids: Option<Vec<CodeId>>,
    pub single_use: Option<bool>,
    pub prefix: Option<CodePrefix>,
}

/// A page of codes, newest first.
pub async fn list(
    sql: &impl Reader,
    filter: &Filter,
    cursor: Option<CodeId>,
    limit: Limit,
) -> Result<Page<CodeRecord>> {
    let codes = Entity::find()
        .filter(Column::TemplateId.eq(filter.template_id.0))
        .apply_if(filter.batch_id, |select, batch| select.filter(Column::BatchId.eq(batch.0)))
        .apply_if(filter.ids.as_ref(), |select, ids| select.filter(Column::Id.is_in(ids.iter().map(|id| id.0))))
        .apply_if(filter.single_use, |select, single_use| {
            select.filter(if single_use { Column::BatchId.is_not_null() } else { Column::BatchId.is_null() })
        })
        .apply_if(filter.prefix.as_ref(), |select, prefix| select.filter(starting_with(prefix)));
    Ok(sql::newest_first(sql, codes, Column::Id, cursor.map(Into::into), limit).await?.map(from_row))
}

/// Current and former codes each have an index, and each half of this condition matches one.
fn starting_with(prefix: &CodePrefix) -> Expr {
    let range = || Column::Code.between(prefix.as_str().to_owned(), format!("{}{}", prefix.as_str(), char::MAX));
    range().and(Expr::cust("is_current")).or(range().and(Expr::cust("NOT is_current")))
}

/// Those of the codes that belong to a template in the scope, newest first.
pub async fn in_scope(sql: &impl Reader, scope: ShopScope<'_>, ids: &[CodeId]) -> Result<Vec<CodeRecord>> {
    let in_scope = Entity::find()
        .filter(Column::Id.is_in(ids.iter().map(|id| id.0)))
        .filter(Column::TemplateId.in_subquery(templates::search::ids_in(scope)));
    Ok(in_scope.order_by_desc(Column::Id).all(sql).await?.into_iter().map(from_row).collect())
}
