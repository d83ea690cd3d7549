use serde_json::json;
use testkit::app::{App, Tier, from_now, template_body};
use testkit::on_both_tiers;

on_both_tiers!(a_bad_template_is_refused_by_field_and_changes_nothing, bad_requests_get_problems_that_name_the_cause);

async fn a_bad_template_is_refused_by_field_and_changes_nothing(tier: Tier) {
    let app = App::start(tier).await;
    let amount_off = |amount| json!({"discount": {"type": "amount_off", "amount": amount}});
    let cases = [
        ("per_costumer_limit", json!({"per_costumer_limit": 5})),
        ("discount.amount", amount_off(json!(-1))),
        ("discount.amount", amount_off(json!(0))),
        ("discount.amount", amount_off(json!(1_u64 << 53))),
        ("discount.amount", amount_off(json!(u64::MAX))),
        ("discount.amount", amount_off(json!(12.5))),
        ("discount.amount", amount_off(json!("500"))),
        ("discount.basis_points", json!({"discount": {"type": "percent_off", "basis_points": 10_001}})),
        ("discount.cap", json!({"discount": {"type": "percent_off", "basis_points": 1, "cap": 1}})),
        ("discount.type", json!({"discount": {"amount": 1}})),
        ("discount", json!({"discount": {"type": "amount_off", "amount": 1, "max_amount": 1}})),
        ("stock", json!({"stock": -1})),
        ("min_spend", json!({"min_spend": 1e30})),
        ("per_customer_limit", json!({"per_customer_limit": 0})),
        ("valid_for_seconds", json!({"valid_for_seconds": i64::MAX})),
        ("ends_at", json!({"starts_at": from_now(120), "ends_at": from_now(60)})),
        ("ends_at", json!({"starts_at": from_now(-120), "ends_at": from_now(-60)})),
        ("ends_at", json!({"ends_at": "2999-01-01T00:00:00"})),
        ("ends_at", json!({"ends_at": "9999-12-31T23:59:59-01:00"})),
        ("currency", json!({"currency": "EURO"})),
        ("name", json!({"name": ""})),
        ("name", json!({"name": "a\0b"})),
        ("description", json!({"description": "a\0b"})),
        ("skus[1]", json!({"skus": ["a", "b\0"]})),
        ("skus", json!({"skus": []})),
        ("shop_id", json!({"shop_id": "a\0"})),
        ("metadata", json!({"metadata": {"a": ["\0"]}})),
        ("metadata", json!({"metadata": {"a": vec![json!({"a": 0}); 250_000]}})),
        ("metadata", json!({"metadata": "text"})),
        ("metadata", json!({"metadata": {"a": "x".repeat(5000)}})),
    ];
    for (field, changes) in cases {
        app.admin.post("/admin/v1/templates", template_body(changes)).await.is_invalid(field);
    }
    for field in ["name", "currency", "discount", "stock", "ends_at"] {
        let mut body = template_body(json!({}));
        body.as_object_mut().unwrap().remove(field);
        app.admin.post("/admin/v1/templates", body).await.is_invalid(field);
    }
    app.admin
        .post("/admin/v1/templates", template_body(json!({"shop_id": "nobody"})))
        .await
        .is_problem(404, "shop_not_found");

    assert!(app.admin.list("/admin/v1/templates").await.is_empty());
    assert!(app.admin.list("/admin/v1/audit").await.is_empty());
}

async fn bad_requests_get_problems_that_name_the_cause(tier: Tier) {
    let app = App::start(tier).await;
    let post = |body: Vec<u8>| app.admin.act("/admin/v1/shops").body(body);

    for broken in [&b"{\"id\": "[..], b"", b"{\"id\": \"\xff\"}", b"{\"id\": \"a\", \"name\": \"A\"} x", &[b'['; 5000]]
    {
        post(broken.to_vec()).await.is_problem(400, "unreadable_request");
    }
    post(br#"["acme", "Acme"]"#.to_vec()).await.is_invalid("body");
    post(br#"{"id": "a", "id": "b", "name": "A"}"#.to_vec()).await.is_invalid("id");
    post(vec![b' '; 70_000]).await.is_problem(413, "body_too_large");
    app.admin.post("/admin/v1/keys", json!({"role": "shop"})).await.is_invalid("shop_id");
    app.admin.act("/admin/v1/shops").idempotency_key(&"k".repeat(256)).await.is_invalid("Idempotency-Key");
    for (field, query) in
        [("limit", "limit=201"), ("limit", "limit=0"), ("cursor", "cursor=x"), ("name", "name=%00"), ("shop", "shop=a")]
    {
        app.admin.get(&format!("/admin/v1/templates?{query}")).await.is_invalid(field);
    }
    app.admin.get("/admin/v1/templates/nope").await.is_problem(404, "template_not_found");
    app.admin.get("/admin/v1/nothing").await.is_problem(404, "route_not_found");
    app.admin.request("PUT", "/admin/v1/shops").await.is_problem(405, "method_not_allowed");

    assert!(app.admin.list("/admin/v1/audit").await.is_empty());
    post("\u{feff}{\"id\": \"a\", \"name\": \"A\"}\r\n".into()).await.is(201);
    app.admin.post("/admin/v1/shops", json!({"id": "a", "name": "B"})).await.is_problem(409, "shop_exists");
}
