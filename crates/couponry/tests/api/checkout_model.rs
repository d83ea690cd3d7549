//! Seeded, random interleavings of every operation, held against a model that knows nothing of SQL or locks.

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Reply, Tier, cart, id_of};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(random_operations_agree_with_the_model);

const CUSTOMERS: [&str; 3] = ["ann", "bob", "cy"];
/// The shop's template has a budget and a code. The platform's has neither.
const SHOP: usize = 0;
const AMOUNTS: [i64; 2] = [300, 200];
const STOCK: usize = 4;
const LIMIT: usize = 2;
const BUDGET: i64 = 750;

#[derive(Clone, Debug)]
struct Coupon {
    id: String,
    template: usize,
    customer: &'static str,
    status: &'static str,
    /// What it becomes when its hold ends unconfirmed.
    after_hold: &'static str,
    is_from_code: bool,
    /// Whether its order has it through the code that issued it.
    is_use_of_code: bool,
}

#[derive(Clone, Debug, PartialEq)]
struct Wish {
    customer: &'static str,
    coupon: Option<usize>,
    with_code: bool,
    unit_price: i64,
}

#[derive(Clone, Debug)]
struct Hold {
    reply: Value,
    order: u32,
    wish: Wish,
    status: &'static str,
    coupons: Vec<usize>,
    units_back: i64,
}

#[derive(Clone, Debug, Default)]
struct Model {
    coupons: Vec<Coupon>,
    holds: Vec<Hold>,
    paused: bool,
}

/// The reply's status, or the refusal's code.
type Outcome = Result<u16, &'static str>;

impl Model {
    fn issued(&self, template: usize) -> impl Iterator<Item = &Coupon> {
        self.coupons
            .iter()
            .filter(move |coupon| coupon.template == template && !["revoked", "void"].contains(&coupon.status))
    }

    /// Every cart has two units, so each one that comes back reverses half of each discount.
    fn spent(&self, template: usize, statuses: &[&str]) -> i64 {
        let uses = |hold: &&Hold| {
            statuses.contains(&hold.status) && hold.coupons.iter().any(|c| self.coupons[*c].template == template)
        };
        self.holds.iter().filter(uses).map(|hold| AMOUNTS[template] * (2 - hold.units_back) / 2).sum()
    }

    fn is_funded(&self) -> bool {
        self.spent(SHOP, &["held", "confirmed"]) + AMOUNTS[SHOP] <= BUDGET
    }

    fn issue(&mut self, template: usize, customer: &'static str, is_from_code: bool) -> Outcome {
        if template == SHOP && self.paused {
            return Err("template_paused");
        } else if self.issued(template).count() == STOCK {
            return Err("sold_out");
        } else if template == SHOP && !is_from_code && !self.is_funded() {
            return Err("budget_exhausted");
        } else if self.issued(template).filter(|coupon| coupon.customer == customer).count() == LIMIT {
            return Err("customer_limit_reached");
        }
        self.coupons.push(Coupon {
            id: String::new(),
            template,
            customer,
            status: "available",
            after_hold: "available",
            is_from_code,
            is_use_of_code: false,
        });
        Ok(201)
    }

    fn revoke(&mut self, coupon: usize) -> Outcome {
        let coupon = &mut self.coupons[coupon];
        match coupon.status {
            "void" => return Err("coupon_not_found"),
            "redeemed" => return Err("coupon_redeemed"),
            "held" => coupon.after_hold = "revoked",
            _ => coupon.status = "revoked",
        }
        Ok(200)
    }

    fn end(&mut self, hold: usize, status: &'static str) {
        if std::mem::replace(&mut self.holds[hold].status, status) == "held" {
            for coupon in &self.holds[hold].coupons {
                self.coupons[*coupon].status = std::mem::replace(&mut self.coupons[*coupon].after_hold, "available");
            }
        }
    }

