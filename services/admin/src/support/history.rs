//! All that one search finds: codes, coupons, and orders with their refunds.

use std::collections::HashMap;

use auth::ShopAccess;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::MerchantCoupon;
use domain::offers::promo_code::PromoCode;
use domain::orders::amendment::Amendment;
use domain::orders::redemption::{Redemption, RedemptionStatus};
use domain::orders::refund::Refund;
use domain::page::{Limit, Page};
use store::Database;
use store::orders::{coupon_search, redemptions};
use uuid::Uuid;

use super::coupons::find_coupons;
use super::redemptions::find_redemptions;
use super::search::Search;

const REFUNDS_SHOWN: usize = 100;

pub struct Found {
    pub codes: Vec<PromoCode>,
    pub coupons: Page<MerchantCoupon>,
    pub orders: Page<Order>,
    /// Only what the customer has begun.
    pub progress: Vec<domain::automations::progress::Progress>,
    pub templates: HashMap<TemplateId, domain::offers::template::Template>,
}

pub struct Order {
    pub redemption: Redemption,
    pub refunds: Vec<Refund>,
    pub has_more_refunds: bool,
    /// Oldest first.
    pub amendments: Vec<Amendment>,
}

/// The two lists are paged apart.
#[derive(Clone, Copy)]
pub struct Cursors {
    pub coupons: Option<Uuid>,
    pub orders: Option<Uuid>,
}

pub async fn find(db: &Database, caller: &ShopAccess, search: Search, cursors: Cursors) -> store::Result<Found> {
    let paged_by = |cursor| Search { cursor, ..search.clone() };
    let mut codes: Vec<PromoCode> =
        store::offers::codes::search::view(db, search.codes(db, caller).await?.unwrap_or_default()).await?;
    let mut coupons = find_coupons(db, caller, paged_by(cursors.coupons)).await?;
    let Page { data: found, next_cursor } = find_redemptions(db, caller, paged_by(cursors.orders)).await?;
    // A code that found a coupon in the wallet issued none, and its order leads to the one that it used.
    if coupons.next_cursor.is_none() && cursors.coupons.is_none() {
        let applied = found.iter().flat_map(|order| &order.price.applied);
        let of_codes = applied.filter(|applied| codes.iter().any(|code| code.template_id == applied.template_id));
        let is_missing = |id: &CouponId| coupons.data.iter().all(|coupon| coupon.id != *id);
        let missing = of_codes.filter_map(|applied| applied.coupon_id).filter(is_missing).collect();
        coupons.data.extend(coupon_search::find_many(db, missing).await?);
    }
    let mut orders = Vec::with_capacity(found.len());
    for redemption in found {
        orders.push(Order::with_refunds(db, caller, redemption).await?);
    }
    let of_coupons = coupons.data.iter().map(|coupon| coupon.template_id);
    let templates =
        store::offers::templates::find_many(db, of_coupons.chain(codes.iter().map(|code| code.template_id)).collect());
    let (mut templates, coupons) = (templates.await?, coupon_search::for_merchant(db, coupons).await?);
    // A code is shown with the version that it means now.
    for code in &mut codes {
        code.template_id =
            templates.get(&code.template_id).map_or(code.template_id, |owner| owner.meant_by_its_codes(None));
    }
    templates
        .extend(store::offers::templates::find_many(db, codes.iter().map(|code| code.template_id).collect()).await?);
    let mut progress = match &search.customer_id {
        Some(id) => store::automations::progress::read(db, caller.scope(), id.as_str()).await?,
        None => Vec::new(),
    };
    progress.retain(|it| it.has_begun());
    Ok(Found { progress, templates, codes, coupons, orders: Page { data: orders, next_cursor } })
}

impl Found {
    pub fn is_nothing(&self) -> bool {
        self.codes.is_empty() && self.progress.is_empty() && self.coupons.data.is_empty() && self.orders.data.is_empty()
    }
}

impl Order {
    /// A shop's part of an order gets that shop's part of its refunds.
    async fn with_refunds(db: &Database, caller: &ShopAccess, redemption: Redemption) -> store::Result<Self> {
        let all = match redemption.status {
            RedemptionStatus::Confirmed => {
                redemptions::refunds::first_of(db, redemption.id, REFUNDS_SHOWN as u64 + 1).await?
            }
            _ => Vec::new(),
        };
        let has_more_refunds = all.len() > REFUNDS_SHOWN;
        let mut refunds = Vec::from_iter(all.into_iter().take(REFUNDS_SHOWN));
        let mut amendments = match redemption.amendments {
            0 => Vec::new(),
            _ => redemptions::amendments::list(db, redemption.id, None, Limit::MAX).await?.data,
        };
        if let Some(shop_id) = &caller.shop_id {
            refunds = redemptions::refunds::parts_of(db, refunds, shop_id).await?;
            refunds.retain(|refund| !refund.lines.is_empty());
            amendments = amendments.into_iter().map(|amendment| amendment.part_of(shop_id)).collect();
        }
        amendments.reverse();
        Ok(Self { refunds, has_more_refunds, amendments, redemption })
    }
}
