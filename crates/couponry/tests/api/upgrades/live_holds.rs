//! Holds that one version places, and another brings to each of their ends.

use sea_orm::ConnectionTrait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use testkit::app::{Backing, cart, id_of};
use testkit::eventually;

use super::fleet::Fleet;

const DISCOUNT: i64 = 500;

/// The holds of one template, by what is to become of them.
#[derive(Serialize, Deserialize)]
pub struct LiveHolds {
    template: String,
    to_confirm: Hold,
    to_confirm_late: Hold,
    to_replace: Hold,
    to_release: Hold,
    /// It is confirmed already, and one of its three units is back.
    to_refund: Hold,
    first_refund: Value,
}

#[derive(Serialize, Deserialize)]
struct Hold {
    /// The customer's id too.
    order: String,
    request: Value,
    reply: Value,
}

#[derive(Clone, Copy, Debug)]
pub enum HeldWith {
    SharedCode,
    CouponWithBudget,
}

fn one_unit_back() -> Value {
    json!({"refund_id": "first", "lines": [{"id": "0", "quantity": 1}]})
}

impl LiveHolds {
    pub async fn place(fleet: &Fleet, with: HeldWith) -> Self {
        let budget = matches!(with, HeldWith::CouponWithBudget).then_some(5 * DISCOUNT);
        // The five holds take all that there is, so whatever is miscounted later is refused or shows.
        let template = fleet.admin.template(json!({"stock": 5, "budget": budget})).await;
        if budget.is_none() {
            fleet.admin.create_code(&template, "SHARED").await.is(201);
        }
        let hold = async |name: &str| {
            let order = format!("{with:?}-{name}");
            let mut request = match with {
                HeldWith::SharedCode => json!({"codes": ["shared"]}),
                HeldWith::CouponWithBudget => json!({"coupon_ids": [fleet.engine.coupon(&template, &order).await]}),
            };
            request["cart"] = cart(json!([{"unit_price": 700, "quantity": 3}]));
            Hold { reply: fleet.engine.hold(&order, &order, request.clone()).await.is(201), order, request }
        };
        let to_refund = hold("refund").await;
        fleet.engine.confirm(&to_refund.reply).await.is(200);
        Self {
            first_refund: fleet.engine.refund(&to_refund.reply, one_unit_back()).await.is(201),
            to_refund,
            to_confirm: hold("confirm").await,
            to_confirm_late: hold("late").await,
            to_replace: hold("replace").await,
            to_release: hold("release").await,
            template,
        }
    }

    pub async fn end(&self, fleet: &Fleet, backing: &Backing) {
        let engine = &fleet.engine;
        let Hold { order, request, reply } = &self.to_confirm;
        assert_eq!(engine.hold(order, order, request.clone()).await.is(200)["id"], reply["id"]);
        let confirmed = engine.confirm(reply).await.is(200);
        for field in
            ["/id", "/cart", "/lines", "/total", "/applied/0/coupon_id", "/applied/0/code", "/applied/0/amount"]
        {
            assert_eq!(confirmed.pointer(field).unwrap(), reply.pointer(field).unwrap(), "{field}");
        }

        let Hold { order, request, reply } = &self.to_replace;
        let mut request = request.clone();
        request["cart"] = cart(json!([{"unit_price": 800}]));
        assert_eq!(engine.buy(order, order, request).await["total"], 800 - DISCOUNT);
        engine.confirm(reply).await.is_problem(409, "hold_replaced");

        self.lapse_and_confirm(fleet, backing).await;
        assert_eq!(engine.release(&self.to_release.reply).await.is(200)["status"], "released");

        let order = &self.to_refund.reply;
        assert_eq!(engine.refund(order, one_unit_back()).await.is(201), self.first_refund);
        let rest = engine.refund(order, json!({"refund_id": "rest"})).await.is(201);
        assert_eq!(rest["amount"].as_i64().unwrap() + self.first_refund["amount"].as_i64().unwrap(), 2100 - DISCOUNT);
        assert_eq!(rest["restored_coupon_ids"], json!([order["applied"][0]["coupon_id"]]));

        let template = fleet.admin.read_template(&self.template).await;
        // Three orders have kept their discount, and the release has voided a coupon only if a code had issued it.
        let expected = if template["budget"].is_null() { json!([4, 0]) } else { json!([5, 3 * DISCOUNT]) };
        assert_eq!(json!([template["issued"], template["budget_used"]]), expected);
    }

    async fn lapse_and_confirm(&self, fleet: &Fleet, backing: &Backing) {
        let (sql, id) = (backing.sql().await, id_of(&self.to_confirm_late.reply));
        let lapse = format!(
            "UPDATE redemptions SET expires_at = created_at WHERE id = '{id}'; \
             UPDATE coupons SET held_until = created_at WHERE customer_id = '{}'",
            self.to_confirm_late.order
        );
        sql.execute_unprepared(&lapse).await.unwrap();
        let swept = format!("SELECT count(*) FROM redemptions WHERE id = '{id}' AND status = 'expired'");
        eventually("the hold to lapse", async || crate::count(&sql, &swept).await == 1).await;
        assert_eq!(fleet.engine.confirm(&self.to_confirm_late.reply).await.is(200)["discount"], DISCOUNT);
    }

    pub fn id_of_one(&self) -> String {
        id_of(&self.to_release.reply)
    }
}
