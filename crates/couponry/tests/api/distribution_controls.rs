//! Dry runs, schedules, cancelling, revoking, and the command-line client.

use chrono::TimeDelta;
use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, MOVABLE_CLOCK, Request, Tier, from_now, id_of, scale, time_of};
use testkit::{eventually, on_both_tiers};

use crate::count;
use crate::distribution_lists::warnings;
use crate::distributions::{counts, file_of, report};

on_both_tiers!(
    a_dry_run_foretells_the_real_run_and_grants_nothing,
    a_dry_runs_rows_are_cleared_in_the_end,
    a_scheduled_file_waits_for_its_time_and_can_be_cancelled,
    a_scheduled_file_keeps_its_dry_runs_counts_and_can_be_rescheduled,
    a_cancelled_run_accounts_for_every_row,
    a_cancelled_files_bad_and_repeated_rows_keep_their_reasons,
    revoking_takes_back_only_its_own_unused_coupons,
    a_small_file_overtakes_a_large_one,
    unreadable_stored_rows_fail_the_distribution_once,
    spreadsheets_and_other_encodings_give_the_same_coupons,
    the_command_line_uploads_follows_and_saves_the_report,
);

pub fn act(app: &App, distribution: &Value, action: &str) -> Request {
    app.admin.act(&format!("/admin/v1/distributions/{}/{action}", id_of(distribution)))
}

async fn a_dry_run_foretells_the_real_run_and_grants_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 5000})).await;
    app.admin.grant(&id, "c4500").await.is(201);
    app.admin.change_template(&id, "pause").await;
    let upload = || app.admin.upload(&id, file_of(6000) + "c1\n").query("dry_run", "true");

    let (dry, twin) = (app.admin.distribute(upload()).await, app.admin.distribute(upload()).await);

    let foretold = report(&app, &dry).await;
    assert_eq!((counts(&dry), &app.admin.read_template(&id).await["issued"]), ([6001, 4999, 2, 1000], &json!(1)));
    app.verify().await;
    app.admin.change_template(&id, "resume").await;
    let real = app.admin.distribute(act(&app, &dry, "start")).await;
    assert_eq!((counts(&real), &real["dry_run"], report(&app, &real).await), (counts(&dry), &json!(false), foretold));
    assert!(real["rows_per_second"].as_i64() > Some(0));
    assert_eq!(act(&app, &dry, "start").await.is(202), real);
    // The first ran out of stock, so the same list may be sent for the rest.
    assert_eq!(app.admin.distribute(act(&app, &twin, "start")).await["granted"], 0);
    app.verify().await;
}

async fn a_dry_runs_rows_are_cleared_in_the_end(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let (id, sql) = (app.admin.template(json!({})).await, app.backing.sql().await);
    let dry = app.admin.distribute(app.admin.upload(&id, file_of(3) + "c1\n").query("dry_run", "true")).await;

    app.advance_clock(chrono::TimeDelta::days(8));

    eventually("the clearing", async || count(&sql, "SELECT count(*) FROM distribution_chunks").await == 0).await;
    act(&app, &dry, "start").await.is_problem(409, "not_startable");
    let report = app.admin.get(&format!("/admin/v1/distributions/{}/report", id_of(&dry))).await;
    assert_eq!(report.code(), "report_expired");
}

async fn a_scheduled_file_waits_for_its_time_and_can_be_cancelled(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({})).await;
    let upload = |send_at: &str| app.admin.upload(&id, file_of(2)).query("send_at", send_at);
    upload("3000-01-01T00:00:00Z").await.is_invalid("send_at");
    let far_off = upload(&from_now(3600)).await.is(202);
    assert_eq!(far_off["status"], "scheduled");
    upload(&from_now(120)).await.is_problem(409, "duplicate_distribution");

    assert_eq!(counts(&act(&app, &far_off, "cancel").await.is(202)), [2, 0, 0, 2]);
    assert_eq!(report(&app, &far_off).await, "row,customer_id,reason\n2,c1,cancelled\n3,c2,cancelled\n");

    let dry = app.admin.distribute(upload(&from_now(3600)).query("dry_run", "true")).await;
    assert_eq!(act(&app, &dry, "start").await.is(202)["status"], "scheduled");
    act(&app, &dry, "start").query("send_at", &from_now(60)).await.is_problem(409, "not_startable");
    act(&app, &dry, "cancel").await.is(202);
    act(&app, &dry, "start").await.is_problem(409, "not_startable");

    let soon = upload(&from_now(120)).await.is(202);
    // The clock runs the last stretch itself, so that a worker that is early has the time to show it.
    app.advance_clock_past(time_of(&soon["send_at"]) - TimeDelta::seconds(2));
    app.admin.distribution_once(&id_of(&soon), "completed").await;
    assert!(time_of(&app.engine.wallet("c1").await[0]["created_at"]) >= time_of(&soon["send_at"]));
}

