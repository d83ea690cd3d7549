//! What a template takes off.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::input::List;
use crate::money::{Amount, BasisPoints, PositiveAmount};

pub const MAX_TIERS: usize = 10;

/// What a coupon takes off.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Discount {
    AmountOff {
        amount: PositiveAmount,
    },
    PercentOff {
        basis_points: BasisPoints,
        max_amount: Option<PositiveAmount>,
    },
    /// Brings its lines together down to this price, and never up.
    FixedPrice {
        amount: Amount,
    },
    /// Gives the discount of the highest tier that the spend reaches.
    Tiered {
        #[schema(min_items = 1, max_items = 10)]
        tiers: Vec<Tier>,
    },
    /// Brings each unit down to its SKU's price among the template's `prices`, and never up.
    PriceList,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Tier {
    pub min_spend: Amount,
    pub discount: SimpleDiscount,
}

/// A discount that does not depend on the spend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum SimpleDiscount {
    AmountOff { amount: PositiveAmount },
    PercentOff { basis_points: BasisPoints, max_amount: Option<PositiveAmount> },
    FixedPrice { amount: Amount },
}

impl SimpleDiscount {
    pub const FREE: Self = Self::PercentOff { basis_points: BasisPoints::WHOLE, max_amount: None };

    /// Whether nothing is left to pay, whatever the price.
    pub fn makes_free(self) -> bool {
        self == Self::FREE || matches!(self, Self::FixedPrice { amount } if amount.get() == 0)
    }

    /// Whether there is any price of which it leaves nothing to pay, rounding apart.
    pub fn can_make_free(self) -> bool {
        match self {
            Self::AmountOff { .. } => true,
            Self::PercentOff { basis_points, .. } => basis_points == BasisPoints::WHOLE,
            Self::FixedPrice { amount } => amount.get() == 0,
        }
    }

    /// What it takes off an amount: a percentage is rounded half up and then capped, and nothing exceeds the amount.
    pub fn off(self, left: i64) -> i64 {
        match self {
            Self::AmountOff { amount } => amount.get().min(left),
            Self::PercentOff { basis_points, max_amount } => {
                // In two steps, so that no product overflows.
                let rounded =
                    left / 10_000 * basis_points.get() + (left % 10_000 * basis_points.get() + 5_000) / 10_000;
                max_amount.map_or(rounded, |cap| rounded.min(cap.get()))
            }
            Self::FixedPrice { amount } => (left - amount.get()).max(0),
        }
    }
}

impl From<SimpleDiscount> for Discount {
    fn from(simple: SimpleDiscount) -> Self {
        match simple {
            SimpleDiscount::AmountOff { amount } => Self::AmountOff { amount },
            SimpleDiscount::PercentOff { basis_points, max_amount } => Self::PercentOff { basis_points, max_amount },
            SimpleDiscount::FixedPrice { amount } => Self::FixedPrice { amount },
        }
    }
}

impl Discount {
    /// Each spend from which a discount is given, lowest first. Without tiers there is one, from 0. A price list has none.
    pub fn steps(&self) -> impl Iterator<Item = (i64, SimpleDiscount)> {
        let (only, tiers) = match *self {
            Self::AmountOff { amount } => (Some(SimpleDiscount::AmountOff { amount }), &[][..]),
            Self::PercentOff { basis_points, max_amount } => {
                (Some(SimpleDiscount::PercentOff { basis_points, max_amount }), &[][..])
            }
            Self::FixedPrice { amount } => (Some(SimpleDiscount::FixedPrice { amount }), &[][..]),
            Self::Tiered { ref tiers } => (None, &tiers[..]),
            Self::PriceList => (None, &[][..]),
        };
        only.map(|only| (0, only)).into_iter().chain(tiers.iter().map(|tier| (tier.min_spend.get(), tier.discount)))
    }

    /// `None` below the lowest tier.
    pub fn at_spend(&self, spend: i64) -> Option<SimpleDiscount> {
        self.steps().take_while(|(from, _)| *from <= spend).last().map(|(_, discount)| discount)
    }

