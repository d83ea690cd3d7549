use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{Client, Request, Tier};
use testkit::{eventually, on_both_tiers};

use super::{another_process, start};
use crate::{count_status, send_all};

on_both_tiers!(viewers_are_counted_once_across_processes_with_few_writes);

fn view(discovery: &Client, template: &str, visitor: usize) -> Request {
    discovery
        .anonymous()
        .post(&format!("/v1/templates/{template}/views"), json!({"visitor_id": format!("visitor-{visitor}")}))
}

async fn viewers_are_counted_once_across_processes_with_few_writes(tier: Tier) {
    let (app, first) = start(tier).await;
    let ((mut process, second), id) = (another_process(&app).await, app.admin.template(json!({})).await);

    let views =
        (0..600).map(|visitor| view(&first, &id, visitor)).chain((300..900).map(|visitor| view(&second, &id, visitor)));
    assert_eq!(count_status(&send_all(views, 16).await, 204), 1200);
    // It saves what it has as it stops.
    assert!(process.terminate().await.success());

    let stats = eventually("the viewers", async || {
        let stats = app.admin.get(&format!("/admin/v1/templates/{id}/stats")).await.is(200);
        (895..=905).contains(&stats["unique_viewers"].as_i64()?).then_some(stats)
    })
    .await;
    let by_day: i64 = stats["days"].as_array().unwrap().iter().map(|day| day["unique_viewers"].as_i64().unwrap()).sum();
    assert!(by_day >= 895, "{stats}");
    assert!(app.discovery_process().metric("viewer_saves_total").await < 60.0);

    let sql = app.backing.sql().await;
    // Again and again, since a save that is under way would write over the damage.
    eventually("the damage to show", async || {
        sql.execute_unprepared("UPDATE template_viewers SET sketch = substr(sketch, 1, 2)").await.unwrap();
        view(&first, &id, 1).await.is(204);
        app.discovery_process().log().contains("viewers cannot be read")
    })
    .await;
    let other = app.admin.template(json!({})).await;
    view(&first, &other, 1).await.is(204);
    let stats = format!("/admin/v1/templates/{other}/stats");
    eventually("another's viewer", async || app.admin.get(&stats).await.is(200)["unique_viewers"] == 1).await;
    view(&first, &uuid::Uuid::now_v7().to_string(), 1).await.is_problem(404, "template_not_found");
    first.post(&format!("/v1/templates/{id}/views"), json!({"visitor_id": ""})).await.is_invalid("visitor_id");
}