async fn a_scheduled_file_keeps_its_dry_runs_counts_and_can_be_rescheduled(tier: Tier) {
    let app = App::start_with(tier, &[MOVABLE_CLOCK]).await;
    let id = app.admin.template(json!({})).await;
    let dry = app.admin.distribute(app.admin.upload(&id, file_of(2) + "c1\nNULL\n").query("dry_run", "true")).await;
    act(&app, &dry, "reschedule").await.is_problem(409, "not_scheduled");
    act(&app, &dry, "start").query("send_at", &from_now(3600)).await.is(202);

    let moved = act(&app, &dry, "reschedule").query("send_at", "2098-01-01T00:00:00Z").await.is(202);

    assert_eq!(json!([moved["status"], moved["send_at"]]), json!(["scheduled", "2098-01-01T00:00:00Z"]));
    assert_eq!(moved["expected"], json!({"granted": 2, "skipped": 1, "rejected": 1}));
    act(&app, &dry, "reschedule").query("send_at", "3000-01-01T00:00:00Z").await.is_invalid("send_at");
    act(&app, &dry, "reschedule").query("send_at", &from_now(120)).await.is(202);
    app.advance_clock(TimeDelta::seconds(120));
    let done = app.admin.distribution_once(&id_of(&dry), "completed").await;
    assert_eq!(counts(&done), [4, 2, 1, 1]);
    let too_late = act(&app, &dry, "cancel").await.is(202);
    assert_eq!((&too_late["status"], warnings(&too_late)), (&json!("completed"), json!([["cancelled_too_late", 2]])));
}

async fn a_cancelled_files_bad_and_repeated_rows_keep_their_reasons(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    for action in ["cancel", "revoke"] {
        let upload = app.admin.upload(&id, file_of(1) + "c1\nNULL\n1.2E+17\n").query("send_at", &from_now(3600));

        let stopped = act(&app, &upload.await.is(202), action).await.is(202);

        let expected =
            "row,customer_id,reason\n2,c1,cancelled\n3,c1,duplicate_row\n4,NULL,invalid_id\n5,1.2E+17,damaged_id\n";
        assert_eq!((counts(&stopped), report(&app, &stopped).await.as_str()), ([4, 0, 1, 3], expected));
    }
}

async fn a_cancelled_run_accounts_for_every_row(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": null})).await;
    let running = app.admin.upload(&id, file_of(80_000).replace("c2\n", "c1\n")).await.is(202);
    eventually("a start", async || app.admin.read_template(&id).await["issued"] != 0).await;

    let cancelled = act(&app, &running, "cancel").await.is(202);

    let [rows, granted, skipped, rejected] = counts(&cancelled);
    assert!(cancelled["status"] == "cancelled" && skipped == 1 && granted + skipped + rejected == rows, "{cancelled}");
    let report = report(&app, &cancelled).await;
    assert_eq!(report.lines().count() as i64, 1 + skipped + rejected);
    assert!(
        report.starts_with("row,customer_id,reason\n3,c1,duplicate_row\n")
            && report.ends_with("80001,c80000,cancelled\n")
    );
    assert_eq!(act(&app, &running, "cancel").await.is(202), cancelled);
    app.admin.distribute(app.admin.upload(&id, "latecomer\n")).await;
    assert_eq!(app.admin.read_template(&id).await["issued"], granted + 1);
}

async fn revoking_takes_back_only_its_own_unused_coupons(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 5000})).await;
    app.admin.grant(&id, "outsider").await.is(201);
    let upload = || app.admin.upload(&id, file_of(4500));
    let done = app.admin.distribute(upload()).await;
    let own = async |customer| json!({"coupon_ids": [app.engine.wallet(customer).await[0]["id"]]});
    app.engine.buy("A", "c1", own("c1").await).await;
    let held = app.engine.hold("B", "c2", own("c2").await).await.is(201);
    app.admin.change_template(&id, "pause").await;

    assert_eq!(act(&app, &done, "revoke").await.is(202)["status"], "revoking");

    let revoked = app.admin.distribution_once(&id_of(&done), "revoked").await;
    assert_eq!((counts(&revoked), &revoked["revoked"]), ([4500, 4500, 0, 0], &json!(4499)));
    app.engine.release(&held).await.is(200);
    for (customer, status) in [("c1", "redeemed"), ("c2", "revoked"), ("c4500", "revoked"), ("outsider", "available")] {
        assert_eq!(app.engine.wallet(customer).await[0]["status"], status, "{customer}");
    }
    app.admin.change_template(&id, "resume").await;
    assert_eq!(counts(&app.admin.distribute(upload()).await), [4500, 4499, 1, 0]);
    app.verify().await;
}

