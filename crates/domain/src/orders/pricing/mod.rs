//! The pricing rules. Quotes and holds both call [`price`], so the two cannot disagree.
//!
//! Goods are worked out before shipping, and shops before the platform. In each of those steps, `gain` says what every
//! candidate would take off, and `stacking` chooses among them.

mod candidate;
mod gain;
mod lines;
mod sets;
mod stacking;

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};

use self::candidate::Issuer;
pub use self::candidate::{Candidate, Offer, Origin};
use self::gain::{Contender, Obstacle};
use self::lines::{Lines, Shares};
use crate::Refusal;
use crate::offers::discount::SimpleDiscount;
use crate::offers::terms::LineKind;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::price::{Allocation, Applied, Funder, Price, PricedLine, Unusable};

/// One issuer's part in a price.
#[derive(Default)]
struct IssuerPart<'a> {
    offers: Vec<(usize, Offer<'a>)>,
    applied: Vec<Applied>,
    /// The discounts on shipping that come with those on goods, by their place in `applied`.
    with_goods: Vec<(usize, SimpleDiscount)>,
}

/// Prices a cart that has passed [`Cart::check`]. Only the order of `unusable` depends on the candidates' order.
pub fn price(cart: &Cart, candidates: &[Candidate], now: DateTime<Utc>) -> Price {
    let mut price = price_once(cart, candidates, now);
    // A hold names a code by its text, which brings in each shop that has the text, now without the rivals that it lost to.
    // So a price stands only once holding it would give the same. Each turn has fewer candidates than the one before.
    while price.unusable.iter().any(|it| price.applies_code(it.code.as_deref())) {
        let is_held = |candidate: &&Candidate| {
            price.applies_code(candidate.code) || price.applied.iter().any(|applied| candidate.gave(applied))
        };
        let held = price_once(cart, &candidates.iter().filter(is_held).cloned().collect::<Vec<_>>(), now);
        if held.applied == price.applied {
            break;
        }
        let is_left_out = |it: &&Unusable| !price.applies_code(it.code.as_deref());
        let unusable = price.unusable.iter().filter(is_left_out).cloned().chain(held.unusable).collect();
        price = Price { unusable, ..held };
    }
    price
}

fn price_once(cart: &Cart, candidates: &[Candidate], now: DateTime<Utc>) -> Price {
    let blank = |line: &CartLine| PricedLine { id: line.id.to_string(), discount: 0, allocations: Vec::new() };
    let mut pricing = Pricing {
        candidates,
        lines: Lines::new(cart),
        priced: cart.lines.iter().map(blank).collect(),
        obstacles: vec![None; candidates.len()],
    };
    let mut issuers: BTreeMap<Issuer, IssuerPart> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        let offer = candidate.offer.map_err(|(reason, _)| reason);
        match offer.and_then(|offer| offer.template.terms.admit_cart(cart, now).map(|()| offer)) {
            Ok(offer) => issuers.entry(Issuer::of(offer.template)).or_default().offers.push((index, offer)),
            Err(reason) => pricing.obstacles[index] = Some((reason, None)),
        }
    }
    issuers.iter_mut().for_each(|(issuer, part)| pricing.work_out(*issuer, part, LineKind::Goods));
    for (issuer, part) in &mut issuers {
        pricing.give_shipping_with_goods(*issuer, part);
        pricing.work_out(*issuer, part, LineKind::Shipping);
    }

    let applied: Vec<Applied> = issuers.into_values().flat_map(|part| part.applied).collect();
    let unusable = candidates.iter().zip(pricing.obstacles).filter_map(|(candidate, it)| candidate.unusable(it?));
    let (subtotal, discount) = (cart.lines.iter().map(CartLine::total).sum(), applied.iter().map(|it| it.amount).sum());
    Price {
        subtotal,
        discount,
        total: subtotal - discount,
        lines: pricing.priced,
        applied,
        unusable: unusable.collect(),
    }
}

