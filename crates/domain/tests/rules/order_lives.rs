//! Whole lives of orders, planned on one snapshot and compared with the model after every step.

use std::borrow::Cow;

use chrono::{DateTime, TimeDelta, Utc};
use domain::id::{CouponId, RedemptionId, TemplateId};
use domain::offers::code::CodeRecord;
use domain::offers::coupon::{CouponRecord, CouponSource, CouponStatus};
use domain::offers::limits::Taking;
use domain::orders::checkout;
use domain::orders::checkout::{Answer, Change, Context, Named, Plan, PlanError, Refunding, Snapshot};
use foldhash::HashMap;
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;
use uuid::Uuid;

use crate::order_model::{CODES, CouponState, Hold, HoldState, Model, Pick, TEMPLATES, UNITS};
use crate::{amount_off, cart, coupon, parse, units_of};

const CUSTOMERS: usize = 3;
const HOLD_SECONDS: i64 = 2;

/// A hold or a coupon is chosen by counting back from the newest, so that most steps continue a life that has begun.
#[derive(Clone, Debug)]
enum Step {
    Claim {
        template: usize,
        customer: usize,
    },
    Revoke(usize),
    /// For each template, one of the customer's coupons and one of its codes.
    Hold {
        order: usize,
        customer: usize,
        unit_price: i64,
        picks: [(Option<usize>, Option<usize>); 2],
    },
    /// Posts a hold's order again with another cart, naming the coupons that the hold has.
    Replace {
        hold: usize,
        keeps_codes: bool,
    },
    Wait,
    Lapse(usize),
    Confirm(usize),
    Release(usize),
    Refund {
        hold: usize,
        units: i64,
    },
}

fn steps() -> impl Strategy<Value = Step> {
    let pick = || (weighted(0.3, 0..2_usize), weighted(0.5, 0..2_usize));
    let (customer, recent) = (0..CUSTOMERS, 0..3_usize);
    let hold = (0..8_usize, customer.clone(), 1000..1002_i64, [pick(), pick()]);
    prop_oneof![
        1 => (0..2_usize, customer).prop_map(|(template, customer)| Step::Claim { template, customer }),
        1 => recent.clone().prop_map(Step::Revoke),
        6 => hold.prop_map(|(order, customer, unit_price, picks)| Step::Hold { order, customer, unit_price, picks }),
        3 => (recent.clone(), any::<bool>()).prop_map(|(hold, keeps_codes)| Step::Replace { hold, keeps_codes }),
        3 => Just(Step::Wait),
        2 => recent.clone().prop_map(Step::Lapse),
        3 => recent.clone().prop_map(Step::Confirm),
        1 => recent.clone().prop_map(Step::Release),
        3 => (recent, 1..=UNITS).prop_map(|(hold, units)| Step::Refund { hold, units }),
    ]
}

/// The real rules beside the model, and the real id of each of the model's coupons and holds.
struct Comparison {
    snapshot: Snapshot<'static>,
    model: Model,
    coupon_ids: Vec<CouponId>,
    hold_ids: Vec<RedemptionId>,
    /// The coupons as a store would have them that knew nothing but the plans.
    written: HashMap<CouponId, CouponRecord>,
}

/// Takings are a set, which is kept as a list.
fn in_order(mut snapshot: Snapshot) -> Snapshot {
    snapshot.takings.of_customers.values_mut().for_each(|takings| takings.sort_by_key(|it| (it.coupon_id, it.order)));
    snapshot
}

fn template_id(template: usize) -> TemplateId {
    Uuid::from_u128(template as u128 + 1).into()
}

fn customer_id(customer: usize) -> String {
    format!("customer-{customer}")
}

