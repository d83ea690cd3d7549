//! The outbox rows of a group's plans. Events of one name and one trace share a row.
//!
//! Kafka orders events by their subject alone. No subject has two events of different names in one transaction, so
//! sharing rows reorders nothing that a reader can rely on.

use std::collections::BTreeSet;

use chrono::{DateTime, Utc};
use db::Txn;
use domain::events::event::{Announcement, Event};
use domain::offers::coupon::{CouponBatch, CouponRecord, CouponStatus};
use domain::offers::template::Template;
use domain::orders::cart::CartLine;
use domain::orders::checkout::{Change, RedemptionChange, Snapshot};

use super::Planned;
use crate::Result;
use crate::offers::{announce, templates};
use crate::platform::outbox;
use crate::platform::tables::outbox::ActiveModel;

/// Each with its trace.
struct Announcements(Vec<(Option<String>, Announcement)>);

/// The events of the limits that a group has reached. A snapshot's template may be the cache's, which has no metadata.
pub(super) async fn limits(txn: &Txn, reached: Vec<(&str, &Template)>) -> Result<Vec<Announcement>> {
    let stored = templates::find_many(txn, reached.iter().map(|(_, template)| template.id).collect()).await?;
    let announcement = |(name, template): (&str, &Template)| {
        let metadata = stored.get(&template.id).map(|stored| stored.metadata.clone()).unwrap_or_default();
        announce::of_template(txn, name, &Template { metadata, ..template.clone() })
    };
    reached.into_iter().map(announcement).collect()
}

pub(super) fn outbox_rows(
    txn: &Txn,
    group: &[Planned],
    snapshot: &Snapshot,
    of_limits: Vec<Announcement>,
    now: DateTime<Utc>,
) -> Result<Vec<ActiveModel>> {
    let shop_of =
        |coupon: &CouponRecord| snapshot.templates.get(&coupon.template_id).and_then(|it| it.terms.shop_id.clone());
    let mut all = Announcements(Vec::new());
    for Planned { plan, trace_parent: trace, .. } in group {
        for change in &plan.changes {
            let Change::Coupon { before, after } = change else { continue };
            let (verb, coupon) = match (before, after) {
                (None, Some(issued)) => {
                    all.add_issued(trace, issued, snapshot.templates.get(&issued.template_id).map(|it| &**it));
                    continue;
                }
                (Some(voided), None) => ("voided", voided.with_status(CouponStatus::Revoked)),
                (Some(_), Some(after)) if after.status == CouponStatus::Revoked => ("revoked", after.clone()),
                (Some(before), Some(after))
                    if before.status == CouponStatus::Redeemed && after.status == CouponStatus::Available =>
                {
                    ("restored", after.clone())
                }
                (Some(before), Some(after)) if before.customer_id != after.customer_id => ("moved", after.clone()),
                (Some(_), Some(after)) if after.status == CouponStatus::Refunded => ("refunded", after.clone()),
                _ => continue,
            };
            let (id, shop_id) = (coupon.id, shop_of(&coupon));
            all.add(trace, format!("coupon.{verb}"), now, Event::new(id, &coupon.at(now), shop_id, txn.new_id())?);
        }
        for (change, record) in &plan.redemptions {
            let order = &record.redemption;
            let (name, event) = match change {
                RedemptionChange::Refunded(it) => {
                    let refunded: BTreeSet<&str> = it.0.lines.iter().map(|line| line.id.as_str()).collect();
                    let shops = order
                        .cart
                        .lines
                        .iter()
                        .filter(|line| refunded.contains(line.id.as_str()))
                        .filter_map(CartLine::shop);
                    ("refund.created".to_owned(), Event::new(it.0.id, &it.0, BTreeSet::from_iter(shops), txn.new_id())?)
                }
                RedemptionChange::Amended(it) => {
                    let shops = BTreeSet::from_iter(
                        it.earlier_cart.lines.iter().chain(order.cart.lines.iter()).filter_map(CartLine::shop),
                    );
                    ("amendment.created".to_owned(), Event::new(it.amendment.id, &it.amendment, shops, txn.new_id())?)
                }
                _ => {
                    let shops = BTreeSet::from_iter(order.cart.lines.iter().filter_map(CartLine::shop));
                    (format!("redemption.{}", order.status.as_ref()), Event::new(order.id, order, shops, txn.new_id())?)
                }
            };
            all.add(trace, name, now, event);
        }
    }
    let mut all = all.with_issues_together()?;
    all.0.extend(of_limits.into_iter().map(|announcement| (None, announcement)));
    all.0.into_iter().map(|(trace, announcement)| outbox::row(txn, &announcement, trace)).collect()
}

impl Announcements {
    fn in_trace(&mut self, trace: &Option<String>) -> impl Iterator<Item = &mut Announcement> {
        self.0.iter_mut().filter(move |(known, _)| known == trace).map(|(_, announcement)| announcement)
    }

    fn add(&mut self, trace: &Option<String>, name: String, time: DateTime<Utc>, event: Event) {
        let shared = self.in_trace(trace).find_map(|announcement| match announcement {
            Announcement::Events { name: known, events, .. } if *known == name => Some(events),
            _ => None,
        });
        match shared {
            Some(events) => events.push(event),
            None => self.0.push((trace.clone(), Announcement::Events { name, time, events: vec![event] })),
        }
    }

    /// A batch is the shortest form for one template's coupons. Many offers would leave a row each, which costs far more.
    fn with_issues_together(self) -> Result<Self> {
        if self.0.iter().filter(|(_, it)| matches!(it, Announcement::CouponsIssued(_))).count() < 2 {
            return Ok(self);
        }
        let mut together = Self(Vec::new());
        for (trace, announcement) in self.0 {
            let Announcement::CouponsIssued(batch) = &announcement else {
                together.0.push((trace, announcement));
                continue;
            };
            for event in batch.events_from(0) {
                together.add(&trace, announcement.name().to_owned(), batch.created_at, event?);
            }
        }
        Ok(together)
    }

    /// The coupons that one group issues from one template all have the same dates.
    fn add_issued(&mut self, trace: &Option<String>, coupon: &CouponRecord, template: Option<&Template>) {
        let CouponRecord { id, template_id, source, valid_from, expires_at, created_at, .. } = *coupon;
        let shared = self.in_trace(trace).find_map(|announcement| match announcement {
            Announcement::CouponsIssued(batch)
                if (batch.template_id, batch.source, batch.about.as_ref().and_then(|about| about.source_id))
                    == (template_id, source, coupon.source_id) =>
            {
                Some(batch)
            }
            _ => None,
        });
        match shared {
            Some(batch) => batch.coupons.push((id, coupon.customer_id.clone())),
            None => {
                let (coupons, grant_ids) = (vec![(id, coupon.customer_id.clone())], Vec::new());
                let batch = CouponBatch {
                    template_id,
                    source,
                    valid_from,
                    expires_at,
                    created_at,
                    coupons,
                    grant_ids,
                    shop_id: template.and_then(|it| it.terms.shop_id.clone()),
                    about: template.map(|it| it.about_issue(coupon.source_id, None)),
                    codes: Vec::new(),
                    metadata: None,
                };
                self.0.push((trace.clone(), Announcement::CouponsIssued(batch)));
            }
        }
    }
}