    fn take_one(&mut self, place: usize, customer: &str) -> Result<usize, &'static str> {
        let is_funded = self.is_funded();
        let coupon = &mut self.coupons[place];
        match coupon.status {
            _ if coupon.customer != customer || coupon.status == "void" => Err("coupon_not_found"),
            "held" => Err("coupon_held"),
            "redeemed" => Err("coupon_redeemed"),
            "revoked" => Err("coupon_revoked"),
            _ if coupon.template == SHOP && self.paused => Err("template_paused"),
            _ if coupon.template == SHOP && !is_funded => Err("budget_exhausted"),
            _ => {
                (coupon.status, coupon.is_use_of_code) = ("held", false);
                Ok(place)
            }
        }
    }

    fn take(&mut self, wish: &Wish) -> Result<Vec<usize>, &'static str> {
        let mut taken = Vec::from_iter(wish.coupon.map(|coupon| self.take_one(coupon, wish.customer)).transpose()?);
        if wish.with_code {
            let is_own = |coupon: &Coupon| {
                coupon.template == SHOP && coupon.customer == wish.customer && coupon.status == "available"
            };
            let place = self.coupons.iter().position(is_own).unwrap_or(self.coupons.len());
            if place == self.coupons.len() {
                self.issue(SHOP, wish.customer, true)?;
                self.coupons[place].after_hold = "void";
            }
            taken.push(self.take_one(place, wish.customer)?);
            self.coupons[place].is_use_of_code = self.coupons[place].is_from_code;
        }
        Ok(taken)
    }

    fn hold(&mut self, order: u32, wish: Wish) -> Outcome {
        let mut carried_over = None;
        if let Some(old) =
            self.holds.iter().position(|hold| hold.order == order && !["replaced", "released"].contains(&hold.status))
        {
            match self.holds[old].status {
                "held" | "confirmed" if self.holds[old].wish == wish => return Ok(200),
                "confirmed" => return Err("order_already_confirmed"),
                status => {
                    let is_voidable = |coupon: &usize| {
                        self.holds[old].coupons.contains(coupon) && self.coupons[*coupon].after_hold == "void"
                    };
                    carried_over = wish.coupon.filter(is_voidable).filter(|_| status == "held");
                    carried_over.iter().for_each(|coupon| self.coupons[*coupon].after_hold = "available");
                    self.end(old, "replaced");
                }
            }
        }
        let coupons = self.take(&wish)?;
        if let Some(coupon) = carried_over.map(|place| &mut self.coupons[place]) {
            (coupon.after_hold, coupon.is_use_of_code) = ("void", true);
        }
        self.holds.push(Hold { reply: Value::Null, order, wish, status: "held", coupons, units_back: 0 });
        Ok(201)
    }

    fn confirm(&mut self, hold: usize) -> Outcome {
        match self.holds[hold].status {
            "confirmed" => return Ok(200),
            "replaced" => return Err("hold_replaced"),
            "released" => return Err("hold_released"),
            "expired" => {
                let mut wish = self.holds[hold].wish.clone();
                // The lapse has voided a coupon that an earlier hold issued, so its code stands in for it.
                wish.with_code |= wish.coupon.take_if(|coupon| self.coupons[*coupon].status == "void").is_some();
                self.holds[hold].coupons = self.take(&wish).map_err(|_| "hold_expired")?
            }
            _ => {}
        }
        self.holds[hold].status = "confirmed";
        for coupon in &self.holds[hold].coupons {
            let coupon = &mut self.coupons[*coupon];
            coupon.status = "redeemed";
            coupon.after_hold = if coupon.after_hold == "revoked" { "revoked" } else { "available" };
        }
        Ok(200)
    }

    fn release(&mut self, hold: usize) -> Outcome {
        match self.holds[hold].status {
            "confirmed" => return Err("order_already_confirmed"),
            "replaced" => return Err("hold_replaced"),
            _ => self.end(hold, "released"),
        }
        Ok(200)
    }

    fn refund_one_unit(&mut self, hold: usize) -> Outcome {
        let hold = &mut self.holds[hold];
        match (hold.status, hold.units_back) {
            ("confirmed", 2) => return Err("refund_exceeds_order"),
            ("confirmed", _) => hold.units_back += 1,
            _ => return Err("order_not_confirmed"),
        }
        for coupon in &hold.coupons {
            let coupon = &mut self.coupons[*coupon];
            if hold.units_back == 2 && (coupon.is_use_of_code || coupon.after_hold != "revoked") {
                coupon.status = if coupon.is_use_of_code { "void" } else { "available" };
            }
        }
        Ok(201)
    }
}

struct Run<'a> {
    app: &'a App,
    name: String,
    templates: [String; 2],
    model: Model,
    random: StdRng,
}

