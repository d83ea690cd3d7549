//! Any sequence of amendments and refunds, on an order with any offers.

use std::borrow::Cow;
use std::sync::Arc;

use chrono::{DateTime, TimeDelta};
use domain::id::RedemptionId;
use domain::offers::template::Template;
use domain::orders::cart::Cart;
use domain::orders::checkout::{
    Amend, Answer, Context, Hold, Named, Refunding, Snapshot, plan_amendment, plan_hold, plan_refund,
};
use domain::orders::price::Price;
use domain::orders::redemption::Redemption;
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::properties::wallets;
use crate::{Owned, amount_of, cart, parse, price, units_of};

#[derive(Clone, Debug)]
enum Step {
    /// So many units fewer of each line, and then these lines more.
    Amend {
        fewer: Vec<i64>,
        more: Vec<Value>,
    },
    RefundUnit(Index),
    RefundAmount(Index, i64),
    EndOffers,
}

fn lines(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Value>> {
    let line = (select(&[None, Some("a")][..]), select(&["x", "y"][..]), 1..5000_i64, 1..5_i64);
    vec(line.prop_map(|(shop, sku, price, units)| json!({"shop_id": shop, "sku": sku, "tags": [sku], "unit_price": price, "quantity": units})), count)
}

fn rounded(mut lines: Vec<Value>, step: i64) -> Vec<Value> {
    let up = |price: &Value| json!((price.as_i64().unwrap() + step - 1) / step * step);
    lines.iter_mut().for_each(|line| line["unit_price"] = up(&line["unit_price"]));
    lines
}

fn steps() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => (vec(select(&[0, 0, 1, 9][..]), 8), lines(0..2)).prop_map(|(fewer, more)| Step::Amend { fewer, more }),
        3 => any::<Index>().prop_map(Step::RefundUnit),
        1 => (any::<Index>(), 1..900_i64).prop_map(|(line, amount)| Step::RefundAmount(line, amount)),
        1 => Just(Step::EndOffers),
    ]
}

/// What a till would know from the replies alone.
struct Till {
    snapshot: Snapshot<'static>,
    id: RedemptionId,
    /// The order's lines, each with the units that the customer still has.
    lines: Vec<Value>,
    paid: i64,
    discount: i64,
    may_have_allowance: bool,
    offers: Vec<Owned>,
    /// What each offer first gave, once they have ended.
    first: Price,
    have_ended: bool,
    discount_step: i64,
}

fn context() -> Context<'static> {
    Context { now: DateTime::UNIX_EPOCH + TimeDelta::seconds(1), new_id: &Uuid::now_v7 }
}

impl Till {
    fn sell(lines: Vec<Value>, mut offers: Vec<Owned>, discount_step: i64) -> Self {
        let lines = rounded(lines, discount_step);
        let mut snapshot = Snapshot { ledger_time: Some(DateTime::UNIX_EPOCH), ..Snapshot::default() };
        for Owned { template, skus } in &mut offers {
            (template.terms.automatic, template.terms.per_customer_limit, template.stock) = (true, None, None);
            snapshot.templates.insert(template.id, Cow::Owned(template.clone()));
            snapshot.locked_templates.insert(template.id);
            snapshot.skus.extend(skus.clone().map(|skus| (template.id, Arc::new(skus))));
        }
        let entries = Vec::from_iter(offers.iter().cloned().map(Owned::into_entry));
        let hold = Hold {
            order_id: parse(&json!("1")),
            customer_id: None,
            cart: Cart { discount_step: discount_step.try_into().ok(), ..cart(json!(lines)) },
            named: Named { automatic: true, ..Named::default() },
            seconds: Default::default(),
            metadata: Default::default(),
            confirms: true,
            expected_total: None,
        };
        let Redemption { id, price: first, .. } =
            plan_hold(&hold, &Vec::from_iter(entries.iter().map(|it| &**it)), &mut snapshot, context()).unwrap().0;
        offers.retain(|offer| first.applied.iter().any(|applied| applied.template_id == offer.template.id));
        Self {
            snapshot,
            id,
            lines,
            paid: first.total,
            discount: first.discount,
            may_have_allowance: false,
            offers,
            first,
            have_ended: false,
            discount_step,
        }
    }

    fn refund(&mut self, number: usize, returns: Option<Vec<domain::orders::refund::Return>>) -> Option<()> {
        let request = Refunding { refund_id: parse(&json!(number.to_string())), returns, is_undoing: false };
        let Answer::New(refund) = plan_refund(self.id, &request, &mut self.snapshot, context()).ok()?.0 else {
            panic!("a repeat")
        };
        (self.paid, self.discount, self.may_have_allowance) =
            (self.paid - refund.amount, self.discount - refund.discount_reversed, true);
        Some(())
    }

