//! A quote: the judging and pricing of a hold, with nothing applied.

use chrono::{DateTime, Utc};
use uuid::Uuid;

use super::candidates::{Candidates, WalletCoupon};
use super::planner::Planner;
use super::{Context, Named, PlanError, Snapshot};
use crate::id::CouponId;
use crate::offers::book::BookEntry;
use crate::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use crate::orders::cart::Cart;
use crate::orders::price::Price;

pub struct Quote<'a> {
    pub customer_id: Option<&'a str>,
    /// The order whose own hold counts as free.
    pub order_id: Option<&'a str>,
    pub cart: &'a Cart,
    pub named: &'a Named,
    /// The coupons to pick from, unless the request names its own.
    pub wallet: Option<Vec<WalletCoupon>>,
    /// The automatic templates to consider, besides those that are named. The snapshot's copy of one comes first.
    pub automatic: &'a [&'a BookEntry],
}

pub fn quote(mut request: Quote, mut snapshot: Snapshot, now: DateTime<Utc>) -> Result<Price, PlanError> {
    let own_order = request.order_id.and_then(|id| snapshot.current_redemption(&request.named.order_name(id)));
    let own_order = own_order.map(|it| it.redemption.id);
    let freed = free_own_hold(&request, &mut snapshot, now);
    if let Some(wallet) = &mut request.wallet {
        let is_in_wallet = |coupon: &CouponRecord| {
            Some(&*coupon.customer_id) == request.customer_id
                && coupon.source != CouponSource::Automatic
                && coupon.status_at(now) == CouponStatus::Available
        };
        let freed = Vec::from_iter(freed.into_iter().filter(|id| wallet.iter().all(|coupon| coupon.id != *id)));
        wallet.extend(
            freed
                .iter()
                .filter_map(|id| snapshot.coupons.get(id))
                .filter(|it| is_in_wallet(it))
                .map(WalletCoupon::from),
        );
    }
    let Quote { customer_id, named, cart, wallet, automatic, .. } = request;
    let candidates =
        Candidates { snapshot: &snapshot, customer_id, named, own_order, now, is_hold: false, held_before: &[] };
    Ok(candidates.price(cart, &wallet.unwrap_or_default(), automatic)?.0)
}

/// Does to the snapshot what replacing the order's hold would, and gives the coupons that the hold had.
fn free_own_hold(request: &Quote, snapshot: &mut Snapshot, now: DateTime<Utc>) -> Vec<CouponId> {
    let current = request.order_id.and_then(|id| snapshot.current_redemption(&request.named.order_name(id)));
    let Some(hold) = current.cloned() else {
        return Vec::new();
    };
    snapshot.locked_templates.extend(hold.uses.iter().map(|used| used.template_id));
    let keep = hold.coupons_to_carry_over(request.customer_id, request.named, now);
    // The rows were read without locks. If the hold changed meanwhile, the cart is priced with it as it stands.
    let freed = Planner::run(snapshot, Context { now, new_id: &Uuid::nil }, |planner| planner.give_back(&hold, keep));
    hold.uses.iter().filter(|_| freed.is_ok()).map(|used| used.coupon_id).collect()
}
