//! The console's page of a template's changes.

use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier, id_of};

use crate::visitor::Visitor;

#[tokio::test]
async fn the_activity_page_words_each_change_with_its_details() {
    let app = App::start(Tier::Embedded).await;
    let admin = &app.admin;
    app.shop("acme").await;
    let key =
        admin.post("/admin/v1/keys", json!({"role": "shop", "shop_id": "acme", "name": "Marketing"})).await.is(201);
    let id = admin.with_key(key["secret"].as_str().unwrap()).template(json!({"stock": 100, "budget": 1000})).await;
    admin.request("DELETE", &format!("/admin/v1/keys/{}", id_of(&key))).await.is(204);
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

    let page = Visitor::new(&app, OPERATOR_KEY).await.get(&format!("/admin/templates/{id}/activity")).await.text;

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
        "The shop key “Marketing”",
    ] {
        assert!(page.contains(&format!(">{words}<")), "{words}: {page}");
    }
}
