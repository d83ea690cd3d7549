//! Each kind of work that version 0.2.0 had yet to do becomes a job. It was recorded with no distribution service running.

use chrono::{DateTime, TimeDelta, Utc};
use sea_orm::ConnectionTrait;
use serde::Deserialize;
use testkit::app::{App, LOCAL_RECEIVERS, MOVABLE_CLOCK, Tier, WebhookReceiver};
use testkit::{eventually, on_both_tiers};

use super::Fixture;

on_both_tiers!(the_unfinished_work_of_version_0_2_0_is_done);

#[derive(Deserialize)]
struct Recording {
    recorded_at: DateTime<Utc>,
    /// The paths of a batch of codes, an import, a file, an erasure and a forecast.
    to_complete: Vec<String>,
    /// The path of a file that is to be sent after an hour.
    scheduled: String,
    /// A template that ends after two hours.
    ending: String,
    extended_to: String,
}

async fn the_unfinished_work_of_version_0_2_0_is_done(tier: Tier) {
    let (fixture, receiver) = (Fixture::named("0.2.0-background-work", tier), WebhookReceiver::start());
    let recording: Recording = serde_json::from_slice(&std::fs::read(&fixture.sample).unwrap()).unwrap();
    let mut backing = fixture.load().await;
    [LOCAL_RECEIVERS, MOVABLE_CLOCK].iter().for_each(|(name, value)| backing.set(name, value));
    backing.advance_clock(recording.recorded_at - Utc::now());
    let sql = backing.sql().await;
    sql.execute_unprepared(&format!("UPDATE webhooks SET url = '{}'", receiver.url)).await.unwrap();
    sql.close().await.unwrap();

    let app = App::start_on(backing).await;

    let status_of = async |path: &str| app.admin.get(path).await.is(200)["status"].clone();
    for path in &recording.to_complete {
        eventually(path, async || status_of(path).await == "completed").await;
    }
    eventually("the revocation", async || app.engine.wallet("leo").await[0]["status"] == "revoked").await;
    eventually("the extension", async || app.engine.wallet("eve").await[0]["expires_at"] == recording.extended_to)
        .await;
    assert!(app.engine.wallet("gone").await.is_empty());
    let is_delivered =
        |field: &str, value: &str| receiver.accepted().iter().any(|it| it.event()["data"][field] == value);
    eventually("an event from before", async || is_delivered("customer_id", "ann")).await;
    assert_eq!(status_of(&recording.scheduled).await, "scheduled");
    assert!(!is_delivered("id", &recording.ending));

    app.backing.advance_clock(TimeDelta::hours(2));

    eventually("the scheduled file", async || status_of(&recording.scheduled).await == "completed").await;
    eventually("the end", async || is_delivered("id", &recording.ending)).await;
    app.verify().await;
}
