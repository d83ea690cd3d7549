//! How deep a discount is, so that a slip such as 50 for 5 can be pointed out.

use crate::money::BasisPoints;
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::{LineKind, Terms};

/// In basis points.
pub const HALF: i64 = 5000;

impl Terms {
    /// Whether it takes something off every unit that it covers. A gift or a "3 for 2" is paid for by other units, and so
    /// the share of the discounted ones says nothing of it.
    pub fn discounts_all_its_units(&self) -> bool {
        self.applies_to == LineKind::Goods
            && self.sets.as_ref().is_none_or(|sets| sets.paid() == 0 && sets.max.is_none())
    }

    /// The largest share of their price, in basis points, that it takes off the goods which it covers, if that is half or
    /// more. It is known from the terms alone for a percentage, for what is free, and for an amount off a minimum spend.
    pub fn deep_share(&self) -> Option<i64> {
        let whole = BasisPoints::WHOLE.get();
        let share_of = |(from, step): (i64, SimpleDiscount)| match step {
            SimpleDiscount::PercentOff { basis_points, .. } => Some(basis_points.get()),
            _ if step.makes_free() => Some(whole),
            SimpleDiscount::AmountOff { .. } if self.sets.is_none() => {
                let spend = from.max(self.min_spend);
                (i128::from(step.off(spend)) * i128::from(whole)).checked_div(spend.into())?.try_into().ok()
            }
            _ => None,
        };
        let share = self.discount.steps().filter_map(share_of).max().filter(|_| self.applies_to == LineKind::Goods)?;
        let share = share.min(self.max_total_basis_points.map_or(whole, BasisPoints::get));
        let names_its_products = self.sku_count.is_some() || self.line_tags.is_some();
        match self.sets.as_deref() {
            // A gift.
            Some(sets) if sets.max.is_some() && names_its_products && share == whole => None,
            // Two for one is common, and so only what gives more counts.
            Some(sets) if sets.paid() > 0 => {
                let (buy, get) = (i128::from(sets.paid()), i128::from(sets.discounted()));
                i64::try_from(i128::from(share) * get / (buy + get)).ok().filter(|share| *share > HALF)
            }
            _ => (share >= HALF).then_some(share),
        }
    }
}
