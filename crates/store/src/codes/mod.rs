//! Finding promo codes, and marking the single-use ones.

pub mod generate;
pub mod manage;
pub mod revocations;
pub mod search;

use domain::code::{Code, CodeRecord, TypedCode};
use domain::id::CodeId;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};

use crate::tables::code::{Column, Entity, Model};
use crate::{Reader, Result, Txn, sql};

/// The rows that typing these codes finds. The condition is written out, so that the partial index matches.
pub(crate) fn select_current(sql: &impl Reader, codes: Vec<String>) -> Select<Entity> {
    Entity::find().filter(sql::any_of(sql, Column::Code, codes)).filter(Expr::cust("is_current"))
}

/// The code that typing this finds: one indexed read.
pub async fn find(sql: &impl Reader, code: &Code) -> Result<Option<CodeRecord>> {
    Ok(select_current(sql, vec![code.as_str().to_owned()]).one(sql).await?.map(from_row))
}

/// Those of the typed codes that exist.
pub async fn find_typed(sql: &impl Reader, typed: &[TypedCode]) -> Result<Vec<CodeRecord>> {
    let Some(texts) = texts_of(typed) else { return Ok(Vec::new()) };
    Ok(select_current(sql, texts).all(sql).await?.into_iter().map(from_row).collect())
}

/// `None` if none of them could be a code.
pub(crate) fn texts_of<'a>(typed: impl IntoIterator<Item = &'a TypedCode>) -> Option<Vec<String>> {
    sql::nonempty(typed.into_iter().filter_map(|typed| Some(typed.code()?.as_str().to_owned())))
}

/// Every code that has ever had this text, disabled or not.
pub async fn ids_with_text(sql: &impl Reader, code: &Code) -> Result<Vec<CodeId>> {
    let former = Entity::find().filter(Column::Code.eq(code.as_str())).filter(Expr::cust("NOT is_current"));
    let former = former.all(sql).await?.into_iter().map(from_row);
    Ok(find(sql, code).await?.into_iter().chain(former).map(|code| code.id).collect())
}

/// Reads a code again. Under its template's lock, whether it is used cannot change afterwards.
pub async fn find_current(sql: &impl Reader, id: CodeId) -> Result<Option<CodeRecord>> {
    Ok(Entity::find_by_id(id.0).one(sql).await?.filter(|code| code.is_current).map(from_row))
}

/// Marks a single-use code as used by a customer.
pub async fn mark_used(txn: &Txn, id: CodeId, customer_id: &str) -> Result<()> {
    let mark = Entity::update_many().col_expr(Column::UsedBy, Expr::val(customer_id));
    mark.filter(Column::Id.eq(id.0)).filter(Column::BatchId.is_not_null()).exec(txn).await?;
    Ok(())
}

pub(crate) fn from_row(row: Model) -> CodeRecord {
    CodeRecord {
        id: row.id.into(),
        template_id: row.template_id.into(),
        code: row.code,
        batch_id: row.batch_id.map(Into::into),
        used_by: row.used_by,
        is_current: row.is_current,
        is_taken_over: row.is_taken_over,
        created_at: row.created_at,
    }
}
