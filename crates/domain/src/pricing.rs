//! The pricing rules. Quotes and holds both call [`price`], so the two cannot disagree.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use chrono::{DateTime, Utc};

use crate::Refusal;
use crate::cart::{Cart, CartLine};
use crate::id::CouponId;
use crate::money::Discount;
use crate::price::{Allocation, Applied, Funder, Price, PricedLine, Unusable};
use crate::split::split;
use crate::template::{LineKind, Template};

pub type SkuSet = HashSet<Box<str>>;

/// A coupon or a code that is put forward for a cart.
#[derive(Clone, Debug)]
pub struct Candidate<'a> {
    pub coupon_id: Option<CouponId>,
    pub code: Option<&'a str>,
    /// Found in the wallet rather than named, and so giving way to whatever was named.
    pub from_wallet: bool,
    /// Its terms, or why no cart could use it now.
    pub offer: Result<Offer<'a>, Refusal>,
}

#[derive(Clone, Copy, Debug)]
pub struct Offer<'a> {
    pub template: &'a Template,
    /// `None` covers every SKU.
    pub skus: Option<&'a SkuSet>,
    pub expires_at: DateTime<Utc>,
}

/// A reason, and the shortfall that goes with `BelowMinSpend`.
type Obstacle = (Refusal, Option<i64>);

/// Coupons compete within one of these. They sort in the order of applying: shops first, then the platform.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct IssuerAndKind<'a> {
    is_platform: bool,
    shop_id: Option<&'a str>,
    kind: LineKind,
}

/// Prices a cart that has passed [`Cart::check`]. Only the order of `unusable` depends on the candidates' order.
pub fn price(cart: &Cart, candidates: &[Candidate]) -> Price {
    let mut obstacles: Vec<Option<Obstacle>> = vec![None; candidates.len()];
    let mut rivals_by_issuer: BTreeMap<IssuerAndKind, Vec<(usize, Offer)>> = BTreeMap::new();
    for (index, candidate) in candidates.iter().enumerate() {
        match candidate.offer {
            Ok(offer) => rivals_by_issuer.entry(offer.issuer_and_kind()).or_default().push((index, offer)),
            Err(reason) => obstacles[index] = Some((reason, None)),
        }
    }

    let mut builder = PriceBuilder::new(cart);
    for rivals in rivals_by_issuer.into_values() {
        let mut usable = Vec::new();
        for (index, offer) in rivals {
            let amount = builder.amount_off(offer);
            obstacles[index] = Some(amount.err().unwrap_or((Refusal::NotStackable, None)));
            usable.extend(amount.map(|amount| (index, offer, amount)));
        }
        let best = usable.into_iter().min_by_key(|(index, offer, amount)| {
            let candidate = &candidates[*index];
            (candidate.from_wallet, Reverse(*amount), offer.expires_at, candidate.code, candidate.coupon_id)
        });
        if let Some((index, offer, amount)) = best {
            obstacles[index] = None;
            builder.apply(&candidates[index], offer, amount);
        }
    }

    let unusable = candidates.iter().zip(obstacles).filter_map(|(candidate, obstacle)| {
        let (reason, shortfall) = obstacle?;
        Some(Unusable { coupon_id: candidate.coupon_id, code: candidate.code.map(String::from), reason, shortfall })
    });
    Price { unusable: unusable.collect(), ..builder.price }
}

impl<'a> Offer<'a> {
    fn issuer_and_kind(&self) -> IssuerAndKind<'a> {
        let terms = &self.template.terms;
        IssuerAndKind {
            is_platform: terms.shop_id.is_none(),
            shop_id: terms.shop_id.as_deref(),
            kind: terms.applies_to,
        }
    }

    fn covers(&self, line: &CartLine) -> bool {
        let listed = |skus: &SkuSet| line.sku.as_ref().is_some_and(|sku| skus.contains(sku.as_str()));
        line.kind == self.template.terms.applies_to && self.skus.is_none_or(listed)
    }
}

struct PriceBuilder<'c> {
    cart: &'c Cart,
    /// The indexes of each shop's lines. The platform, under `None`, has them all.
    lines_by_issuer: HashMap<Option<&'c str>, Vec<usize>>,
    price: Price,
}

