//! Merging a guest into an account, and erasing a customer.

use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde_json::{Value, json};
use testkit::app::{App, OPERATOR_KEY, Request, Tier, cart, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use crate::console_chromium::signed_in;
use crate::{count, send_all};

on_both_tiers!(
    a_guests_use_counts_against_the_account,
    a_merge_that_races_checkouts_leaves_every_order_whole,
    an_erased_id_is_in_no_table,
    a_merged_guest_on_two_lists_keeps_the_coupon_when_one_is_revoked,
    refunds_give_back_the_allowance_of_both_who_were_merged,
    erasures_that_are_waiting_share_a_pass,
    a_long_pass_that_fails_goes_on_from_where_it_was,
    erasing_an_id_that_is_a_common_word_changes_nothing_else,
);

pub fn merge(app: &App, guest: &str, into: &str) -> Request {
    app.admin.post(&format!("/admin/v1/customers/{guest}/merge"), json!({"into": into}))
}

pub async fn erase(app: &App, customer: &str) {
    let erasure =
        app.admin.act(&format!("/admin/v1/customers/{customer}/erase")).idempotency_key("erase").await.is(202);
    erasure_completes(app, &id_of(&erasure)).await;
}

pub async fn erasure_completes(app: &App, id: &str) {
    let path = format!("/admin/v1/erasures/{id}");
    eventually("the erasure", async || app.admin.get(&path).await.is(200)["status"] == "completed").await;
}

async fn a_guests_use_counts_against_the_account(tier: Tier) {
    let app = App::start(tier).await;
    let [once, both, claimed] =
        [app.admin.template(json!({})).await, app.admin.template(json!({})).await, app.admin.template(json!({})).await];
    app.admin.create_code(&once, "ONCE").await.is(201);
    app.admin.create_code(&both, "BOTH").await.is(201);
    app.engine.buy("A", "guest", json!({"codes": ["ONCE"]})).await;
    let spent_twice = [
        app.engine.buy("B", "guest", json!({"codes": ["BOTH"]})).await,
        app.engine.buy("C", "ann", json!({"codes": ["BOTH"]})).await,
    ];
    app.engine.coupon(&claimed, "ann").await;
    let held = app
        .engine
        .hold("D", "guest", json!({"coupon_ids": [app.engine.coupon(&claimed, "guest").await]}))
        .await
        .is(201);

    merge(&app, "ann", "ann").await.is_invalid("into");
    let merged = merge(&app, "guest", "ann").await.is(200);
    assert_eq!(
        json!([merged["coupons"], merged["redemptions"], merged["revoked_coupon_ids"].as_array().unwrap().len()]),
        json!([3, 3, 1])
    );
    app.engine.hold("E", "ann", json!({"codes": ["ONCE"]})).await.is_problem(409, "customer_limit_reached");
    assert_eq!(app.engine.confirm(&held).await.is(200)["customer_id"], "ann");
    app.verify().await;

    for order in &spent_twice {
        app.engine.refund(order, json!({"refund_id": "r"})).await.is(201);
    }
    assert!(app.engine.list("/v1/customers/ann/coupons?status=available").await.is_empty());
    assert_eq!(app.engine.quote("ann", json!({"codes": ["BOTH"]})).await.is(200)["discount"], 500);
    let data = app.admin.get("/admin/v1/customers/ann").await.is(200);
    assert_eq!(["coupons", "redemptions", "refunds"].map(|name| data[name].as_array().unwrap().len()), [3, 4, 2]);
    assert_eq!(app.admin.get("/admin/v1/customers/guest").await.is(200)["coupons"], data["coupons"]);
    app.verify().await;
}

async fn a_merge_that_races_checkouts_leaves_every_order_whole(tier: Tier) {
    let app = App::start(tier).await;
    for code in 0..4 {
        app.admin
            .create_code(&app.admin.template(json!({"per_customer_limit": null})).await, &format!("CODE{code}"))
            .await
            .is(201);
    }
    let request = |number: u32| match number % 5 {
        4 => merge(&app, "guest", "ann"),
        code => app.engine.hold(&number.to_string(), "guest", json!({"codes": [format!("CODE{code}")]})),
    };
    let replies = send_all((0..60).map(request), 10).await;
    assert_eq!(Vec::from_iter(replies.iter().filter(|reply| reply.status >= 300).map(|reply| &reply.text)), [""; 0]);
    for hold in replies.iter().filter(|reply| reply.status == 201) {
        app.engine.refund(&app.engine.confirm(&hold.json()).await.is(200), json!({"refund_id": "r"})).await.is(201);
    }
    app.verify().await;
}

/// Each column of text in the database that has the words, and each of bytes that has them once it is unpacked.
pub async fn columns_with(app: &App, words: &str) -> Vec<String> {
    let sql = app.backing.sql().await;
    let rows = async |query: &str| sql.query_all_raw(Statement::from_string(sql.get_database_backend(), query)).await;
    let all = match sql.get_database_backend() {
        DbBackend::Postgres => {
            "SELECT table_name::text, column_name::text, data_type::text FROM information_schema.columns \
             WHERE table_schema = 'public' AND data_type IN ('text', 'bytea')"
        }
        _ => {
            "SELECT tables.name, columns.name, columns.type FROM sqlite_master AS tables, pragma_table_info(tables.name) AS columns \
             WHERE tables.type = 'table' AND (columns.type LIKE 'text%' OR columns.type = 'bytea')"
        }
    };
    let mut found = Vec::new();
    for row in rows(all).await.unwrap() {
        let (table, column, kind): (String, String, String) = row.try_get_many_by_index().unwrap();
        let has_words = if kind == "bytea" {
            let values =
                rows(&format!("SELECT \"{column}\" FROM {table} WHERE \"{column}\" IS NOT NULL")).await.unwrap();
            // Hashes and secrets are bytes too.
            let unpacked =
                values.iter().flat_map(|row| zstd::decode_all(&*row.try_get_by_index::<Vec<u8>>(0).unwrap()));
            String::from_utf8(unpacked.flatten().collect()).unwrap().to_lowercase().contains(&words.to_lowercase())
        } else {
            count(&sql, &format!("SELECT count(*) FROM {table} WHERE \"{column}\" LIKE '%{words}%'")).await > 0
        };
        found.extend(has_words.then(|| format!("{table}.{column}")));
    }
    found
}

async fn an_erased_id_is_in_no_table(tier: Tier) {
    const EVE: &str = "eve@example.com";
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"per_customer_limit": null})).await;
    let codes = format!("/admin/v1/templates/{template}/codes");
    app.admin
        .post(&codes, json!({"code": "HERS", "customer_id": EVE, "max_uses": 1}))
        .idempotency_key("code")
        .await
        .is(201);
    let order = app.engine.buy("A", EVE, json!({"codes": ["HERS"], "metadata": {"email": EVE}})).await;
    app.engine.claim(&template, EVE).idempotency_key("claim").await.is(201);
    app.admin.grant(&template, EVE).await.is(201);
    merge(&app, "guest", EVE).await.is(200);
    let file = format!("customer_id\n{EVE}\nann\n{EVE}\n");
    app.admin.distribute(app.admin.upload(&template, file.clone())).await;
    app.admin.upload(&template, format!("Sent by {EVE}\ncustomer_id\nann\n")).query("dry_run", "true").await.is(202);
    let without_header = app.admin.upload(&template, format!("{EVE};Eve\nbob;Bob\n")).query("dry_run", "true");
    without_header.query("column_number", "1").query("header_row", "1").await.is(202);
    let later =
        app.admin.upload(&template, file).query("repeat", "true").query("send_at", &from_now(3600)).await.is(202);
    let import = app.admin.act(&format!("/admin/v1/templates/{template}/code-imports?dry_run=true"));
    import.body(format!("code,customer_id\nNEW1,{EVE}\n")).await.is(202);
    let (ledger, before) = (app.admin.list("/admin/v1/ledger").await, columns_with(&app, EVE).await);
    assert!(before.len() >= 11, "{before:?}");

    erase(&app, EVE).await;

    assert_eq!(columns_with(&app, EVE).await, [""; 0]);
    assert_eq!(app.admin.list("/admin/v1/ledger").await, ledger);
    assert_eq!(app.admin.read_template(&template).await["issued"], 2);
    let refund = app.engine.refund(&order, json!({"refund_id": "r"})).await.is(201);
    assert_eq!(json!([refund["amount"], refund["restored_coupon_ids"]]), json!([2500, []]));
    app.admin.act(&format!("/admin/v1/distributions/{}/reschedule", id_of(&later))).await.is(202);
    assert_eq!(app.admin.distribution_once(&id_of(&later), "completed").await["granted"], 1);
    app.verify().await;
}

