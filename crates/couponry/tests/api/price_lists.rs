//! Price lists, bundles and gifts, through the APIs and the console.

use rust_xlsxwriter::Workbook;
use serde_json::{Value, json};
use testkit::app::{App, OPERATOR_KEY, Tier, cart, template_body};
use testkit::{eventually, on_both_tiers};

use crate::console_chromium::as_acme;
use crate::forecasts::forecast;
use crate::visitor::Visitor;

on_both_tiers!(
    the_largest_price_list_is_stored_priced_and_forecast,
    a_bundle_is_refunded_unit_by_unit_and_a_gift_that_is_due_is_named,
);

fn price_list(prices: Value) -> Value {
    json!({"discount": {"type": "price_list"}, "prices": prices})
}

async fn the_largest_price_list_is_stored_priced_and_forecast(tier: Tier) {
    let app = App::start(tier).await;
    let of_size =
        |count: i64| price_list(Value::from_iter((0..count).map(|number| (format!("é/{number:05}"), number))));
    let id = app.admin.template(of_size(50_000)).await;
    app.admin.post("/admin/v1/templates", template_body(of_size(50_001))).await.is_invalid("prices");
    let twice = template_body(price_list(json!({"A": 1, "B": 2}))).to_string().replace(r#""B""#, r#""A""#);
    app.admin.request("POST", "/admin/v1/templates").body(twice).await.is_invalid("prices");

    let first = app.admin.get(&format!("/admin/v1/templates/{id}/prices?limit=2")).await.is(200);
    assert_eq!(first["data"], json!([{"sku": "é/00000", "price": 0}, {"sku": "é/00001", "price": 1}]));
    let shown = app.engine.look_up(&id).await.is(200);
    assert_eq!(json!([shown["sku_count"], shown["wording"]["summary"]]), json!([50_000, "Special prices"]));
    let lines = json!([{"sku": "é/00450", "unit_price": 1000, "quantity": 2, "floor_price": 600}, {"sku": "é/49999", "unit_price": 1000}]);
    let request = json!({"cart": cart(lines), "coupon_ids": [app.engine.coupon(&id, "ann").await]});
    assert_eq!(app.engine.quote("ann", request.clone()).await.is(200)["discount"], 800);
    let order = app.engine.buy("1", "ann", request).await;
    assert_eq!(json!([order["discount"], order["cart"]["lines"][0]["floor_price"]]), json!([800, 600]));

    assert_eq!(forecast(&app.admin, price_list(json!({"é/00450": 100, "é/49999": 900}))).await["cost"], 900);
    let pair =
        json!({"discount": {"type": "fixed_price", "amount": 1700}, "sets": {"parts": [{"skus": ["é/49999"]}, {}]}});
    assert_eq!(forecast(&app.admin, pair).await["cost"], 300);
    app.verify().await;
}

async fn a_bundle_is_refunded_unit_by_unit_and_a_gift_that_is_due_is_named(tier: Tier) {
    let app = App::start(tier).await;
    let parts = ["MAIN", "SNACK", "DRINK"].map(|sku| json!({"skus": [sku]}));
    let deal = json!({"automatic": true, "discount": {"type": "fixed_price", "amount": 500}, "sets": {"parts": parts}});
    let gift = json!({
        "automatic": true, "discount": {"type": "percent_off", "basis_points": 10_000}, "skus": ["MUG", "CUP"],
        "sets": {"buy": 0, "get": 1, "max": 1}, "min_spend": 1000, "min_spend_on": "cart",
    });
    let (deal, gift) = (app.admin.template(deal).await, app.admin.template(gift).await);
    let meals = [("MAIN", 351), ("SNACK", 120), ("DRINK", 180)]
        .map(|(sku, price)| json!({"sku": sku, "unit_price": price, "quantity": 3}));
    let meals = cart(json!(meals));

    let ask = async || Some(app.engine.quote("ann", json!({"cart": meals, "automatic": true})).await.is(200));
    let quote = eventually("both offers", async || ask().await.filter(|it| it["unusable"][0].is_object())).await;

    let due = &quote["unusable"][0];
    assert_eq!(
        json!([quote["total"], due["reason"], due["missing"]]),
        json!([1500, "gift_due", [{"skus": ["CUP", "MUG"], "quantity": 1}]])
    );
    app.engine.hold("0", "ann", json!({"cart": meals, "template_ids": [gift]})).await.is_problem(409, "gift_due");
    let for_deal = app.engine.get("/v1/offers?sku=SNACK").await.is(200);
    assert_eq!(Vec::from_iter(for_deal["data"].as_array().unwrap().iter().map(|it| &it["id"])), [&json!(deal)]);
    let (order, mut refunded) = (app.engine.buy("1", "ann", json!({"cart": meals, "template_ids": [deal]})).await, 0);
    for number in 0..9 {
        let one = json!({"refund_id": number.to_string(), "lines": [{"id": (number % 3).to_string(), "quantity": 1}]});
        refunded += app.engine.refund(&order, one).await.is(201)["amount"].as_i64().unwrap();
    }
    assert_eq!(refunded, 1500);
    app.verify().await;
}

fn workbook() -> Vec<u8> {
    let mut workbook = Workbook::new();
    let sheet = workbook.add_worksheet();
    sheet.write(0, 0, "Members' prices").unwrap().write_row(2, 0, ["SKU", "Price"]).unwrap();
    sheet.write(3, 0, 1042).unwrap().write(3, 1, 4.500_000_000_000_001).unwrap();
    sheet.write(4, 0, "RED MUG").unwrap().write(4, 1, 1250).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[tokio::test]
async fn a_file_of_prices_is_read_as_people_save_it_or_refused_by_its_row() {
    let app = App::start(Tier::Embedded).await;
    let visitor = Visitor::new(&app, OPERATOR_KEY).await;
    let read = async |query: &str, file: Vec<u8>| {
        visitor.upload(&format!("/admin/templates/new/prices?currency=EUR{query}"), file).await
    };

    for (query, file) in [
        ("", "sku,price\n1042,4.5\nRED MUG,1250\n".into()),
        (
            "",
            "\u{feff}Prices 2031;;\r\n\r\nName;SKU;Price\r\nTea;1042;4,50 €\r\nMug;RED MUG;1.250,00 €\r\n;;\r\n".into(),
        ),
        ("", "SKU;Price\n1042;4,50\nRED MUG;1250,00\n".into()),
        ("", "SKU,Price\n1042,\"€4,50\"\nRED MUG,\"EUR 1,250.00\"\n1042,4.50\n".into()),
        ("&sku_column=Artikel&price_column=Preis", "Artikel\tEK\tPreis\n1042\t1\t4,5\nRED MUG\t2\t1 250\n".into()),
        ("&sku_column=1&price_column=2", "1042,4.50\nRED MUG,1250\n".into()),
        ("&sku_column=1&price_column=2", "1042;4,50\nRED MUG;1250,00\n".into()),
        ("", workbook()),
    ] {
        assert_eq!(read(query, file).await.text, "1042\t4.50\nRED MUG\t1250.00\n");
    }
    for (file, reason) in [
        ("sku;price\nA;4,50\nB;1,250\n", "Row 3: “1,250” could mean 1250 or 1.25"),
        ("sku,price\nA,4.50\nB,$4.50\n", "Row 3: “$4.50” is not a number"),
        ("sku,price\nA,4.50\nB,-1\n", "Row 3: “-1” is not a number"),
        ("sku,price\nA,4.5049\n", "Row 2: “4.5049” has more than 2 decimals"),
        ("sku,price\nA,4.50\nB,\n", "Row 3: “B” has no price"),
        ("sku,price\nA,4.50\nB,4,50\nC,1\n", "Row 3: It has no SKU, or more cells"),
        ("sku,price\nA,4,50\nB,5,50\n", "Row 2: It has no SKU, or more cells"),
        ("sku,price\nA,4.50\nA,4.60\n", "Row 3: “A” has the price 4.50 further up"),
        ("sku,price\n1.23457E+12,4.50\n", "Row 2: A spreadsheet has rewritten"),
        ("sku,price\nA,4.50\nTotal,4.50\n", "Row 3: “Total” looks like a sum"),
        ("sku,cost\nA,4.50\n", "The file has these: “sku”, “cost”"),
        ("Artikel,Preis\nA1,4.50\n", "The file has these: “Artikel”, “Preis”"),
    ] {
        let problem = read("", file.into()).await.is_problem(422, "invalid_file");
        assert!(problem["detail"].as_str().unwrap().contains(reason), "{file}: {problem}");
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_price_list_and_a_bundle_are_made_from_their_recipes() {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    let begin = async |recipe: &str| {
        browser.open("/admin/templates/new").await;
        browser.stops_showing("Create the template").await;
        for choice in [recipe, "Automatically", "No end"] {
            browser.click(choice).await;
        }
        browser.fill("Name", "Lunch").await;
        browser.stops_showing("Which products").await;
    };

    begin("Price list").await;
    browser.fill("A CSV or xlsx file", &browser.file("list.csv", "Artikel;Preis\nA-1;4,50 €\nB 2;12\n")).await;
    browser.shows("The file has these: “Artikel”, “Preis”").await;
    browser.fill("Column of the SKUs", "Artikel").await;
    browser.fill("Column of the prices", "Preis\t").await;
    browser.shows("Special prices on 2 listed SKUs at acme").await;
    browser.photograph("new-price-list").await;
    browser.click("Create the template").await;
    browser.shows("Prices A-1: 4.50 EUR B 2: 12.00 EUR").await;
    browser.click("Download the list").await;
    assert_eq!(browser.downloaded("skus-acme-Lunch.csv").await, "\u{feff}sku,price\nA-1,4.50\nB 2,12.00\n");

    begin("Bundle").await;
    for (label, text) in [
        ("Part 1", "main"),
        ("Part 2", "snack"),
        ("Part 3", "drink"),
        ("Price or", "5"),
        ("Item 1 price", "3.50"),
        ("Tags", "main"),
    ] {
        browser.fill(label, text).await;
    }
    browser
        .shows("A bundle for 5.00 EUR (1 item tagged “main”, 1 item tagged “snack” and 1 item tagged “drink”)")
        .await;
    browser.click("Price the cart").await;
    browser.shows("The cart lacks 1 item tagged “snack” and 1 item tagged “drink”.").await;
    browser.photograph("new-bundle").await;
    browser.resize(390, 844).await;
    browser.photograph("new-bundle").await;
    browser.click("Create the template").await;
    browser.shows("The template is created").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}
