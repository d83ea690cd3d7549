//! The locks of a group of orders, in one statement.

use db::shards::locking::RowLock;
use db::sql;
use domain::id::TemplateId;
use sea_orm::sea_query::LockBehavior;
use sea_orm::{ConnectionTrait, DbErr};
use uuid::Uuid;

use super::OrderKeys;
use crate::offers::tables::coupon;
use crate::{Reader, Result, Txn, locks};

/// What to do when another transaction has an order, its customer, its idempotency key or one of its coupons. A template is always
/// waited for, since the orders of a group share it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WhenBusy {
    /// So that one order cannot hold up the rest of its group.
    GiveUp,
    Wait,
}

impl WhenBusy {
    pub(super) fn lock_on_coupons(self) -> RowLock {
        RowLock::on::<coupon::Entity>((self == Self::GiveUp).then_some(LockBehavior::Nowait))
    }
}

/// The lock is on the order's name, since a first hold has no row to lock.
fn names(order: &OrderKeys) -> impl Iterator<Item = (sql::LockSpace, Vec<u8>)> {
    let key = order.idempotency.map(|request| (locks::IDEMPOTENCY_KEY, request.key_hash.to_vec()));
    let name = match &order.name.made_by {
        Some(shop_id) => format!("{shop_id}\0{}", order.name.order_id),
        None => order.name.order_id.clone(),
    };
    key.into_iter().chain([(locks::ORDER, name.into_bytes())])
}

pub(super) async fn wait_for_order(txn: &Txn, order: &OrderKeys) -> Result<()> {
    for (space, name) in names(order) {
        if space == locks::ORDER {
            for customer_id in sql::distinct(&order.customer_ids) {
                sql::lock_shared(txn, locks::CUSTOMER, customer_id.as_bytes()).await?;
            }
        }
        sql::lock(txn, space, &name).await?;
    }
    Ok(())
}

/// Says of each order whether it is locked. One that shares its id or its idempotency key with an earlier one is not, so
/// that a transaction changes an order once.
pub(super) async fn lock(txn: &Txn, orders: &[OrderKeys], templates: &[TemplateId]) -> Result<Vec<bool>> {
    let keys_of = |order| names(order).map(|(space, name)| space.key(&name)).collect::<Vec<i64>>();
    let keys: Vec<Vec<i64>> = orders.iter().map(keys_of).collect();
    // Orders share their customer, and so only keep out a merge or an erasure.
    let customers_of =
        |order: &OrderKeys| Vec::from_iter(order.customer_ids.iter().map(|id| locks::CUSTOMER.key(id.as_bytes())));
    let customers = Vec::from_iter(orders.iter().map(customers_of));
    let mut taken: Vec<i64> = Vec::new();
    // On SQLite a writer holds the whole database already.
    if sql::is_postgres(txn) {
        let values = [
            keys.concat().into(),
            templates.iter().map(|id| id.0).collect::<Vec<Uuid>>().into(),
            orders.iter().any(|order| order.adds_ledger_entries).into(),
            locks::LEDGER.key(&[]).into(),
            txn.is_sharded().into(),
            customers.concat().into(),
        ];
        let row = txn.query_one_raw(sql::statement(txn, include_str!("lock.postgres.sql"), values)).await?;
        taken = row.ok_or(DbErr::RecordNotFound("the row of the locks".to_owned()))?.try_get_by_index(0)?;
    }
    let is_locked = |(keys, customers): (Vec<i64>, Vec<i64>)| {
        let is_free = !keys.iter().chain(&customers).any(|key| taken.contains(key));
        taken.extend(keys);
        is_free
    };
    Ok(keys.into_iter().zip(customers).map(is_locked).collect())
}
