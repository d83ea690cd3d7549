//! The events of templates and coupons.

use domain::events::event::Event;
use domain::offers::coupon::CouponRecord;
use domain::offers::template::Template;

use crate::platform::outbox::{announce, announce_all};
use crate::{Result, Txn};

pub async fn template(txn: &Txn, name: &str, template: &Template) -> Result<()> {
    announce(txn, name, template.id, &template.clone().merchant_view(txn.now()), template.terms.shop_id.as_deref())
        .await
}

/// Announces `couponry.coupon.<verb>` for each of a template's coupons.
pub(crate) async fn coupons(txn: &Txn, verb: &str, template: &Template, coupons: Vec<CouponRecord>) -> Result<()> {
    let now = txn.now();
    let event = |coupon: CouponRecord| Event::new(coupon.id, &coupon.at(now), &template.terms.shop_id, txn.new_id());
    announce_all(txn, &format!("coupon.{verb}"), coupons.into_iter().map(event).collect::<Result<_, _>>()?).await
}
