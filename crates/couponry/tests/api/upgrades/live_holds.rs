//! Recorded holds, which this version brings to each of their ends. Together they take all of their template's stock and budget.

use sea_orm::ConnectionTrait;
use serde::Deserialize;
use serde_json::{Value, json};
use testkit::app::{App, cart, id_of};
use testkit::eventually;

const DISCOUNT: i64 = 500;

/// The holds of one template, by what is to become of them.
#[derive(Deserialize)]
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

#[derive(Deserialize)]
struct Hold {
    /// The customer's id too.
    order: String,
    request: Value,
    reply: Value,
}

fn one_unit_back() -> Value {
    json!({"refund_id": "first", "lines": [{"id": "0", "quantity": 1}]})
}

impl LiveHolds {
    pub async fn end(&self, app: &App) {
        let engine = &app.engine;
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

        self.lapse_and_confirm(app).await;
        assert_eq!(engine.release(&self.to_release.reply).await.is(200)["status"], "released");

        let order = &self.to_refund.reply;
        assert_eq!(engine.refund(order, one_unit_back()).await.is(201), self.first_refund);
        let rest = engine.refund(order, json!({"refund_id": "rest"})).await.is(201);
        assert_eq!(rest["amount"].as_i64().unwrap() + self.first_refund["amount"].as_i64().unwrap(), 2100 - DISCOUNT);
        let is_from_code = order["applied"][0]["code"].is_string();
        let restored = Vec::from_iter((!is_from_code).then_some(&order["applied"][0]["coupon_id"]));
        assert_eq!(rest["restored_coupon_ids"], json!(restored));

        let template = app.admin.read_template(&self.template).await;
        // Three orders have kept their discount, and the release and the refund have voided a coupon only if a code had issued it.
        let expected = if template["budget"].is_null() { json!([3, 0]) } else { json!([5, 3 * DISCOUNT]) };
        assert_eq!(json!([template["issued"], template["budget_used"]]), expected);
    }

    async fn lapse_and_confirm(&self, app: &App) {
        let (sql, id) = (app.backing.sql().await, id_of(&self.to_confirm_late.reply));
        let lapse = format!(
            "UPDATE redemptions SET expires_at = created_at WHERE id = '{id}'; \
             UPDATE coupons SET held_until = created_at WHERE customer_id = '{}'",
            self.to_confirm_late.order
        );
        sql.execute_unprepared(&lapse).await.unwrap();
        let swept = format!("SELECT count(*) FROM redemptions WHERE id = '{id}' AND status = 'expired'");
        eventually("the hold to lapse", async || crate::count(&sql, &swept).await == 1).await;
        assert_eq!(app.engine.confirm(&self.to_confirm_late.reply).await.is(200)["discount"], DISCOUNT);
    }

    pub fn id_of_one(&self) -> String {
        id_of(&self.to_release.reply)
    }
}