impl Comparison {
    fn new() -> Self {
        let mut snapshot = Snapshot { ledger_time: Some(DateTime::UNIX_EPOCH), ..Snapshot::default() };
        for (index, terms) in TEMPLATES.iter().enumerate() {
            let terms = json!({
                "shop_id": (index == 0).then_some("acme"), "discount": amount_off(terms.amount_off), "stock": terms.stock,
                "per_customer_limit": terms.per_customer_limit, "budget": terms.budget,
                "restore_on_refund": terms.restore_on_refund,
            });
            snapshot.templates.insert(template_id(index), Cow::Owned(coupon(index as u128 + 1, terms).template));
            snapshot.locked_templates.insert(template_id(index));
            snapshot.takings.templates.insert(template_id(index));
        }
        snapshot.takings.of_customers.extend((0..CUSTOMERS).map(|customer| (customer_id(customer), Vec::new())));
        for (text, template, is_single_use) in CODES {
            let (id, code, template_id) = (Uuid::now_v7().into(), text.to_owned(), template_id(template));
            let (batch_id, created_at) = (is_single_use.then(|| Uuid::nil().into()), DateTime::UNIX_EPOCH);
            snapshot.codes.insert(
                id,
                CodeRecord {
                    id,
                    template_id,
                    code,
                    batch_id,
                    key: text.to_owned(),
                    shop_id: None,
                    customer_id: None,
                    max_uses: None,
                    expires_at: None,
                    uses_before: 0,
                    usage: Default::default(),
                    is_current: true,
                    is_taken_over: false,
                    referral: None,
                    created_at,
                },
            );
        }
        Self {
            snapshot,
            model: Model::default(),
            coupon_ids: Vec::new(),
            hold_ids: Vec::new(),
            written: HashMap::default(),
        }
    }

    fn now(&self) -> DateTime<Utc> {
        DateTime::UNIX_EPOCH + TimeDelta::seconds(self.model.now)
    }

    /// Checks that a refusal changes nothing, and carries a plan out on `written`.
    fn plan<T>(&mut self, plan: impl FnOnce(&mut Snapshot, Context) -> Result<(T, Plan), PlanError>) -> Option<T> {
        let (before, context) = (self.snapshot.clone(), Context { now: self.now(), new_id: &Uuid::now_v7 });
        let outcome = plan(&mut self.snapshot, context);
        let Ok((result, plan)) = outcome else {
            assert_ne!(outcome.err(), Some(PlanError::Incomplete));
            assert_eq!(in_order(self.snapshot.clone()), in_order(before));
            return None;
        };
        for change in plan.changes {
            let Change::Coupon { before, after } = change else { continue };
            let id = before.as_ref().or(after.as_ref()).unwrap().id;
            self.coupon_ids.extend(before.is_none().then_some(id));
            assert_eq!(self.written.remove(&id), before);
            self.written.extend(after.map(|after| (id, after)));
        }
        Some(result)
    }

    /// Claims and revocations happen outside checkout, in the store.
    fn save_outside_checkout(&mut self, coupon: CouponRecord, stock_taken: i64) {
        self.snapshot.templates.get_mut(&coupon.template_id).unwrap().to_mut().issued += stock_taken;
        let takings = self.snapshot.takings.of_customers.get_mut(&coupon.customer_id).unwrap();
        takings.retain(|it| stock_taken >= 0 || it.coupon_id != coupon.id);
        takings.extend((stock_taken > 0).then(|| Taking::of_coupon(coupon.template_id, coupon.id, coupon.created_at)));
        self.written.insert(coupon.id, coupon.clone());
        self.snapshot.coupons.insert(coupon.id, coupon);
    }

    fn claim(&mut self, template: usize, customer: usize) -> Option<()> {
        self.model.issue(template, customer, None)?;
        let (id, now) = (Uuid::now_v7().into(), self.now());
        let (valid_from, expires_at) = self.snapshot.templates[&template_id(template)].validity(now);
        let coupon = CouponRecord {
            id,
            template_id: template_id(template),
            customer_id: customer_id(customer),
            status: CouponStatus::Available,
            source: CouponSource::Claim,
            source_id: None,
            grant_id: None,
            held_until: None,
            after_hold: None,
            was_restored: false,
            remind_at: None,
            code: None,
            metadata: Default::default(),
            valid_from,
            expires_at,
            version: 1,
            created_at: now,
        };
        self.coupon_ids.push(id);
        self.save_outside_checkout(coupon, 1);
        Some(())
    }

