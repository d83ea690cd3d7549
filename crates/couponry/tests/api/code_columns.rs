//! An import brings no dead code back to life, and no personal one to anybody.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Request, Tier, id_of};
use testkit::{eventually, on_both_tiers};

use crate::code_imports::{completed, upload};
use crate::console_chromium::as_acme;

on_both_tiers!(each_mapped_column_is_honoured, an_export_comes_back_as_it_was, a_code_expires);

const OTHER_SYSTEM: &str = "Coupon Code,Created,Used,Times Used\nAB12CD,2026-01-05,Yes,1\nEF34GH,2026-01-06,No,0\n";

/// Each code's text and the fields, in the order of the texts.
async fn codes(app: &App, template: &str, fields: &[&str]) -> Value {
    let mut all = app.admin.list(&format!("/admin/v1/templates/{template}/codes")).await;
    all.sort_by_key(|code| code["code"].to_string());
    all.iter().map(|code| Value::from_iter(["code"].iter().chain(fields).map(|name| code[name].clone()))).collect()
}

async fn import(app: &App, request: Request) -> String {
    let id = id_of(&completed(&app.admin, &request.await.is(202)).await);
    app.admin.get(&format!("/admin/v1/code-imports/{id}/report")).await.text.replace("row,code,reason\n", "")
}

