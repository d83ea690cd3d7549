//! Stored documents to which a later version has added fields.

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};
use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::on_both_tiers;

on_both_tiers!(fields_that_this_version_does_not_know_are_passed_over, terms_in_a_later_format_are_not_guessed_at);

const PACKED: &str = "contents";

/// Adds a field to every object, however deep.
fn add_fields(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.values_mut().for_each(add_fields);
            fields.insert("from_a_later_version".to_owned(), json!({"tags": ["new", 1, null]}));
        }
        Value::Array(items) => items.iter_mut().for_each(add_fields),
        _ => {}
    }
}

async fn rewrite(sql: &DatabaseConnection, table: &str, column: &str, change: impl Fn(&mut Value)) {
    let changed = |json: &[u8]| {
        let mut document: Value = serde_json::from_slice(json).unwrap();
        change(&mut document);
        document.to_string()
    };
    let all = Statement::from_string(sql.get_database_backend(), format!("SELECT DISTINCT {column} FROM {table}"));
    let mut planted = 0;
    for row in sql.query_all_raw(all).await.unwrap() {
        let values: [sea_orm::Value; 2] = if column == PACKED {
            let stored: Vec<u8> = row.try_get_by_index(0).unwrap();
            let json = changed(&zstd::decode_all(&*stored).unwrap());
            [zstd::bulk::compress(json.as_bytes(), 1).unwrap().into(), stored.into()]
        } else {
            let stored: String = row.try_get_by_index(0).unwrap();
            [changed(stored.as_bytes()).into(), stored.into()]
        };
        let update = format!("UPDATE {table} SET {column} = $1 WHERE {column} = $2");
        let update = Statement::from_sql_and_values(sql.get_database_backend(), update, values);
        planted += sql.execute_raw(update).await.unwrap().rows_affected();
    }
    assert!(planted > 0, "{table}.{column}");
}

async fn fields_that_this_version_does_not_know_are_passed_over(tier: Tier) {
    let app = App::start(tier).await;
    let percent = json!({"type": "percent_off", "basis_points": 1000, "max_amount": 900});
    let shops = app.shop("acme").await.template(json!({"discount": percent, "budget": 9000})).await;
    let platforms = app.admin.template(json!({})).await;
    app.admin.create_code(&platforms, "LATER").await.is(201);
    let request = async |customer| {
        let lines = cart(json!([{"shop_id": "acme", "unit_price": 1000, "quantity": 3}]));
        json!({"coupon_ids": [app.engine.coupon(&shops, customer).await], "codes": ["LATER"], "cart": lines})
    };
    let (anns, bobs) = (request("ann").await, request("bob").await);
    let (hold, order) =
        (app.engine.hold("A", "ann", anns.clone()).await.is(201), app.engine.buy("B", "bob", bobs).await);
    let one_unit = json!({"refund_id": "1", "lines": [{"id": "0", "quantity": 1}]});
    let first_refund = app.engine.refund(&order, one_unit).await.is(201);
    let (templates, sql) = (app.admin.list("/admin/v1/templates").await, app.backing.sql().await);

    rewrite(&sql, "templates", "terms", add_fields).await;
    for column in [PACKED, "named"] {
        rewrite(&sql, "redemptions", column, add_fields).await;
    }
    // This one's keys are the numbers of lines, so it can only grow within a line.
    rewrite(&sql, "redemptions", "returned", |lines| lines.as_object_mut().unwrap().values_mut().for_each(add_fields))
        .await;
    if let Some(redis) = &app.backing.redis {
        redis.flush_all().await;
    }
    let app = app.crash_and_restart().await;

    assert_eq!(app.admin.list("/admin/v1/templates").await, templates);
    assert_eq!(app.engine.look_up(&shops).await.is(200)["discount"], percent);
    assert_eq!(app.engine.read_redemption(&hold).await, hold);
    assert_eq!(app.admin.list("/admin/v1/redemptions").await.len(), 2);
    assert_eq!(app.engine.hold("A", "ann", anns).await.is(200), hold);
    assert_eq!(app.engine.confirm(&hold).await.is(200)["total"], 2200);
    let rest = app.engine.refund(&order, json!({"refund_id": "2"})).await.is(201);
    assert_eq!(rest["amount"].as_i64().unwrap() + first_refund["amount"].as_i64().unwrap(), 2200);
    assert_eq!(app.admin.change_template(&shops, "pause").await["discount"], percent);
    app.verify().await;
}

async fn terms_in_a_later_format_are_not_guessed_at(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;

    rewrite(&app.backing.sql().await, "templates", "terms", |terms| terms["format"] = json!(2)).await;

    assert_eq!(app.admin.grant(&id, "ann").await.status, 500);
    assert!(app.processes.iter().any(|process| process.log().contains("format 2, which is a later version's")));
}
