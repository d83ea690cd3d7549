//! Refunds, worked out from the split that the hold stored.

use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use crate::id::{CouponId, RedemptionId, RefundId, TemplateId};
use crate::input::{ExternalId, is_default};
use crate::money::{DiscountStep, PositiveAmount};
use crate::offers::quantity::{Quantity, whole_quantity};
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::{Allocation, Price, PricedLine};
use crate::{Invalid, Refusal, RuleError};

/// What is refunded of one line: either `quantity` or `amount`.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Return {
    pub id: ExternalId,
    /// The units that have come back.
    #[serde(default, deserialize_with = "optional_quantity")]
    pub quantity: Option<Quantity>,
    /// That much of what is still paid for the line, with no unit coming back.
    pub amount: Option<PositiveAmount>,
}

fn optional_quantity<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Quantity>, D::Error> {
    #[derive(Deserialize)]
    struct Whole(#[serde(deserialize_with = "whole_quantity")] Quantity);
    Ok(Option::<Whole>::deserialize(deserializer)?.map(|whole| whole.0))
}

#[derive(Clone, Copy)]
enum Part {
    Units(i64),
    Amount(i64),
}

#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Refund {
    #[schema(value_type = Uuid)]
    pub id: RefundId,
    pub refund_id: String,
    #[schema(value_type = Uuid)]
    pub redemption_id: RedemptionId,
    pub order_id: String,
    pub currency: String,
    /// What to pay back to the customer.
    pub amount: i64,
    pub discount_reversed: i64,
    /// In the cart's order.
    pub lines: Vec<RefundedLine>,
    /// The coupons that this refund put back in the wallet.
    #[schema(value_type = Vec<Uuid>)]
    pub restored_coupon_ids: Vec<CouponId>,
    /// Present if the order had been amended, so many times. The lines are those of the cart as it then was.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after_amendments: i64,
    /// Always 1: a refund never changes.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct RefundedLine {
    pub id: String,
    pub quantity: i64,
    pub amount: i64,
    pub discount_reversed: i64,
    /// Each coupon's part of `discount_reversed`.
    pub allocations: Vec<Allocation>,
}

impl Refund {
    /// The part of this refund that is for one shop's lines. `cart` is the order's, as it was at the time.
    pub fn part_of(mut self, cart: &Cart, shop_id: &str) -> Self {
        let ids: HashSet<&str> =
            cart.lines.iter().filter(|line| line.shop() == Some(shop_id)).map(|line| line.id.as_str()).collect();
        self.lines.retain(|line| ids.contains(line.id.as_str()));
        self.amount = self.lines.iter().map(|line| line.amount).sum();
        self.discount_reversed = self.lines.iter().map(|line| line.discount_reversed).sum();
        let shares = self.lines.iter().flat_map(|line| &line.allocations);
        self.restored_coupon_ids.retain(|id| shares.clone().any(|share| share.coupon_id == Some(*id)));
        self
    }
}

/// What has come back of an order so far, by the index of the line in its cart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned(BTreeMap<usize, ReturnedLine>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct ReturnedLine {
    quantity: i64,
    /// For each of the line's allocations, in their order.
    reversed: Vec<i64>,
    /// What was left after the last refund of an amount. The rule for units starts again from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    restart: Option<Left>,
    /// [`Allowance::forgone`], for all of the line's units.
    #[serde(default, skip_serializing_if = "is_default")]
    forgone: i64,
}

/// What the customer does not pay of a line's price.
#[derive(Clone, Copy, Default)]
pub struct Allowance {
    /// What refunds of an amount gave back.
    pub goodwill: i64,
    /// What the price rose by when other goods went back, and was not asked for.
    pub forgone: i64,
}

/// What the customer still has of a line.
pub struct KeptLine<'o> {
    pub line: &'o CartLine,
    pub units: i64,
    pub paid: i64,
    pub goodwill: i64,
    /// What has not been reversed of each.
    pub allocations: Vec<Allocation>,
}

/// What is left of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Left {
    units: i64,
    paid: i64,
    discount: i64,
}

impl Returned {
    /// Takes back `returns`, or with `None` all that is left. After an error, nothing has changed.
    pub fn take_back(
        &mut self,
        cart: &Cart,
        price: &Price,
        returns: Option<&[Return]>,
    ) -> Result<Vec<RefundedLine>, RuleError> {
        let parts = match returns {
            Some(returns) => by_line_index(cart, returns)?,
            None => (0..cart.lines.len())
                .map(|index| (index, self.units_not_returned(cart, index)))
                .filter_map(|(index, units)| (units > 0).then_some((index, Part::Units(units))))
                .collect(),
        };
        let exceeds = |(index, part): (&usize, &Part)| {
            let left = self.0.get(index).cloned().unwrap_or_default().left(
                &cart.lines[*index],
                &price.lines[*index],
                cart.step(),
            );
            match *part {
                Part::Units(units) => units > left.units,
                Part::Amount(amount) => amount > left.paid,
            }
        };
        if parts.is_empty() || parts.iter().any(exceeds) {
            return Err(Refusal::RefundExceedsOrder.into());
        }
        let refund = |(index, part)| {
            self.0.entry(index).or_default().take_back(&cart.lines[index], &price.lines[index], part, cart.step())
        };
        Ok(parts.into_iter().map(refund).collect())
    }

