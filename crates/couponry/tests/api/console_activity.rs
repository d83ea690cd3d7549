//! The console's page of a template's changes.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier, id_of};

#[tokio::test]
async fn the_activity_page_words_each_change_with_its_details() {
    let app = App::start(Tier::Embedded).await;
    let admin = &app.admin;
    let id = admin.template(json!({"currency": "EUR", "stock": 100, "budget": 1000})).await;
    let template = format!("/admin/v1/templates/{id}");
    admin.post(&format!("{template}/stock"), json!({"add": 1200})).await.is(200);
    admin.post(&format!("{template}/budget"), json!({"add": 550})).await.is(200);
    let patch = json!({"name": "Spring", "claimable": false, "metadata": {"a": 1}});
    admin.request("PATCH", &template).json(&patch).await.is(200);
    let coupon = id_of(&admin.grant(&id, "ann").await.is(201));
    admin.act(&format!("/admin/v1/coupons/{coupon}/revoke")).await.is(200);
    let code = id_of(&admin.create_code(&id, "SPRING").await.is(201));
    admin.act(&format!("/admin/v1/codes/{code}/disable")).await.is(200);
    admin.post(&format!("{template}/codes"), json!({"count": 3})).await.is(202);
    let dry_run = admin.distribute(admin.upload(&id, "customer_id\nbob\ncy\n").query("dry_run", "true")).await;
    admin.act(&format!("/admin/v1/distributions/{}/start", id_of(&dry_run))).await.is(202);

    let browser = admin.anonymous();
    let signed_in = browser.act("/admin/sign-in").body(format!("key={OPERATOR_KEY}&time_zone=UTC")).await;
    let cookie = signed_in.header("set-cookie").split(';').next().unwrap();
    let page = browser.get(&format!("/admin/templates/{id}/activity")).header("Cookie", cookie).await.text;

    for words in [
        "Created",
        "Added 1,200 to the stock",
        "Added 5.50\u{a0}EUR to the budget",
        "Edited: not claimable, new metadata, named “Spring”",
        "Granted a coupon to ann",
        "Revoked a coupon of ann",
        "Created the code SPRING",
        "Disabled the code SPRING",
        "Generated 3 single-use codes",
        "Checked a file of 2 rows",
        "Started a distribution",
        "Operator key ",
    ] {
        assert!(page.contains(&format!(">{words}<")), "{words}: {page}");
    }
}
