//! What an offer gives, once its tier is known.

use smallvec::SmallVec;

use super::units::Part;
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::Sets;
use crate::offers::skus::Skus;
use crate::orders::cart::CartLine;
use crate::orders::split::split;

const WHOLE_IN_BASIS_POINTS: i128 = 10_000;

#[derive(Clone, Copy)]
pub(super) enum Benefit<'a> {
    /// A percentage with no cap, an amount off each unit, or a price for each. It competes unit by unit.
    EachUnit(SimpleDiscount),
    /// A price for each SKU. It competes unit by unit too.
    Listed(&'a Skus),
    /// An amount off its units together, a price for them all, or a percentage with a cap.
    Together(SimpleDiscount),
    InSets(SimpleDiscount, &'a Sets),
}

impl<'a> Benefit<'a> {
    pub fn of(discount: SimpleDiscount, sets: Option<&'a Sets>) -> Self {
        let is_percentage = matches!(discount, SimpleDiscount::PercentOff { .. });
        let has_cap = matches!(discount, SimpleDiscount::PercentOff { max_amount: Some(_), .. });
        match sets {
            None if is_percentage && !has_cap => Self::EachUnit(discount),
            None => Self::Together(discount),
            Some(sets @ Sets { max: None, .. }) if (sets.paid(), sets.discounted()) == (0, 1) && !has_cap => {
                Self::EachUnit(discount)
            }
            Some(sets) => Self::InSets(discount, sets),
        }
    }

    /// `None` for a price list, which has many.
    pub fn discount(self) -> Option<SimpleDiscount> {
        match self {
            Self::EachUnit(discount) | Self::Together(discount) | Self::InSets(discount, _) => Some(discount),
            Self::Listed(_) => None,
        }
    }

    pub fn is_by_unit(self) -> bool {
        matches!(self, Self::EachUnit(_) | Self::Listed(_))
    }

    /// What one that is by the unit takes off some units of the line, before any rounding, in ten-thousandths.
    pub fn exactly_off(self, line: &CartLine, part: &Part) -> i128 {
        match self.discount() {
            Some(SimpleDiscount::PercentOff { basis_points, .. }) => {
                (i128::from(part.cost) * i128::from(basis_points.get())).min(exactly(part.room()))
            }
            _ => exactly(self.off(line, part)),
        }
    }

    pub fn off(self, line: &CartLine, part: &Part) -> i64 {
        let discount = match self {
            Self::Listed(prices) => line
                .sku
                .as_ref()
                .and_then(|sku| prices.price_of(sku.as_str()))
                .map(|amount| SimpleDiscount::FixedPrice { amount }),
            _ => self.discount(),
        };
        discount.map_or(0, |discount| off_each(discount, part.units, part.cost).min(part.room()))
    }
}

/// What a discount takes off `count` things that are alike, and that cost this much in all.
pub(super) fn off_each(discount: SimpleDiscount, count: i64, cost: i64) -> i64 {
    match discount {
        SimpleDiscount::AmountOff { amount } => amount.get().saturating_mul(count).min(cost),
        SimpleDiscount::FixedPrice { amount } => cost - amount.get().saturating_mul(count).min(cost),
        SimpleDiscount::PercentOff { .. } => discount.off(cost),
    }
}

pub(super) fn exactly(amount: i64) -> i128 {
    i128::from(amount) * WHOLE_IN_BASIS_POINTS
}

/// Takes the discount off the parts together, in proportion to what they cost, and gives its amount.
pub(super) fn share_out(discount: SimpleDiscount, parts: &mut [Part]) -> i64 {
    let (cost, floors) = parts.iter().fold((0, 0), |(cost, floors), part| (cost + part.cost, floors | part.floor));
    match discount {
        _ if floors == 0 => {
            let amount = discount.off(cost);
            in_proportion(amount, parts, |part| part.cost);
            amount
        }
        // What a floor keeps off one unit is not taken off another, which would then get more than the percentage.
        SimpleDiscount::PercentOff { basis_points, max_amount } => {
            in_proportion(SimpleDiscount::PercentOff { basis_points, max_amount: None }.off(cost), parts, |part| {
                part.cost
            });
            let amount = trim(parts);
            let capped = max_amount.map_or(amount, |cap| amount.min(cap.get()));
            in_proportion(capped, parts, |part| part.discount);
            capped
        }
        _ => spread(discount.off(cost), parts),
    }
}

/// In proportion to what the parts cost. What a floor keeps off one goes to those with room. Gives how much found a place.
pub(super) fn spread(amount: i64, parts: &mut [Part]) -> i64 {
    in_proportion(amount, parts, |part| part.cost);
    let placed = trim(parts);
    if placed == amount {
        return amount;
    }
    let spare = Vec::from_iter(parts.iter().map(|part| part.room() - part.discount));
    let rest = (amount - placed).min(spare.iter().sum());
    parts.iter_mut().zip(split(rest, &spare)).for_each(|(part, share)| part.discount += share);
    placed + rest
}

/// Scales the parts' discounts down until they come to no more than `most`, and gives what they come to.
pub(super) fn trim_to(most: i64, parts: &mut [Part]) -> i64 {
    let amount: i64 = parts.iter().map(|part| part.discount).sum();
    if amount > most {
        in_proportion(most, parts, |part| part.discount);
    }
    amount.min(most)
}

fn trim(parts: &mut [Part]) -> i64 {
    parts.iter_mut().for_each(|part| part.discount = part.discount.min(part.room()));
    parts.iter().map(|part| part.discount).sum()
}

fn in_proportion(amount: i64, parts: &mut [Part], weight: impl Fn(&Part) -> i64) {
    match parts {
        [only] => only.discount = amount,
        _ if amount == parts.iter().map(&weight).sum::<i64>() => {
            parts.iter_mut().for_each(|part| part.discount = weight(part))
        }
        _ => {
            let shares = split(amount, &SmallVec::<[i64; 32]>::from_iter(parts.iter().map(weight)));
            parts.iter_mut().zip(shares).for_each(|(part, share)| part.discount = share);
        }
    }
}
