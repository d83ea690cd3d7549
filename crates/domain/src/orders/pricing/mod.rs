//! The pricing rules. Quotes, holds, trials and forecasts all call [`price`], so they cannot disagree.
//!
//! Goods are worked out before shipping, and shops before the platform. In each of those steps, `stacking` gives the groups
//! their turns, `group` shares the units out among a group's offers, and `bid` says what one offer would take off some units.
//! `allocation` then puts the discounts on the cart's lines.

mod allocation;
mod benefit;
mod bid;
mod bundles;
mod candidate;
mod caps;
mod contender;
mod forming;
mod group;
mod in_steps;
mod obstacle;
mod product_set;
mod products;
mod seating;
mod set_discount;
mod sets;
mod sharing;
mod stacking;
mod thresholds;
mod units;
mod unusable;

use std::cmp::Reverse;

use chrono::{DateTime, Utc};

use self::allocation::Award;
use self::benefit::{Benefit, share_out};
pub use self::candidate::{Candidate, Offer, Origin};
pub use self::caps::{MAX_AUTOMATIC_APPLIED, MAX_COUPONS_APPLIED};
use self::contender::Contender;
use self::obstacle::Obstacle;
use self::products::{Issuer, Products};
use self::units::{Run, Units};
use crate::Refusal;
use crate::money::DiscountStep;
use crate::offers::discount::SimpleDiscount;
use crate::offers::template::Template;
use crate::offers::terms::{LineKind, Terms};
use crate::orders::cart::Cart;
use crate::orders::price::{Allocation, Applied, Funder, Price, PricedLine, Unusable};
use crate::orders::pricing::benefit::trim_to;

/// Prices a cart that has passed [`Cart::check`]. Only the order of `unusable` depends on the candidates' order.
pub fn price(cart: &Cart, candidates: &[Candidate], now: DateTime<Utc>) -> Price {
    if cart.step() != DiscountStep::ONE {
        return in_steps::with(cart, candidates, |cart, candidates| price(cart, candidates, now)).times(cart.step());
    }
    let mut price = price_once(cart, candidates, now);
    if let Some(fewer) =
        caps::with_only_the_largest(candidates, &price).or_else(|| caps::with_one_version(candidates, &price))
    {
        return self::price(cart, &fewer, now);
    }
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

/// For each offer, the places of the lines of which it could use units.
pub fn lines_covered(cart: &Cart, candidates: &[Candidate]) -> Vec<Vec<usize>> {
    let mut products = Products::of(cart);
    let covered = |(index, candidate): (usize, &Candidate)| {
        let Ok(offer) = &candidate.offer else { return Vec::new() };
        let contender = Contender::new(index, candidate, offer, &mut products);
        contender.reach().iter().flat_map(|product| products.lines_of(product)).copied().collect()
    };
    candidates.iter().enumerate().map(covered).collect()
}

/// Whether what it takes off a unit depends on nothing else in the cart.
pub fn treats_each_unit_alone(terms: &Terms) -> bool {
    !terms.has_spend_threshold()
        && terms.min_quantity.is_none_or(|least| least.get() == 1)
        && terms.discount.steps().all(|(_, discount)| Benefit::of(discount, terms.sets.as_deref()).is_by_unit())
}

impl Candidate<'_> {
    fn gave(&self, applied: &Applied) -> bool {
        (self.coupon_id, self.code) == (applied.coupon_id, applied.code.as_deref())
            && self.offer.is_ok_and(|offer| offer.template.id == applied.template_id)
    }
}

fn price_once(cart: &Cart, candidates: &[Candidate], now: DateTime<Utc>) -> Price {
    work_out_all(cart, candidates, now).finish(cart, candidates)
}