    /// Reads a request's discount, which unlike a stored one may have no field that this version does not know.
    pub(crate) fn deserialize_strictly<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        DiscountFields::deserialize(deserializer)?.try_into().map_err(D::Error::custom)
    }

    pub(crate) fn deserialize_optional<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Self>, D::Error> {
        Option::<DiscountFields>::deserialize(deserializer)?.map(Self::try_from).transpose().map_err(D::Error::custom)
    }

    /// Puts the tiers in order.
    pub fn tiered(mut tiers: Vec<Tier>) -> Result<Self, &'static str> {
        tiers.sort_by_key(|tier| tier.min_spend.get());
        if tiers.is_empty() {
            Err("must have at least one tier")
        } else if tiers.windows(2).any(|pair| pair[0].min_spend == pair[1].min_spend) {
            Err("has two tiers with the same minimum spend")
        } else {
            Ok(Self::Tiered { tiers })
        }
    }
}

/// Serde loses the path to a bad field inside a tagged enum, so a discount is read flat and then checked.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DiscountFields {
    r#type: DiscountType,
    amount: Option<Amount>,
    basis_points: Option<BasisPoints>,
    max_amount: Option<PositiveAmount>,
    tiers: Option<List<TierFields, MAX_TIERS>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TierFields {
    min_spend: Amount,
    #[serde(deserialize_with = "deserialize_simple")]
    discount: SimpleDiscount,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum DiscountType {
    AmountOff,
    PercentOff,
    FixedPrice,
    Tiered,
    PriceList,
}

fn deserialize_simple<'de, D: Deserializer<'de>>(deserializer: D) -> Result<SimpleDiscount, D::Error> {
    DiscountFields::deserialize(deserializer)?.simple().map_err(D::Error::custom)
}

impl DiscountFields {
    fn simple(self) -> Result<SimpleDiscount, &'static str> {
        use DiscountType::{AmountOff, FixedPrice, PercentOff, PriceList, Tiered};
        match (self.r#type, self.amount, self.basis_points, self.max_amount, self.tiers) {
            (AmountOff, Some(amount), None, None, None) => Ok(SimpleDiscount::AmountOff {
                amount: amount.get().try_into().map_err(|_| "field `amount` must be above 0 for amount_off")?,
            }),
            (AmountOff, ..) => Err("amount_off takes `amount` and nothing else"),
            (PercentOff, None, Some(basis_points), max_amount, None) => {
                Ok(SimpleDiscount::PercentOff { basis_points, max_amount })
            }
            (PercentOff, ..) => Err("percent_off takes `basis_points` and, optionally, `max_amount`"),
            (FixedPrice, Some(amount), None, None, None) => Ok(SimpleDiscount::FixedPrice { amount }),
            (FixedPrice, ..) => Err("fixed_price takes `amount` and nothing else"),
            (Tiered, ..) => Err("a tier's discount cannot have tiers of its own"),
            (PriceList, ..) => Err("a tier's discount cannot be a price list"),
        }
    }
}

impl TryFrom<DiscountFields> for Discount {
    type Error = &'static str;

    fn try_from(fields: DiscountFields) -> Result<Self, Self::Error> {
        match (fields.r#type, fields.amount, fields.basis_points, fields.max_amount, &fields.tiers) {
            (DiscountType::Tiered, None, None, None, Some(tiers)) => Self::tiered(
                tiers.iter().map(|tier| Tier { min_spend: tier.min_spend, discount: tier.discount }).collect(),
            ),
            (DiscountType::Tiered, ..) => Err("tiered takes `tiers` and nothing else"),
            (DiscountType::PriceList, None, None, None, None) => Ok(Self::PriceList),
            (DiscountType::PriceList, ..) => {
                Err("price_list takes nothing else; its `prices` are a field of the template")
            }
            _ => fields.simple().map(Self::from),
        }
    }
}
