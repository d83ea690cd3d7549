//! Version 0.1.0 knows no people, and would give a limited key more than its rights.

use serde_json::json;
use testkit::app::{App, Tier, from_now};
use testkit::eventually;

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn people_and_limited_keys_wait_until_the_upgrade_is_finished() {
    let app = App::start_on(super::released_database(Tier::Cluster).await).await;
    let requests = [
        ("/admin/v1/people", json!({"email": "staff@example.com", "role": "owner"})),
        ("/admin/v1/keys", json!({"role": "viewer"})),
        ("/admin/v1/keys", json!({"role": "checkout", "shop_id": "acme"})),
        ("/admin/v1/keys", json!({"role": "operator", "expires_at": from_now(3600)})),
    ];
    for (path, body) in &requests {
        app.admin.post(path, body.clone()).await.is_problem(409, "upgrade_unfinished");
    }
    app.key(json!({"role": "shop", "shop_id": "acme"})).await;

    app.backing.output(&["migrate", "--finish"]).await;

    for (path, body) in &requests {
        eventually(path, async || app.admin.post(path, body.clone()).await.status == 201).await;
    }
}
