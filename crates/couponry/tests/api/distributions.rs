use serde_json::{Value, json};
use testkit::app::{App, Tier, id_of};
use testkit::{eventually, on_both_tiers};
use tokio::io::AsyncWriteExt;

use crate::count;

on_both_tiers!(
    every_row_is_granted_or_in_the_report,
    the_earliest_rows_win_across_chunks,
    the_same_file_is_refused_unless_repeated,
    a_paused_template_makes_a_distribution_wait,
    a_crash_in_mid_run_still_grants_each_row_once,
    a_refused_or_half_sent_file_leaves_nothing,
);

pub fn file_of(rows: usize) -> String {
    (1..=rows).fold("customer_id\n".to_owned(), |file, n| file + &format!("c{n}\n"))
}

/// Rows, granted, skipped, rejected.
pub fn counts(distribution: &Value) -> [i64; 4] {
    ["rows", "granted", "skipped", "rejected"].map(|name| distribution[name].as_i64().unwrap())
}

pub async fn report(app: &App, distribution: &Value) -> String {
    app.admin.get(&format!("/admin/v1/distributions/{}/report", id_of(distribution))).await.text
}

async fn every_row_is_granted_or_in_the_report(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 3})).await;
    app.admin.grant(&id, "has-one").await.is(201);
    let file = "note,customer_id\n,ann\n,has-one\n\n,ann\nguest,\n,1.23457E+17\n,007\n,=late\n";

    let done = app.admin.distribute(app.admin.upload(&id, file)).await;

    assert_eq!(counts(&done), [7, 2, 2, 3]);
    let expected = "row,customer_id,reason\n3,has-one,customer_limit_reached\n5,ann,duplicate_row\n6,,invalid_id\n\
                    7,1.23457E+17,damaged_id\n9,'=late,sold_out\n";
    assert_eq!(report(&app, &done).await, expected);
    for customer in ["ann", "007"] {
        assert_eq!(app.engine.wallet(customer).await[0]["source"], "distribution");
    }
    let sql = app.backing.sql().await;
    eventually("the outbox to empty", async || count(&sql, "SELECT count(*) FROM outbox").await == 0).await;
}

async fn the_earliest_rows_win_across_chunks(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 5000, "per_customer_limit": 3})).await;

    let done = app.admin.distribute(app.admin.upload(&id, file_of(9000) + "c1\n")).await;

    assert_eq!(counts(&done), [9001, 5000, 1, 4000]);
    let sold_out = (5001..=9000).map(|n| format!("{},c{n},sold_out\n", n + 1)).collect::<String>();
    assert_eq!(report(&app, &done).await, format!("row,customer_id,reason\n{sold_out}9002,c1,duplicate_row\n"));
    assert_eq!(app.engine.wallet("c1").await.len(), 1);
}

async fn the_same_file_is_refused_unless_repeated(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"per_customer_limit": 2})).await;
    let upload = || app.admin.upload(&id, file_of(3));

    let racing = crate::send_all((0..4).map(|_| upload()), 4).await;
    assert_eq!(racing.iter().filter(|reply| reply.code() == "duplicate_distribution").count(), 3);

    upload().query("column", "Customer ID").await.is_problem(409, "duplicate_distribution");

    assert_eq!(counts(&app.admin.distribute(upload().query("repeat", "true")).await)[0], 3);
    eventually("both", async || app.admin.list("/admin/v1/distributions?status=completed").await.len() == 2).await;
    assert_eq!(app.admin.read_template(&id).await["issued"], 6);
    app.admin.upload(&app.admin.template(json!({})).await, file_of(3)).await.is(202);
    for column in ["buyer", "friend"] {
        app.admin.upload(&id, "buyer,friend\nann,bob\n").query("column", column).await.is(202);
    }
}