impl Candidate<'_> {
    fn gave(&self, applied: &Applied) -> bool {
        (self.coupon_id, self.code) == (applied.coupon_id, applied.code.as_deref())
            && self.offer.is_ok_and(|offer| offer.template.id == applied.template_id)
    }

    fn unusable(&self, (mut reason, mut shortfall): Obstacle) -> Option<Unusable> {
        let is_near_miss = shortfall.is_some() || reason == Refusal::NotStackable;
        match self.origin {
            Origin::Automatic | Origin::AutomaticForKnownCustomers if !is_near_miss => return None,
            Origin::AutomaticForKnownCustomers => (reason, shortfall) = (Refusal::CustomerRequired, None),
            _ => {}
        }
        let template = self.offer.map_or_else(|(_, template)| template, |offer| Some(offer.template));
        Some(Unusable {
            coupon_id: self.coupon_id,
            code: self.code.map(String::from),
            template_id: template.map(|template| template.id),
            name: template.map(|template| template.terms.name.clone()),
            reason,
            shortfall,
        })
    }
}

struct Pricing<'a> {
    candidates: &'a [Candidate<'a>],
    lines: Lines<'a>,
    priced: Vec<PricedLine>,
    /// For each candidate.
    obstacles: Vec<Option<Obstacle>>,
}

impl<'a> Pricing<'a> {
    fn work_out(&mut self, issuer: Issuer, part: &mut IssuerPart<'a>, kind: LineKind) {
        let mut contenders = Vec::new();
        for &(index, offer) in part.offers.iter().filter(|(_, offer)| offer.template.terms.applies_to == kind) {
            let candidate = &self.candidates[index];
            let contender = Contender::new(index, candidate, offer, &mut self.lines);
            self.obstacles[index] = Some(contender.as_ref().err().copied().unwrap_or((Refusal::NotStackable, None)));
            contenders.extend(contender.ok().filter(|_| candidate.origin != Origin::AutomaticForKnownCustomers));
        }
        for (index, outcome) in stacking::choose(&contenders, &mut self.lines) {
            self.obstacles[index] = outcome.as_ref().err().copied();
            let (Ok((gain, shares)), Candidate { coupon_id, code, offer: Ok(offer), .. }) =
                (outcome, &self.candidates[index])
            else {
                continue;
            };
            let mut applied = Applied {
                coupon_id: *coupon_id,
                code: code.map(String::from),
                template_id: offer.template.id,
                name: Some(offer.template.terms.name.clone()),
                amount: 0,
                next_tier_shortfall: gain.next_tier_shortfall,
            };
            self.allocate(issuer, &mut applied, &shares);
            part.with_goods.extend(gain.on_shipping.map(|discount| (part.applied.len(), discount)));
            part.applied.push(applied);
        }
    }

    /// These come first in the shipping step, so that no coupon is spent on shipping that they would have made free.
    fn give_shipping_with_goods(&mut self, issuer: Issuer, part: &mut IssuerPart) {
        for &(place, discount) in &part.with_goods {
            let shipping = self.lines.of(issuer, LineKind::Shipping);
            let amount = discount.off(self.lines.totals(&shipping).left);
            let shares = self.lines.split(amount, &shipping);
            self.allocate(issuer, &mut part.applied[place], &shares);
        }
    }

    fn allocate(&mut self, issuer: Issuer, applied: &mut Applied, shares: &Shares) {
        let funder = if issuer == Issuer::Platform { Funder::Platform } else { Funder::Shop };
        self.lines.take(shares);
        for &(index, amount) in shares {
            let (line, Applied { coupon_id, template_id, .. }) = (&mut self.priced[index], &*applied);
            line.discount += amount;
            line.allocations.push(Allocation { coupon_id: *coupon_id, template_id: *template_id, funder, amount });
            applied.amount += amount;
        }
    }
}
