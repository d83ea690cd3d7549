//! The events of templates and coupons.

use domain::events::event::{Announcement, Event};
use domain::id::TemplateId;
use domain::offers::coupon::CouponRecord;
use domain::offers::template::Template;
use sea_orm::{EntityTrait, QuerySelect};
use serde::Serialize;

use crate::offers::tables::template;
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

/// For a code, a batch or an import. Each is created, and then changes at most once.
pub(crate) async fn of_codes(
    txn: &Txn,
    name: &str,
    id: impl ToString,
    resource: &impl Serialize,
    template_id: TemplateId,
) -> Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        #[serde(flatten)]
        resource: T,
        version: i64,
    }
    let shop_id: Option<Option<String>> = template::Entity::find_by_id(template_id.0)
        .select_only()
        .column(template::Column::ShopId)
        .into_tuple()
        .one(txn)
        .await?;
    let data = Versioned { resource, version: if name.ends_with(".created") { 1 } else { 2 } };
    outbox::announce(txn, name, id, &data, shop_id.flatten().as_deref()).await
}
