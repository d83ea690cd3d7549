//! A cart's lines as pricing sees them, and quick ways to the ones that an offer covers.
//!
//! Lines that differ only in their ids, their quantities and the order of their tags are one *product*, and products are in an order of their own. So
//! neither moving a line nor splitting it can change a total, even by rounding.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::product_set::ProductSet;
use crate::input::ExternalId;
use crate::offers::skus::Skus;
use crate::offers::tags::TagMatch;
use crate::offers::terms::{LineKind, Terms};
use crate::orders::cart::{Cart, CartLine};

/// Whose offer it is. Shops sort by their ids, and before the platform.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Issuer {
    /// By its place among the cart's sellers.
    Shop(u32),
    ShopWithNoLines,
    Platform,
}

pub(super) struct Product<'c> {
    /// Any one of its lines.
    pub line: &'c CartLine,
    pub floor: i64,
    /// Only a free product's can be too many to count.
    pub quantity: i64,
    lines: Range<usize>,
}

pub(super) struct Products<'c> {
    /// The cheapest first.
    pub all: Vec<Product<'c>>,
    /// The places of the cart's lines, product by product.
    lines: Vec<usize>,
    goods: ProductSet,
    shipping: ProductSet,
    /// In order. `None` has the platform's own lines.
    sellers: Vec<Option<&'c str>>,
    /// These are made when they are first needed.
    by_shop: Option<Index<'c>>,
    by_tag: Option<Index<'c>>,
    by_sku: Option<Index<'c>>,
}

/// The products that have each text. A cart may have 200,000 different tags, so each text has a chain, and no set of its own.
struct Index<'c> {
    products: usize,
    chains: HashMap<&'c str, Chain>,
    earlier_links: Vec<Link>,
    sets: Vec<ProductSet>,
}

struct Chain {
    last: Link,
    /// Its place in `sets`, if it is so long that a second offer should not follow it again.
    set: Option<u32>,
    length: u32,
}

#[derive(Clone, Copy)]
struct Link {
    product: u32,
    earlier: Option<u32>,
}

impl<'c> Index<'c> {
    fn of<Texts: Iterator<Item = &'c ExternalId>>(
        products: &[Product<'c>],
        texts: impl Fn(&'c CartLine) -> Texts,
    ) -> Self {
        let mut chains = HashMap::with_capacity_and_hasher(2 * products.len(), Default::default());
        let mut earlier_links = Vec::with_capacity(products.len());
        for (Product { line, .. }, product) in products.iter().zip(0..) {
            for text in texts(line) {
                let lengthen = |chain: &mut Chain| {
                    earlier_links.push(chain.last);
                    (chain.last, chain.length) =
                        (Link { product, earlier: Some(earlier_links.len() as u32 - 1) }, chain.length + 1);
                };
                chains.entry(text.as_str()).and_modify(lengthen).or_insert(Chain {
                    last: Link { product, earlier: None },
                    set: None,
                    length: 1,
                });
            }
        }
        Self { products: products.len(), chains, earlier_links, sets: Vec::new() }
    }

    fn with_any<'t>(&mut self, texts: impl IntoIterator<Item = &'t str>) -> ProductSet {
        const LONG_CHAIN: u32 = 4;
        let mut found = ProductSet::none_of(self.products);
        for text in texts {
            let Some(chain) = self.chains.get_mut(text) else { continue };
            let links =
                std::iter::successors(Some(chain.last), |link| Some(self.earlier_links[link.earlier? as usize]));
            let products = links.map(|link| link.product as usize);
            if chain.length < LONG_CHAIN {
                found.add(products);
                continue;
            }
            let set = *chain.set.get_or_insert_with(|| {
                self.sets.push(ProductSet::none_of(self.products).with(products));
                self.sets.len() as u32 - 1
            });
            found.add_all(&self.sets[set as usize]);
        }
        found
    }
}

