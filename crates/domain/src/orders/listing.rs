//! Prices for a listing page: each product by itself, with badges for the offers that need more of a cart.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Invalid;
use crate::id::TemplateId;
use crate::input::{ExternalId, List, Time, null_as_default};
use crate::money::{Amount, Currency, DiscountStep};
use crate::offers::book::{Book, BookEntry};
use crate::offers::coupon::CouponSource;
use crate::offers::quantity::Quantity;
use crate::offers::skus::Skus;
use crate::offers::tags::Tags;
use crate::offers::template::Template;
use crate::offers::terms::LineKind;
use crate::orders::cart::{Cart, CartLine};
use crate::orders::pricing::{self, Candidate, Offer, Origin};

const MAX_PRODUCTS: usize = 1000;
const MAX_BADGES: usize = 20;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PricesRequest {
    pub currency: Currency,
    /// What a cart's tags would be, such as `member`.
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Vec<ExternalId>>, max_items = 100)]
    pub tags: Tags,
    #[schema(value_type = Vec<Product>, max_items = 1000)]
    pub products: List<Product, MAX_PRODUCTS>,
    /// Now, when left out. Only the templates that have not ended by now are considered.
    pub at: Option<Time>,
    /// What a cart's would be.
    pub discount_step: Option<DiscountStep>,
}

/// As one unit of it would be in a cart.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Product {
    pub id: ExternalId,
    /// Null for the platform's own.
    pub shop_id: Option<ExternalId>,
    pub sku: Option<ExternalId>,
    pub unit_price: Amount,
    #[serde(default, deserialize_with = "null_as_default")]
    #[schema(value_type = Option<Vec<ExternalId>>, max_items = 100)]
    pub tags: Tags,
    /// No discount takes it below this.
    pub floor_price: Option<Amount>,
}

#[derive(Serialize, ToSchema)]
pub struct ProductPrices<'a> {
    /// In the order of the request.
    pub products: Vec<ProductPrice<'a>>,
    /// The next start, end or scheduled hour that could change this reply. Null if there is none.
    pub valid_until: Option<DateTime<Utc>>,
}

#[derive(Serialize, ToSchema)]
pub struct ProductPrice<'a> {
    pub id: &'a str,
    pub price: i64,
    pub discount: i64,
    pub applied: Vec<ProductDiscount<'a>>,
    /// Up to 20 other automatic offers that cover it, and that depend on the rest of the cart or on the customer.
    pub offers: Vec<Badge<'a>>,
}

#[derive(Serialize, ToSchema)]
pub struct ProductDiscount<'a> {
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub name: &'a str,
    pub amount: i64,
}

#[derive(Serialize, ToSchema)]
pub struct Badge<'a> {
    #[schema(value_type = Uuid)]
    pub template_id: TemplateId,
    pub name: &'a str,
    /// Such as `3 for 2`.
    pub summary: &'a str,
}

/// A request, with all that answering it takes.
pub struct Listing {
    pub request: PricesRequest,
    pub at: DateTime<Utc>,
    /// The platform's comes last.
    pub books: Vec<Arc<Book>>,
    /// Of the entries whose books have no room for them.
    pub further_skus: HashMap<TemplateId, Arc<Skus>>,
}

#[derive(Clone, Copy)]
enum Role {
    SetsPrice,
    Badge,
    None,
}

impl PricesRequest {
    pub fn check(&self) -> Result<(), Invalid> {
        let Some(step) = self.discount_step else { return Ok(()) };
        let mut products = self.products.iter().enumerate();
        products.try_for_each(|(place, it)| step.check(it.unit_price.get(), || format!("products[{place}].unit_price")))
    }
}

impl Listing {
    /// The entries that could cover the product.
    pub fn entries_for<'l>(&'l self, product: &'l Product) -> impl Iterator<Item = &'l BookEntry> {
        let shop_id = product.shop_id.as_ref().map(ExternalId::as_str);
        let books = self.books.iter().filter(move |book| book.issuer().is_none_or(|issuer| Some(issuer) == shop_id));
        books.flat_map(|book| {
            let places = book.places_for([(product.sku.as_ref(), &*product.tags)].into_iter(), &self.request.tags);
            places.map(|place| &*book.entries()[place])
        })
    }

