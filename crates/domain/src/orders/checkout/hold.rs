use chrono::TimeDelta;

use super::planner::Planner;
use super::reserve::Reservation;
use super::{Context, Named, Plan, PlanError, RedemptionChange, RedemptionRecord, Snapshot};
use crate::Refusal;
use crate::input::{ExternalId, Metadata};
use crate::offers::book::BookEntry;
use crate::orders::cart::Cart;
use crate::orders::price::Price;
use crate::orders::redemption::{HoldSeconds, OrderName, Redemption, RedemptionStatus, VISITOR};
use crate::orders::refund::Returned;

/// A request to hold coupons and codes for an order. Its cart has passed [`Cart::check`].
#[derive(Clone, Debug)]
pub struct Hold {
    pub order_id: ExternalId,
    /// `None` for a visitor.
    pub customer_id: Option<ExternalId>,
    pub cart: Cart,
    pub named: Named,
    pub seconds: HoldSeconds,
    pub metadata: Metadata,
    /// Whether to confirm it in the same step.
    pub confirms: bool,
    pub expected_total: Option<i64>,
}

impl Hold {
    /// The customer under whom it is stored.
    pub fn holder(&self) -> &str {
        self.customer_id.as_ref().map_or(VISITOR, ExternalId::as_str)
    }

    pub fn order_name(&self) -> OrderName {
        self.named.order_name(self.order_id.as_str())
    }
}

/// Holds all that is named, or nothing, in place of the order's earlier hold. If the order has this very hold already,
/// the plan is empty. It also takes those of the `automatic` templates that a quote would.
pub fn plan_hold(
    hold: &Hold,
    automatic: &[&BookEntry],
    snapshot: &mut Snapshot,
    context: Context,
) -> Result<(Redemption, Plan), PlanError> {
    Planner::run(snapshot, context, |planner| {
        let (customer_id, now) = (hold.holder(), context.now);
        let (mut own_order, is_expected) =
            (None, |price: &Price| hold.expected_total.is_none_or(|total| total == price.total));
        let (mut carried_over, name) = (Vec::new(), hold.order_name());
        if planner.snapshot.voided.contains_key(&name) {
            return Err(Refusal::OrderVoided.into());
        }
        if let Some(mut current) = planner.snapshot.current_redemption(&name).cloned() {
            let (status, is_same_customer) =
                (current.redemption.status_at(now), current.redemption.customer_id == customer_id);
            let is_repeat = is_same_customer
                && current.redemption.cart == hold.cart
                && hold.named.same_as(&current.named)
                && is_expected(&current.redemption.price);
            own_order = Some(current.redemption.id);
            match status {
                RedemptionStatus::Held if is_repeat => return planner.repeat(hold, current),
                RedemptionStatus::Confirmed if is_repeat => return Ok(current.redemption),
                RedemptionStatus::Confirmed => return Err(Refusal::OrderAlreadyConfirmed.into()),
                _ => {}
            }
            carried_over =
                planner.give_back(&current, current.coupons_to_carry_over(Some(customer_id), &hold.named, now))?;
            planner.move_to(RedemptionStatus::Replaced, RedemptionChange::StatusChanged, &mut current);
        }

        let (named, cart, until) = (&hold.named, &hold.cart, now + TimeDelta::seconds(hold.seconds.get()));
        let (mut price, uses) = planner.reserve(Reservation {
            held_before: &[],
            automatic,
            own_order,
            customer_id,
            named,
            cart,
            until,
            carried_over: &carried_over,
        })?;
        if !is_expected(&price) {
            price.assign_coupons(
                uses.iter()
                    .filter(|it| named.coupon_ids.contains(&it.coupon_id))
                    .map(|it| (it.template_id, it.coupon_id)),
            );
            return Err(PlanError::PriceChanged(Box::new(price)));
        }
        let redemption = Redemption {
            id: (context.new_id)().into(),
            order_id: name.order_id,
            made_by: name.made_by,
            customer_id: customer_id.to_owned(),
            status: RedemptionStatus::Held,
            price,
            cart: cart.clone(),
            metadata: hold.metadata.clone(),
            expires_at: until,
            confirmed_at: None,
            amendments: 0,
            version: 1,
            created_at: now,
        };
        let mut record = RedemptionRecord {
            redemption,
            named: named.clone(),
            returned: Returned::default(),
            uses,
            retaken_at: None,
        };
        if hold.confirms {
            planner.spend(&mut record)?;
            record.redemption.status = RedemptionStatus::Confirmed;
        }
        let redemption = record.redemption.clone();
        planner.save_redemption(RedemptionChange::Created, record);
        Ok(redemption)
    })
}

impl Planner<'_, '_> {
    /// A live hold keeps what it has, and its time. It takes the metadata of a repeat that has any.
    fn repeat(&mut self, hold: &Hold, mut current: RedemptionRecord) -> Result<Redemption, PlanError> {
        let has_new_metadata = hold.metadata != Metadata::default() && hold.metadata != current.redemption.metadata;
        if has_new_metadata || hold.confirms {
            current.all_uses()?;
        }
        if has_new_metadata {
            current.redemption.metadata = hold.metadata.clone();
        }
        let change = if has_new_metadata { RedemptionChange::Rewritten } else { RedemptionChange::StatusChanged };
        if hold.confirms {
            self.spend(&mut current)?;
            self.move_to(RedemptionStatus::Confirmed, change, &mut current);
        } else if has_new_metadata {
            self.move_to(RedemptionStatus::Held, change, &mut current);
        }
        Ok(current.redemption)
    }
}
