//! What an offer caused: the difference between those who could have it and its control group.
//!
//! A side's total is a sum of a few large and many small amounts, so its interval is taken on a scale of logarithms. How uneven
//! the buyers are is taken from both sides, since a small control group has too few of the large ones to tell. The two intervals are
//! then joined by the method of variance estimates recovery (Zou and Donner, 2008).

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Of the normal distribution: for an interval of 95%, for a power of 80%, and for a chance of 1 in 1,000.
const Z_95: f64 = 1.959_964;
const Z_POWER: f64 = 0.841_621;
const Z_RARE: f64 = 3.290_527;

/// On each side: buyers, and the buyers of equal size who would say as much.
const MIN_BUYERS: f64 = 100.0;
const MIN_EVEN_BUYERS: f64 = 30.0;

/// One plus the squared coefficient of variation, in a shop whose own is not known.
pub const USUAL_UNEVENNESS: f64 = 4.0;
pub const EFFECT_WORTH_KNOWING: f64 = 0.1;

/// Over a side's buyers.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sums {
    pub total: f64,
    pub of_squares: f64,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Side {
    /// `None` for an automatic offer, which has no list.
    pub assigned: Option<f64>,
    pub buyers: f64,
    pub orders: Sums,
    pub revenue: Sums,
}

#[derive(Clone, Copy, Debug, Serialize, ToSchema)]
pub struct SideFigures {
    /// Those who were assigned or, for an automatic offer, those who bought.
    pub customers: i64,
    pub buyers: i64,
    pub orders: i64,
    pub revenue: i64,
}

