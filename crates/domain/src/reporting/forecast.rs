//! What a template would have done to past orders, as their only offer.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::Refusal;
use crate::id::ForecastId;
use crate::offers::depth::HALF;
use crate::offers::limits::{Taking, Takings};
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::orders::past::PastOrder;
use crate::orders::price::Price;
use crate::orders::pricing;
use crate::orders::pricing::{Candidate, Offer, Origin};
use crate::orders::redemption::VISITOR;
use crate::time_zone::TimeZone;

pub const CAVEAT: &str = "This knows only the orders that were sent to Couponry, and assumes that nobody buys differently. \
                          Every customer is taken to use the offer, and no other offer applies beside it.";

/// In basis points. A cost is unusual at twice the usual share, but never below the first and always from the second.
const UNUSUAL_SHARES: (i64, i64) = (1500, 4500);
/// Where no past order had a discount.
const UNUSUAL_FIRST_SHARE: i64 = 2500;

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Forecast {
    #[schema(value_type = Uuid)]
    pub id: ForecastId,
    pub shop_id: Option<String>,
    pub status: ForecastStatus,
    pub from: DateTime<Utc>,
    pub to: DateTime<Utc>,
    pub time_zone: TimeZone,
    /// Null unless it has completed.
    pub result: Option<ForecastResult>,
    /// What a forecast cannot know, in words to show beside it.
    pub caveat: String,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum ForecastStatus {
    Running,
    Completed,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum TemplateLimit {
    Stock,
    Budget,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct ForecastResult {
    pub currency: String,
    /// The confirmed orders of the period that are in this currency, and have a line of the template's shop.
    pub orders_seen: i64,
    /// Those that it would have given a discount.
    pub orders: i64,
    /// What those were worth before any discount. For a shop's template, that is the shop's lines alone.
    pub subtotal: i64,
    pub cost: i64,
    pub largest_discount: i64,
    /// `cost` as a share of `subtotal`.
    pub cost_basis_points: i64,
    /// `cost` as a share of the lines that got it. Null with no cost, and for shipping, gifts and sets with units paid in full.
    pub line_basis_points: Option<i64>,
    /// The share of their value that orders really had off. Null if none had one.
    pub usual_basis_points: Option<i64>,
    /// Whether a share is so high that the terms may have a mistake.
    pub is_unusual: bool,
    /// The limit that would have been reached first, if any.
    pub runs_out: Option<TemplateLimit>,
    /// The day of that, in the time zone.
    pub runs_out_on: Option<NaiveDate>,
    /// Null, unless the period has too many orders. The figures then end with the order of this time.
    pub stopped_at: Option<DateTime<Utc>>,
}

/// Takes orders oldest first, and uses the template's limits up as they would have been.
pub struct Forecaster {
    template: Template,
    skus: Option<Skus>,
    zone: TimeZone,
    /// Only kept for a template with a limit for each customer.
    takings: Takings,
    /// Of the orders that really had a discount.
    usual: (i128, i128),
    /// What the lines that it discounted were worth.
    discounted: i128,
    result: ForecastResult,
}

impl Forecaster {
    /// The template's dates do not matter, since they lie ahead. Its days and hours of the week do.
    pub fn new(template: Template, skus: Option<Skus>, zone: TimeZone) -> Self {
        let result = ForecastResult { currency: template.terms.currency.clone(), ..ForecastResult::default() };
        Self { template, skus, zone, takings: Takings::default(), usual: (0, 0), discounted: 0, result }
    }

    pub fn add(&mut self, order: &PastOrder) {
        if order.cart.currency.as_str() != self.template.terms.currency {
            return;
        }
        let shop = self.template.terms.shop_id.as_deref();
        let own =
            order.cart.lines.iter().zip(&order.price.lines).filter(|(line, _)| shop.is_none() || line.shop() == shop);
        let (subtotal, given) =
            own.fold((0, 0), |sums, (line, priced)| (sums.0 + line.total(), sums.1 + priced.discount));
        self.result.orders_seen += 1;
        if given > 0 {
            self.usual = (self.usual.0 + i128::from(given), self.usual.1 + i128::from(subtotal));
        }
        let (template, claimant) = (&self.template, order.customer_id.as_str().into());
        let most = self.takings.budget_left(template, claimant, order.created_at);
        let is_unknown = order.customer_id == VISITOR && template.terms.has_customer_limits();
        if is_unknown || most == 0 || self.takings.admit_one_more(template, claimant, order.created_at).is_err() {
            return;
        }
        let mut is_refused_for_budget = false;
        if self.template.remaining() != Some(0) {
            let price = self.price(order, most);
            is_refused_for_budget = price.unusable.iter().any(|it| it.reason == Refusal::BudgetExhausted);
            if price.discount > 0 {
                let lines = order.cart.lines.iter().zip(&price.lines).filter(|(_, priced)| priced.discount > 0);
                self.discounted += lines.map(|(line, _)| i128::from(line.total())).sum::<i128>();
                self.give(order, subtotal, price.discount);
            }
        }
        let is_out_of_budget = is_refused_for_budget || self.template.budget_is_exhausted();
        let reached = (self.template.remaining() == Some(0)).then_some(TemplateLimit::Stock);
        let reached = reached.or(is_out_of_budget.then_some(TemplateLimit::Budget));
        if reached.is_some() && self.result.runs_out.is_none() {
            self.result.runs_out = reached;
            self.result.runs_out_on = Some(self.zone.local(order.created_at).date_naive());
        }
    }

    fn price(&self, order: &PastOrder, most: i64) -> Price {
        let offer =
            Offer { template: &self.template, skus: self.skus.as_ref(), expires_at: self.template.terms.ends_at, most };
        let candidate = Candidate { coupon_id: None, code: None, origin: Origin::Named, offer: Ok(offer) };
        pricing::price(&order.cart, &[candidate], order.created_at)
    }

    fn give(&mut self, order: &PastOrder, subtotal: i64, discount: i64) {
        let (template, result) = (&mut self.template, &mut self.result);
        template.issued += 1;
        template.budget_used += template.budget.map_or(0, |_| discount);
        if template.terms.has_customer_limits() {
            let coupon =
                Taking::of_coupon(template.id, Uuid::from_u128(result.orders as u128).into(), order.created_at);
            self.takings.add(order.customer_id.as_str().into(), Taking { amount: discount, ..coupon });
        }
        result.orders += 1;
        result.subtotal = result.subtotal.saturating_add(subtotal);
        result.cost = result.cost.saturating_add(discount);
        result.largest_discount = result.largest_discount.max(discount);
    }

    pub fn finish(self, stopped_at: Option<DateTime<Utc>>) -> ForecastResult {
        let share = |part: i128, whole: i128| (10_000 * part + whole / 2).checked_div(whole).map(|share| share as i64);
        let cost_basis_points = share(self.result.cost.into(), self.result.subtotal.into()).unwrap_or(0);
        let usual_basis_points = share(self.usual.0, self.usual.1);
        let unusual_from = usual_basis_points
            .map_or(UNUSUAL_FIRST_SHARE, |usual| (2 * usual).clamp(UNUSUAL_SHARES.0, UNUSUAL_SHARES.1));
        let line_basis_points =
            share(self.result.cost.into(), self.discounted).filter(|_| self.template.terms.discounts_all_its_units());
        let is_unusual = cost_basis_points >= unusual_from || line_basis_points >= Some(HALF);
        ForecastResult {
            cost_basis_points,
            line_basis_points,
            usual_basis_points,
            is_unusual,
            stopped_at,
            ..self.result
        }
    }
}
