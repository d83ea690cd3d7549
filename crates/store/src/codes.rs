//! Finding promo codes, and marking the single-use ones.

use domain::code::Code;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, Select};
use uuid::Uuid;

use crate::tables::code::{Column, Entity, Model};
use crate::{Result, Txn};

/// The condition is written out, so that the partial index matches.
fn spelt(code: &Code, condition: &'static str) -> Select<Entity> {
    Entity::find().filter(Column::Code.eq(code.as_str())).filter(Expr::cust(condition))
}

/// The row that typing this code finds: one indexed read.
pub async fn find(sql: &impl ConnectionTrait, code: &Code) -> Result<Option<Model>> {
    Ok(spelt(code, "is_current").one(sql).await?)
}

/// Every code that was ever spelt like this, disabled or not.
pub async fn ids_ever_spelt(sql: &impl ConnectionTrait, code: &Code) -> Result<Vec<Uuid>> {
    let former = spelt(code, "NOT is_current").all(sql).await?;
    Ok(find(sql, code).await?.into_iter().chain(former).map(|row| row.id).collect())
}

/// Reads a code again. Under its template's lock, whether it is used cannot change afterwards.
pub async fn refresh(sql: &impl ConnectionTrait, id: Uuid) -> Result<Option<Model>> {
    Ok(Entity::find_by_id(id).one(sql).await?.filter(|code| code.is_current))
}

impl Model {
    pub fn is_single_use(&self) -> bool {
        self.batch_id.is_some()
    }
}

/// Marks a single-use code as used by a customer, or with `None` as free again. A shared code is left as it is.
pub async fn set_user(txn: &Txn, id: Uuid, customer_id: Option<&str>) -> Result<()> {
    let mark = Entity::update_many().col_expr(Column::UsedBy, Expr::val(customer_id.map(String::from)));
    mark.filter(Column::Id.eq(id)).filter(Column::BatchId.is_not_null()).exec(txn).await?;
    Ok(())
}