    fn amend(&mut self, number: usize, fewer: &[i64], more: Vec<Value>) {
        let (takes_more, mut lines) = (!more.is_empty(), self.lines.clone());
        let units = |line: &Value| line["quantity"].as_i64().unwrap();
        let is_the_same = !takes_more && lines.iter().zip(fewer).all(|(line, fewer)| units(line) == 0 || *fewer == 0);
        lines.iter_mut().zip(fewer).for_each(|(line, fewer)| line["quantity"] = json!(units(line) - fewer));
        // A line keeps its id, as a till's would, so those with no unit are left out only of the request.
        lines.iter_mut().for_each(|line| line["quantity"] = json!(units(line).max(0)));
        lines.extend(rounded(more, self.discount_step));
        let named = lines.iter().enumerate().filter(|(_, line)| units(line) > 0).map(|(id, line)| {
            let mut line = line.clone();
            line["id"] = json!(id.to_string());
            line
        });
        let cart: Cart = parse(&json!({"currency": "EUR", "lines": Vec::from_iter(named)}));
        if cart.check().is_err() {
            return;
        }
        let request = Amend {
            amendment_id: parse(&json!(number.to_string())),
            cart,
            fingerprint: String::new(),
            version: None,
            dry_run: false,
        };
        let before = self.snapshot.clone();
        let Ok((Answer::New(amendment), _)) = plan_amendment(self.id, &request, &mut self.snapshot, context()) else {
            assert!(takes_more, "goods can always be given back");
            return assert_eq!(self.snapshot, before);
        };

        self.paid += amendment.amount_due;
        self.discount +=
            amendment.lines.iter().flat_map(|line| &line.allocations).map(|share| share.amount).sum::<i64>();
        assert_eq!((self.paid, self.discount), (amendment.price.total - amendment.allowance, amendment.price.discount));
        assert_eq!(amendment.lines.iter().map(|line| line.amount_due).sum::<i64>(), amendment.amount_due);
        assert!(amendment.allowance >= 0 && (takes_more || amendment.amount_due <= 0), "{amendment:?}");
        // The same goods under a new line, at no higher a price, are not more goods. That never costs anything either.
        let units_like = |lines: &[Value], like: &Value| {
            let is_alike = |line: &&Value| (&line["shop_id"], &line["sku"]) == (&like["shop_id"], &like["sku"]);
            lines.iter().filter(is_alike).map(units).sum::<i64>()
        };
        let has_more_units = lines.iter().any(|line| units_like(&lines, line) > units_like(&self.lines, line));
        let is_free_of_charge = !has_more_units && amendment.amount_due <= 0;
        assert!(self.may_have_allowance || amendment.allowance == 0 || is_free_of_charge, "{amendment:?}");
        assert!(self.may_have_allowance || !is_the_same || number > 0 || amendment.amount_due == 0, "{amendment:?}");
        self.check_price(&amendment.price, &amendment.cart);
        (self.lines, self.may_have_allowance) =
            (lines, self.may_have_allowance || !takes_more || amendment.allowance > 0);
    }

    fn check_price(&self, amended: &Price, cart: &Cart) {
        if self.have_ended {
            let first = |id| self.first.applied.iter().find(|it| it.template_id == id).unwrap().amount;
            assert!(amended.applied.iter().all(|applied| applied.amount <= first(applied.template_id)));
        } else if self.offers.iter().all(|offer| offer.template.budget.is_none()) {
            assert_eq!(amended.total, price(cart, &self.offers).total);
        }
    }

    fn take(&mut self, number: usize, step: Step) {
        match step {
            Step::Amend { fewer, more } => self.amend(number, &fewer, more),
            Step::RefundUnit(line) => {
                let place = line.index(self.lines.len());
                if self.refund(number, Some(units_of(place, 1).into())).is_some() {
                    self.lines[place]["quantity"] = json!(self.lines[place]["quantity"].as_i64().unwrap() - 1);
                }
            }
            Step::RefundAmount(line, amount) => {
                _ = self
                    .refund(number, Some(amount_of(line.index(self.lines.len()), amount * self.discount_step).into()))
            }
            Step::EndOffers => {
                self.snapshot.templates.values_mut().for_each(|it| it.to_mut().ended_at = Some(DateTime::UNIX_EPOCH));
                // What they gave beyond their first amounts, on goods that are kept, is not asked back.
                (self.have_ended, self.may_have_allowance) = (true, true);
            }
        }
    }

    fn check_counters(&self) {
        let uses = &self.snapshot.redemptions[&self.id].uses;
        assert!(self.paid >= 0 && self.paid % self.discount_step == 0);
        assert!(
            uses.iter().all(|used| used.amount % self.discount_step == 0 && used.reversed % self.discount_step == 0)
        );
        assert_eq!(uses.iter().map(|used| used.amount - used.reversed).sum::<i64>(), self.discount);
        for used in uses {
            let Template { budget, budget_used, .. } = *self.snapshot.templates[&used.template_id];
            assert!(budget.is_none_or(|budget| budget_used <= budget && budget_used == used.amount - used.reversed));
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1200) })]

    #[test]
    fn what_was_paid_in_all_is_the_price_less_the_allowance(lines in lines(1..5), offers in wallets(), steps in vec(steps(), 1..10), discount_step in select(&[1_i64, 10][..])) {
        let mut till = Till::sell(lines, offers, discount_step);
        for (number, step) in steps.into_iter().enumerate() {
            till.take(number, step);
            till.check_counters();
        }
        till.refund(usize::MAX, None);
        prop_assert_eq!((till.paid, till.discount), (0, 0));
        till.check_counters();
    }
}