#[tokio::test]
async fn a_column_that_is_not_read_is_named_with_its_samples() {
    let app = App::start(Tier::Embedded).await;
    let template = app.admin.template(json!({})).await;
    let request =
        || upload(&app.admin, &template, OTHER_SYSTEM).query("column", "Coupon Code").query("uses_column", "4");

    let refusal = request().await.is_problem(422, "invalid_file");

    assert!(refusal["detail"].as_str().unwrap().contains(r#"not be read: "Created", "Used";"#), "{refusal}");
    assert_eq!(
        refusal["file"]["columns"][2],
        json!({"number": 3, "header": "Used", "samples": ["Yes", "No"], "read_as": null})
    );
    request().query("status_column", "State").await.is_problem(422, "invalid_file");
    request().query("status_column", "Times Used").await.is_problem(422, "invalid_file");
    import(&app, request().query("ignore_other_columns", "true")).await;
    app.engine.claim_code("AB12CD", "ann").await.is_problem(409, "code_used");
    app.engine.claim_code("EF34GH", "ann").await.is(201);
}

async fn each_mapped_column_is_honoured(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let file = "code;Owner;maxApplications;Spent;Active;expiry_date\n\
        A1;ann;9;8;true;\nA2;;Unlimited;40;yes;2999-01-31\nA3;;;yes;;\nA4;;;;false;\nA5;;;;Expired;\nA6;;;;;2020-01-05 10:00:00 -0500\n\
        A7;;3;7;;31.12.2998\nB1;;0;;;\nB2;;;some;;\nB3;;;;perhaps;\nB4;;;;;01/02/2999\n";
    let columns = [
        ("customer_id", "Owner"),
        ("max_uses", "maxApplications"),
        ("uses", "Spent"),
        ("status", "Active"),
        ("expires_at", "expiry_date"),
    ];
    let request = upload(&app.admin, &template, file).query("time_zone", "Europe/Berlin");

    let report =
        import(&app, columns.iter().fold(request, |it, (name, header)| it.query(&format!("{name}_column"), header)))
            .await;

    assert_eq!(report, "9,B1,invalid_max_uses\n10,B2,invalid_uses\n11,B3,invalid_status\n12,B4,invalid_expires_at\n");
    assert_eq!(
        codes(&app, &template, &["status", "customer_id", "uses", "max_uses"]).await,
        json!([
            ["A1", "enabled", "ann", 8, 9],
            ["A2", "enabled", null, 40, null],
            ["A3", "used", null, 1, 1],
            ["A4", "disabled", null, 0, 1],
            ["A5", "expired", null, 0, 1],
            ["A6", "expired", null, 0, 1],
            ["A7", "used", null, 3, 3],
        ])
    );
    let ends = codes(&app, &template, &["expires_at"]).await;
    assert_eq!(json!([ends[1][1], ends[5][1]]), json!(["2999-01-31T23:00:00Z", "2020-01-05T15:00:00Z"]));
    for (code, refusal) in [
        ("A1", "code_not_found"),
        ("A3", "code_used"),
        ("A4", "code_not_found"),
        ("A5", "code_expired"),
        ("A7", "code_used"),
    ] {
        app.engine.hold("1", "bob", json!({"codes": [code]})).await.is_problem(409, refusal);
    }
    app.engine.buy("2", "ann", json!({"codes": ["A1"]})).await;
    app.engine.claim_code("A1", "ann").await.is_problem(409, "code_used");
    app.verify().await;
}

async fn an_export_comes_back_as_it_was(tier: Tier) {
    let app = App::start(tier).await;
    let (old, new) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    let path = format!("/admin/v1/templates/{old}/codes");
    let all = json!([
        {"code": "SHARED"}, {"code": "CAPPED", "max_uses": 2}, {"code": "SPENT", "max_uses": 1}, {"code": "+HERS", "customer_id": "+4915112"},
        {"code": "10.00", "expires_at": "2998-01-01T10:00:00.5Z"}, {"code": "TOTAL"}, {"code": "TRUE"}, {"code": "mother’s"}, {"code": "LEAKED"},
    ]);
    let mut last = Value::Null;
    for code in all.as_array().unwrap() {
        last = app.admin.post(&path, code.clone()).await.is(201);
    }
    app.admin.act(&format!("/admin/v1/codes/{}/disable", id_of(&last))).await.is(200);
    for (code, customer) in [("SHARED", "ann"), ("CAPPED", "bob"), ("SPENT", "cy-77"), ("mothers", "di")] {
        app.engine.claim_code(code, customer).await.is(201);
    }
    let fields = ["status", "single_use", "customer_id", "used_by", "uses", "max_uses", "expires_at"];
    let (before, file) =
        (codes(&app, &old, &fields).await, app.admin.get(&path).header("Accept", "text/csv").await.text);
    app.admin.change_template(&old, "end").await;

    let imported = completed(&app.admin, &upload(&app.admin, &new, file).await.is(202)).await;

    assert_eq!(codes(&app, &new, &fields).await, before);
    app.engine.claim_code("Mother's", "eve").await.is(201);
    app.admin.create_code(&new, "LATER").await.is(201);
    let download = app.admin.get(&format!("/admin/v1/code-imports/{}/codes", id_of(&imported))).await.text;
    assert_eq!((download.lines().count(), download.contains("LATER")), (10, false));
    let erasure = app.admin.act("/admin/v1/customers/cy-77/erase").await.is(202);
    crate::customers::erasure_completes(&app, &id_of(&erasure)).await;
    assert!(!codes(&app, &new, &fields).await.to_string().contains("cy-77"));
    app.verify().await;
}

async fn a_code_expires(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let path = format!("/admin/v1/templates/{}/codes", app.admin.template(json!({})).await);
    let end = app.now() + TimeDelta::days(1);
    app.admin.post(&path, json!({"code": "PAST", "expires_at": app.now()})).await.is_invalid("expires_at");
    app.admin.post(&path, json!({"code": "TODAY", "expires_at": end})).await.is(201);
    app.admin.post(&path, json!({"count": 1, "expires_at": end})).await.is(202);
    let all = eventually("the codes", async || Some(app.admin.list(&path).await).filter(|all| all.len() == 2)).await;
    app.engine.claim_code("TODAY", "ann").await.is(201);

    app.advance_clock_past(end);

    for code in all.iter().map(|code| code["code"].as_str().unwrap()) {
        app.engine.claim_code(code, "bob").await.is_problem(409, "code_expired");
        assert_eq!(
            app.engine.quote("bob", json!({"codes": [code]})).await.is(200)["unusable"][0]["reason"],
            "code_expired"
        );
    }
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn the_console_asks_what_each_column_says() {
    let app = App::start(Tier::Embedded).await;
    let browser = as_acme(&app).await;
    let template = app.admin.template(json!({"shop_id": "acme"})).await;
    browser.open(&format!("/admin/templates/{template}/codes")).await;
    browser.click("Import codes from a file").await;
    browser.fill("Drop a CSV", &browser.file("old.csv", OTHER_SYSTEM)).await;
    browser.shows("2026-01-05, 2026-01-06").await;

    browser.fill("Coupon Code", "The code").await;
    browser.fill("Used", "How often it was used, or yes if it is used up").await;
    browser.click("Set the rest to “Nothing”").await;
    browser.photograph("code-columns").await;
    browser.click("Check with these columns").await;
    browser.shows("Nothing is imported yet. Look").await;
    browser.click("Import the codes").await;
    browser.shows("Download these codes").await;

    assert_eq!(codes(&app, &template, &["status"]).await, json!([["AB12CD", "used"], ["EF34GH", "enabled"]]));
}