    pub fn price(&self) -> ProductPrices<'_> {
        let PricesRequest { currency, tags, products, discount_step, .. } = &self.request;
        let mut cart = Cart {
            currency: currency.clone(),
            lines: List::default(),
            tags: tags.clone(),
            discount_step: *discount_step,
        };
        let mut roles = HashMap::with_capacity_and_hasher(2 * products.len(), Default::default());
        let (mut valid_until, mut candidates, mut prices) =
            (Time::LATEST, Vec::new(), Vec::with_capacity(products.len()));
        for product in products.iter() {
            let mut offers = Vec::new();
            candidates.clear();
            for entry @ BookEntry { template, .. } in self.entries_for(product) {
                let skus = entry.skus.as_ref().or_else(|| self.further_skus.get(&template.id)).map(|skus| &**skus);
                if !product.is_covered_by(template, skus) {
                    continue;
                }
                match *roles.entry(template.id).or_insert_with(|| self.role_of(template, &cart, &mut valid_until)) {
                    Role::SetsPrice => {
                        let offer = Ok(Offer::new(template, skus, template.terms.ends_at));
                        candidates.push(Candidate { coupon_id: None, code: None, origin: Origin::Automatic, offer });
                    }
                    Role::Badge if offers.len() < MAX_BADGES => {
                        offers.push(Badge {
                            template_id: template.id,
                            name: &template.terms.name,
                            summary: entry.summary(),
                        });
                    }
                    Role::Badge | Role::None => {}
                }
            }
            let applied = self.discounts_of(product, &mut cart, &candidates);
            let discount = applied.iter().map(|it| it.amount).sum();
            prices.push(ProductPrice {
                id: product.id.as_str(),
                price: product.unit_price.get() - discount,
                discount,
                applied,
                offers,
            });
        }
        ProductPrices { products: prices, valid_until: Some(valid_until).filter(|time| *time < Time::LATEST) }
    }

    /// It also brings `valid_until` forward to when the role changes.
    fn role_of(&self, template: &Template, cart: &Cart, valid_until: &mut DateTime<Utc>) -> Role {
        let (terms, start) = (&template.terms, self.at.max(template.terms.starts_at));
        let admission = terms.admit_customer(cart).and(template.admit_to_wallet(CouponSource::Automatic, start));
        // A page that showed it would show it to its control group too.
        if admission.is_err() || terms.control_basis_points.is_some() {
            return Role::None;
        }
        let period = self.at..(*valid_until).min(if start > self.at { start } else { terms.ends_at });
        let schedule = terms.schedule.as_ref().filter(|_| start == self.at);
        *valid_until = schedule.and_then(|schedule| schedule.first_change(&period)).unwrap_or(period.end);
        match () {
            () if start > self.at || terms.admit_time(self.at).is_err() => Role::None,
            () if pricing::treats_each_unit_alone(terms) && !terms.has_customer_limits() => Role::SetsPrice,
            () => Role::Badge,
        }
    }

    fn discounts_of<'a>(
        &self,
        product: &Product,
        cart: &mut Cart,
        candidates: &[Candidate<'a>],
    ) -> Vec<ProductDiscount<'a>> {
        if candidates.is_empty() {
            return Vec::new();
        }
        cart.lines.0.splice(.., [product.as_line()]);
        let describe = |(place, amount): (usize, i64)| {
            let template = candidates[place].offer.ok()?.template;
            Some(ProductDiscount { template_id: template.id, name: &template.terms.name, amount })
        };
        pricing::amounts(cart, candidates, self.at).into_iter().filter_map(describe).collect()
    }
}

impl Product {
    /// What must be bought to earn an offer is covered by it too.
    fn is_covered_by(&self, Template { terms, .. }: &Template, skus: Option<&Skus>) -> bool {
        let is_listed = skus.is_none_or(|skus| self.sku.as_ref().is_some_and(|sku| skus.contains(sku.as_str())));
        (is_listed && terms.admits_product(self.sku.as_ref(), &self.tags))
            || (terms.applies_to == LineKind::Goods
                && terms.buy_tags().is_some_and(|wanted| wanted.is_met_by(&self.tags)))
    }

    fn as_line(&self) -> CartLine {
        CartLine {
            id: self.id.clone(),
            shop_id: self.shop_id.clone(),
            sku: self.sku.clone(),
            unit_price: self.unit_price,
            quantity: Quantity::one(),
            kind: LineKind::Goods,
            tags: self.tags.clone(),
            floor_price: self.floor_price,
        }
    }
}