/// The places of the automatic offers that [`price`] would apply to one line, with their amounts. It spares the shares and reasons.
pub fn amounts<'a>(cart: &'a Cart, candidates: &'a [Candidate<'a>], now: DateTime<Utc>) -> Vec<(usize, i64)> {
    if cart.step() != DiscountStep::ONE {
        let in_steps = in_steps::with(cart, candidates, |cart, candidates| amounts(cart, candidates, now));
        return in_steps.into_iter().map(|(place, steps)| (place, steps * cart.step().get())).collect();
    }
    let Pricing { mut applied, awards, awarded_to, .. } = work_out_all(cart, candidates, now);
    for (award, place) in awards.iter().zip(awarded_to) {
        applied[place].amount += award.parts.iter().map(|part| part.discount).sum::<i64>();
    }
    applied.sort_by_key(|it| it.issuer);
    applied.iter().map(|it| (it.candidate, it.amount)).collect()
}

fn work_out_all<'a>(cart: &'a Cart, candidates: &'a [Candidate<'a>], now: DateTime<Utc>) -> Pricing<'a> {
    let products = Products::of(cart);
    let mut pricing = Pricing {
        units: Units::of(&products),
        runs_before: Vec::with_capacity(candidates.len()),
        products,
        obstacles: vec![None; candidates.len()],
        applied: Vec::with_capacity(candidates.len()),
        awards: Vec::with_capacity(candidates.len()),
        awarded_to: Vec::with_capacity(candidates.len()),
    };
    let mut contenders = Vec::with_capacity(candidates.len());
    for (index, candidate) in candidates.iter().enumerate() {
        match pricing.admit(index, candidate, cart, now) {
            Ok(contender) => contenders.push(contender),
            Err(obstacle) => pricing.obstacles[index] = Some(obstacle),
        }
    }
    let contenders = Contender::line_up(&mut contenders);
    let issuers = contenders.chunk_by(|this, that| this.issuer == that.issuer);
    let by_kind = issuers.map(|all| all.split_at(all.partition_point(|it| it.terms().applies_to == LineKind::Goods)));
    let with_goods: Vec<_> = by_kind.clone().map(|(goods, _)| pricing.work_out(goods)).collect();
    for ((_, shipping), with_goods) in by_kind.zip(with_goods) {
        // These come first, so that no coupon is spent on shipping that they would have made free.
        with_goods.into_iter().for_each(|second| pricing.give_on_shipping(second));
        pricing.work_out(shipping);
    }
    pricing
}

struct Pricing<'a> {
    products: Products<'a>,
    units: Units,
    /// For each candidate.
    obstacles: Vec<Option<Obstacle>>,
    applied: Vec<Winner<'a>>,
    awards: Vec<Award<'a>>,
    /// The runs of the awards' parts, each as it was before its discount.
    runs_before: Vec<Run>,
    /// For each award, its place in `applied`.
    awarded_to: Vec<usize>,
}

struct Winner<'a> {
    /// Its place among the candidates.
    candidate: usize,
    template: &'a Template,
    issuer: Issuer,
    amount: i64,
    next_tier_shortfall: Option<i64>,
}

/// A discount on shipping that comes with one on goods.
struct SecondDiscount<'c, 'a> {
    contender: &'c Contender<'a>,
    discount: SimpleDiscount,
    worth: i64,
    applied: usize,
}

