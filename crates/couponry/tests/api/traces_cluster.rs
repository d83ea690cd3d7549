//! Traces, as a collector receives them.

use std::collections::BTreeSet;

use serde_json::json;
use testkit::app::{App, Backing, OtlpReceiver, Span, Tier};
use testkit::{HttpsProxy, eventually};

use crate::distributions::file_of;
use crate::events_cluster::of_type;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";

/// The span's program and name, then those of its parent, and so on up.
fn with_ancestors(span: &Span, all: &[Span]) -> Vec<String> {
    let parent = |span: &&Span| all.iter().find(|other| other.trace_id == span.trace_id && other.id == span.parent_id);
    std::iter::successors(Some(span), parent).map(|span| format!("{}: {}", span.program, span.name)).collect()
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test"]
async fn one_trace_runs_from_an_upload_through_kafka_to_the_commit_and_its_events() {
    let receiver = OtlpReceiver::start();
    let settings = [("TRACING__OTLP_ENDPOINT", &*receiver.endpoint), ("TRACING__SAMPLE_RATIO", "0")];
    let app = App::start_with(Tier::Cluster, &settings).await;
    let upload = app.admin.upload(&app.admin.template(json!({})).await, file_of(1));

    app.admin.distribute(upload.header("traceparent", &format!("00-{TRACE}-0000000000000001-01"))).await;

    let expected = [
        "couponry-distribution: commit",
        "couponry-distribution: advance distribution",
        "couponry-admin: POST /admin/v1/templates/{id}/distributions",
    ];
    let is_whole = |spans: &Vec<Span>| spans.iter().any(|span| with_ancestors(span, spans) == expected);
    let spans = eventually("the whole trace", async || Some(receiver.spans()).filter(is_whole)).await;
    let sampled = spans.iter().filter(|span| span.program == "couponry-admin").map(|span| span.trace_id.as_str());
    assert_eq!(BTreeSet::from_iter(sampled), BTreeSet::from([TRACE]));
    let issued = app.backing.topic("events.v1").await.await_records(1, of_type("coupon.issued")).await;
    assert!(issued[0].headers["traceparent"].contains(TRACE));
}

#[tokio::test]
#[ignore = "needs PostgreSQL, Redis, Kafka and nginx: run scripts/test"]
async fn an_engine_sends_its_spans_to_nginx_over_tls() {
    let receiver = OtlpReceiver::start();
    let proxy = HttpsProxy::start(&receiver.endpoint, "").await;
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set("TRACING__OTLP_ENDPOINT", &proxy.url);
    let authority = proxy.certificates.folder().join("ca.pem");
    backing.settings.push(("SSL_CERT_FILE".to_owned(), authority.display().to_string()));
    let engine = backing.spawn("couponry-engine").await;

    let traced = format!("00-{TRACE}-0000000000000001-01");
    engine.client("engine").get("/v1/shops/acme/templates").header("traceparent", &traced).await.is(200);

    eventually("the span", async || receiver.spans().iter().any(|span| span.trace_id == TRACE)).await;
}