    /// For an amended order, of which nothing has come back yet.
    pub fn with_allowances(cart: &Cart, price: &Price, allowances: &[Allowance]) -> Self {
        let lines = cart.lines.iter().zip(&price.lines).zip(allowances).enumerate();
        let lines =
            lines.filter(|(_, (_, it))| it.goodwill + it.forgone > 0).map(|(index, ((line, priced), allowance))| {
                let bought = Left::all_of(line, priced);
                let restart = Some(Left { paid: bought.paid - allowance.goodwill - allowance.forgone, ..bought });
                (index, ReturnedLine { restart, forgone: allowance.forgone, ..ReturnedLine::default() })
            });
        Self(lines.collect())
    }

    /// The lines of which any unit is kept.
    pub fn kept<'o>(&self, cart: &'o Cart, price: &Price) -> Vec<KeptLine<'o>> {
        let kept = |(index, (line, priced)): (usize, (&'o CartLine, &PricedLine))| {
            let returned = self.0.get(&index).cloned().unwrap_or_default();
            let Left { units, paid, .. } = returned.left(line, priced, cart.step());
            let unpaid = ReturnedLine { restart: None, ..returned.clone() }.left(line, priced, cart.step()).paid - paid;
            let reversed = returned.reversed.iter().copied().chain(std::iter::repeat(0));
            let left = |(share, back): (&Allocation, i64)| Allocation { amount: share.amount - back, ..share.clone() };
            let allocations = priced.allocations.iter().zip(reversed).map(left).collect();
            // Rounded up, so that none of it passes for goodwill.
            let forgone =
                returned.forgone - cart.step().share_of(returned.forgone, returned.quantity, line.quantity.get());
            (units > 0).then(|| KeptLine { line, units, paid, goodwill: (unpaid - forgone).max(0), allocations })
        };
        cart.lines.iter().zip(&price.lines).enumerate().filter_map(kept).collect()
    }

    /// Whether goods are kept at less than their price, because a discount was lost and not asked back.
    pub fn keeps_a_lost_discount(&self, cart: &Cart) -> bool {
        self.0.iter().any(|(index, line)| line.forgone > 0 && self.units_not_returned(cart, *index) > 0)
    }

    /// The templates that discounted a line which is not wholly back.
    pub fn still_discounting(&self, cart: &Cart, price: &Price) -> HashSet<TemplateId> {
        let kept = price.lines.iter().enumerate().filter(|(index, _)| self.units_not_returned(cart, *index) > 0);
        kept.flat_map(|(_, line)| &line.allocations).map(|share| share.template_id).collect()
    }

    fn units_not_returned(&self, cart: &Cart, index: usize) -> i64 {
        cart.lines[index].quantity.get() - self.0.get(&index).map_or(0, |line| line.quantity)
    }
}

fn by_line_index(cart: &Cart, returns: &[Return]) -> Result<BTreeMap<usize, Part>, Invalid> {
    if returns.is_empty() {
        return Err(Invalid::new("lines", "must hold a line; leave it out to refund all that is left"));
    }
    let line_indexes: HashMap<&ExternalId, usize> =
        cart.lines.iter().enumerate().map(|(index, line)| (&line.id, index)).collect();
    let mut parts = BTreeMap::new();
    for (position, returned) in returns.iter().enumerate() {
        let invalid = |reason| Invalid::new(format!("lines[{position}].id"), reason);
        let index = line_indexes.get(&returned.id).ok_or_else(|| invalid("is not a line of this order"))?;
        let part = match (returned.quantity, returned.amount) {
            (Some(units), None) => Part::Units(units.get()),
            (None, Some(amount)) => {
                cart.step().check(amount.get(), || format!("lines[{position}].amount"))?;
                Part::Amount(amount.get())
            }
            _ => return Err(Invalid::new(format!("lines[{position}].quantity"), "give either `quantity` or `amount`")),
        };
        if parts.insert(*index, part).is_some() {
            return Err(invalid("is listed twice"));
        }
    }
    Ok(parts)
}

impl Left {
    fn all_of(line: &CartLine, priced: &PricedLine) -> Self {
        Self { units: line.quantity.get(), paid: line.total() - priced.discount, discount: priced.discount }
    }
}

impl ReturnedLine {
    /// Rounding the running total, and not each refund, makes any sequence of refunds sum to what was paid.
    fn left(&self, line: &CartLine, priced: &PricedLine, step: DiscountStep) -> Left {
        let bought = Left::all_of(line, priced);
        let (start, units) = (self.restart.unwrap_or(bought), bought.units - self.quantity);
        let refunded = step.share_of(start.paid, start.units - units, start.units);
        Left { units, paid: start.paid - refunded, discount: step.share_of(start.discount, units, start.units) }
    }

    fn take_back(&mut self, line: &CartLine, priced: &PricedLine, part: Part, step: DiscountStep) -> RefundedLine {
        let before = self.left(line, priced, step);
        match part {
            Part::Units(units) => self.quantity += units,
            Part::Amount(amount) => {
                let discount = before.discount - step.share_of(before.discount, amount, before.paid);
                self.restart = Some(Left { paid: before.paid - amount, discount, ..before });
            }
        }
        let after = self.left(line, priced, step);
        let (quantity, amount, discount_reversed) =
            (before.units - after.units, before.paid - after.paid, before.discount - after.discount);

        self.reversed.resize(priced.allocations.len(), 0);
        let unreversed: Vec<i64> =
            priced.allocations.iter().zip(&self.reversed).map(|(share, back)| share.amount - back).collect();
        let mut allocations = Vec::new();
        for (index, part) in
            step.split(discount_reversed, &unreversed).into_iter().enumerate().filter(|(_, part)| *part > 0)
        {
            self.reversed[index] += part;
            allocations.push(Allocation { amount: part, ..priced.allocations[index].clone() });
        }
        RefundedLine { id: priced.id.to_string(), quantity, amount, discount_reversed, allocations }
    }
}
