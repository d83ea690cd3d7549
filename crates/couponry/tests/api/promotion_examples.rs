//! Runs the examples of `docs/guides/promotions.md`: each section's templates, and each row of its table.

use std::collections::HashMap;

use serde_json::{Value, json};
use testkit::app::{App, Client, Tier, cart};
use testkit::{eventually, on_both_tiers};

on_both_tiers!(every_example_is_priced_held_and_refunded_as_the_docs_say);

pub struct Example {
    pub title: &'static str,
    pub templates: Vec<Value>,
    rows: Vec<Row>,
}

/// Its cells, by their headings.
struct Row(HashMap<&'static str, &'static str>);

pub fn examples() -> Vec<Example> {
    let example = |section: &'static str| {
        let json = section.split_once("```json\n")?.1.split("```").next()?;
        let cells = |line: &'static str| line.trim_matches('|').split('|').map(str::trim);
        let mut table =
            section.lines().skip_while(|line| !line.starts_with("| Cart")).take_while(|line| line.starts_with('|'));
        let headings: Vec<_> = cells(table.next().unwrap()).collect();
        Some(Example {
            title: section.lines().next()?,
            templates: serde_json::Deserializer::from_str(json).into_iter().map(Result::unwrap).collect(),
            rows: table.skip(1).map(|line| Row(headings.iter().copied().zip(cells(line)).collect())).collect(),
        })
    };
    let all: Vec<_> =
        include_str!("../../../../docs/guides/promotions.md").split("\n### ").filter_map(example).collect();
    assert_eq!(all.len(), 36);
    all
}

fn tags_in(text: &str) -> Vec<&str> {
    text.split('`').skip(1).step_by(2).collect()
}

impl Row {
    fn cell(&self, heading: &str) -> &str {
        self.0.get(heading).copied().unwrap_or_default()
    }

    fn cart(&self, shop_id: &str) -> Value {
        let line = |text: &str| {
            let number = |place| text.split(' ').nth(place).unwrap().parse::<i64>().unwrap();
            let after = |word: &str| text.split(' ').skip_while(|it| *it != word).nth(1);
            match text.starts_with("shipping") {
                true => json!({"shop_id": shop_id, "kind": "shipping", "unit_price": number(1)}),
                false => {
                    json!({
                        "shop_id": shop_id, "quantity": number(0), "unit_price": number(2), "tags": tags_in(text), "sku": after("of"),
                        "floor_price": after("floor").map(|floor| floor.parse::<i64>().unwrap()),
                    })
                }
            }
        };
        let mut cart = cart(self.cell("Cart").split(", ").map(line).collect());
        cart["tags"] = json!(tags_in(self.cell("Order's tags")));
        cart
    }

    #[track_caller]
    fn check(&self, title: &str, price: &Value) {
        let (unusable, text) =
            (&price["unusable"][0], |value: &Value| value.as_i64().map(|it| it.to_string()).unwrap_or_default());
        let shortfall = text(&unusable["shortfall"]) + &text(&price["applied"][0]["next_tier_shortfall"]);
        assert_eq!(
            [&text(&price["discount"]), unusable["reason"].as_str().unwrap_or_default(), &shortfall],
            [self.cell("Discount"), self.cell("Reason").trim_matches('`'), self.cell("Shortfall")],
            "{title}: {}: {price}",
            self.cell("Cart")
        );
    }
}

/// The hold that a shop's backend makes of a quote.
pub fn hold_of(cart: &Value, quote: &Value) -> Value {
    let applied = || quote["applied"].as_array().unwrap().iter();
    let given = |field| applied().map(|it| &it[field]).filter(|it| !it.is_null()).collect::<Vec<_>>();
    let automatic =
        applied().filter(|it| it["code"].is_null() && it["coupon_id"].is_null()).map(|it| &it["template_id"]);
    json!({"cart": cart, "codes": given("code"), "coupon_ids": given("coupon_id"), "template_ids": automatic.collect::<Vec<_>>()})
}

async fn every_example_is_priced_held_and_refunded_as_the_docs_say(tier: Tier) {
    let app = App::start(tier).await;
    for (number, example) in examples().iter().enumerate() {
        let (shop_id, code) = (format!("shop-{number}"), format!("CODE-{number}"));
        let shop = app.shop(&shop_id).await;
        let (mut automatic, mut coded) = (Vec::new(), Vec::new());
        for terms in &example.templates {
            (if terms["automatic"] == true { &mut automatic } else { &mut coded })
                .push(shop.template(terms.clone()).await);
        }
        for id in &coded {
            shop.create_code(id, &code).await.is(201);
        }
        for (place, row) in example.rows.iter().enumerate() {
            let (cart, is_typed) = (row.cart(&shop_id), !coded.is_empty() && row.cell("Code typed") != "no");
            let at = Some(row.cell("Time")).filter(|time| !time.is_empty());
            let trial = json!({"cart": cart, "at": at, "template_ids": if is_typed { &coded[..] } else { &[] }});
            row.check(example.title, &shop.post("/admin/v1/trials", trial).await.is(200));
            if at.is_none() {
                let (customer, codes) =
                    (format!("customer-{number}-{place}"), Vec::from_iter(is_typed.then_some(&code)));
                let named = json!({"cart": cart, "codes": codes, "template_ids": automatic});
                row.check(example.title, &app.engine.quote(&customer, named).await.is(200));
                buy_and_return(&app.engine, &customer, json!({"cart": cart, "codes": codes, "automatic": true}), row)
                    .await;
            }
        }
    }
    let ledger = app.admin.list("/admin/v1/ledger").await;
    assert!(ledger.len() > 60 && ledger.iter().map(|entry| entry["amount"].as_i64().unwrap()).sum::<i64>() == 0);
    app.verify().await;
}

async fn buy_and_return(engine: &Client, customer: &str, request: Value, row: &Row) {
    let is_right = |quote: &Value| quote["discount"].as_i64() == row.cell("Discount").parse().ok();
    let quote = eventually("the quote to have the offer", async || {
        Some(engine.quote(customer, request.clone()).await.is(200)).filter(is_right)
    })
    .await;
    let order = engine.buy(customer, customer, hold_of(&request["cart"], &quote)).await;
    let discounts =
        |price: &Value| Vec::from_iter(price["lines"].as_array().unwrap().iter().map(|line| line["discount"].clone()));
    assert_eq!((discounts(&order), &order["total"]), (discounts(&quote), &quote["total"]));
    assert_eq!(engine.refund(&order, json!({"refund_id": "all"})).await.is(201)["amount"], quote["total"]);
}
