//! Terms that cannot all hold.

use crate::Invalid;
use crate::money::Amount;
use crate::offers::discount::Discount;
use crate::offers::draft::TemplateDraft;
use crate::offers::schedule::Schedule;
use crate::offers::sets::{Pick, Sets};
use crate::offers::skus::MAX_SKUS;
use crate::offers::tags::TagMatch;
use crate::offers::terms::{LineKind, Terms};

impl TemplateDraft {
    pub(super) fn check_for_contradictions(&self) -> Result<(), Invalid> {
        for (field, wanted) in
            [("line_tags", &self.line_tags), ("cart_tags", &self.cart_tags), ("spend_tags", &self.spend_tags)]
        {
            check_match(field, wanted.as_ref())?;
        }
        self.schedule.iter().try_for_each(Schedule::check)?;
        self.check_lists()?;
        self.sets.iter().try_for_each(|sets| self.check_sets(sets))?;
        let min_spend = self.min_spend.map_or(0, Amount::get);
        let hides_a_tier = matches!(&self.discount, Discount::Tiered { tiers } if tiers.iter().any(|tier| tier.min_spend.get() < min_spend));
        let is_shipping = self.applies_to == LineKind::Shipping;
        let is_tiered = |discount: &Discount| matches!(discount, Discount::Tiered { .. });
        let has_threshold = min_spend > 0
            || self.min_quantity.is_some()
            || self.shipping_discount.iter().chain([&self.discount]).any(is_tiered);
        refuse_first_of([
            (
                self.spend_tags.is_some() && !has_threshold,
                "spend_tags",
                "says what counts towards a minimum, but none is set",
            ),
            (hides_a_tier, "min_spend", "is above the lowest tier's, which would then not be given as it says"),
            (
                is_shipping && self.shipping_discount.is_some(),
                "shipping_discount",
                "is for a template that applies to goods",
            ),
            (self.shipping_discount == Some(Discount::PriceList), "shipping_discount", "cannot be a price list"),
            (
                self.exclusive && self.stack_group.is_some(),
                "stack_group",
                "must be left out, since an exclusive template joins no group",
            ),
        ])
    }

    fn check_lists(&self) -> Result<(), Invalid> {
        let is_price_list = self.discount == Discount::PriceList;
        let prices = self.prices.as_ref().map(|prices| prices.0.len());
        let lists_nothing = self.skus.as_ref().is_some_and(|skus| skus.is_empty());
        refuse_first_of([
            (lists_nothing, "skus", "must hold at least one SKU, or be null to cover them all"),
            (is_price_list && prices.unwrap_or(0) == 0, "prices", "must hold at least one price, for a price list"),
            (!is_price_list && prices.is_some(), "prices", "is only for a discount of the type price_list"),
            (prices > Some(MAX_SKUS), "prices", &format!("must hold at most {MAX_SKUS} prices")),
            (
                is_price_list && self.skus.is_some(),
                "skus",
                "must be left out, since a price list covers the SKUs of its prices",
            ),
            (
                is_price_list && self.sets.is_some(),
                "sets",
                "must be left out, since a price list has a price for each unit",
            ),
        ])
    }

    fn check_sets(&self, sets: &Sets) -> Result<(), Invalid> {
        check_match("sets.buy_tags", sets.buy_tags.as_ref())?;
        let (is_bundle, has_buy_tags) = (sets.parts.is_some(), sets.buy_tags.is_some());
        let (not_in_bundle, needed) =
            ("must be left out of a bundle, which has parts", "must be given, unless there are parts");
        refuse_first_of([
            (is_bundle && sets.parts().is_empty(), "sets.parts", "must hold at least one part"),
            (is_bundle && sets.buy.is_some(), "sets.buy", not_in_bundle),
            (is_bundle && sets.get.is_some(), "sets.get", not_in_bundle),
            (is_bundle && sets.up_to, "sets.up_to", not_in_bundle),
            (!is_bundle && sets.buy.is_none(), "sets.buy", needed),
            (!is_bundle && sets.get.is_none(), "sets.get", needed),
            (has_buy_tags && sets.paid() == 0, "sets.buy_tags", "names what to buy, but a set has no units to buy"),
            (
                has_buy_tags && sets.pick == Some(Pick::CheapestInSet),
                "sets.pick",
                "cannot be the cheapest in each set, since the tags of what to buy say which units are paid",
            ),
        ])?;
        for (place, part) in sets.parts().iter().enumerate() {
            let [tags, skus] = ["tags", "skus"].map(|name| format!("sets.parts[{place}].{name}"));
            check_match(&tags, part.tags.as_ref())?;
            check_match(
                &tags,
                part.tags.as_ref().zip(self.line_tags.as_ref()).map(|(own, all)| own.under(all)).as_ref(),
            )?;
            let is_unlisted = part
                .skus
                .as_ref()
                .zip(self.skus.as_ref())
                .is_some_and(|(own, all)| !own.iter().any(|sku| all.contains(sku)));
            refuse_first_of([
                (
                    part.skus.as_ref().is_some_and(|skus| skus.is_empty()),
                    &skus,
                    "must hold at least one SKU, or be left out",
                ),
                (is_unlisted, &skus, "has none of the template's own SKUs"),
            ])?;
        }
        Ok(())
    }
}

impl Terms {
    pub(super) fn check_limits(&self) -> Result<(), Invalid> {
        self.limit_period.iter().try_for_each(|period| period.check())?;
        refuse_first_of([
            (
                self.limit_period.is_some() && !self.has_customer_limits(),
                "limit_period",
                "needs a limit or a budget for each customer",
            ),
            (
                self.at_counters && self.largest_discount().is_none(),
                "at_counters",
                "needs an amount off, or a percentage with a max_amount, with no sets or shipping_discount, since a cashier types the sale",
            ),
            (
                self.control_basis_points.is_some() && self.claimable,
                "control_basis_points",
                "is not for a template that can be claimed, which would turn customers away",
            ),
            (self.at_counters && self.automatic, "at_counters", "is for coupons, and an automatic template gives none"),
            (
                self.at_counters && self.per_customer_budget.is_some(),
                "at_counters",
                "cannot go with a budget for each customer, since a shop's order does not say whose coupon it spent",
            ),
        ])
    }
}

fn check_match(field: &str, wanted: Option<&TagMatch>) -> Result<(), Invalid> {
    wanted.and_then(TagMatch::contradiction).map_or(Ok(()), |reason| Err(Invalid::new(field, reason)))
}

fn refuse_first_of<const N: usize>(contradictions: [(bool, &str, &str); N]) -> Result<(), Invalid> {
    let found = contradictions.into_iter().find(|(is_so, ..)| *is_so);
    found.map_or(Ok(()), |(_, field, reason)| Err(Invalid::new(field, reason)))
}
