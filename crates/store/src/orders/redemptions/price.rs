//! An order's price as it is stored: each offer once, and nothing that follows from the cart or from the shares.

use std::borrow::Cow;
use std::collections::HashMap;

use domain::id::{CouponId, TemplateId};
use domain::input::is_default;
use domain::orders::cart::Cart;
use domain::orders::price::{Allocation, Applied, Funder, Price, PricedLine};
use sea_orm::DbErr;
use serde::{Deserialize, Serialize};

use crate::Result;

/// What an order's replies take, in SQL. An allocation is about 130 bytes of each.
pub(crate) const BYTES_AS_A_REPLY: &str = "octet_length(cart) + octet_length(price) + 130 * coalesce(allocations, 0)";

#[derive(Serialize, Deserialize)]
struct Stored<'p> {
    offers: Vec<Offer<'p>>,
    /// The place of a line, the place of an offer, and what that takes off the line.
    shares: Vec<(usize, usize, i64)>,
}

#[derive(Serialize, Deserialize)]
struct Offer<'p> {
    template: TemplateId,
    coupon: Option<CouponId>,
    name: Option<Cow<'p, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    code: Option<Cow<'p, str>>,
    #[serde(default, skip_serializing_if = "is_default")]
    next_tier_shortfall: Option<i64>,
    #[serde(default, skip_serializing_if = "is_default")]
    platform: bool,
}

/// The columns `price` and `allocations`.
pub(crate) fn write<'p>(price: &'p Price) -> Result<(String, Option<i64>)> {
    let places: HashMap<TemplateId, usize> = price.applied.iter().map(|it| it.template_id).zip(0..).collect();
    let offer = |applied: &'p Applied| Offer {
        template: applied.template_id,
        coupon: applied.coupon_id,
        name: applied.name.as_deref().map(Cow::from),
        code: applied.code.as_deref().map(Cow::from),
        next_tier_shortfall: applied.next_tier_shortfall,
        platform: false,
    };
    let mut stored = Stored { offers: price.applied.iter().map(offer).collect(), shares: Vec::new() };
    for (line, priced) in price.lines.iter().enumerate() {
        for share in &priced.allocations {
            let place = *places.get(&share.template_id).ok_or_else(does_not_fit)?;
            stored.offers[place].platform = share.funder == Funder::Platform;
            stored.shares.push((line, place, share.amount));
        }
    }
    Ok((serde_json::to_string(&stored)?, Some(stored.shares.len() as i64)))
}

pub(crate) fn read(json: &str, allocations: Option<i64>, cart: &Cart) -> Result<Price> {
    if allocations.is_none() {
        return Ok(serde_json::from_str(json)?);
    }
    let Stored { offers, shares } = serde_json::from_str(json)?;
    let funders = Vec::from_iter(offers.iter().map(|it| if it.platform { Funder::Platform } else { Funder::Shop }));
    let entry = |Offer { template, coupon, name, code, next_tier_shortfall, .. }| Applied {
        coupon_id: coupon,
        code: code.map(Cow::into_owned),
        template_id: template,
        name: name.map(Into::into),
        amount: 0,
        next_tier_shortfall,
    };
    let mut applied = Vec::from_iter(offers.into_iter().map(entry));
    let mut lines = Vec::from_iter(cart.lines.iter().map(PricedLine::undiscounted));
    for (line, place, amount) in shares {
        let (line, offer) = lines.get_mut(line).zip(applied.get_mut(place)).ok_or_else(does_not_fit)?;
        let Applied { coupon_id, template_id, .. } = *offer;
        line.allocations.push(Allocation { coupon_id, template_id, funder: funders[place], amount });
        (line.discount, offer.amount) = (line.discount + amount, offer.amount + amount);
    }
    Ok(Price::of(cart, lines, applied, Vec::new()))
}

fn does_not_fit() -> DbErr {
    DbErr::Type("an order's price has a share of no line, or of no offer".to_owned())
}