async fn a_small_file_overtakes_a_large_one(tier: Tier) {
    let app = App::start_with(tier, &[("KAFKA__PARTITIONS", "1")]).await;
    let id = app.admin.template(json!({"stock": null, "per_customer_limit": null})).await;
    let large = id_of(&app.admin.upload(&id, file_of(250_000 * scale())).await.is(202));

    let small = app.admin.distribute(app.admin.upload(&id, file_of(100))).await;

    assert_eq!(counts(&small), [100, 100, 0, 0]);
    assert_eq!(app.admin.get(&format!("/admin/v1/distributions/{large}")).await.is(200)["status"], "running");
}

async fn unreadable_stored_rows_fail_the_distribution_once(tier: Tier) {
    let app = App::start(tier).await;
    let id = app.admin.template(json!({})).await;
    let dry = app.admin.distribute(app.admin.upload(&id, file_of(3)).query("dry_run", "true")).await;
    app.backing.sql().await.execute_unprepared("UPDATE distribution_chunks SET content = 'damaged'").await.unwrap();

    act(&app, &dry, "start").await.is(202);

    let failed = app.admin.distribution_once(&id_of(&dry), "failed").await;
    assert!(counts(&failed) == [3, 0, 0, 3] && failed["failure"].is_string());
    assert_eq!(counts(&app.admin.distribute(app.admin.upload(&id, file_of(3))).await), [3, 3, 0, 0]);
}

async fn spreadsheets_and_other_encodings_give_the_same_coupons(tier: Tier) {
    let app = App::start(tier).await;
    let mut workbook = rust_xlsxwriter::Workbook::new();
    workbook.add_worksheet().write(0, 0, "customer_id").unwrap().write(1, 0, "someone else").unwrap();
    let sheet = workbook.add_worksheet().set_name("Spring").unwrap();
    sheet.write(0, 0, "User ID").unwrap().write(1, 0, 17850).unwrap().write(2, 0, "007").unwrap();
    let utf16: Vec<u8> =
        "\u{feff}name\tcustomer_id\r\nZoë\t17850.0\r\nBo\t 007\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    let gbk = b"\xd3\xc3\xbb\xa7ID;x\n17850;1\n007;2\n".to_vec();
    let id = app.admin.template(json!({"per_customer_limit": null})).await;
    let unnamed = app.admin.upload(&id, gbk.clone()).await.is_problem(422, "invalid_file");
    assert!(unnamed["detail"].as_str().unwrap().contains("charset"), "{unnamed}");

    for upload in [
        app.admin.upload(&id, workbook.save_to_buffer().unwrap()).query("sheet", "Spring"),
        app.admin.upload(&id, utf16),
        app.admin.upload(&id, gbk).header("Content-Type", "text/csv; charset=GBK"),
    ] {
        assert_eq!(counts(&app.admin.distribute(upload.query("repeat", "true")).await), [2, 2, 0, 0]);
    }

    assert_eq!((app.engine.wallet("17850").await.len(), app.engine.wallet("007").await.len()), (3, 3));
}

async fn the_command_line_uploads_follows_and_saves_the_report(tier: Tier) {
    let mut app = App::start(tier).await;
    let id = app.admin.template(json!({"stock": 2})).await;
    app.backing.set("URL", &app.admin.base_url);
    std::fs::write(app.backing.dir.path().join("list.csv"), "note,buyer\n,c1\n,c2\n,c3\n").unwrap();
    let command = ["distribute", "list.csv", "--template", &id, "--column", "buyer", "--report", "report.csv"];

    let dry = app.backing.output(&[&command[..], &["--dry-run"]].concat()).await;
    let real = app.backing.output(&command).await;
    let report = std::fs::read_to_string(app.backing.dir.path().join("report.csv")).unwrap();
    app.admin.post(&format!("/admin/v1/templates/{id}/stock"), json!({"add": 5})).await.is(200);
    let rest = app.backing.output(&command).await;
    let again = app.backing.command(&command).await;

    assert!(dry.contains("Ids from: “buyer” (column 2)\nHeader: row 1\nFirst ids: c1 (row 2), c2"), "{dry}");
    assert!(dry.ends_with("completed: 2 would be granted, 0 skipped, 1 rejected\n"), "{dry}");
    assert!(real.ends_with("completed: 2 granted, 0 skipped, 1 rejected\n"), "{real}");
    assert!(report.ends_with("4,c3,sold_out\n"));
    assert!(rest.ends_with("completed: 1 granted, 2 skipped, 0 rejected\n"), "{rest}");
    let later = app.backing.command(&[&command[..], &["--repeat", "--send-at", &from_now(60)]].concat()).await;
    assert!(String::from_utf8_lossy(&later.stderr).contains("no report yet"));
    assert!(!again.status.success() && String::from_utf8_lossy(&again.stderr).contains("duplicate_distribution"));
}
