//! Which figures a confirmation, a refund or an amendment adds to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::{Add, Sub};

use crate::id::{CodeBatchId, CodeId, TemplateId};
use crate::offers::code::CodeRecord;
use crate::orders::amendment::AmendedLine;
use crate::orders::past::PastOrder;
use crate::orders::price::{Allocation, Funder};
use crate::orders::refund::{Refund, RefundedLine};

/// Money is in minor units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sums {
    pub orders: i64,
    /// What was paid, before any refund.
    pub revenue: i64,
    /// What was given, less what was reversed.
    pub discount: i64,
    pub discount_reversed: i64,
    /// What was paid back.
    pub refunded: i64,
}

impl Sums {
    fn combine(self, other: Self, by: fn(i64, i64) -> i64) -> Self {
        Self {
            orders: by(self.orders, other.orders),
            revenue: by(self.revenue, other.revenue),
            discount: by(self.discount, other.discount),
            discount_reversed: by(self.discount_reversed, other.discount_reversed),
            refunded: by(self.refunded, other.refunded),
        }
    }
}

impl Add for Sums {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        self.combine(other, i64::saturating_add)
    }
}

impl Sub for Sums {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        self.combine(other, i64::saturating_sub)
    }
}

/// One set of figures over time.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Series {
    /// `None` is every template together, where an order with several discounts counts once.
    pub template_id: Option<TemplateId>,
    pub currency: String,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Part {
    /// For a shop's template, that shop's lines. Otherwise, whole orders.
    Whole,
    /// One shop's lines, or the platform's own. A shop's template has no such part.
    Shop(Option<String>),
    Code(CodeGroup),
}

/// Codes that give one order each are taken together, since there may be millions of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum CodeGroup {
    NoCode,
    Shared(CodeId),
    /// Those of one batch or one import.
    Batch(CodeBatchId),
    /// Those that were made for one use or one customer, and not in a batch.
    Personal,
}

impl CodeGroup {
    pub fn of(code: &CodeRecord) -> Self {
        match code.batch_id {
            Some(id) => Self::Batch(id),
            None if code.customer_id.is_some() || code.is_single_use() => Self::Personal,
            None => Self::Shared(code.id),
        }
    }
}

/// The money of one line that changed hands, and the discounts that went with it.
struct MovedLine<'a> {
    shop: Option<&'a str>,
    money: i64,
    allocations: &'a [Allocation],
}

#[derive(Clone, Copy)]
pub enum Happening<'a> {
    Confirmation,
    Refund(&'a Refund),
    Amendment(&'a [AmendedLine]),
}

/// What it adds to each series. The order counts for the templates that first discounted it, whatever becomes of their discounts.
pub fn shares_of(
    order: &PastOrder,
    happening: Happening,
    code_of: impl Fn(TemplateId) -> CodeGroup,
) -> Vec<(Series, Sums)> {
    let (cart, price) = order.after(0);
    let bought = || cart.lines.iter().zip(&price.lines);
    let moved: Vec<MovedLine> = match happening {
        Happening::Confirmation => bought()
            .map(|(line, priced)| MovedLine {
                shop: line.shop(),
                money: line.total() - priced.discount,
                allocations: &priced.allocations,
            })
            .collect(),
        Happening::Refund(refund) => {
            let lines = order.after(refund.after_amendments).0.lines.iter();
            let shops: HashMap<_, _> = lines.map(|line| (line.id.as_str(), line.shop())).collect();
            let shop_of = |line: &RefundedLine| shops.get(line.id.as_str()).copied().flatten();
            (refund.lines.iter())
                .map(|line| MovedLine { shop: shop_of(line), money: line.amount, allocations: &line.allocations })
                .collect()
        }
        Happening::Amendment(lines) => (lines.iter())
            .map(|line| MovedLine {
                shop: line.shop_id.as_deref(),
                money: line.amount_due,
                allocations: &line.allocations,
            })
            .collect(),
    };
    let mut by_shop: BTreeMap<Option<&str>, Vec<&MovedLine>> = BTreeMap::new();
    moved.iter().for_each(|line| by_shop.entry(line.shop).or_default().push(line));
    // The shop that pays for each template, or `None` for the platform.
    let (mut payers, mut discounted_shops) = (BTreeMap::new(), BTreeSet::new());
    for (line, share) in bought().flat_map(|(line, priced)| priced.allocations.iter().map(move |share| (line, share))) {
        payers.insert(share.template_id, line.shop().filter(|_| share.funder == Funder::Shop));
        discounted_shops.insert(line.shop());
    }

    let mut shares = Vec::new();
    let mut add = |template_id: Option<TemplateId>, part: Part, lines: &[&MovedLine]| {
        let allocations = lines.iter().flat_map(|line| line.allocations);
        let own = allocations.filter(|share| template_id.is_none_or(|id| share.template_id == id));
        let (money, discount) = (lines.iter().map(|line| line.money).sum(), own.map(|share| share.amount).sum::<i64>());
        let sums = match happening {
            Happening::Confirmation => Sums { orders: 1, revenue: money, discount, ..Sums::default() },
            Happening::Refund(_) => {
                Sums { refunded: money, discount: -discount, discount_reversed: discount, ..Sums::default() }
            }
            Happening::Amendment(_) => {
                Sums { revenue: money.max(0), refunded: (-money).max(0), discount, ..Sums::default() }
            }
        };
        if sums != Sums::default() {
            shares.push((Series { template_id, currency: cart.currency.as_str().to_owned(), part }, sums));
        }
    };
    let (all, part_of) = (Vec::from_iter(&moved), |shop: &Option<&str>| Part::Shop(shop.map(String::from)));
    for (&id, payer) in &payers {
        let own = if payer.is_some() { by_shop.get(payer).map_or(&[][..], Vec::as_slice) } else { &all };
        add(Some(id), Part::Whole, own);
        add(Some(id), Part::Code(code_of(id)), own);
        by_shop.iter().filter(|_| payer.is_none()).for_each(|(shop, lines)| add(Some(id), part_of(shop), lines));
    }
    if !payers.is_empty() {
        add(None, Part::Whole, &all);
    }
    for (shop, lines) in by_shop.iter().filter(|(shop, _)| shop.is_some() && discounted_shops.contains(*shop)) {
        add(None, part_of(shop), lines);
    }
    shares
}
