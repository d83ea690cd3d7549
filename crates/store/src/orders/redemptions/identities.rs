//! The identities that came with orders. They are in an order's `named`, and in a table that leads from each to its orders.

use db::sql::Writes;
use db::{Reader, Txn};
use domain::id::IdentityHash;
use domain::orders::checkout::Named;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use crate::Result;
use crate::orders::tables::order_identity;
use crate::orders::tables::redemption::{ActiveModel, Column, Entity};

pub(crate) fn identity_keys(redemption_id: Uuid, named: &Named) -> Vec<order_identity::ActiveModel> {
    let key = |it: &IdentityHash| order_identity::ActiveModel {
        identity: Unchanged(it.0),
        redemption_id: Unchanged(redemption_id),
    };
    named.identities.iter().map(key).collect()
}

/// Each of the customer's orders that has any.
pub(crate) async fn of_customer(sql: &impl Reader, customer_id: &str) -> Result<Vec<(Uuid, Named)>> {
    let own =
        Entity::find().filter(Column::CustomerId.eq(customer_id)).filter(Column::Named.contains("\"identities\":"));
    let rows: Vec<(Uuid, String)> =
        own.select_only().columns([Column::Id, Column::Named]).into_tuple().all(sql).await?;
    rows.into_iter().map(|(id, named)| Ok((id, serde_json::from_str(&named)?))).collect()
}

/// The caller has the customer's lock.
pub(crate) async fn forget(txn: &Txn, customer_id: &str) -> Result<()> {
    let (mut writes, mut keys, mut orders) = (Writes::default(), Vec::new(), Vec::new());
    for (id, named) in of_customer(txn, customer_id).await? {
        keys.extend(identity_keys(id, &named));
        let named = Set(serde_json::to_string(&Named { identities: Vec::new(), ..named })?);
        orders.push(ActiveModel { id: Unchanged(id), named, ..Default::default() });
    }
    writes.delete(keys);
    writes.update(orders);
    Ok(writes.run(txn).await?)
}
