//! Which account a guest's coupons from distributions went to. Files and reports go on naming the guest.

use db::sql;
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter};

use crate::files::tables::merged_customer::{Column, Entity, Model};
use crate::{Reader, Result, Txn};

/// The guest may have been the account of an earlier merge.
pub(crate) async fn record(txn: &Txn, guest: &str, account: &str) -> Result<()> {
    let earlier = Entity::find().filter(Column::MergedInto.eq(guest)).all(txn).await?;
    let guests = earlier.into_iter().map(|row| row.customer_id).chain([guest.to_owned()]);
    let rows = guests.map(|customer_id| Model { customer_id, merged_into: account.to_owned() }.into_active_model());
    let once = OnConflict::columns([Column::CustomerId, Column::MergedInto]).do_nothing().to_owned();
    Entity::insert_many(rows).on_conflict(once).exec_without_returning(txn).await?;
    Ok(())
}

pub(crate) async fn forget(txn: &Txn, customer_id: &str) -> Result<()> {
    let naming = Column::CustomerId.eq(customer_id).or(Column::MergedInto.eq(customer_id));
    Entity::delete_many().filter(naming).exec(txn).await?;
    Ok(())
}

pub(crate) async fn accounts_of(sql: &impl Reader, customers: &[&str]) -> Result<Vec<String>> {
    let guests = sql::any_of(sql, Column::CustomerId, customers.iter().map(|id| (*id).to_owned()).collect::<Vec<_>>());
    Ok(Entity::find().filter(guests).all(sql).await?.into_iter().map(|row| row.merged_into).collect())
}
