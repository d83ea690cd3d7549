//! Refunds, worked out from the split that the hold stored.

use std::collections::{BTreeMap, HashMap};

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::cart::{Cart, CartLine, Quantity};
use crate::input::ExternalId;
use crate::price::{Allocation, Price, PricedLine};
use crate::split::split;
use crate::{Invalid, Refusal, RuleError};

/// Units of one line that have come back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Return {
    pub id: ExternalId,
    pub quantity: Quantity,
}

#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct Refund {
    pub id: Uuid,
    pub refund_id: String,
    pub redemption_id: Uuid,
    pub order_id: String,
    pub currency: String,
    /// What to pay back to the customer.
    pub amount: i64,
    pub discount_reversed: i64,
    /// In the cart's order.
    pub lines: Vec<RefundedLine>,
    /// The coupons that this refund put back in the wallet.
    pub restored_coupon_ids: Vec<Uuid>,
    /// Always 1: a refund never changes.
    pub version: i64,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct RefundedLine {
    pub id: String,
    pub quantity: i64,
    pub amount: i64,
    pub discount_reversed: i64,
    /// Each coupon's part of `discount_reversed`.
    pub allocations: Vec<Allocation>,
}

/// What has come back of an order so far, by the place of the line in its cart.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Returned(BTreeMap<usize, ReturnedLine>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct ReturnedLine {
    quantity: i64,
    /// For each of the line's allocations, in their order.
    reversed: Vec<i64>,
}

impl Returned {
    /// Takes back `returns`, or with `None` all that is left. After an error, nothing has changed.
    pub fn take_back(
        &mut self,
        cart: &Cart,
        price: &Price,
        returns: Option<&[Return]>,
    ) -> Result<Vec<RefundedLine>, RuleError> {
        let quantities = match returns {
            Some(returns) => by_place(cart, returns)?,
            None => (0..cart.lines.len())
                .map(|place| (place, self.still_out(cart, place)))
                .filter(|(_, n)| *n > 0)
                .collect(),
        };
        if quantities.is_empty() || quantities.iter().any(|(place, quantity)| *quantity > self.still_out(cart, *place))
        {
            return Err(Refusal::RefundExceedsOrder.into());
        }
        let refund = |(place, quantity)| {
            self.0.entry(place).or_default().take_back(&cart.lines[place], &price.lines[place], quantity)
        };
        Ok(quantities.into_iter().map(refund).collect())
    }

    /// Whether every line that the template's coupon discounted is wholly back.
    pub fn undoes(&self, cart: &Cart, price: &Price, template_id: Uuid) -> bool {
        let discounted = |line: &PricedLine| line.allocations.iter().any(|share| share.template_id == template_id);
        price.lines.iter().enumerate().all(|(place, line)| !discounted(line) || self.still_out(cart, place) == 0)
    }

    fn still_out(&self, cart: &Cart, place: usize) -> i64 {
        cart.lines[place].quantity.get() - self.0.get(&place).map_or(0, |line| line.quantity)
    }
}

fn by_place(cart: &Cart, returns: &[Return]) -> Result<BTreeMap<usize, i64>, Invalid> {
    if returns.is_empty() {
        return Err(Invalid::new("lines", "must hold a line; leave it out to refund all that is left"));
    }
    let places: HashMap<&ExternalId, usize> =
        cart.lines.iter().enumerate().map(|(place, line)| (&line.id, place)).collect();
    let mut quantities = BTreeMap::new();
    for (index, returned) in returns.iter().enumerate() {
        let invalid = |reason| Invalid::new(format!("lines[{index}].id"), reason);
        let place = places.get(&returned.id).ok_or_else(|| invalid("is not a line of this order"))?;
        if quantities.insert(*place, returned.quantity.get()).is_some() {
            return Err(invalid("is listed twice"));
        }
    }
    Ok(quantities)
}

impl ReturnedLine {
    fn take_back(&mut self, line: &CartLine, priced: &PricedLine, quantity: i64) -> RefundedLine {
        // Rounding the running total, and not each refund, makes any sequence of refunds sum to what was paid.
        let paid = i128::from(line.total() - priced.discount);
        let refunded_for = |units: i64| (paid * i128::from(units) / i128::from(line.quantity.get())) as i64;
        let amount = refunded_for(self.quantity + quantity) - refunded_for(self.quantity);
        let discount_reversed = line.unit_price.get() * quantity - amount;
        self.quantity += quantity;

        self.reversed.resize(priced.allocations.len(), 0);
        let unreversed: Vec<i64> =
            priced.allocations.iter().zip(&self.reversed).map(|(share, back)| share.amount - back).collect();
        let mut allocations = Vec::new();
        for (index, part) in split(discount_reversed, &unreversed).into_iter().enumerate().filter(|(_, part)| *part > 0)
        {
            self.reversed[index] += part;
            allocations.push(Allocation { amount: part, ..priced.allocations[index].clone() });
        }
        RefundedLine { id: priced.id.clone(), quantity, amount, discount_reversed, allocations }
    }
}
