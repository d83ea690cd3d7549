//! A list whose template ran out, and a template whose budget has.

use serde_json::{Value, json};
use testkit::app::{App, Tier, id_of};
use testkit::on_both_tiers;

use crate::distribution_controls::act;
use crate::distributions::{counts, file_of};

on_both_tiers!(
    a_list_that_ran_out_is_finished_or_sent_again_for_the_rest_alone,
    a_template_with_no_budget_left_issues_nothing_until_it_has_more,
);

async fn add(app: &App, template: &str, what: &str, amount: i64) {
    app.admin.post(&format!("/admin/v1/templates/{template}/{what}"), json!({"add": amount})).await.is(200);
}

async fn finish(app: &App, distribution: &Value) -> Value {
    act(app, distribution, "finish").await.is(202);
    app.admin.distribution_once(&id_of(distribution), "completed").await
}

async fn a_list_that_ran_out_is_finished_or_sent_again_for_the_rest_alone(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"stock": 3000, "per_customer_limit": null})).await;
    let first = app.admin.distribute(app.admin.upload(&template, file_of(9000))).await;
    assert_eq!((counts(&first), &first["unserved"]), ([9000, 3000, 0, 6000], &json!(6000)));
    act(&app, &first, "finish").await.is_problem(409, "sold_out");

    add(&app, &template, "stock", 2000).await;
    assert_eq!(counts(&finish(&app, &first).await), [9000, 5000, 0, 4000]);
    add(&app, &template, "stock", 3000).await;
    let second = app.admin.distribute(app.admin.upload(&template, file_of(9000))).await;
    assert_eq!(counts(&second), [9000, 3000, 5000, 1000]);
    add(&app, &template, "stock", 50_000).await;
    assert_eq!(counts(&finish(&app, &first).await), [9000, 6000, 3000, 0]);
    assert_eq!(counts(&finish(&app, &second).await), [9000, 3000, 6000, 0]);

    act(&app, &first, "finish").await.is_problem(409, "nothing_to_finish");
    app.admin.upload(&template, file_of(9000)).await.is_problem(409, "duplicate_distribution");
    assert_eq!(app.admin.read_template(&template).await["issued"], 9000);
    app.verify().await;
}

async fn a_template_with_no_budget_left_issues_nothing_until_it_has_more(tier: Tier) {
    let app = App::start(tier).await;
    let template = app.admin.template(json!({"budget": 700})).await;
    app.admin.create_code(&template, "SPRING").await.is(201);
    app.engine.buy("1", "bob", json!({"codes": ["SPRING"]})).await;

    for request in
        [app.engine.claim(&template, "ann"), app.engine.claim_code("SPRING", "ann"), app.admin.grant(&template, "ann")]
    {
        request.await.is_problem(409, "budget_exhausted");
    }
    let file = app.admin.distribute(app.admin.upload(&template, "customer_id\nann\n")).await;
    let report = app.admin.get(&format!("/admin/v1/distributions/{}/report", id_of(&file))).await.text;
    assert_eq!(report, "row,customer_id,reason\n2,ann,budget_exhausted\n");

    add(&app, &template, "budget", 300).await;
    assert_eq!(counts(&finish(&app, &file).await), [1, 1, 0, 0]);
    app.verify().await;
}