/// An estimate, and its interval of 95%.
#[derive(Clone, Copy, Debug, Default, Serialize, ToSchema)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema, strum::AsRefStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[schema(as = UpliftVerdict)]
pub enum Verdict {
    Raised,
    Lowered,
    Unclear,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    /// The intervals cannot be trusted yet.
    TooFewBuyers,
    /// Likewise: a few buyers make up most of the revenue.
    TooUneven,
    /// The control group of a list is not the share that it should be.
    WrongSplit,
    /// The interval is sound, and includes zero.
    NoClearDifference,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Uplift {
    pub currency: String,
    pub treated: SideFigures,
    pub control: SideFigures,
    /// The difference. Null for an automatic offer, whose customers are known only if they buy.
    pub revenue_per_customer: Option<Interval>,
    /// Of all the treated, after discounts and refunds.
    pub extra_revenue: Interval,
    pub extra_orders: Interval,
    /// What the offer gave to the orders that are counted, less what refunds reversed.
    pub discount: i64,
    /// Of the revenue.
    pub verdict: Verdict,
    pub unclear_because: Option<Doubt>,
    /// How many buyers, on both sides together, show a change of 10% four times in five.
    pub buyers_needed: i64,
    /// True until the offer is over. Stopping at the first clear verdict makes a false one likelier.
    pub is_provisional: bool,
    /// Null until the figures have first been added up.
    pub as_of: Option<DateTime<Utc>>,
}

/// `effect` and `control_share` are fractions of 1.
pub fn buyers_needed(effect: f64, control_share: f64, unevenness: f64) -> i64 {
    let buyers = (Z_95 + Z_POWER).powi(2) * unevenness / (control_share * (1.0 - control_share)) / effect.powi(2);
    // It is only a rough guide, so it has two digits.
    let step = 10_f64.powf(buyers.log10().floor() - 1.0);
    ((buyers / step).ceil() * step) as i64
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Sides {
    pub treated: Side,
    pub control: Side,
    pub discount: i64,
}

impl Sides {
    /// The mean square of what a buyer has, in units of their own side's mean.
    fn unevenness(&self, figure: fn(&Side) -> Sums) -> f64 {
        let with_buyers = || [self.treated, self.control].into_iter().filter(|side| side.buyers > 0.0);
        let squares: f64 =
            with_buyers().map(|side| figure(&side).of_squares / (figure(&side).total / side.buyers).powi(2)).sum();
        (squares / with_buyers().map(|side| side.buyers).sum::<f64>()).max(1.0)
    }

    /// What the treated have beyond what they would have had as a control group.
    fn extra(&self, figure: fn(&Side) -> Sums, control_share: f64) -> Interval {
        let Self { treated, control, .. } = self;
        let scale = match treated.assigned.zip(control.assigned) {
            Some((treated, control)) if control > 0.0 => treated / control,
            _ => (1.0 - control_share) / control_share,
        };
        let mean = (figure(treated).total + figure(control).total) / (treated.buyers + control.buyers).max(1.0);
        let of_side = |side: &Side, scale: f64| {
            // With no buyer, up to 3.7 might have come, by the Poisson distribution.
            if side.buyers == 0.0 {
                return Interval { high: 3.7 * mean * scale, ..Interval::default() };
            }
            let variance = self.unevenness(figure) / side.buyers - side.assigned.map_or(0.0, f64::recip);
            let (estimate, factor) = (figure(side).total * scale, (Z_95 * variance.max(0.0).sqrt()).exp());
            Interval { estimate, low: estimate / factor, high: estimate * factor }
        };
        let (with, without) = (of_side(treated, 1.0), of_side(control, scale));
        let estimate = with.estimate - without.estimate;
        Interval {
            estimate,
            low: estimate - (with.estimate - with.low).hypot(without.high - without.estimate),
            high: estimate + (with.high - with.estimate).hypot(without.estimate - without.low),
        }
    }

    fn distrust(&self, control_share: f64) -> Option<Doubt> {
        let fewest = self.treated.buyers.min(self.control.buyers);
        let is_split_wrongly = self.treated.assigned.zip(self.control.assigned).is_some_and(|(treated, control)| {
            let expected = (treated + control) * control_share;
            expected >= 10.0 && (control - expected).abs() > Z_RARE * (expected * (1.0 - control_share)).sqrt()
        });
        if is_split_wrongly {
            Some(Doubt::WrongSplit)
        } else if fewest < MIN_BUYERS {
            Some(Doubt::TooFewBuyers)
        } else {
            (fewest / self.unevenness(|side| side.revenue) < MIN_EVEN_BUYERS).then_some(Doubt::TooUneven)
        }
    }

    /// What does not follow from the sides is left for the caller to fill in.
    pub fn uplift(&self, control_basis_points: i64) -> Uplift {
        let share = control_basis_points as f64 / 10_000.0;
        let (revenue, orders) = (self.extra(|side| side.revenue, share), self.extra(|side| side.orders, share));
        let (verdict, unclear_because) = match self.distrust(share) {
            None if revenue.low > 0.0 => (Verdict::Raised, None),
            None if revenue.high < 0.0 => (Verdict::Lowered, None),
            doubt => (Verdict::Unclear, doubt.or(Some(Doubt::NoClearDifference))),
        };
        let figures = |side: Side| SideFigures {
            customers: side.assigned.unwrap_or(side.buyers) as i64,
            buyers: side.buyers as i64,
            orders: side.orders.total as i64,
            revenue: side.revenue.total as i64,
        };
        let is_known = self.treated.buyers + self.control.buyers >= MIN_BUYERS;
        let unevenness = if is_known { self.unevenness(|side| side.revenue) } else { USUAL_UNEVENNESS };
        Uplift {
            currency: String::new(),
            treated: figures(self.treated),
            control: figures(self.control),
            revenue_per_customer: self.treated.assigned.map(|customers| revenue.divided_by(customers.max(1.0))),
            extra_revenue: revenue.divided_by(1.0),
            extra_orders: orders.divided_by(1.0),
            discount: self.discount,
            verdict,
            unclear_because,
            buyers_needed: buyers_needed(EFFECT_WORTH_KNOWING, share, unevenness),
            is_provisional: true,
            as_of: None,
        }
    }
}

impl Interval {
    /// To hundredths.
    fn divided_by(self, divisor: f64) -> Self {
        let [estimate, low, high] =
            [self.estimate, self.low, self.high].map(|it| (it / divisor * 100.0).round() / 100.0);
        Self { estimate, low, high }
    }
}
