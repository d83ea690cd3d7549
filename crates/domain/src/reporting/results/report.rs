//! A template's results, as a merchant reads them.

use chrono::{DateTime, NaiveDate, Utc};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Pace, Sums};
use crate::id::TemplateId;
use crate::time_zone::TimeZone;

/// What each row of the results stands for.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::EnumString, strum::AsRefStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Breakdown {
    #[default]
    Day,
    Code,
    Shop,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct ResultFigures {
    /// The confirmed orders that the template was used in.
    pub orders: i64,
    /// Different customers. One who is in two rows counts in each, and once in the totals.
    pub customers: i64,
    /// What was paid for those orders, before refunds. For a shop, or a shop's template, that is the shop's lines alone.
    pub revenue: i64,
    /// The sum of the template's ledger entries: what it gave, less what refunds reversed.
    pub discount: i64,
    pub discount_reversed: i64,
    /// What was paid back. A refund counts on its own day, and not on its order's.
    pub refunded: i64,
    /// `revenue` divided by `orders`, to the nearest minor unit. Null with no order.
    pub average_order: Option<i64>,
    /// `revenue` less `refunded`, divided by `discount`, to two decimals. Null unless there are orders and a discount.
    pub revenue_per_discount: Option<f64>,
}

impl ResultFigures {
    pub fn new(sums: Sums, customers: i64) -> Self {
        let Sums { orders, revenue, discount, discount_reversed, refunded } = sums;
        let average_order = (orders > 0).then(|| revenue.saturating_add(orders / 2) / orders);
        let revenue_per_discount = sums.revenue_per_discount();
        Self { orders, customers, revenue, discount, discount_reversed, refunded, average_order, revenue_per_discount }
    }
}

impl Sums {
    pub fn revenue_per_discount(&self) -> Option<f64> {
        let kept = self.revenue.saturating_sub(self.refunded) as f64;
        (self.orders > 0 && self.discount > 0).then(|| (100.0 * kept / self.discount as f64).round() / 100.0)
    }
}

/// A field that does not apply is left out, so orders with no code, and the platform's own lines, have a row with none.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct ResultRow {
    /// By day: a date in the time zone.
    pub date: Option<NaiveDate>,
    /// By shop.
    pub shop_id: Option<String>,
    /// By code: a shared code.
    pub code: Option<String>,
    /// By code: a batch or an import of single-use codes, all together.
    pub batch_id: Option<Uuid>,
    /// By code: true for the other codes that are for one use or one customer, all together.
    pub personal: Option<bool>,
    #[serde(flatten)]
    pub figures: ResultFigures,
}

impl ResultRow {
    pub fn unnamed(figures: ResultFigures) -> Self {
        Self { date: None, shop_id: None, code: None, batch_id: None, personal: None, figures }
    }

    pub fn is_of_codes(&self) -> bool {
        self.code.is_some() || self.batch_id.is_some() || self.personal.is_some()
    }
}

/// Over the template's whole life, whatever period is asked for.
#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct Funnel {
    /// Different people who have viewed it, within 3%. Only discovery counts views.
    pub viewers: i64,
    /// Its coupons, however customers got them, without those revoked.
    pub claims: i64,
    pub orders: i64,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct TemplateResults {
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub currency: String,
    pub time_zone: TimeZone,
    pub by: Breakdown,
    /// The figures have everything that happened before this time.
    pub as_of: DateTime<Utc>,
    /// False while a backlog is being added up, as after a rush or an upgrade.
    pub is_up_to_date: bool,
    pub totals: ResultFigures,
    /// The days on which something happened, oldest first; or codes or shops, by revenue.
    pub data: Vec<ResultRow>,
    /// True if `data` stops after 10,000 codes or shops. `totals` has them all.
    pub has_more: bool,
    /// The five with the most revenue in the period.
    pub best_codes: Vec<ResultRow>,
    /// Null, like `pace`, for a shop that reads its part of a platform template.
    pub funnel: Option<Funnel>,
    pub pace: Option<Pace>,
}
