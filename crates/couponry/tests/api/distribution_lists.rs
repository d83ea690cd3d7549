//! What a distribution says it has read, and a template that is sent the same customers more than once.

use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Tier, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::count;
use crate::distribution_controls::act;
use crate::distributions::{counts, file_of, report};

on_both_tiers!(
    a_dry_run_shows_what_was_read,
    a_list_saved_again_is_refused_for_a_day_and_warned_of_for_good,
    a_cancelled_list_sent_again_grants_only_the_rest,
    customers_of_the_right_list_keep_their_coupons_when_the_wrong_one_is_revoked,
    a_customer_keeps_one_coupon_for_each_list_that_passed_them_over,
    a_list_keeps_the_coupons_that_it_met_whatever_the_clocks_said,
    a_list_sent_during_a_revocation_loses_nobody,
    a_refund_does_not_restore_a_coupon_whose_list_was_revoked,
    a_held_coupon_counts_as_revoked_only_until_it_is_spent,
    the_right_list_keeps_a_coupon_that_was_held_when_the_wrong_one_was_revoked,
    a_customer_on_two_lists_under_two_ids_keeps_a_coupon_until_both_are_revoked,
);

/// The code and the count of each.
pub fn warnings(distribution: &Value) -> Value {
    distribution["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|warning| json!([warning["code"], warning["count"]]))
        .collect()
}

async fn read(app: &App, distribution: &Value) -> Value {
    app.admin.get(&format!("/admin/v1/distributions/{}", id_of(distribution))).await.is(200)
}

async fn revoke(app: &App, distribution: &Value) -> Value {
    act(app, distribution, "revoke").await.is(202);
    app.admin.distribution_once(&id_of(distribution), "revoked").await
}

async fn available(app: &App, customer: &str) -> usize {
    app.engine.wallet(customer).await.iter().filter(|coupon| coupon["status"] == "available").count()
}

async fn own_coupon(app: &App, customer: &str) -> Value {
    json!({"coupon_ids": [app.engine.wallet(customer).await[0]["id"]]})
}

async fn age_every_distribution(app: &App) {
    let long_ago = "'2020-01-01T00:00:00+00:00'";
    let age = format!("UPDATE distributions SET created_at = {long_ago}, started_at = {long_ago}");
    app.backing.sql().await.execute_unprepared(&age).await.unwrap();
}

async fn a_dry_run_shows_what_was_read(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().set_name("Notes").unwrap().write(0, 0, "Read me").unwrap();
    let sheet = workbook.add_worksheet().set_name("May").unwrap().write(0, 0, "May mailing").unwrap();
    sheet.write_row(1, 0, ["Name", "Customer\nID"]).unwrap();
    sheet.write_column(2, 1, ["'101", "102", "103", "104", "105", "NULL", "106", "7 rows exported"]).unwrap();

    let dry =
        app.admin.distribute(app.admin.upload(&id, workbook.save_to_buffer().unwrap()).query("dry_run", "true")).await;

    let first_ids: Vec<_> = (1..=5).map(|n| json!({"row": n + 2, "text": format!("10{n}")})).collect();
    let expected = json!({
        "sheet": "May", "column": {"number": 2, "header": "Customer ID"}, "header_row": 2,
        "first_ids": first_ids, "last_ids": [{"row": 9, "text": "106"}],
        "ignored_row_count": 1, "ignored_rows": [{"row": 1, "text": "May mailing"}],
        "ignored_columns": [{"number": 1, "header": "Name"}], "ignored_sheets": ["Notes"],
    });
    assert_eq!((counts(&dry), &dry["reading"]), ([8, 6, 0, 2], &expected));
    assert_eq!(warnings(&dry), json!([["notes_among_ids", 1]]));

    let by_number = || app.admin.upload(&id, "Ada,201\nBo,202\n").query("column_number", "2");
    assert_eq!(counts(&app.admin.distribute(by_number().query("header_row", "1")).await), [1, 1, 0, 0]);
    assert_eq!(warnings(&app.admin.distribute(by_number()).await), json!([["no_header", 1]]));
    app.admin.upload(&id, "201\n").query("column_number", "0").await.is_invalid("column_number");
}

async fn a_list_saved_again_is_refused_for_a_day_and_warned_of_for_good(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"per_customer_limit": null})).await;
    let first = app.admin.distribute(app.admin.upload(&id, file_of(2))).await;
    let saved_again = || app.admin.upload(&id, "name;user_id\r\nBo;c2\r\nAda;c1\r\nAda;c1\r\n");

    saved_again().await.is_problem(409, "duplicate_distribution");
    saved_again().query("send_at", &from_now(200_000)).await.is_problem(409, "duplicate_distribution");
    age_every_distribution(&app).await;

    app.admin.upload(&id, file_of(2)).await.is_problem(409, "duplicate_distribution");
    let dry = app.admin.distribute(saved_again().query("dry_run", "true")).await;
    assert_eq!((warnings(&dry), &dry["warnings"][0]["distribution_id"]), (json!([["already_sent", 2]]), &first["id"]));
    let next_week = app.admin.distribute(saved_again()).await;
    assert_eq!((counts(&next_week), available(&app, "c1").await), ([3, 2, 1, 0], 2));
    act(&app, &dry, "start").await.is_problem(409, "duplicate_distribution");

    revoke(&app, &first).await;
    revoke(&app, &next_week).await;
    assert_eq!(warnings(&read(&app, &dry).await), json!([]));
}