impl<'c> PriceBuilder<'c> {
    fn new(cart: &'c Cart) -> Self {
        let mut lines_by_issuer = HashMap::from([(None, (0..cart.lines.len()).collect::<Vec<_>>())]);
        for (index, line) in cart.lines.iter().enumerate().filter(|(_, line)| line.shop_id.is_some()) {
            lines_by_issuer.entry(line.shop()).or_default().push(index);
        }
        let subtotal = cart.lines.iter().map(CartLine::total).sum();
        let blank =
            |line: &CartLine| PricedLine { id: line.id.as_str().to_owned(), discount: 0, allocations: Vec::new() };
        let lines = cart.lines.iter().map(blank).collect();
        let price = Price { subtotal, discount: 0, total: subtotal, lines, applied: Vec::new(), unusable: Vec::new() };
        Self { cart, lines_by_issuer, price }
    }

    fn lines_of_issuer<'s>(&'s self, offer: Offer<'s>) -> impl Iterator<Item = (usize, &'s CartLine)> {
        let indexes = self.lines_by_issuer.get(&offer.template.terms.shop_id.as_deref());
        indexes.into_iter().flatten().map(|index| (*index, &self.cart.lines[*index]))
    }

    fn left_of(&self, index: usize) -> i64 {
        self.cart.lines[index].total() - self.price.lines[index].discount
    }

    /// What the offer would take off, as things stand.
    fn amount_off(&self, offer: Offer) -> Result<i64, Obstacle> {
        let (template, terms) = (offer.template, &offer.template.terms);
        if terms.currency != self.cart.currency.as_str() {
            return Err((Refusal::CurrencyMismatch, None));
        }
        let (mut has_lines, mut spend, mut left) = (false, 0, 0);
        for (index, line) in self.lines_of_issuer(offer) {
            let covered = offer.covers(line);
            if covered {
                has_lines = true;
                left += self.left_of(index);
            }
            // A shipping coupon is earned by goods.
            if line.kind == LineKind::Goods && (covered || terms.applies_to == LineKind::Shipping) {
                spend += line.total();
            }
        }
        let amount = terms.discount.off(left);
        if has_lines && spend < terms.min_spend {
            Err((Refusal::BelowMinSpend, Some(terms.min_spend - spend)))
        } else if amount == 0 {
            // Also when its lines are free already: a coupon is never spent for nothing.
            Err((Refusal::NoEligibleLines, None))
        } else if template.budget.is_some_and(|budget| amount > budget - template.budget_used) {
            Err((Refusal::BudgetExhausted, None))
        } else {
            Ok(amount)
        }
    }

    fn apply(&mut self, candidate: &Candidate, offer: Offer, amount: i64) {
        let (coupon_id, template_id) = (candidate.coupon_id, offer.template.id);
        let funder = if offer.issuer_and_kind().is_platform { Funder::Platform } else { Funder::Shop };
        let covered = self.lines_of_issuer(offer).filter(|(_, line)| offer.covers(line));
        let (indexes, left): (Vec<usize>, Vec<i64>) = covered.map(|(index, _)| (index, self.left_of(index))).unzip();
        for (index, share) in indexes.into_iter().zip(split(amount, &left)).filter(|(_, share)| *share > 0) {
            let line = &mut self.price.lines[index];
            line.discount += share;
            line.allocations.push(Allocation { coupon_id, template_id, funder, amount: share });
        }
        self.price.discount += amount;
        self.price.total -= amount;
        self.price.applied.push(Applied { coupon_id, code: candidate.code.map(String::from), template_id, amount });
    }
}

impl Discount {
    /// What it takes off an amount: a percentage is rounded half up and then capped, and nothing exceeds the amount.
    pub fn off(self, left: i64) -> i64 {
        match self {
            Self::AmountOff { amount } => amount.get().min(left),
            Self::PercentOff { basis_points, max_amount } => {
                let rounded = ((i128::from(left) * i128::from(basis_points.get()) + 5_000) / 10_000) as i64;
                max_amount.map_or(rounded, |cap| rounded.min(cap.get()))
            }
        }
    }
}
