//! Erasing what automations know of a customer.

use db::sql;
use domain::automations::reward::RewardStatus;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::rows;
use super::tables::{automation, reward, stamp};
use crate::offers::tables::code;
use crate::{Result, Txn, Writes};

/// Rewards that gave a coupon stay under the replacement, so that results do not change. The rest goes.
pub(crate) async fn erase(txn: &Txn, customer_id: &str, replacement: &str) -> Result<()> {
    let (rewards, stamps) =
        (|| reward::Column::CustomerId.eq(customer_id), || stamp::Column::CustomerId.eq(customer_id));
    let mut ids: Vec<Uuid> = reward::Entity::find()
        .filter(rewards())
        .select_only()
        .column(reward::Column::AutomationId)
        .into_tuple()
        .all(txn)
        .await?;
    let stamped = stamp::Entity::find().filter(stamps()).select_only().column(stamp::Column::AutomationId);
    ids.extend(stamped.into_tuple::<Uuid>().all(txn).await?);
    if let Some(ids) = sql::nonempty(ids) {
        rows::lock(txn, automation::Entity::find().filter(sql::any_id(txn, automation::Column::Id, ids))).await?;
        let mut kept = reward::Entity::find().filter(rewards()).all(txn).await?;
        kept.retain(|row| row.coupon_id.is_some() && row.status != RewardStatus::Pending.as_ref());
        reward::Entity::delete_many().filter(rewards()).exec(txn).await?;
        stamp::Entity::delete_many().filter(stamps()).exec(txn).await?;
        let mut writes = Writes::default();
        writes.insert(
            kept.into_iter()
                .map(|row| reward::Model { customer_id: replacement.to_owned(), event_id: None, ..row })
                .collect(),
        );
        writes.run(txn).await?;
    }
    let own = code::Entity::update_many().filter(code::Column::AdvocateId.eq(customer_id));
    own.col_expr(code::Column::AdvocateId, Expr::val(replacement))
        .col_expr(code::Column::IsCurrent, Expr::val(false))
        .exec(txn)
        .await?;
    Ok(())
}
