//! Drafts, who may publish them, and what support may grant.

use serde_json::{Value, json};
use testkit::app::{App, Client, Request, Tier, cart, id_of, template_body};
use testkit::on_both_tiers;

use super::colleague;
use crate::campaigns::replace;
use crate::visitor::{assert_says, assert_shows};

on_both_tiers!(a_draft_does_nothing_until_it_is_published, approval_needs_an_owner_who_did_not_write_the_draft);

fn change(admin: &Client, id: &str, action: &str, body: Value) -> Request {
    admin.post(&format!("/admin/v1/templates/{id}/{action}"), body)
}

fn rewrite(admin: &Client, id: &str, terms: Value) -> Request {
    admin.request("PUT", &format!("/admin/v1/templates/{id}")).json(&template_body(terms))
}

async fn a_draft_does_nothing_until_it_is_published(tier: Tier) {
    let app = App::start(tier).await;
    let (id, sale) = (
        app.admin.template(json!({"draft": true})).await,
        app.admin.template(json!({"draft": true, "automatic": true})).await,
    );
    app.admin.create_code(&id, "SOON").await.is(201);
    app.engine.look_up(&id).await.is(404);
    app.engine.claim(&id, "ann").await.is(404);
    app.engine.claim_code("SOON", "ann").await.is_problem(404, "code_not_found");
    app.admin.grant(&id, "ann").await.is_problem(409, "not_published");
    app.admin.upload(&id, "ann\n").await.is_problem(409, "not_published");
    app.engine.quote("ann", json!({"template_ids": [sale]})).await.is_invalid("template_ids");
    assert_eq!(app.engine.quote("ann", json!({"codes": ["SOON"], "automatic": true})).await.is(200)["discount"], 0);
    assert_eq!(app.engine.hold("1", "ann", json!({"automatic": true})).await.is(201)["discount"], 0);
    assert!(app.engine.list(&format!("/v1/templates?ids={id},{sale}")).await.is_empty());

    let rewritten = rewrite(&app.admin, &id, json!({"discount": {"type": "amount_off", "amount": 700}})).await.is(200);
    let trial = json!({"cart": cart(json!([{"unit_price": 3000}])), "template_ids": [id]});
    assert_eq!(
        json!([rewritten["status"], app.admin.post("/admin/v1/trials", trial).await.is(200)["discount"]]),
        json!(["draft", 700])
    );
    change(&app.admin, &id, "publish", json!({"version": 1})).await.is_problem(409, "version_changed");
    assert_eq!(
        change(&app.admin, &id, "publish", json!({"version": rewritten["version"]})).await.is(200)["status"],
        "active"
    );

    assert_eq!(app.engine.buy("2", "bob", json!({"codes": ["SOON"]})).await["discount"], 700);
    app.engine.look_up(&id).await.is(200);
    rewrite(&app.admin, &id, json!({})).await.is_problem(409, "already_published");
    let delete = |id: &str| app.admin.request("DELETE", &format!("/admin/v1/templates/{id}"));
    delete(&id).await.is_problem(409, "already_published");
    let unwanted = app.admin.template(json!({"draft": true, "skus": ["A"]})).await;
    app.admin.create_code(&unwanted, "FREED").await.is(201);
    assert_eq!(delete(&unwanted).await.status, 204);
    app.admin.create_code(&id, "FREED").await.is(201);
    app.verify().await;
}

async fn approval_needs_an_owner_who_did_not_write_the_draft(tier: Tier) {
    let app = App::start(tier).await;
    let shop = app.shop("acme").await;
    let live = shop.template(json!({"budget": 5000, "claimable": false, "ends_at": "2100-01-01T00:00:00Z"})).await;
    let require =
        |admin: &Client| admin.request("PATCH", "/admin/v1/shops/acme").json(&json!({"needs_approval": true}));
    require(&shop).await.is(403);
    assert_eq!(require(&app.admin).await.is(200)["needs_approval"], true);
    let (owner, marketer) = (
        colleague(&app, "o@example.com", "owner", Some("acme")).await.1,
        colleague(&app, "m@example.com", "marketer", Some("acme")).await.1,
    );

    let draft = replace(&shop, &live, json!({"budget": "remaining", "draft": false})).await.is(201);

    let (id, status) = (id_of(&draft), async |id: &str| app.admin.read_template(id).await["status"].take());
    assert_eq!([status(&id).await, status(&live).await], ["draft", "active"]);
    change(&shop, &id, "publish", json!({})).await.is_problem(403, "needs_owner");
    change(&app.admin, &id, "publish", json!({})).await.is_problem(403, "own_draft");
    let requested = shop.act(&format!("/admin/v1/templates/{id}/request-approval")).await.is(200);
    assert!(requested["draft"]["approval_requested_at"].is_string());
    let rewritten = rewrite(&shop, &id, json!({"budget": "remaining", "name": "Better"})).await.is(200);
    assert!(rewritten["draft"]["approval_requested_at"].is_null());

    for (action, more) in [("stock", json!({"add": 1})), ("budget", json!({"add": 1}))] {
        change(&shop, &live, action, more.clone()).await.is_problem(403, "needs_owner");
        change(&app.admin, &live, action, more).await.is(200);
    }
    let patch = |body| shop.request("PATCH", &format!("/admin/v1/templates/{live}")).json(&body);
    for more in [json!({"ends_at": "2101-01-01T00:00:00Z"}), json!({"claimable": true}), json!({"for_support": true})] {
        patch(more).await.is_problem(403, "needs_owner");
    }
    patch(json!({"ends_at": "2099-01-01T00:00:00Z"})).await.is(200);

    let (page, version) = (format!("/admin/templates/{id}"), rewritten["version"].to_string());
    let publishing = [("action", "publish"), ("version", version.as_str())];
    assert!(marketer.send(&page, &publishing).await.status >= 400);
    assert_eq!(owner.send(&page, &publishing).await.status, 303);
    assert_eq!([status(&id).await, status(&live).await], ["active", "ended"]);
    assert_eq!(app.admin.read_template(&id).await["budget"], 5001);
    assert_eq!(status(&app.admin.template(json!({})).await).await, "active");
    app.admin.request("PATCH", "/admin/v1/platform").json(&json!({"needs_approval": true})).await.is(200);
    assert_eq!(status(&app.admin.template(json!({})).await).await, "draft");
    app.verify().await;
}

#[tokio::test]
async fn support_grants_only_what_is_meant_for_it_and_says_why() {
    let app = App::start(Tier::Embedded).await;
    let (large, goodwill) =
        (app.admin.template(json!({})).await, app.admin.template(json!({"for_support": true})).await);
    let support = colleague(&app, "s@example.com", "support", None).await.1;
    let grant = |id: &str, reason| {
        support
            .send(&format!("/admin/templates/{id}"), &[("action", "grant"), ("customer_id", "ann"), ("reason", reason)])
    };

    assert!(grant(&large, "Late parcel").await.status >= 400);
    assert_shows(&grant(&goodwill, " ").await, 422, "reason");
    assert!(app.engine.wallet("ann").await.is_empty());
    assert_eq!(grant(&goodwill, "Late parcel").await.status, 303);

    assert_eq!(app.admin.list("/admin/v1/audit").await[0]["details"]["reason"], "Late parcel");
    let operator = crate::visitor::Visitor::new(&app, testkit::app::OPERATOR_KEY).await;
    assert_says(&operator.get(&format!("/admin/templates/{goodwill}/activity")).await, &["Late parcel"]);
}