impl<'a> Pricing<'a> {
    fn admit(
        &mut self,
        index: usize,
        candidate: &'a Candidate<'a>,
        cart: &Cart,
        now: DateTime<Utc>,
    ) -> Result<Contender<'a>, Obstacle> {
        let offer = candidate.offer.as_ref().map_err(|(reason, _)| *reason)?;
        offer.template.terms.admit_cart(cart, now)?;
        let contender = Contender::new(index, candidate, offer, &mut self.products);
        if !contender.is_relevant(&mut self.products) {
            return Err(Refusal::NoEligibleLines.into());
        }
        if candidate.origin == Origin::AutomaticForKnownCustomers {
            let bid = contender.bid_alone(&self.products, &self.units)?;
            return Err(contender.objection_to(&bid).unwrap_or(Refusal::CustomerRequired).into());
        }
        Ok(contender)
    }

    /// For one issuer's contenders of one kind.
    fn work_out<'c>(&mut self, contenders: &[&'c Contender<'a>]) -> Vec<SecondDiscount<'c, 'a>> {
        let mut second_discounts = Vec::new();
        if contenders.is_empty() {
            return second_discounts;
        }
        let mut stack = stacking::choose(contenders, &self.products, &mut self.units);
        stack.obstacles.drain(..).for_each(|(index, obstacle)| self.obstacles[index] = Some(obstacle));
        stack.carry_out(&mut self.units, &mut self.runs_before, |contender, bid, runs| {
            let (candidate, template, applied) = (contender.index, contender.offer.template, self.applied.len());
            let (issuer, next_tier_shortfall) = (contender.issuer, bid.next_tier_shortfall);
            self.obstacles[candidate] = None;
            self.applied.push(Winner { candidate, template, issuer, amount: 0, next_tier_shortfall });
            let worth = bid.worth_on_shipping();
            second_discounts.extend(contender.on_shipping(bid.spend).map(|discount| SecondDiscount {
                contender,
                discount,
                worth,
                applied,
            }));
            self.awards.push(Award { benefit: bid.benefit, parts: bid.parts, runs });
            self.awarded_to.push(applied);
        });
        // Shipping too gets only the best of a group's discounts.
        second_discounts.sort_by_key(|it| (it.contender.group, Reverse(it.worth)));
        second_discounts.dedup_by_key(|it| it.contender.group);
        second_discounts.sort_by_key(|it| it.applied);
        second_discounts
    }

    fn give_on_shipping(&mut self, SecondDiscount { contender, discount, applied, worth }: SecondDiscount) {
        let open = contender.shipping.iter().flat_map(|it| self.units.of_products(it)).filter(|(_, run)| run.is_open());
        let floor = |run: &Run| self.products.all[run.product].floor;
        let (mut parts, runs): (Vec<_>, Vec<Run>) =
            open.map(|(place, run)| (run.whole(place, floor(run)), *run)).unzip();
        share_out(discount, &mut parts);
        if trim_to(worth, &mut parts) > 0 {
            parts.iter().for_each(|part| self.units.discount(part.run, part.discount));
            let first = self.runs_before.len();
            self.runs_before.extend(runs);
            self.awards.push(Award {
                benefit: Benefit::Together(discount),
                parts,
                runs: first..self.runs_before.len(),
            });
            self.awarded_to.push(applied);
        }
    }

    fn finish(mut self, cart: &Cart, candidates: &[Candidate]) -> Price {
        let mut lines = Vec::from_iter(cart.lines.iter().map(PricedLine::undiscounted));
        let all_shares = allocation::allocate(cart, &self.products, &self.units, &self.awards, &self.runs_before);
        for (shares, place) in all_shares.into_iter().zip(self.awarded_to) {
            let Winner { candidate, template, issuer, amount: in_all, .. } = &mut self.applied[place];
            let funder = if *issuer == Issuer::Platform { Funder::Platform } else { Funder::Shop };
            for (line, amount) in shares {
                lines[line].discount += amount;
                lines[line].allocations.push(Allocation {
                    coupon_id: candidates[*candidate].coupon_id,
                    template_id: template.id,
                    funder,
                    amount,
                });
                *in_all += amount;
            }
        }
        self.applied.sort_by_key(|it| it.issuer);
        let describe = |Winner { candidate, template, amount, next_tier_shortfall, .. }: Winner| Applied {
            coupon_id: candidates[candidate].coupon_id,
            code: candidates[candidate].code.map(String::from),
            template_id: template.id,
            name: Some(template.terms.name.as_str().into()),
            amount,
            next_tier_shortfall,
        };
        let applied = self.applied.into_iter().map(describe).collect();
        Price::of(cart, lines, applied, unusable::list(candidates, self.obstacles))
    }
}
