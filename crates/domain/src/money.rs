//! Amounts, currencies and discounts. Money is always an integer in the currency's minor unit.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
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

impl TryFrom<String> for Currency {
    type Error = &'static str;

    fn try_from(code: String) -> Result<Self, Self::Error> {
        match iso_currency::Currency::from_code(&code) {
            Some(_) => Ok(Self(code)),
            None => Err("must be an ISO 4217 code in capitals, such as EUR"),
        }
    }
}

/// What a coupon takes off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Discount {
    AmountOff { amount: PositiveAmount },
    PercentOff { basis_points: BasisPoints, max_amount: Option<PositiveAmount> },
}

impl Discount {
    /// Reads a request's discount, which unlike a stored one may have no field that this version does not know.
    pub(crate) fn deserialize_strictly<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DiscountFields::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }
}

/// Serde loses the path to a bad field inside a tagged enum, so a discount is read flat and then checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DiscountFields {
    r#type: DiscountType,
    amount: Option<PositiveAmount>,
    basis_points: Option<BasisPoints>,
    max_amount: Option<PositiveAmount>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum DiscountType {
    AmountOff,
    PercentOff,
}

impl TryFrom<DiscountFields> for Discount {
    type Error = &'static str;

    fn try_from(fields: DiscountFields) -> Result<Self, Self::Error> {
        match (fields.r#type, fields.amount, fields.basis_points, fields.max_amount) {
            (DiscountType::AmountOff, Some(amount), None, None) => Ok(Self::AmountOff { amount }),
            (DiscountType::AmountOff, ..) => Err("amount_off takes `amount` and nothing else"),
            (DiscountType::PercentOff, None, Some(basis_points), max_amount) => {
                Ok(Self::PercentOff { basis_points, max_amount })
            }
            (DiscountType::PercentOff, ..) => Err("percent_off takes `basis_points` and, optionally, `max_amount`"),
        }
    }
}
