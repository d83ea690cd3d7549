//! A cart's lines as pricing sees them: what is left of each, and quick ways to the sets of them that templates cover.
//!
//! A set is a row of bits, and its totals are remembered, so that a thousand templates need not each read every line.

use std::collections::HashMap;

use fixedbitset::FixedBitSet;

use super::Issuer;
use crate::input::ExternalId;
use crate::offers::tags::TagMatch;
use crate::offers::terms::{LineKind, SkuSet};
use crate::orders::cart::{Cart, CartLine};
use crate::orders::split::split;

pub(super) type LineSet = FixedBitSet;
/// Each line that a discount takes something off, and how much.
pub(super) type Shares = Vec<(usize, i64)>;

#[derive(Clone, Copy, Default)]
pub(super) struct Totals {
    pub before_discounts: i64,
    pub left: i64,
    /// Wider, because free lines may have any quantity.
    pub units: i128,
}

pub(super) struct Lines<'c> {
    cart: &'c Cart,
    left: Vec<i64>,
    goods: LineSet,
    shipping: LineSet,
    by_shop: HashMap<&'c str, LineSet>,
    /// These two are made when they are first needed.
    by_tag: Option<HashMap<&'c str, Tagged>>,
    by_sku: Option<HashMap<&'c str, Vec<usize>>>,
    totals: HashMap<LineSet, Totals>,
}

/// A cart may have 200,000 different tags, so a tag's set is only made once a template asks for it.
#[derive(Default)]
struct Tagged {
    indexes: Vec<usize>,
    set: Option<LineSet>,
}

impl<'c> Lines<'c> {
    pub fn new(cart: &'c Cart) -> Self {
        let empty = LineSet::with_capacity(cart.lines.len());
        let (mut goods, mut shipping, mut by_shop) = (empty.clone(), empty.clone(), HashMap::new());
        for (index, line) in cart.lines.iter().enumerate() {
            (if line.kind == LineKind::Goods { &mut goods } else { &mut shipping }).insert(index);
            if let Some(shop) = line.shop() {
                by_shop.entry(shop).or_insert_with(|| empty.clone()).insert(index);
            }
        }
        let left = cart.lines.iter().map(CartLine::total).collect();
        Self { cart, left, goods, shipping, by_shop, by_tag: None, by_sku: None, totals: HashMap::new() }
    }

    pub fn left_of(&self, index: usize) -> i64 {
        self.left[index]
    }

    pub fn quantity_of(&self, index: usize) -> i64 {
        self.cart.lines[index].quantity.get()
    }

    /// The platform has every shop's.
    pub fn of(&self, issuer: Issuer, kind: LineKind) -> LineSet {
        let mut lines = if kind == LineKind::Goods { self.goods.clone() } else { self.shipping.clone() };
        if let Issuer::Shop(shop) = issuer {
            match self.by_shop.get(shop) {
                Some(of_shop) => lines.intersect_with(of_shop),
                None => lines.clear(),
            }
        }
        lines
    }

    pub fn keep_matching(&mut self, lines: &mut LineSet, wanted: &TagMatch) {
        if !wanted.any.is_empty() {
            let mut with_any = LineSet::with_capacity(lines.len());
            for tag in wanted.any.iter() {
                self.tagged(tag).into_iter().for_each(|tagged| with_any.union_with(tagged));
            }
            lines.intersect_with(&with_any);
        }
        for tag in wanted.all.iter() {
            match self.tagged(tag) {
                Some(tagged) => lines.intersect_with(tagged),
                None => lines.clear(),
            }
        }
        for tag in wanted.none.iter() {
            self.tagged(tag).into_iter().for_each(|tagged| lines.difference_with(tagged));
        }
    }

    fn tagged(&mut self, tag: &ExternalId) -> Option<&LineSet> {
        let lines = &self.cart.lines;
        let by_tag = self.by_tag.get_or_insert_with(|| {
            let mut by_tag = HashMap::<_, Tagged>::new();
            for (index, line) in lines.iter().enumerate() {
                line.tags.iter().for_each(|tag| by_tag.entry(tag.as_str()).or_default().indexes.push(index));
            }
            by_tag
        });
        let Tagged { indexes, set } = by_tag.get_mut(tag.as_str())?;
        Some(set.get_or_insert_with(|| set_of(lines.len(), indexes.iter().copied())))
    }

    /// Goes through the SKUs or the lines, whichever are fewer.
    pub fn keep_listed(&mut self, lines: &mut LineSet, skus: &SkuSet) {
        let cart = self.cart;
        let sku_of = |index: usize| cart.lines[index].sku.as_ref().map(ExternalId::as_str);
        let listed = if lines.count_ones(..) <= skus.len() {
            set_of(lines.len(), lines.ones().filter(|index| sku_of(*index).is_some_and(|sku| skus.contains(sku))))
        } else {
            let by_sku = self.by_sku.get_or_insert_with(|| {
                let mut by_sku = HashMap::<_, Vec<_>>::new();
                for (index, sku) in (0..cart.lines.len()).filter_map(|index| Some((index, sku_of(index)?))) {
                    by_sku.entry(sku).or_default().push(index);
                }
                by_sku
            });
            set_of(lines.len(), skus.iter().filter_map(|sku| by_sku.get(&**sku)).flatten().copied())
        };
        lines.intersect_with(&listed);
    }

    pub fn totals(&mut self, lines: &LineSet) -> Totals {
        /// Adding up so few is quicker than looking their totals up.
        const FEW: usize = 32;
        let add_up = || {
            lines.ones().fold(Totals::default(), |totals, index| Totals {
                before_discounts: totals.before_discounts + self.cart.lines[index].total(),
                left: totals.left + self.left[index],
                units: totals.units + i128::from(self.cart.lines[index].quantity.get()),
            })
        };
        if lines.count_ones(..) <= FEW {
            return add_up();
        }
        self.totals.get(lines).copied().unwrap_or_else(|| *self.totals.entry(lines.clone()).or_insert_with(add_up))
    }

    /// In proportion to what is left of each line.
    pub fn split(&self, amount: i64, lines: &LineSet) -> Shares {
        let left: Vec<i64> = lines.ones().map(|index| self.left[index]).collect();
        lines.ones().zip(split(amount, &left)).filter(|(_, share)| *share > 0).collect()
    }

    pub fn take(&mut self, shares: &Shares) {
        shares.iter().for_each(|(index, share)| self.left[*index] -= share);
        self.totals.clear();
    }

    pub fn give_back(&mut self, shares: &Shares) {
        shares.iter().for_each(|(index, share)| self.left[*index] += share);
        self.totals.clear();
    }
}

fn set_of(capacity: usize, indexes: impl Iterator<Item = usize>) -> LineSet {
    let mut set = LineSet::with_capacity(capacity);
    set.extend(indexes);
    set
}