    fn hold(&mut self, order: usize, customer: usize, unit_price: i64, picks: [Pick; 2]) {
        let coupon_ids: Vec<_> = picks.iter().filter_map(|pick| Some(self.coupon_ids[pick.coupon?])).collect();
        let codes: Vec<_> = picks.iter().filter_map(|pick| Some(CODES[pick.code?].0.to_owned().into())).collect();
        let request = checkout::Hold {
            order_id: parse(&json!(order.to_string())),
            customer_id: parse(&json!(customer_id(customer))),
            expected_total: None,
            cart: cart(json!([{"shop_id": "acme", "unit_price": unit_price, "quantity": UNITS}])),
            named: Named::new(&coupon_ids, &codes, &[]),
            confirms: false,
            seconds: parse(&json!(HOLD_SECONDS)),
            metadata: Default::default(),
        };
        let held = self.plan(|snapshot, context| checkout::plan_hold(&request, &[], snapshot, context));
        let (until, state) = (self.model.now + HOLD_SECONDS, HoldState::Held);
        let new = Hold { order, customer, unit_price, picks, until, state, coupons: Vec::new(), units_returned: 0 };
        let expected = self.model.attempt(|model| model.hold(new));
        assert_eq!(held.is_some(), expected.is_some());
        if let Some((held, index)) = held.zip(expected) {
            self.hold_ids.extend((index == self.hold_ids.len()).then_some(held.id));
            assert_eq!(held.id, self.hold_ids[index]);
        }
    }

    /// `None` when the step has nothing to act on.
    fn take(&mut self, number: usize, step: Step) -> Option<()> {
        let recent_hold =
            |back: usize| Some(self.hold_ids.len().checked_sub(back + 1)?).map(|it| (it, self.hold_ids[it]));
        match step {
            Step::Wait => self.model.now += 1,
            Step::Claim { template, customer } => self.claim(template, customer)?,
            Step::Revoke(back) => {
                let index = self.coupon_ids.len().checked_sub(back + 1)?;
                self.model.revoke(index);
                let revoked = self.snapshot.coupons.get(&self.coupon_ids[index])?.revoked()?;
                self.save_outside_checkout(revoked.clone(), if revoked.takes_stock() { 0 } else { -1 });
            }
            Step::Hold { order, customer, unit_price, picks } => {
                let picks = std::array::from_fn(|template| {
                    let coupons = self.model.coupons.iter().enumerate().rev();
                    let mut own = coupons.filter(|(_, it)| (it.template, it.customer) == (template, customer));
                    let coupon = picks[template].0.and_then(|back| Some(own.nth(back)?.0));
                    Pick { coupon, code: picks[template].1.map(|code| 2 * template + code) }
                });
                self.hold(order, customer, unit_price, picks);
            }
            Step::Replace { hold, keeps_codes } => {
                let old = self.model.holds[recent_hold(hold)?.0].clone();
                let picks = std::array::from_fn(|template| Pick {
                    coupon: old.coupons.iter().copied().find(|coupon| self.model.coupons[*coupon].template == template),
                    code: old.picks[template].code.filter(|_| keeps_codes),
                });
                self.hold(old.order, old.customer, old.unit_price + 1, picks);
            }
            Step::Lapse(back) => {
                let (index, id) = recent_hold(back)?;
                self.plan(|snapshot, context| checkout::plan_lapse(id, snapshot, context)).unwrap();
                self.model.lapse(index);
            }
            Step::Release(back) => {
                let (index, id) = recent_hold(back)?;
                self.plan(|snapshot, context| checkout::plan_release(id, snapshot, context));
                self.model.release(index);
            }
            Step::Confirm(back) => {
                let (index, id) = recent_hold(back)?;
                let confirmed = self.plan(|snapshot, context| checkout::plan_confirm(id, true, snapshot, context));
                assert_eq!(confirmed.is_some(), self.model.attempt(|model| model.confirm(index)).is_some());
            }
            Step::Refund { hold, units } => {
                let ((index, id), lines) = (recent_hold(hold)?, units_of(0, units));
                let request = &Refunding {
                    refund_id: parse(&json!(number.to_string())),
                    returns: Some(lines.into()),
                    is_undoing: false,
                };
                let amount = self
                    .plan(|snapshot, context| checkout::plan_refund(id, request, snapshot, context))
                    .map(|result| if let Answer::New(refund) = result { refund.amount } else { panic!("a repeat") });
                assert_eq!(amount, self.model.attempt(|model| model.refund(index, units)));
            }
        }
        Some(())
    }

