//! Importing another system's codes.

use serde_json::{Value, json};
use testkit::app::{App, Client, Request, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::console_chromium::as_acme;
use crate::count;

on_both_tiers!(each_row_is_imported_or_reported, fifty_thousand_codes_are_imported_once_through_a_crash);

pub fn upload(admin: &Client, template: &str, file: impl Into<String>) -> Request {
    admin.act(&format!("/admin/v1/templates/{template}/code-imports")).body(file.into())
}

pub async fn completed(admin: &Client, import: &Value) -> Value {
    let path = format!("/admin/v1/code-imports/{}", id_of(import));
    eventually("the import", async || Some(admin.get(&path).await.is(200)).filter(|it| it["status"] == "completed"))
        .await
}

fn counts(import: &Value) -> Value {
    json!(["rows", "imported", "skipped", "rejected"].map(|name| &import[name]))
}

#[tokio::test]
async fn bound_customers_who_differ_only_by_case_get_a_warning() {
    let app = App::start(Tier::Embedded).await;
    let file = "code,customer_id\nK1,ann@x.de\nK2,ann@x.de\nK3,Ann@x.de\n";
    let warnings = upload(&app.admin, &app.admin.template(json!({})).await, file).await.is(202)["warnings"].take();
    assert_eq!(json!([warnings[0]["code"], warnings[0]["count"]]), json!(["ids_differ_by_case", 1]));
}

async fn each_row_is_imported_or_reported(tier: Tier) {
    let app = App::start(tier).await;
    let (shop, rival) = (app.shop("acme").await, app.shop("rival").await);
    let [template, other, ended] =
        [shop.template(json!({})).await, shop.template(json!({})).await, shop.template(json!({})).await];
    shop.create_code(&other, "TAKEN").await.is(201);
    shop.create_code(&ended, "FREED").await.is(201);
    shop.change_template(&ended, "end").await;
    rival.create_code(&rival.template(json!({})).await, "THEIRS").await.is(201);
    let leaked = id_of(&shop.create_code(&template, "LEAKED").await.is(201));
    shop.act(&format!("/admin/v1/codes/{leaked}/disable")).await.is(200);
    let file = "\u{feff}Old codes\r\n\r\nCode;Customer ID;Max uses\r\nçok10;;\r\nÇOK10;ann;\r\nMINE;'8100000000001;2.0\r\ntaken;;\r\nfreed;NULL;\r\n\
                theirs;;\r\nleaked;;\r\nno good;;\r\n1.23457E+17;;\r\nLOST;#N/A;\r\nMANY;;lots\r\n";

    let checked = completed(&shop, &upload(&shop, &template, file).query("dry_run", "true").await.is(202)).await;
    assert_eq!(counts(&checked), json!([11, 4, 2, 5]));
    assert_eq!(
        json!([checked["reading"]["header_row"], checked["other_columns"][1]["header"], checked["warnings"]]),
        json!([3, "Max uses", []])
    );
    app.engine.claim_code("ÇOK10", "bob").await.is(404);
    let path = format!("/admin/v1/code-imports/{}", id_of(&checked));
    assert_eq!(counts(&completed(&shop, &shop.act(&format!("{path}/start")).await.is(202)).await), counts(&checked));
    shop.act(&format!("{path}/start")).await.is_problem(409, "not_startable");
    assert_eq!(
        shop.get(&format!("{path}/report")).await.text,
        "row,code,reason\n5,ÇOK10,duplicate_row\n7,taken,code_taken\n10,leaked,already_imported\n11,no good,invalid_code\n\
         12,1.23457E+17,damaged_code\n13,LOST,invalid_customer_id\n14,MANY,invalid_max_uses\n"
    );

    assert_eq!(app.engine.claim_code("freed", "bob").await.is(201)["template_id"], template);
    app.engine.claim_code("freed", "cat").await.is_problem(409, "code_used");
    app.engine.claim_code("mine", "cat").await.is(404);
    app.engine.claim_code("mine", "8100000000001").await.is(201);
    assert_eq!(counts(&completed(&shop, &upload(&shop, &template, file).await.is(202)).await), json!([11, 0, 6, 5]));
    upload(&shop, &template, "voucher,name\nA1,Ann\n").await.is_problem(422, "invalid_file");
    let misnamed = || upload(&shop, &template, "code,Usage limit\nA1,5\n").query("dry_run", "true");
    misnamed().await.is_problem(422, "invalid_file");
    misnamed().query("max_uses_column", "usage limit").await.is(202);
    upload(&shop, &ended, file).await.is_problem(409, "template_ended");
    assert_eq!(shop.list(&format!("/admin/v1/templates/{template}/code-imports")).await.len(), 3);
    let sql = app.backing.sql().await;
    eventually("the refused file to go", async || count(&sql, "SELECT count(*) FROM code_imports").await == 3).await;
    app.verify().await;
}

async fn fifty_thousand_codes_are_imported_once_through_a_crash(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let rows: String =
        (0..50_000).map(|number| format!("OLD{number},{}\n", if number % 10 == 0 { "ann" } else { "" })).collect();
    let import = upload(&app.admin, &template, format!("code,customer_id\n{rows}")).await.is(202);
    let path = format!("/admin/v1/code-imports/{}", id_of(&import));
    let progress = eventually("a first chunk", async || {
        app.admin.get(&path).await.is(200)["imported"].as_i64().filter(|it| *it > 0)
    })
    .await;
    let app = app.crash_and_restart().await;

    assert!(progress < 50_000);
    assert_eq!(counts(&completed(&app.admin, &import).await), json!([50_000, 50_000, 0, 0]));
    let sql = app.backing.sql().await;
    assert_eq!(count(&sql, "SELECT count(*) FROM codes").await, 50_000);
    assert_eq!(count(&sql, "SELECT count(*) FROM codes WHERE customer_id = 'ann'").await, 5000);
    assert_eq!(count(&sql, "SELECT count(*) FROM code_import_chunks").await, 0);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_merchant_imports_and_caps_codes_in_chromium() {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    let template = app.admin.template(json!({"shop_id": "acme"})).await;
    browser.open(&format!("/admin/templates/{template}/codes")).await;
    browser.fill("A code of your own", "çok10").await;
    browser.click("Limit its uses, its customer or its time").await;
    browser.fill("Uses in all", "100").await;
    browser.click("Create").await;
    browser.shows("ÇOK10 Enabled 0 of 100").await;

    browser.click("Import codes from a file").await;
    browser.fill("Drop a CSV", &browser.file("old.csv", "code,customer_id\nA1,ann\nB2,\nno good,\n")).await;
    browser.shows("Would be imported 2").await;
    browser.shows("no good 4 Not a code").await;
    browser.photograph("import-checked").await;
    browser.click("Import the codes").await;
    browser.shows("Done: 2 codes imported").await;
    browser.click("Spring").await;
    browser.shows("A1 Enabled 0 of 1 ann").await;
    browser.photograph("codes-imported").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}
