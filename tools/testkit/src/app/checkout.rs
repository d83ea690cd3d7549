//! The steps of a checkout, each through the real API.

use serde_json::{Value, json};

use super::{Client, Request, id_of};

/// A cart in euros. Lines get the ids 0, 1, 2…, and a quantity of 1 unless they have one.
pub fn cart(mut lines: Value) -> Value {
    for (index, line) in lines.as_array_mut().expect("a list").iter_mut().enumerate() {
        line["id"] = json!(index.to_string());
        line.as_object_mut().expect("an object").entry("quantity").or_insert(json!(1));
    }
    json!({"currency": "EUR", "lines": lines})
}

/// `request`, with a cart of one 30.00 line unless it has one.
fn with_cart(customer: &str, mut request: Value) -> Value {
    request["customer_id"] = json!(customer);
    request.as_object_mut().expect("an object").entry("cart").or_insert_with(|| cart(json!([{"unit_price": 3000}])));
    request
}

impl Client {
    /// Claims a coupon, and gives its id.
    pub async fn coupon(&self, template: &str, customer: &str) -> String {
        id_of(&self.claim(template, customer).await.is(201))
    }

    pub fn create_code(&self, template: &str, code: &str) -> Request {
        self.post(&format!("/admin/v1/templates/{template}/codes"), json!({"code": code}))
    }

    pub fn claim_code(&self, code: &str, customer: &str) -> Request {
        self.post(&format!("/v1/customers/{customer}/coupons"), json!({"code": code}))
    }

    pub fn quote(&self, customer: &str, request: Value) -> Request {
        self.post("/v1/quotes", with_cart(customer, request))
    }

    pub fn hold(&self, order: &str, customer: &str, mut request: Value) -> Request {
        request["order_id"] = json!(order);
        self.post("/v1/redemptions", with_cart(customer, request))
    }

    pub async fn read_redemption(&self, redemption: &Value) -> Value {
        self.get(&format!("/v1/redemptions/{}", id_of(redemption))).await.is(200)
    }

    pub fn confirm(&self, redemption: &Value) -> Request {
        self.act(&format!("/v1/redemptions/{}/confirm", id_of(redemption)))
    }

    pub fn release(&self, redemption: &Value) -> Request {
        self.act(&format!("/v1/redemptions/{}/release", id_of(redemption)))
    }

    pub fn amend(&self, redemption: &Value, request: Value) -> Request {
        self.post(&format!("/v1/redemptions/{}/amendments", id_of(redemption)), request)
    }

    pub fn refund(&self, redemption: &Value, request: Value) -> Request {
        self.post(&format!("/v1/redemptions/{}/refunds", id_of(redemption)), request)
    }

    /// Holds and confirms, and gives the redemption.
    pub async fn buy(&self, order: &str, customer: &str, request: Value) -> Value {
        self.confirm(&self.hold(order, customer, request).await.is(201)).await.is(200)
    }

    pub fn revoke(&self, coupon: &str) -> Request {
        self.act(&format!("/admin/v1/coupons/{coupon}/revoke"))
    }
}
