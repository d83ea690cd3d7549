//! Finding a merchant's codes.

use domain::code::CodeRecord;
use domain::id::{CodeBatchId, CodeId, TemplateId};
use domain::page::{Limit, Page};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use uuid::Uuid;

use super::from_row;
use crate::tables::code::{Column, Entity};
use crate::{Reader, Result, ShopScope, sql, templates};

/// It always names a template, and the caller has checked whose that is.
pub struct Filter {
    pub template_id: TemplateId,
    pub batch_id: Option<CodeBatchId>,
    pub ids: Option<Vec<CodeId>>,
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
        .apply_if(filter.ids.as_ref(), |select, ids| select.filter(Column::Id.is_in(ids.iter().map(|id| id.0))));
    Ok(sql::newest_first(sql, codes, Column::Id, cursor.map(Into::into), limit).await?.map(from_row))
}

/// Those of the codes that belong to a template in the scope.
pub async fn keep_in_scope(sql: &impl Reader, scope: ShopScope<'_>, ids: &[CodeId]) -> Result<Vec<CodeId>> {
    let in_scope = Entity::find()
        .select_only()
        .column(Column::Id)
        .filter(Column::Id.is_in(ids.iter().map(|id| id.0)))
        .filter(Column::TemplateId.in_subquery(templates::search::ids_in(scope)));
    Ok(in_scope.into_tuple::<Uuid>().all(sql).await?.into_iter().map(CodeId).collect())
}