impl<'c> Products<'c> {
    pub fn of(cart: &'c Cart) -> Self {
        let name = |place: &usize| {
            let line @ CartLine { unit_price: _, sku, shop_id, kind, floor_price: _, tags: _, id: _, quantity: _ } =
                &cart.lines[*place];
            (sku, shop_id, kind, line.floor())
        };
        let tags = |place: &usize| BTreeSet::from_iter(cart.lines[*place].tags.iter());
        let mut lines: Vec<usize> = (0..cart.lines.len()).collect();
        let price = |place: &usize| cart.lines[*place].unit_price.get();
        let order =
            |this: &usize, that: &usize| price(this).cmp(&price(that)).then_with(|| name(this).cmp(&name(that)));
        lines.sort_by(order);
        let mut all: Vec<Product> = Vec::with_capacity(lines.len());
        for of_one_name in lines.chunk_by_mut(|this, that| order(this, that).is_eq()) {
            of_one_name.sort_by_cached_key(tags);
            for alike in of_one_name.chunk_by(|this, that| tags(this) == tags(that)) {
                let first = all.last().map_or(0, |product| product.lines.end);
                let quantity =
                    alike.iter().fold(0, |sum: i64, place| sum.saturating_add(cart.lines[*place].quantity.get()));
                let line = &cart.lines[alike[0]];
                all.push(Product { line, floor: line.floor(), quantity, lines: first..first + alike.len() });
            }
        }
        let of_kind = |kind| {
            ProductSet::none_of(all.len()).with((0..all.len()).filter(|product| all[*product].line.kind == kind))
        };
        let (goods, shipping) = (of_kind(LineKind::Goods), of_kind(LineKind::Shipping));
        let mut sellers =
            Vec::from_iter(cart.lines.chunk_by(|this, that| this.shop_id == that.shop_id).map(|it| it[0].shop()));
        sellers.sort_unstable();
        sellers.dedup();
        Self { sellers, by_shop: None, by_tag: None, by_sku: None, all, lines, goods, shipping }
    }

    /// The places of its lines in the cart, in their order.
    pub fn lines_of(&self, product: usize) -> &[usize] {
        &self.lines[self.all[product].lines.clone()]
    }

    pub fn issuer_of(&self, terms: &Terms) -> Issuer {
        let Some(shop) = terms.shop_id.as_deref() else { return Issuer::Platform };
        self.sellers.binary_search(&Some(shop)).map_or(Issuer::ShopWithNoLines, |place| Issuer::Shop(place as u32))
    }

    /// The platform has every shop's.
    #[inline]
    pub fn sold_by(&mut self, issuer: Issuer, kind: LineKind) -> ProductSet {
        let mut products = if kind == LineKind::Goods { &self.goods } else { &self.shipping }.clone();
        match issuer {
            Issuer::Platform => {}
            Issuer::Shop(_) if self.sellers.len() == 1 => {}
            Issuer::Shop(place) => {
                let by_shop = self.by_shop.get_or_insert_with(|| Index::of(&self.all, |line| line.shop_id.iter()));
                products.keep_only(&by_shop.with_any(self.sellers[place as usize]));
            }
            Issuer::ShopWithNoLines => products = ProductSet::none_of(self.all.len()),
        }
        products
    }

    pub fn keep_matching(&mut self, products: &mut ProductSet, wanted: &TagMatch) {
        let by_tag = self.by_tag.get_or_insert_with(|| Index::of(&self.all, |line| line.tags.iter()));
        if !wanted.any.is_empty() {
            products.keep_only(&by_tag.with_any(wanted.any.iter().map(ExternalId::as_str)));
        }
        for tag in wanted.all.iter() {
            products.keep_only(&by_tag.with_any([tag.as_str()]));
        }
        if !wanted.none.is_empty() {
            products.remove_all(&by_tag.with_any(wanted.none.iter().map(ExternalId::as_str)));
        }
    }

    /// Goes through the SKUs or the products, whichever are fewer.
    pub fn keep_listed(&mut self, products: &mut ProductSet, skus: &Skus) {
        if products.len() <= skus.count() {
            let is_listed =
                |product: &usize| self.all[*product].line.sku.as_ref().is_some_and(|sku| skus.contains(sku.as_str()));
            products.keep_only(&ProductSet::none_of(self.all.len()).with(products.iter().filter(is_listed)));
        } else {
            self.keep_named(products, skus.iter());
        }
    }

    pub fn keep_named<'t>(&mut self, products: &mut ProductSet, skus: impl Iterator<Item = &'t str>) {
        let by_sku = self.by_sku.get_or_insert_with(|| Index::of(&self.all, |line| line.sku.iter()));
        products.keep_only(&by_sku.with_any(skus));
    }
}
