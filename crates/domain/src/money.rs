//! Amounts and currencies. Money is always an integer in the currency's minor unit.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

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

/// How many digits of an amount are the minor unit: 2 for EUR, 0 for JPY.
pub fn decimals_of(currency: &str) -> u32 {
    iso_currency::Currency::from_code(currency).and_then(iso_currency::Currency::exponent).unwrap_or(0).into()
}

/// `€` for EUR.
pub fn symbol_of(currency: &str) -> Option<String> {
    iso_currency::Currency::from_code(currency).map(|currency| currency.symbol().symbol)
}

impl TryFrom<String> for Currency {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        match iso_currency::Currency::from_code(&code) {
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
