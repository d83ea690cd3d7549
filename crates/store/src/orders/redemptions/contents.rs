//! An order's cart and price as they are stored: packed together, with each offer once, and nothing that follows from the cart or
//! from the shares. The templates that it named are with them, since they are nearly always among the offers.

use std::borrow::Cow;
use std::collections::HashMap;

use domain::id::{CouponId, TemplateId};
use domain::input::is_default;
use domain::orders::cart::Cart;
use domain::orders::checkout::Named;
use domain::orders::price::{Allocation, Applied, Funder, Price, PricedLine};
use sea_orm::DbErr;
use serde::{Deserialize, Serialize};

use super::cart::{self, StoredCart};
use crate::orders::tables::redemption;
use crate::{Result, packing};

/// What an order's replies take, in SQL.
pub(crate) const BYTES_AS_A_REPLY: &str = "coalesce(reply_bytes, octet_length(cart) + octet_length(price))";
const BYTES_OF_AN_ALLOCATION: usize = 130;

pub(crate) struct Contents {
    pub cart: Cart,
    pub price: Price,
    pub named_templates: Vec<TemplateId>,
}

#[derive(Serialize, Deserialize)]
struct Stored<'p, Cart> {
    cart: Cart,
    offers: Vec<Offer<'p>>,
    /// The place of a line, the place of an offer, and what that takes off the line.
    shares: Vec<(usize, usize, i64)>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    named: Vec<NamedTemplate>,
}

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum NamedTemplate {
    PlaceOfOffer(usize),
    /// One that is not among the offers.
    Id(TemplateId),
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

/// The columns `contents` and `reply_bytes`.
pub(crate) fn write<'p>(cart: &Cart, price: &'p Price, named_templates: &[TemplateId]) -> Result<(Vec<u8>, i64)> {
    let places: HashMap<TemplateId, usize> = price.applied.iter().map(|it| it.template_id).zip(0..).collect();
    let offer = |applied: &'p Applied| Offer {
        template: applied.template_id,
        coupon: applied.coupon_id,
        name: applied.name.as_deref().map(Cow::from),
        code: applied.code.as_deref().map(Cow::from),
        next_tier_shortfall: applied.next_tier_shortfall,
        platform: false,
    };
    let named = |id: &TemplateId| places.get(id).copied().map_or(NamedTemplate::Id(*id), NamedTemplate::PlaceOfOffer);
    let (offers, named) = (price.applied.iter().map(offer).collect(), named_templates.iter().map(named).collect());
    let mut stored = Stored { cart, offers, shares: Vec::new(), named };
    for (line, priced) in price.lines.iter().enumerate() {
        for share in &priced.allocations {
            let place = *places.get(&share.template_id).ok_or_else(does_not_fit)?;
            stored.offers[place].platform = share.funder == Funder::Platform;
            stored.shares.push((line, place, share.amount));
        }
    }
    let json = serde_json::to_string(&stored)?;
    Ok((packing::pack(&json)?, (json.len() + BYTES_OF_AN_ALLOCATION * stored.shares.len()) as i64))
}

pub(crate) fn of(row: &redemption::Model) -> Result<Contents> {
    match &row.contents {
        Some(contents) => read(contents),
        None => Ok(Contents {
            cart: cart::read(&row.cart)?,
            price: serde_json::from_str(&row.price)?,
            named_templates: serde_json::from_str::<Named>(&row.named)?.template_ids,
        }),
    }
}

pub(super) fn read(contents: &[u8]) -> Result<Contents> {
    let Stored::<StoredCart> { cart, offers, shares, named } = serde_json::from_str(&packing::unpack(contents)?)?;
    let template_of = |named| match named {
        NamedTemplate::PlaceOfOffer(place) => offers.get(place).map(|offer| offer.template).ok_or_else(does_not_fit),
        NamedTemplate::Id(id) => Ok(id),
    };
    let named_templates = named.into_iter().map(template_of).collect::<Result<_, DbErr>>()?;
    let cart = Cart::from(cart);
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
    let price = Price::of(&cart, lines, applied, Vec::new());
    Ok(Contents { cart, price, named_templates })
}

fn does_not_fit() -> DbErr {
    DbErr::Type("an order refers to a line or an offer that it does not have".to_owned())
}
