//! Traces, as Jaeger receives them.

use serde_json::{Value, json};
use testkit::app::{App, Jaeger, Tier};
use testkit::eventually;

use crate::distributions::file_of;
use crate::events_cluster::of_type;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

/// The span's program and name, then those of its parent, and so on up.
fn lineage(trace: &Value, span: &Value) -> Vec<String> {
    let spans = trace["spans"].as_array().unwrap();
    let parent = |span: &&Value| spans.iter().find(|other| other["spanID"] == span["references"][0]["spanID"]);
    let describe = |span: &Value| {
        let program = &trace["processes"][span["processID"].as_str().unwrap()]["serviceName"];
        format!("{}: {}", program.as_str().unwrap(), span["operationName"].as_str().unwrap())
    };
    std::iter::successors(Some(span), parent).map(describe).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, Kafka and Jaeger: run scripts/test"]
async fn one_trace_runs_from_an_upload_through_kafka_to_the_commit_and_its_events() {
    let jaeger = Jaeger::start().await;
    let settings = [("TRACING__OTLP_ENDPOINT", &*jaeger.otlp_endpoint), ("TRACING__SAMPLE_RATIO", "0")];
    let app = App::start_with(Tier::Cluster, &settings).await;
    let upload = app.admin.upload(&app.admin.template(json!({})).await, file_of(1));

    app.admin.distribute(upload.header("traceparent", &format!("00-{TRACE}-0000000000000001-01"))).await;

    let expected = [
        "couponry-distribution: commit",
        "couponry-distribution: advance distribution",
        "couponry-admin: POST /admin/v1/templates/{id}/distributions",
    ];
    let is_whole =
        |trace: &Value| trace["spans"].as_array().unwrap().iter().any(|span| lineage(trace, span) == expected);
    eventually("the whole trace", async || jaeger.traces("couponry-distribution").await.iter().any(is_whole)).await;
    let sampled: Vec<_> = jaeger.traces("couponry-admin").await.iter().map(|trace| trace["traceID"].clone()).collect();
    assert_eq!(sampled, [TRACE]);
    let issued = app.backing.topic("events.v1").await.await_records(1, of_type("coupon.issued")).await;
    assert!(issued[0].headers["traceparent"].contains(TRACE));
}
