//! How many of a product.

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use crate::input::{MAX_SAFE_INTEGER, bounded_integer};

bounded_integer!(
    /// A number of units.
    Quantity, 1..=MAX_SAFE_INTEGER
);

impl Quantity {
    pub fn one() -> Self {
        Self(1)
    }
}

/// Many shops keep quantities as floats, and so send `2.0`. Money gets no such leniency, since `12.0` may mean 12.00.
pub(crate) fn whole_quantity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Quantity, D::Error> {
    let number = serde_json::Number::deserialize(deserializer)?;
    let whole = number.as_i64().or(number.as_f64().filter(|float| float.fract() == 0.0).map(|float| float as i64));
    let advice = "must be a whole number; send weighed goods as one unit at the line's price";
    whole.ok_or_else(|| D::Error::custom(advice))?.try_into().map_err(D::Error::custom)
}
