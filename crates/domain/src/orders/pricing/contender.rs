//! A candidate as pricing sees it: the products that it looks at, and its place among the others.

use foldhash::HashMap;

use super::candidate::{Candidate, Offer, Origin};
use super::product_set::ProductSet;
use super::products::{Issuer, Products};
use super::units::{Part, Run};
use crate::input::ExternalId;
use crate::money::BasisPoints;
use crate::offers::sets::SetPart;
use crate::offers::terms::{LineKind, Terms};

/// A candidate that the cart as a whole admits, with the products that it looks at.
pub(super) struct Contender<'a> {
    /// Its place among the candidates.
    pub index: usize,
    pub candidate: &'a Candidate<'a>,
    pub offer: &'a Offer<'a>,
    pub issuer: Issuer,
    /// Discounts that stack are applied lowest first. Those of one issuer and kind are numbered without gaps, as are their groups.
    pub turn: u32,
    /// The same for the members of a stack group.
    pub group: u32,
    pub own: ProductSet,
    /// Where a set's `buy` units come from, if not from `own`; and those together with `own`.
    pub to_buy: Option<Box<(ProductSet, ProductSet)>>,
    /// Those that fit each part of its bundle.
    pub parts: Box<[ProductSet]>,
    /// The products that count towards its thresholds, if not `own`.
    pub counted: Option<Box<ProductSet>>,
    /// What its second discount is on, if it has one.
    pub shipping: Option<Box<ProductSet>>,
}

impl<'a> Contender<'a> {
    pub fn new(index: usize, candidate: &'a Candidate<'a>, offer: &'a Offer<'a>, products: &mut Products) -> Self {
        let (terms, issuer) = (&offer.template.terms, products.issuer_of(&offer.template.terms));
        let mut own = products.sold_by(issuer, terms.applies_to);
        let to_buy = terms.buy_tags().map(|wanted| {
            let mut to_buy = own.clone();
            products.keep_matching(&mut to_buy, wanted);
            to_buy
        });
        terms.line_tags.iter().for_each(|wanted| products.keep_matching(&mut own, wanted));
        offer.skus.iter().for_each(|skus| products.keep_listed(&mut own, skus));
        let mut parts = Vec::new();
        for SetPart { tags, skus, .. } in terms.sets.iter().flat_map(|sets| sets.parts()) {
            let mut fitting = own.clone();
            tags.iter().for_each(|wanted| products.keep_matching(&mut fitting, wanted));
            skus.iter().for_each(|skus| products.keep_named(&mut fitting, skus.iter().map(ExternalId::as_str)));
            parts.push(fitting);
        }
        if let [first, others @ ..] = &parts[..] {
            own.clone_from(first);
            others.iter().for_each(|part| own.add_all(part));
        }
        let counted = terms.counts_other_goods().then(|| {
            let mut goods = products.sold_by(issuer, LineKind::Goods);
            terms.spend_tags.iter().for_each(|wanted| products.keep_matching(&mut goods, wanted));
            Box::new(goods)
        });
        Self {
            index,
            candidate,
            offer,
            issuer,
            turn: 0,
            group: 0,
            to_buy: to_buy.map(|to_buy| Box::new((to_buy.clone(), to_buy.with(own.iter())))),
            parts: parts.into(),
            counted,
            shipping: terms.shipping_discount.as_ref().map(|_| products.sold_by(issuer, LineKind::Shipping).into()),
            own,
        }
    }

    pub fn terms(&self) -> &'a Terms {
        &self.offer.template.terms
    }

    /// Whether the cart has anything for it: units that it could discount, or some that earn it.
    pub fn is_relevant(&self, products: &mut Products) -> bool {
        let is_owed = |products: &mut Products| !products.sold_by(self.issuer, LineKind::Goods).is_empty();
        !self.reach().is_empty() || (self.to_buy.is_none() && self.terms().is_gift() && is_owed(products))
    }

    /// All of the run, unless it may not be used.
    #[inline]
    pub fn part_of(&self, products: &Products, place: usize, run: &Run) -> Option<Part> {
        let (terms, product) = (self.terms(), &products.all[run.product]);
        let price = || product.line.unit_price.get();
        if !run.is_open() || (terms.undiscounted_only && run.cost < price() * run.units) {
            return None;
        }
        let within_cap = |most: BasisPoints| product.floor.max(price() - most.rounded_down_of(price()));
        Some(run.whole(place, terms.max_total_basis_points.map_or(product.floor, within_cap)))
    }

    pub fn is_coupon(&self) -> bool {
        matches!(self.candidate.origin, Origin::Named | Origin::Wallet)
    }

    /// Gives each its turn and its group, and puts them in the order of their issuers, kinds and turns.
    pub fn line_up(all: &mut [Self]) -> Vec<&Self> {
        // A book gives its offers newest first, so they are now in order, which is the least work for a sort.
        let mut lined_up = Vec::from_iter(all.iter_mut().rev());
        let rank = |it: &Self| (it.stage(), it.terms().priority.get(), it.offer.template.created_at);
        lined_up.sort_by(|this, that| {
            let among_equals = |it: &Self| (it.offer.template.id, it.as_coupon(), it.index);
            rank(this).cmp(&rank(that)).then_with(|| among_equals(this).cmp(&among_equals(that)))
        });
        let (mut turns, mut next_group) = (0.., 0);
        for stage in lined_up.chunk_by_mut(|this, that| this.stage() == that.stage()) {
            let mut groups = HashMap::with_capacity_and_hasher(stage.len(), Default::default());
            for (contender, turn) in stage.iter_mut().zip(&mut turns) {
                let name = contender.terms().stack_group.as_ref().map(ExternalId::as_str);
                (contender.turn, contender.group) = (turn, *groups.entry(name).or_insert(next_group));
                next_group += u32::from(contender.group == next_group);
            }
        }
        lined_up.into_iter().map(|contender| &*contender).collect()
    }

    fn stage(&self) -> (Issuer, LineKind) {
        (self.issuer, self.terms().applies_to)
    }

    fn as_coupon(&self) -> Option<impl Ord + use<'a>> {
        self.is_coupon().then_some((self.offer.expires_at, self.candidate.code, self.candidate.coupon_id))
    }

    /// Of offers that give the same, the lowest wins: an automatic one, and then the coupon that expires first.
    pub fn order_among_equals(&self) -> impl Ord + use<'a> {
        (self.as_coupon(), self.turn)
    }

    /// The products of which it may use units.
    pub fn reach(&self) -> &ProductSet {
        self.to_buy.as_deref().map_or(&self.own, |(_, either)| either)
    }
}
