//! Amounts and currencies. Money is always an integer in the currency's minor unit.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::input::{MAX_SAFE_INTEGER, bounded_integer};

bounded_integer!(
    /// Money, in the currency's minor unit.
    Amount, 0..=MAX_SAFE_INTEGER
);
bounded_integer!(
    /// Money, at least one minor unit.
    PositiveAmount, 1..=MAX_SAFE_INTEGER
);
bounded_integer!(
    /// Hundredths of a percent.
    BasisPoints, 1..=10_000
);

bounded_integer!(
    /// So many minor units, of which every discount, share and refund is a multiple. With 100, HUF has no fractions.
    DiscountStep, 1..=1_000_000
);

/// An ISO 4217 code, in capitals.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(pattern = "^[A-Z]{3}$", example = "EUR")]
pub struct Currency(String);

impl Currency {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// The standard has replaced ANG with XCG, one for one, and shops' software still lists it.
fn details_of(code: &str) -> Option<iso_currency::Currency> {
    iso_currency::Currency::from_code(if code == "ANG" { "XCG" } else { code })
}

/// How many digits of an amount are the minor unit: 2 for EUR, 0 for JPY.
pub fn decimals_of(currency: &str) -> u32 {
    details_of(currency).and_then(iso_currency::Currency::exponent).unwrap_or(0).into()
}

/// `€` for EUR.
pub fn symbol_of(currency: &str) -> Option<String> {
    details_of(currency).map(|currency| currency.symbol().symbol)
}

impl TryFrom<String> for Currency {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        match details_of(&code) {
            Some(_) => Ok(Self(code)),
            None => Err("must be an ISO 4217 code in capitals, such as EUR"),
        }
    }
}

impl BasisPoints {
    pub const WHOLE: Self = Self(10_000);

    pub fn rounded_down_of(self, amount: i64) -> i64 {
        // In two steps, so that no product overflows.
        amount / 10_000 * self.0 + amount % 10_000 * self.0 / 10_000
    }
}

impl DiscountStep {
    pub const ONE: Self = Self(1);

    pub fn check(self, amount: i64, field: impl FnOnce() -> String) -> Result<(), Invalid> {
        if amount % self.0 == 0 {
            return Ok(());
        }
        Err(Invalid::new(field(), format!("must be a multiple of the `discount_step` of {}, not {amount}", self.0)))
    }

    /// The fewest steps that reach the amount.
    pub(crate) fn steps_to_reach(self, amount: i64) -> i64 {
        (amount + self.0 - 1) / self.0
    }
}

impl Amount {
    /// Rounded up, since it is a price or a threshold.
    pub(crate) fn in_steps(self, step: DiscountStep) -> Self {
        Self(step.steps_to_reach(self.0))
    }
}

impl PositiveAmount {
    /// Rounded down, since it is given away. That may leave 0, which only pricing sees.
    pub(crate) fn in_steps(self, step: DiscountStep) -> Self {
        Self(self.0 / step.0)
    }
}
