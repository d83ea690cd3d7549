//! The events of templates and coupons.

use domain::events::event::{Announcement, Event};
use domain::offers::coupon::CouponRecord;
use domain::offers::template::Template;

use crate::platform::outbox;
use crate::platform::outbox::announce_all;
use crate::{Result, Txn};

pub async fn template(txn: &Txn, name: &str, template: &Template) -> Result<()> {
    outbox::write(txn, &of_template(txn, name, template)?, txn.trace_parent()).await
}

pub(crate) fn of_template(txn: &Txn, name: &str, template: &Template) -> Result<Announcement> {
    let time = txn.now();
    let event = Event::new(template.id, &template.clone().merchant_view(time), &template.terms.shop_id, txn.new_id())?;
    Ok(Announcement::Events { name: name.to_owned(), time, events: vec![event] })
}

/// Announces `couponry.coupon.<verb>` for each of a template's coupons.
pub(crate) async fn coupons(txn: &Txn, verb: &str, template: &Template, coupons: Vec<CouponRecord>) -> Result<()> {
    let now = txn.now();
    let event = |coupon: CouponRecord| Event::new(coupon.id, &coupon.at(now), &template.terms.shop_id, txn.new_id());
    announce_all(txn, &format!("coupon.{verb}"), coupons.into_iter().map(event).collect::<Result<_, _>>()?).await
}
