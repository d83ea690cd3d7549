//! Coupons that a merge revoked, because their customer had another of the template. If that other one's distribution is
//! revoked, the customer keeps it in place of the one that they lost.

use std::collections::HashSet;

use db::sql;
use db::sql::Writes;
use domain::files::distribution::DistributionStatus::{Revoked, Revoking};
use domain::id::TemplateId;
use domain::offers::coupon::{CouponRecord, CouponSource};
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::held;
use crate::files::tables::distributed_coupon::{ActiveModel, Column, Entity, Model};
use crate::files::tables::distribution;
use crate::{Result, Txn};

/// Lock the template first.
pub(crate) async fn mark(
    txn: &Txn,
    template_id: TemplateId,
    customer_id: &str,
    revoked: &[CouponRecord],
) -> Result<()> {
    if revoked.is_empty() {
        return Ok(());
    }
    let these = Entity::update_many().filter(sql::any_id(txn, Column::Id, revoked.iter().map(|coupon| coupon.id)));
    these.filter(Column::CustomerId.eq(customer_id)).col_expr(Column::WasDisplaced, Expr::val(true)).exec(txn).await?;
    // The one that stays may be held, and due to go for a revocation that is over.
    for lost in of_customers(txn, template_id, vec![customer_id.to_owned()]).await? {
        if held::keep(txn, template_id, owner_of(&lost), &[customer_id]).await? > 0 {
            update(txn, vec![made_good(&lost)]).await?;
        }
    }
    Ok(())
}

/// Gives each of a revoked distribution's coupons that stands in for another to that one's owner.
pub(super) async fn keep_stand_ins(txn: &Txn, template_id: TemplateId, coupons: &mut [&mut Model]) -> Result<()> {
    let customers = coupons.iter().map(|coupon| coupon.customer_id.clone()).collect();
    let (mut kept, mut lost_ones, mut taken) = (Vec::new(), Vec::new(), HashSet::new());
    for lost in of_customers(txn, template_id, customers).await? {
        let mut own = coupons.iter_mut().filter(|it| it.customer_id == lost.customer_id && !it.was_displaced);
        if let Some(coupon) = own.find(|coupon| taken.insert(coupon.id)) {
            coupon.kept_for = Some(owner_of(&lost));
            kept.push(ActiveModel { kept_for: Set(coupon.kept_for), ..key_of(coupon) });
            lost_ones.push(made_good(&lost));
        }
    }
    update(txn, kept).await?;
    update(txn, lost_ones).await
}

/// Without those that would have been revoked anyway, with their own distribution.
async fn of_customers(txn: &Txn, template_id: TemplateId, customers: Vec<String>) -> Result<Vec<Model>> {
    let Some(customers) = sql::nonempty(customers) else { return Ok(Vec::new()) };
    let theirs = Entity::find().filter(sql::any_of(txn, Column::CustomerId, customers));
    // The template is matched here and not in SQL, so that the planner can only choose the index of customers.
    let mut lost = theirs.filter(Expr::cust("was_displaced")).all(txn).await?;
    lost.retain(|coupon| coupon.template_id == template_id.0);
    let Some(owners) = sql::nonempty(lost.iter().map(owner_of)) else { return Ok(lost) };
    let revoked = (distribution::Entity::find().filter(sql::any_of(txn, distribution::Column::Id, owners)))
        .filter(distribution::Column::Status.is_in([Revoking.as_ref(), Revoked.as_ref()]));
    let revoked: Vec<Uuid> = revoked.select_only().column(distribution::Column::Id).into_tuple().all(txn).await?;
    lost.retain(|coupon| !revoked.contains(&owner_of(coupon)));
    Ok(lost)
}

/// Its distribution or, for a coupon that has none, an id that no revocation has.
fn owner_of(coupon: &Model) -> Uuid {
    let distribution_id = coupon.source_id.filter(|_| coupon.source == CouponSource::Distribution.as_ref());
    coupon.kept_for.or(distribution_id).unwrap_or(coupon.id)
}

fn key_of(coupon: &Model) -> ActiveModel {
    ActiveModel { id: Unchanged(coupon.id), customer_id: Unchanged(coupon.customer_id.clone()), ..Default::default() }
}

fn made_good(lost: &Model) -> ActiveModel {
    ActiveModel { was_displaced: Set(false), ..key_of(lost) }
}

async fn update(txn: &Txn, rows: Vec<ActiveModel>) -> Result<()> {
    let mut writes = Writes::default();
    writes.update(rows);
    Ok(writes.run(txn).await?)
}
