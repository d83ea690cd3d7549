//! The limits for each customer. They count over a campaign, for the customer and for each of their identities.

use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use utoipa::ToSchema;

use crate::Refusal;
use crate::id::{CouponId, IdentityHash, RedemptionId, TemplateId};
use crate::input::List;
use crate::offers::template::Template;
use crate::offers::terms::Terms;

pub type Identities = List<Identity, 8>;

/// What tells a person whatever their id, such as a card's fingerprint or a normalised email. It is compared exactly, and only
/// its keyed hash is stored.
// It has no `Debug`, so that it cannot be logged.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
pub struct Identity(String);

impl Identity {
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }
}

impl TryFrom<String> for Identity {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        // Everybody who lacked one would otherwise be the same person.
        let is_usable = !text.trim().is_empty() && text.chars().count() <= 320;
        is_usable.then_some(Self(text)).ok_or("must have 1 to 320 characters, and not only spaces")
    }
}

/// Whose limits are meant.
#[derive(Clone, Copy, Default)]
pub struct Claimant<'a> {
    /// `None` for a visitor.
    pub customer_id: Option<&'a str>,
    pub identities: &'a [IdentityHash],
    /// The order that is being priced again. What it has does not count.
    pub own_order: Option<RedemptionId>,
}

impl<'a> From<&'a str> for Claimant<'a> {
    fn from(customer_id: &'a str) -> Self {
        Self { customer_id: Some(customer_id), ..Self::default() }
    }
}

/// Something that somebody has had of a template: a coupon, or an order's use of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Taking {
    pub template_id: TemplateId,
    pub coupon_id: CouponId,
    pub order: Option<RedemptionId>,
    pub at: DateTime<Utc>,
    /// Whether it counts against `per_customer_limit`. Those of one coupon count once.
    pub counts: bool,
    /// The discount that is held or spent.
    pub amount: i64,
}

impl Taking {
    pub fn of_coupon(template_id: TemplateId, coupon_id: CouponId, at: DateTime<Utc>) -> Self {
        Self { template_id, coupon_id, order: None, at, counts: true, amount: 0 }
    }
}

/// What some customers and identities have had of some templates.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Takings {
    pub templates: HashSet<TemplateId>,
    pub of_customers: HashMap<String, Vec<Taking>>,
    pub of_identities: HashMap<IdentityHash, Vec<Taking>>,
}

impl Terms {
    /// Whether it must be known who the customer is.
    pub fn has_customer_limits(&self) -> bool {
        self.per_customer_limit.is_some() || self.per_customer_budget.is_some()
    }

    pub fn is_once_for_each(&self) -> bool {
        self.per_customer_limit == Some(1) && self.limit_period.is_none()
    }

    /// The first moment that counts against the limits for each customer at this time.
    pub fn limits_count_from(&self, now: DateTime<Utc>) -> DateTime<Utc> {
        self.limit_period.as_ref().map_or(DateTime::UNIX_EPOCH, |period| period.start_at(now))
    }
}

impl Takings {
    /// Whether it has all that decides the template's limits for the claimant.
    pub fn covers(&self, template: &Template, claimant: Claimant) -> bool {
        template.campaign_ids().all(|id| self.templates.contains(&id))
            && claimant.customer_id.is_none_or(|id| self.of_customers.contains_key(id))
            && claimant.identities.iter().all(|identity| self.of_identities.contains_key(identity))
    }

    /// For a further coupon.
    pub fn admit_one_more(&self, template: &Template, claimant: Claimant, now: DateTime<Utc>) -> Result<(), Refusal> {
        self.admit(template, claimant, None, now)
    }

    /// The customer has had the coupon already, but their identities may have reached the limit under other ids.
    pub fn admit_spending(
        &self,
        template: &Template,
        claimant: Claimant,
        coupon_id: CouponId,
        now: DateTime<Utc>,
    ) -> Result<(), Refusal> {
        self.admit(template, Claimant { customer_id: None, ..claimant }, Some(coupon_id), now)
    }

    fn admit(
        &self,
        template: &Template,
        claimant: Claimant,
        besides: Option<CouponId>,
        now: DateTime<Utc>,
    ) -> Result<(), Refusal> {
        let Some(limit) = template.terms.per_customer_limit else { return Ok(()) };
        let has_reached_it = self.within_period(template, claimant, now).any(|takings| {
            let counted = takings.filter(|it| it.counts && template.campaign_ids().any(|id| id == it.template_id));
            let mut ids =
                SmallVec::<[_; 8]>::from_iter(counted.map(|it| it.coupon_id).filter(|id| Some(*id) != besides));
            ids.sort_unstable();
            ids.dedup();
            ids.len() as i64 >= limit
        });
        if has_reached_it { Err(Refusal::CustomerLimitReached) } else { Ok(()) }
    }

    /// The most discount that the claimant may still have.
    pub fn budget_left(&self, template: &Template, claimant: Claimant, now: DateTime<Utc>) -> i64 {
        let Some(budget) = template.terms.per_customer_budget else { return i64::MAX };
        let spent = self.within_period(template, claimant, now).map(|takings| {
            let of_versions = takings.filter(|it| template.version_ids().any(|id| id == it.template_id));
            of_versions.fold(0, |sum: i64, it| sum.saturating_add(it.amount))
        });
        (budget.get() - spent.max().unwrap_or(0)).max(0)
    }

    /// For the customer, and for each identity. What is dated later counts too, since another process's clock may be ahead.
    fn within_period(
        &self,
        template: &Template,
        claimant: Claimant,
        now: DateTime<Utc>,
    ) -> impl Iterator<Item = impl Iterator<Item = &Taking>> {
        let of_identities = claimant.identities.iter().filter_map(|identity| self.of_identities.get(identity));
        let lists = claimant.customer_id.and_then(|id| self.of_customers.get(id)).into_iter().chain(of_identities);
        lists.filter(|list| !list.is_empty()).map(move |list| {
            let (start, own_order) = (template.terms.limits_count_from(now), claimant.own_order);
            list.iter().filter(move |it| it.at >= start && (own_order.is_none() || it.order != own_order))
        })
    }

    pub fn add(&mut self, claimant: Claimant, taking: Taking) {
        if let Some(id) = claimant.customer_id {
            self.of_customers.entry(id.to_owned()).or_default().push(taking);
        }
        claimant.identities.iter().for_each(|identity| self.of_identities.entry(*identity).or_default().push(taking));
    }
}

/// Whether one more coupon of the template, dated `at`, would fit beside those of these times, which are in order.
pub fn fits_among(terms: &Terms, times: &[DateTime<Utc>], at: DateTime<Utc>) -> bool {
    let Some(limit) = terms.per_customer_limit else { return true };
    if terms.limit_period.is_none() {
        return (times.len() as i64) < limit;
    }
    let ends = [at].into_iter().chain(times[times.partition_point(|time| *time <= at)..].iter().copied());
    let mut periods = ends.map(|end| (terms.limits_count_from(end), end)).take_while(|(start, _)| *start <= at);
    periods.all(|(start, end)| {
        let within = times.partition_point(|time| *time <= end) - times.partition_point(|time| *time < start);
        (within as i64) < limit
    })
}