/// Sends the file, and cancels it once it has granted some of its rows.
pub async fn send_partly(admin: &testkit::app::Client, template: &str, file: String) -> Value {
    let path = format!("/admin/v1/distributions/{}", id_of(&admin.upload(template, file).await.is(202)));
    eventually("a start", async || admin.get(&path).await.is(200)["granted"] != 0).await;
    let cancelled = admin.act(&format!("{path}/cancel")).await.is(202);
    assert_eq!(cancelled["status"], "cancelled");
    cancelled
}

async fn a_cancelled_list_sent_again_grants_only_the_rest(tier: Tier) {
    const ROWS: i64 = 48_000;
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null, "per_customer_limit": null})).await;
    let cancelled = send_partly(&app.admin, &id, file_of(ROWS as usize)).await;
    let had_one = counts(&cancelled)[1];
    let reversed: String = (1..=ROWS).rev().map(|n| format!("c{n}\r\n")).collect();

    let dry =
        app.admin.distribute(app.admin.upload(&id, format!("user_id\r\n{reversed}")).query("dry_run", "true")).await;
    let rest = app.admin.distribute(act(&app, &dry, "start")).await;

    assert_eq!(warnings(&dry), json!([["partly_sent", had_one]]));
    assert_eq!([counts(&dry), counts(&rest)], [[ROWS, ROWS - had_one, had_one, 0]; 2]);
    assert!(report(&app, &rest).await.ends_with(",c1,already_granted\n"));
    let sql = app.backing.sql().await;
    assert_eq!(count(&sql, "SELECT count(DISTINCT customer_id) FROM coupons").await, ROWS);
    app.admin.upload(&id, file_of(ROWS as usize)).await.is_problem(409, "duplicate_distribution");
    app.verify().await;
}

async fn customers_of_the_right_list_keep_their_coupons_when_the_wrong_one_is_revoked(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null})).await;
    let wrong = app.admin.distribute(app.admin.upload(&id, file_of(9000) + "stranger\n")).await;
    let right = app.admin.distribute(app.admin.upload(&id, file_of(8990) + "newcomer\n")).await;
    app.admin.distribute(app.admin.upload(&id, "stranger\n").query("dry_run", "true")).await;
    let (before, order) =
        (app.engine.wallet("c8990").await, app.engine.buy("A", "c1", own_coupon(&app, "c1").await).await);

    let wrong = revoke(&app, &wrong).await;

    assert_eq!((&wrong["revoked"], &wrong["kept"]), (&json!(11), &json!(8990)));
    assert_eq!((app.engine.wallet("c8990").await, available(&app, "stranger").await), (before, 0));
    app.engine.refund(&order, json!({"refund_id": "1"})).await.is(201);
    assert_eq!(available(&app, "c1").await, 1);
    app.verify().await;

    assert_eq!(revoke(&app, &right).await["revoked"], 8991);
    assert_eq!(app.admin.read_template(&id).await["issued"], 0);
    app.verify().await;
}

async fn a_customer_keeps_one_coupon_for_each_list_that_passed_them_over(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"per_customer_limit": 2})).await;
    let mut lists = Vec::new();
    for _ in 0..3 {
        lists.push(app.admin.distribute(app.admin.upload(&id, file_of(1)).query("repeat", "true")).await);
    }
    assert_eq!(counts(&lists[2]), [1, 0, 1, 0]);

    for (list, left) in lists.iter().zip([2, 1, 0]) {
        revoke(&app, list).await;
        assert_eq!(available(&app, "c1").await, left);
    }
}

