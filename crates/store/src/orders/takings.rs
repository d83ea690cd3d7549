//! Reading all that counts against the limits of customers and of their identities: coupons, and what orders have had.

use chrono::{DateTime, Utc};
use db::sql::{Pending, Reads, Results};
use db::{Reader, sql};
use domain::offers::limits::Takings;
use domain::orders::checkout::{CouponUse, Named};
use sea_orm::sea_query::{Expr, ExprTrait, UnionType};
use sea_orm::{EntityTrait, FromQueryResult, QueryFilter, QuerySelect, QueryTrait, Select};
use serde::Deserialize;
use uuid::Uuid;

use crate::Result;
use crate::offers::takings::{PendingCoupons, Wanted};
use crate::orders::tables::redemption_coupon::{Column, Entity};
use crate::orders::tables::{order_identity, redemption};

#[derive(Deserialize, FromQueryResult)]
struct Use {
    redemption_id: Uuid,
    template_id: Uuid,
    coupon_id: Uuid,
    has_coupon: bool,
    amount: i64,
    reversed: i64,
    restored: bool,
    customer_id: String,
    named: String,
    taken_at: DateTime<Utc>,
}

pub(super) struct PendingTakings {
    coupons: PendingCoupons,
    uses: Pending<Use>,
}

pub async fn read(sql: &impl Reader, wanted: &Wanted) -> Result<Takings> {
    let mut reads = Reads::default();
    PendingTakings::read(sql, &mut reads, wanted).takings(wanted, &reads.run(sql).await?)
}

impl PendingTakings {
    pub fn read(sql: &impl Reader, reads: &mut Reads, wanted: &Wanted) -> Self {
        Self { coupons: PendingCoupons::read(sql, reads, wanted), uses: reads.add(select_uses(sql, wanted)) }
    }

    pub fn takings(self, wanted: &Wanted, results: &Results) -> Result<Takings> {
        let mut takings = self.coupons.takings(wanted, results)?;
        for row in results.rows(self.uses)? {
            let Use { template_id, coupon_id, has_coupon, amount, reversed, restored, .. } = row;
            let (template_id, coupon_id) = (template_id.into(), coupon_id.into());
            let used =
                CouponUse { template_id, coupon_id, has_coupon, amount, reversed, restored, ..CouponUse::default() };
            let taking = |is_for_customer| used.taking(row.redemption_id.into(), row.taken_at, is_for_customer);
            takings.of_customers.entry(row.customer_id).and_modify(|own| own.push(taking(true)));
            for identity in serde_json::from_str::<Named>(&row.named)?.identities {
                takings.of_identities.entry(identity).and_modify(|own| own.push(taking(false)));
            }
        }
        Ok(takings)
    }
}

/// Subqueries and not joins, so that every plan starts from the orders, whatever the tables' statistics say.
fn select_uses(sql: &impl Reader, wanted: &Wanted) -> Option<Select<Entity>> {
    let of_customers = sql::nonempty(wanted.customers.iter().filter(|_| wanted.needs_orders).cloned()).map(|ids| {
        let theirs = redemption::Entity::find().filter(sql::any_of(sql, redemption::Column::CustomerId, ids));
        theirs.select_only().column(redemption::Column::Id).into_query()
    });
    let of_identities = sql::nonempty(wanted.identities.iter().copied()).map(|hashes| {
        let theirs = order_identity::Entity::find().filter(sql::any_id(sql, order_identity::Column::Identity, hashes));
        theirs.select_only().column(order_identity::Column::RedemptionId).into_query()
    });
    let orders = of_customers
        .into_iter()
        .chain(of_identities)
        .reduce(|mut these, those| these.union(UnionType::All, those).take())?;
    let of_order = |value: &str| {
        Expr::cust(format!("(SELECT {value} FROM redemptions WHERE id = redemption_coupons.redemption_id)"))
    };
    let taken_at = "coalesce(retaken_at, created_at)";
    let of_templates = sql::without_index(sql::any_id(sql, Column::TemplateId, wanted.templates()));
    let uses = (Entity::find().filter(sql::any_selected(sql, Column::RedemptionId, orders)))
        .filter(of_templates)
        .filter(of_order(&format!("CASE WHEN status IN ('held', 'confirmed') THEN {taken_at} END")).gte(wanted.since()))
        .select_only()
        .columns([Column::RedemptionId, Column::TemplateId, Column::CouponId, Column::HasCoupon])
        .columns([Column::Amount, Column::Reversed, Column::Restored]);
    Some(
        uses.expr_as(of_order("customer_id"), "customer_id")
            .expr_as(of_order("named"), "named")
            .expr_as(of_order(taken_at), "taken_at"),
    )
}
