//! What an offer gives, once its tier is known.

use smallvec::SmallVec;

use super::units::Part;
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::Sets;
use crate::orders::split::split;

const WHOLE_IN_BASIS_POINTS: i128 = 10_000;

#[derive(Clone, Copy)]
pub(super) enum Benefit<'a> {
    /// A percentage with no cap, an amount off each unit, or a price for each. It competes unit by unit.
    EachUnit(SimpleDiscount),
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
            Some(Sets { buy, get, max: None, .. }) if (buy.get(), get.get()) == (0, 1) && !has_cap => {
                Self::EachUnit(discount)
            }
            Some(sets) => Self::InSets(discount, sets),
        }
    }

    pub fn discount(self) -> SimpleDiscount {
        let (Self::EachUnit(discount) | Self::Together(discount) | Self::InSets(discount, _)) = self;
        discount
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

/// [`off_each`] before any rounding, in ten-thousandths.
pub(super) fn exactly_off_each(discount: SimpleDiscount, count: i64, cost: i64) -> i128 {
    match discount {
        SimpleDiscount::PercentOff { basis_points, .. } => i128::from(cost) * i128::from(basis_points.get()),
        _ => exactly(off_each(discount, count, cost)),
    }
}

pub(super) fn exactly(amount: i64) -> i128 {
    i128::from(amount) * WHOLE_IN_BASIS_POINTS
}

/// Takes the discount off the parts together, in proportion to what they cost, and gives its amount.
pub(super) fn share_out(discount: SimpleDiscount, parts: &mut [Part]) -> i64 {
    let cost = parts.iter().map(|part| part.cost).sum();
    let amount = discount.off(cost);
    match parts {
        _ if amount == cost => parts.iter_mut().for_each(|part| part.discount = part.cost),
        [only] => only.discount = amount,
        _ => {
            let shares = split(amount, &SmallVec::<[i64; 32]>::from_iter(parts.iter().map(|part| part.cost)));
            parts.iter_mut().zip(shares).for_each(|(part, share)| part.discount = share);
        }
    }
    amount
}