impl Run<'_> {
    /// One of the latest few of `count` things.
    fn recent(&mut self, count: usize) -> Option<usize> {
        (count > 0).then(|| self.random.random_range(count.saturating_sub(5)..count))
    }

    async fn step(&mut self, step: u32) {
        let (app, mut next) = (self.app, self.model.clone());
        let (coupon, hold) = (self.recent(next.coupons.len()), self.recent(next.holds.len()));
        let customer = CUSTOMERS[self.random.random_range(0..CUSTOMERS.len())];
        let (expected, reply): (Outcome, Reply) = match (self.random.random_range(0..22), coupon, hold) {
            (0..2, Some(coupon), _) => (next.revoke(coupon), app.admin.revoke(&next.coupons[coupon].id).await),
            (2..5, _, Some(hold)) => {
                // Under the same key, a refusal would be repeated.
                let key = format!("{}-{step}", self.name);
                (next.confirm(hold), app.engine.confirm(&next.holds[hold].reply).idempotency_key(&key).await)
            }
            (5, _, Some(hold)) => (next.release(hold), app.engine.release(&next.holds[hold].reply).await),
            (6..11, _, Some(hold)) => {
                let request = json!({"refund_id": step.to_string(), "lines": [{"id": "0", "quantity": 1}]});
                (next.refund_one_unit(hold), app.engine.refund(&next.holds[hold].reply, request).await)
            }
            (11..13, _, Some(hold)) if next.holds[hold].status == "held" => return self.lapse(hold).await,
            (13, ..) => {
                next.paused = !next.paused && self.random.random_bool(0.3);
                let action = if next.paused { "pause" } else { "resume" };
                (Ok(200), app.admin.act(&format!("/admin/v1/templates/{}/{action}", self.templates[SHOP])).await)
            }
            (14..16, ..) => {
                let template = self.random.random_range(0..2);
                (next.issue(template, customer, false), app.admin.grant(&self.templates[template], customer).await)
            }
            _ => {
                let owner = coupon
                    .filter(|_| self.random.random_bool(0.9))
                    .map_or(customer, |coupon| next.coupons[coupon].customer);
                let with_code =
                    coupon.is_none_or(|coupon| next.coupons[coupon].template != SHOP) && self.random.random_bool(0.6);
                let wish =
                    Wish { customer: owner, coupon, with_code, unit_price: self.random.random_range(1000..1002) };
                let order = step / 12 + self.random.random_range(0..3);
                let request = json!({
                    "coupon_ids": Vec::from_iter(coupon.map(|coupon| &next.coupons[coupon].id)),
                    "codes": Vec::from_iter(with_code.then_some(&self.name)),
                    "cart": cart(json!([{"shop_id": "acme", "unit_price": wish.unit_price, "quantity": 2}])),
                });
                (next.hold(order, wish), app.engine.hold(&format!("{}-{order}", self.name), owner, request).await)
            }
        };

        let code = reply.code();
        assert_eq!(
            if code.is_empty() { Ok(reply.status) } else { Err(&*code) },
            expected,
            "{} step {step}: {}",
            self.name,
            reply.text
        );
        if expected.is_ok() {
            // The server chooses the ids. A code's coupon is the shop's, and so comes first in a price.
            let body = reply.json();
            let new_id = body["applied"][0]["coupon_id"].as_str().map_or_else(|| id_of(&body), String::from);
            next.coupons.iter_mut().filter(|coupon| coupon.id.is_empty()).for_each(|coupon| coupon.id = new_id.clone());
            next.holds.iter_mut().filter(|hold| hold.reply.is_null()).for_each(|hold| hold.reply = body.clone());
            self.model = next;
        }
    }

    /// Moves a hold's end into the past, and waits for the sweeper.
    async fn lapse(&mut self, hold: usize) {
        let (sql, order) = (self.app.backing.sql().await, format!("{}-{}", self.name, self.model.holds[hold].order));
        let held = format!("order_id = '{order}' AND status = 'held'");
        sql.execute_unprepared(&format!("UPDATE redemptions SET expires_at = created_at WHERE {held}")).await.unwrap();
        eventually("the sweep", async || {
            crate::count(&sql, &format!("SELECT count(*) FROM redemptions WHERE {held}")).await == 0
        })
        .await;
        self.model.end(hold, "expired");
    }

    async fn compare_state(&self) {
        for (template, id) in self.templates.iter().enumerate() {
            let stored = self.app.admin.list(&format!("/admin/v1/coupons?template_id={id}")).await;
            let stored: Vec<_> =
                stored.iter().rev().map(|coupon| (id_of(coupon), coupon["status"].as_str().unwrap())).collect();
            let modelled =
                self.model.coupons.iter().filter(|coupon| coupon.template == template && coupon.status != "void");
            assert_eq!(stored, modelled.map(|coupon| (coupon.id.clone(), coupon.status)).collect::<Vec<_>>());
            let stats = self.app.admin.get(&format!("/admin/v1/templates/{id}/stats")).await.is(200);
            assert_eq!(stats["issued"], self.model.issued(template).count());
            assert_eq!(stats["discount_spent"], self.model.spent(template, &["confirmed"]));
        }
        let shop = self.app.admin.read_template(&self.templates[SHOP]).await;
        assert_eq!(shop["budget_used"], self.model.spent(SHOP, &["held", "confirmed"]));
    }
}

async fn random_operations_agree_with_the_model(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("acme").await;
    let terms = |template: usize| {
        let discount = json!({"type": "amount_off", "amount": AMOUNTS[template]});
        json!({"discount": discount, "stock": STOCK, "per_customer_limit": LIMIT, "budget": (template == SHOP).then_some(BUDGET)})
    };
    // The runs share no template and no order, but they do run at once.
    let runs = (0..10).map(async |seed| {
        let (name, templates) =
            (format!("SEED{seed}"), [shop.template(terms(0)).await, app.admin.template(terms(1)).await]);
        shop.create_code(&templates[SHOP], &name).await.is(201);
        let mut run = Run { app: &app, name, templates, model: Model::default(), random: StdRng::seed_from_u64(seed) };
        for step in 0..120 {
            run.step(step).await;
        }
        run.compare_state().await;
        run.model.holds
    });

    let holds = futures_util::future::join_all(runs).await.concat();

    for status in ["held", "expired", "replaced", "released", "confirmed"] {
        assert!(holds.iter().any(|hold| hold.status == status), "no hold ended {status}");
    }
    app.verify().await;
}
