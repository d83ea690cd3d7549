use serde_json::json;
use testkit::app::{App, Reply, Request, Tier};
use testkit::on_both_tiers;

use crate::send_all;

on_both_tiers!(a_customer_is_limited_alone_whichever_key_calls, a_forwarded_address_counts_only_behind_a_trusted_proxy,);

/// Sends far more than a limit of one a second lets through, however slowly they are served, and gives the first 429.
/// Each that is let through must have one of the statuses in `served`.
async fn flood(served: &[u16], request: impl Fn(usize) -> Request) -> Option<Reply> {
    let replies = send_all((0..100).map(request), 10).await;
    let (limited, let_through): (Vec<_>, Vec<_>) = replies.into_iter().partition(|reply| reply.status == 429);
    for reply in &let_through {
        assert!(served.contains(&reply.status), "{} is not one of {served:?}: {}", reply.status, reply.text);
    }
    for reply in &limited {
        reply.is_problem(429, "rate_limited");
    }
    limited.into_iter().next()
}

async fn a_customer_is_limited_alone_whichever_key_calls(tier: Tier) {
    let app = App::start_with(tier, &[("ENGINE__CUSTOMER_REQUESTS_PER_SECOND", "1")]).await;
    let id = app.admin.template(json!({})).await;

    let refusal = flood(&[201, 409], |_| app.engine.claim(&id, "ann")).await.unwrap();

    assert_eq!(refusal.header("retry-after"), "1");
    assert!(flood(&[200], |_| app.engine.get("/v1/customers/bob/coupons")).await.is_some());
    assert!(flood(&[200], |n| app.engine.get(&format!("/v1/customers/c{n}/coupons"))).await.is_none());
    assert!(flood(&[200], |_| app.engine.look_up(&id)).await.is_none());
}

async fn a_forwarded_address_counts_only_behind_a_trusted_proxy(tier: Tier) {
    let mut app = App::start_with(tier, &[("ENGINE__ANONYMOUS_REQUESTS_PER_SECOND", "1")]).await;
    let id = app.admin.template(json!({})).await;
    let from = |app: &App, hops: String| app.engine.look_up(&id).header("X-Forwarded-For", &hops);
    assert!(flood(&[200], |n| from(&app, format!("192.0.2.{n}"))).await.is_some());
    assert!(flood(&[200], |_| app.engine.with_key("made-up").get(&format!("/v1/templates/{id}"))).await.is_some());
    assert!(
        flood(&[200], |_| app.engine.get(&format!("/v1/templates/{id}"))).await.is_none(),
        "a backend is not anonymous"
    );

    app.backing.set("ENGINE__TRUSTED_PROXIES", "127.0.0.1, 198.51.100.0/24");
    let app = app.crash_and_restart().await;

    assert!(flood(&[200], |n| from(&app, format!("192.0.2.{n}, 198.51.100.7"))).await.is_none());
    assert!(flood(&[200], |n| from(&app, format!("192.0.2.{n}, 203.0.113.1"))).await.is_some());
    assert!(flood(&[200], |n| from(&app, format!("2001:db8::{n}"))).await.is_some());
}
