//! Stored documents to which a later version has added fields.

use sea_orm::{ConnectionTrait, DatabaseConnection, Statement};
use serde_json::{Value, json};
use testkit::app::{App, Tier, cart};
use testkit::on_both_tiers;

use super::texts;

on_both_tiers!(fields_that_this_version_does_not_know_are_passed_over, terms_in_a_later_format_are_not_guessed_at);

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
    let mut planted = 0;
    for stored in texts(sql, &format!("SELECT DISTINCT {column} FROM {table}")).await {
        let mut document: Value = serde_json::from_str(&stored).unwrap();
        change(&mut document);
        let update = format!("UPDATE {table} SET {column} = $1 WHERE {column} = $2");
        let values = [document.to_string().into(), stored.into()];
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
    for column in ["cart", "price", "named"] {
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