async fn a_paused_template_makes_a_distribution_wait(tier: Tier) {
    let app = App::start(tier).await;
    let (paused, other) = (app.admin.template(json!({})).await, app.admin.template(json!({})).await);
    app.admin.change_template(&paused, "pause").await;
    let waiting = id_of(&app.admin.upload(&paused, file_of(3)).await.is(202));

    app.admin.distribute(app.admin.upload(&other, file_of(3))).await;
    assert_eq!(counts(&app.admin.distribution_once(&waiting, "running").await), [3, 0, 0, 0]);

    app.admin.change_template(&paused, "resume").await;
    assert_eq!(counts(&app.admin.distribution_once(&waiting, "completed").await), [3, 3, 0, 0]);
}

async fn a_crash_in_mid_run_still_grants_each_row_once(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null, "per_customer_limit": null})).await;
    let distribution = id_of(&app.admin.upload(&id, file_of(40_000)).await.is(202));
    eventually("a start", async || app.admin.read_template(&id).await["issued"] != 0).await;

    let app = app.crash_and_restart().await;

    assert_eq!(counts(&app.admin.distribution_once(&distribution, "completed").await), [40_000, 40_000, 0, 0]);
    let sql = app.backing.sql().await;
    assert_eq!(count(&sql, "SELECT count(*) FROM coupons").await, 40_000);
    assert_eq!(count(&sql, "SELECT count(DISTINCT customer_id) FROM coupons").await, 40_000);
}

async fn a_refused_or_half_sent_file_leaves_nothing(tier: Tier) {
    use tokio::io::AsyncReadExt;
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;

    let mut socket = tokio::net::TcpStream::connect(app.admin.base_url.trim_start_matches("http://")).await.unwrap();
    let head = format!("POST /admin/v1/templates/{id}/distributions HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n");
    let half = format!("{head}Authorization: Bearer {}\r\n\r\n{}", testkit::app::OPERATOR_KEY, file_of(3));
    socket.write_all(half.as_bytes()).await.unwrap();
    socket.shutdown().await.unwrap();
    let mut reply = String::new();
    socket.read_to_string(&mut reply).await.unwrap();
    assert!(!reply.contains(" 202 "), "{reply}");

    let ambiguous = app.admin.upload(&id, "campaign,household\n1,2\n").await.is_problem(422, "invalid_file");
    assert!(ambiguous["detail"].as_str().unwrap().contains("household"));
    let as_curl_sends =
        app.admin.upload(&id, "customer_idc1c2").header("Content-Type", "application/x-www-form-urlencoded");
    as_curl_sends.await.is_invalid("body");
    app.admin.upload(&id, "[\"c1\"]").header("Content-Type", "application/json").await.is_invalid("Content-Type");
    app.admin.upload(&id, "").await.is_problem(422, "invalid_file");
    app.admin.upload(&id, file_of(1)).query("dryrun", "true").await.is_invalid("dryrun");
    app.admin
        .upload(&id, file_of(1))
        .header("Content-Type", "multipart/form-data; boundary=x")
        .await
        .is_invalid("Content-Type");

    let sql = app.backing.sql().await;
    eventually("the clearing", async || count(&sql, "SELECT count(*) FROM distributions").await == 0).await;
    assert_eq!(app.admin.read_template(&id).await["issued"], 0);
}

#[tokio::test]
async fn the_sum_at_the_foot_of_a_report_is_no_customer() {
    let app = App::start(Tier::Embedded).await;
    let id = app.admin.template(json!({"per_customer_limit": null})).await;
    let files = [
        ("Name,customer_id\nAda,17\nBo,18\nTotal,40\n", [3, 2, 0, 1]),
        ("customer_id;Name\n19;Cy\n1;Total customers\n", [2, 1, 0, 1]),
        ("Company,customer_id\nTotal,21\nTotal,22\nAcme,23\n", [3, 3, 0, 0]),
    ];
    for (file, expected) in files {
        assert_eq!(counts(&app.admin.distribute(app.admin.upload(&id, file)).await), expected, "{file}");
    }
}