    fn compare(&self) {
        let (snapshot, model) = (&self.snapshot, &self.model);
        assert_eq!((&snapshot.coupons, self.coupon_ids.len()), (&self.written, model.coupons.len()));
        for (id, expected) in self.coupon_ids.iter().zip(&model.coupons) {
            let state = snapshot.coupons.get(id).map_or(CouponState::Voided, |coupon| match coupon.status {
                CouponStatus::Available | CouponStatus::Expired => CouponState::Free,
                CouponStatus::Held => CouponState::Held,
                CouponStatus::Redeemed | CouponStatus::Refunded => CouponState::Spent,
                CouponStatus::Revoked => CouponState::Revoked,
            });
            assert_eq!(state, expected.state);
        }
        for (index, terms) in TEMPLATES.iter().enumerate() {
            let template = &snapshot.templates[&template_id(index)];
            let budget_used = terms.budget.map_or(0, |_| model.discount_out(index));
            assert_eq!((template.issued, template.budget_used), (model.owned(index, None) as i64, budget_used));
        }
        for (index, (text, ..)) in CODES.iter().enumerate() {
            let code = snapshot.codes.values().find(|code| code.code == *text).unwrap();
            assert_eq!(code.usage.used_by, model.user_of(index).map(customer_id));
        }
        for (id, expected) in self.hold_ids.iter().zip(&model.holds) {
            let order = &snapshot.redemptions[id].redemption;
            let spent: Vec<_> = order.price.applied.iter().map(|applied| (applied.coupon_id, applied.amount)).collect();
            let entry = |it: &usize| (Some(self.coupon_ids[*it]), TEMPLATES[model.coupons[*it].template].amount_off);
            assert_eq!(spent, expected.coupons.iter().map(entry).collect::<Vec<_>>());
            let statuses: &[&str] = match expected.state {
                HoldState::Held => &["held"],
                HoldState::Swept => &["expired"],
                HoldState::Ended => &["replaced", "released"],
                HoldState::Confirmed => &["confirmed"],
            };
            assert!(statuses.contains(&order.status.as_ref()), "{order:?}");
        }
    }
}

fn live(steps: Vec<Step>) -> Comparison {
    let mut comparison = Comparison::new();
    for (number, step) in steps.into_iter().enumerate() {
        comparison.take(number, step);
        comparison.compare();
    }
    comparison
}

fn hold_with_the_single_use_code() -> Step {
    Step::Hold { order: 0, customer: 0, unit_price: 1000, picks: [(None, Some(1)), (None, None)] }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(400) })]

    #[test]
    fn every_life_of_an_order_agrees_with_the_model(steps in vec(steps(), 1..60)) {
        live(steps);
    }
}

#[test]
fn a_late_confirmation_takes_again_the_code_behind_a_carried_coupon() {
    let replace = Step::Replace { hold: 0, keeps_codes: false };
    let steps =
        vec![hold_with_the_single_use_code(), replace, Step::Wait, Step::Wait, Step::Lapse(0), Step::Confirm(0)];

    let model = live(steps).model;

    assert_eq!((model.holds[1].state, model.user_of(1)), (HoldState::Confirmed, Some(0)));
}

#[test]
fn no_counter_of_an_unlocked_template_is_changed() {
    let Comparison { mut snapshot, hold_ids, .. } = live(vec![hold_with_the_single_use_code()]);
    snapshot.locked_templates.clear();
    let (before, context) = (snapshot.clone(), Context { now: DateTime::UNIX_EPOCH, new_id: &Uuid::now_v7 });

    let outcome = checkout::plan_release(hold_ids[0], &mut snapshot, context);

    assert_eq!((outcome.err(), snapshot), (Some(PlanError::Incomplete), before));
}
