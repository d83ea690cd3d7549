//! Requests of every kind that touches a template, for as long as a step of the upgrade takes.

use std::cell::Cell;

use futures_util::future::join_all;
use serde_json::json;
use testkit::app::Backing;
use testkit::eventually;
use uuid::Uuid;

use super::UP_TO_DATE;
use super::fleet::Fleet;
use crate::count;

const CLIENTS: usize = 3;

/// Checks that the fleet answers every request with success, from before `step` until after it.
pub async fn under_load<T>(fleet: &Fleet, step: impl Future<Output = T>) -> T {
    let sale = fleet.admin.template(json!({"stock": null, "budget": 1_000_000_000})).await;
    let code = Uuid::new_v4().to_string();
    fleet.admin.create_code(&sale, &code).await.is(201);
    let (rounds, is_over) = (Cell::new(0), Cell::new(false));
    let client = async || {
        while !is_over.get() {
            one_round(fleet, &code).await;
            rounds.set(rounds.get() + 1);
        }
    };
    let more_rounds = async || {
        let enough = rounds.get() + 2 * CLIENTS;
        eventually("the traffic", async || rounds.get() >= enough).await;
    };
    let stepping = async {
        more_rounds().await;
        let outcome = step.await;
        more_rounds().await;
        is_over.set(true);
        outcome
    };
    tokio::join!(stepping, join_all((0..CLIENTS).map(|_| client()))).0
}

async fn one_round(Fleet { admin, engine, .. }: &Fleet, code: &str) {
    let customer = Uuid::new_v4().to_string();
    let own = admin.template(json!({})).await;
    admin.request("PATCH", &format!("/admin/v1/templates/{own}")).json(&json!({"name": customer})).await.is(200);
    assert_eq!(admin.read_template(&own).await["name"], customer);
    admin.get("/admin/v1/templates").await.is(200);
    engine.look_up(&own).await.is(200);
    engine.coupon(&own, &customer).await;
    let order = engine.buy(&customer, &customer, json!({"codes": [code]})).await;
    engine.refund(&order, json!({"refund_id": "all"})).await.is(201);
}

/// Finishes the upgrade while the fleet serves, once the connections of the stopped version have closed.
pub async fn finish_under_load(fleet: &Fleet, backing: &Backing) {
    let sql = backing.sql().await;
    let unnamed = "SELECT count(*) FROM pg_stat_activity \
                   WHERE datname = current_database() AND backend_type = 'client backend' AND application_name = ''";
    eventually("the old connections to close", async || count(&sql, unnamed).await == 0).await;

    let printed = under_load(fleet, backing.output(&["migrate", "--finish"])).await;

    assert!(printed.contains("Applied 0010_drop_term_columns.\n") && printed.ends_with(UP_TO_DATE), "{printed}");
    backing.output(&["verify"]).await;
}