async fn erasures_that_are_waiting_share_a_pass(tier: Tier) {
    let app = App::start(tier).await;
    let (template, leavers) =
        (app.admin.template(json!({})).await, Vec::from_iter((0..30).map(|it| format!("leaver-{it}"))));
    app.admin.distribute(app.admin.upload(&template, format!("customer_id\nann\n{}\n", leavers.join("\n")))).await;
    // They begin in one commit, as those do that come while a pass is running.
    let (sql, new_id) = (app.backing.sql().await, new_id_in_sql(tier));
    let waiting = format!(
        "INSERT INTO erasures (id, customer_id, replacement, created_at) \
         SELECT {new_id}, customer_id, 'erased-' || substr(customer_id, 8), created_at FROM coupons WHERE customer_id <> 'ann'"
    );
    let worker = app.processes.last().unwrap();
    let steps = async || worker.metric(r#"job_steps_total{name="erase_customers""#).await;
    eventually("the job's first look", async || steps().await > 0.0).await;
    sql.execute_unprepared(&waiting).await.unwrap();

    erase(&app, "nobody").await;

    eventually("the others", async || {
        count(&sql, "SELECT count(*) FROM erasures WHERE finished_at IS NULL").await == 0
    })
    .await;
    assert!(steps().await <= 3.0);
    assert_eq!(columns_with(&app, "leaver-").await, [""; 0]);
    assert_eq!(app.engine.wallet("ann").await.len(), 1);
}

async fn a_long_pass_that_fails_goes_on_from_where_it_was(tier: Tier) {
    let app = App::start(tier).await;
    app.admin.template(json!({})).await;
    let (sql, new_id) = (app.backing.sql().await, new_id_in_sql(tier));
    let long_trail = format!(
        "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 25000) \
         INSERT INTO audit_records (id, key_id, role, action, resource_id, details, created_at) \
         SELECT {new_id}, key_id, role, action, resource_id, '{{}}', created_at \
         FROM numbers, (SELECT * FROM audit_records LIMIT 1) AS first"
    );
    sql.execute_unprepared(&long_trail).await.unwrap();
    let set_details = async |end: &str, details: &str| {
        let id = format!("SELECT id FROM audit_records ORDER BY id {end} LIMIT 1");
        sql.execute_unprepared(&format!("UPDATE audit_records SET details = '{details}' WHERE id = ({id})"))
            .await
            .unwrap();
    };
    let unreadable = r#"{"customer_id":"eve@example.com""#;
    set_details("DESC", unreadable).await;
    let erasure = app.admin.act("/admin/v1/customers/eve@example.com/erase").await.is(202);
    let failing = "SELECT count(*) FROM jobs WHERE kind = 'erase_one_customer' AND failing_since IS NOT NULL";
    eventually("the failure", async || count(&sql, failing).await == 1).await;
    // The row that cannot be read does not name him.
    erase(&app, "bob@example.com").await;

    // A pass that began again would now fail on its first page of the trail.
    set_details("ASC", unreadable).await;
    set_details("DESC", r#"{"customer_id":"eve@example.com"}"#).await;

    erasure_completes(&app, &id_of(&erasure)).await;
    assert_eq!(count(&sql, "SELECT count(*) FROM audit_records WHERE details LIKE '%eve@%'").await, 1);
}

fn new_id_in_sql(tier: Tier) -> &'static str {
    if tier == Tier::Cluster { "gen_random_uuid()" } else { "randomblob(16)" }
}

async fn erasing_an_id_that_is_a_common_word_changes_nothing_else(tier: Tier) {
    let app = App::start(tier).await;
    let request = json!({"cart": cart(json!([{"unit_price": 900, "sku": "0", "tags": ["a", "0"]}])), "metadata": {"customer_id": "0"}});
    let hold = async || -> Value { app.engine.hold("0", "ann", request.clone()).idempotency_key("k").await.is(201) };
    let first = hold().await;
    erase(&app, "0").await;
    assert_eq!(hold().await, first);
}

#[tokio::test]
async fn a_dry_run_warns_of_ids_that_differ_only_by_case() {
    let app = App::start(Tier::Embedded).await;
    let upload =
        app.admin.upload(&app.admin.template(json!({})).await, "customer_id\nann@x.de\nbob@x.de\nAnn@x.de\nann@x.de\n");
    let checked = app.admin.distribute(upload.query("dry_run", "true")).await;
    assert_eq!(
        json!([checked["granted"], checked["warnings"][0]["code"], checked["warnings"][0]["count"]]),
        json!([3, "ids_differ_by_case", 1])
    );
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn the_operator_exports_merges_and_erases_in_chromium() {
    let app = App::start(Tier::Embedded).await;
    app.engine.coupon(&app.admin.template(json!({})).await, "guest").await;
    let browser = signed_in(&app.admin.base_url, OPERATOR_KEY).await;
    browser.open("/admin/customers?customer_id=guest").await;
    browser.click("Export, merge or erase this customer").await;
    browser.click("Download as JSON").await;
    assert!(browser.downloaded("customer.json").await.contains("available"));
    browser.photograph("customer-data").await;
    browser.fill("The account", "ann").await;
    browser.click("Merge into it…").await;
    browser.shows("The account ann has nothing stored").await;
    browser.photograph("customer-merge").await;
    browser.click("Go ahead").await;
    browser.shows("ann Available").await;
    for step in ["Export, merge or erase this customer", "Erase…", "Erase"] {
        browser.click(step).await;
    }
    browser.shows("The customer was erased").await;
    assert!(app.engine.wallet("ann").await.is_empty());
}

async fn a_merged_guest_on_two_lists_keeps_the_coupon_when_one_is_revoked(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({})).await;
    let wrong = id_of(&app.admin.distribute(app.admin.upload(&template, "customer_id\nb1\nb2\nb3\n")).await);
    app.admin.distribute(app.admin.upload(&template, "customer_id\nb2\nb3\nb4\n")).await;
    merge(&app, "b2", "first-account").await.is(200);
    merge(&app, "first-account", "account").await.is(200);

    app.admin.act(&format!("/admin/v1/distributions/{wrong}/revoke")).await.is(202);

    assert_eq!(app.admin.distribution_once(&wrong, "revoked").await["kept"], 2);
    assert_eq!(app.engine.wallet("account").await[0]["status"], "available");
    erase(&app, "first-account").await;
    assert_eq!(columns_with(&app, "first-account").await, [""; 0]);
    app.verify().await;
}

async fn refunds_give_back_the_allowance_of_both_who_were_merged(tier: Tier) {
    let app = App::start(tier).await;
    let named =
        json!({"template_ids": [app.admin.template(json!({"automatic": true, "per_customer_limit": 1})).await]});
    let orders = [app.engine.buy("A", "guest", named.clone()).await, app.engine.buy("B", "ann", named.clone()).await];
    merge(&app, "guest", "ann").await.is(200);

    app.engine.refund(&orders[0], json!({"refund_id": "r"})).await.is(201);
    app.engine.hold("C", "ann", named.clone()).await.is_problem(409, "customer_limit_reached");
    app.engine.refund(&orders[1], json!({"refund_id": "r"})).await.is(201);

    app.engine.hold("C", "ann", named).await.is(201);
    app.verify().await;
}