async fn a_list_keeps_the_coupons_that_it_met_whatever_the_clocks_said(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sql) = (app.admin.template(json!({"stock": 1})).await, app.backing.sql().await);
    let early = app.admin.distribute(app.admin.upload(&id, file_of(1))).await;
    let right = app.admin.distribute(app.admin.upload(&id, file_of(2))).await;
    assert_eq!(counts(&right), [2, 0, 0, 2]);
    app.admin.post(&format!("/admin/v1/templates/{id}/stock"), json!({"add": 1})).await.is(200);
    let late = app.admin.distribute(app.admin.upload(&id, "customer_id\nc2\n")).await;
    // As if a process whose clock was ahead had issued them.
    sql.execute_unprepared("UPDATE coupons SET created_at = expires_at").await.unwrap();

    revoke(&app, &early).await;
    revoke(&app, &late).await;

    assert_eq!([available(&app, "c1").await, available(&app, "c2").await], [1, 0]);
}

async fn a_list_sent_during_a_revocation_loses_nobody(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null})).await;
    let wrong = app.admin.distribute(app.admin.upload(&id, file_of(24_000))).await;
    act(&app, &wrong, "revoke").await.is(202);
    eventually("the first to go", async || available(&app, "c1").await == 0).await;

    let right = app.admin.distribute(app.admin.upload(&id, "c1\nc24000\n")).await;

    assert_eq!(counts(&right), [2, 1, 1, 0]);
    assert_eq!(app.admin.distribution_once(&id_of(&wrong), "revoked").await["kept"], 1);
    assert_eq!([available(&app, "c1").await, available(&app, "c24000").await], [1, 1]);
}

async fn a_refund_does_not_restore_a_coupon_whose_list_was_revoked(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"restore_on_refund": true})).await;
    let list = app.admin.distribute(app.admin.upload(&id, file_of(1))).await;
    let order = app.engine.buy("A", "c1", own_coupon(&app, "c1").await).await;
    assert_eq!(revoke(&app, &list).await["revoked"], 0);

    let refund = app.engine.refund(&order, json!({"refund_id": "1"})).await.is(201);

    assert_eq!((&refund["restored_coupon_ids"], &refund["discount_reversed"]), (&json!([]), &json!(500)));
    assert_eq!(app.engine.quote("c1", json!({})).await.is(200)["applied"], json!([]));
    app.verify().await;
}

async fn a_held_coupon_counts_as_revoked_only_until_it_is_spent(tier: Tier) {
    let app = App::start(tier).await;
    let list = app.admin.distribute(app.admin.upload(&app.admin.template(json!({})).await, file_of(3))).await;
    let paid = app.engine.hold("A", "c1", own_coupon(&app, "c1").await).await.is(201);
    let abandoned = app.engine.hold("B", "c2", own_coupon(&app, "c2").await).await.is(201);
    let figures = |list: Value| json!([list["revoked"], list["still_held"]]);
    assert_eq!(figures(revoke(&app, &list).await), json!([3, 2]));

    app.engine.confirm(&paid).await.is(200);
    assert_eq!(figures(read(&app, &list).await), json!([2, 1]));
    app.engine.release(&abandoned).await.is(200);
    assert_eq!(figures(app.admin.list("/admin/v1/distributions").await.remove(0)), json!([2, 0]));
}

async fn the_right_list_keeps_a_coupon_that_was_held_when_the_wrong_one_was_revoked(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let wrong = app.admin.distribute(app.admin.upload(&id, "customer_id\nann\nbob\n")).await;
    let hold = app.engine.hold("1", "ann", own_coupon(&app, "ann").await).await.is(201);
    revoke(&app, &wrong).await;

    let right = app.admin.distribute(app.admin.upload(&id, "customer_id\nann\n")).await;
    app.engine.release(&hold).await.is(200);

    let wrong = read(&app, &wrong).await;
    assert_eq!((available(&app, "ann").await, json!([wrong["revoked"], wrong["kept"]])), (1, json!([1, 1])));
    revoke(&app, &right).await;
    assert_eq!(available(&app, "ann").await, 0);
    app.verify().await;
}

async fn a_customer_on_two_lists_under_two_ids_keeps_a_coupon_until_both_are_revoked(tier: Tier) {
    let app = App::start(tier).await;
    for (case, revoked_first) in [0, 1].into_iter().enumerate() {
        let (id, guest, account) = (app.admin.template(json!({})).await, format!("guest{case}"), format!("ann{case}"));
        let send = async |who: &str| app.admin.distribute(app.admin.upload(&id, format!("customer_id\n{who}\n"))).await;
        let lists = [send(&guest).await, send(&account).await];
        crate::former_ids::merge(&app, &guest, &account).await.is(200);

        revoke(&app, &lists[revoked_first]).await;
        assert_eq!(available(&app, &account).await, 1);
        revoke(&app, &lists[1 - revoked_first]).await;
        assert_eq!(available(&app, &account).await, 0);
    }
    app.verify().await;
}
