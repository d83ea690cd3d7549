//! A webhook whose receiver fails at random, and is down now and then. Every event must still arrive, under one id.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::json;
use testkit::app::{Answer, WebhookReceiver};

use crate::Run;
use crate::cluster::Cluster;
use crate::history::Rule;

/// The receiver is down for the last part of each period.
const PERIOD_SECONDS: u64 = 25;
const DOWN_SECONDS: u64 = 4;
const TOLERATED_SECONDS: i64 = 300;

pub struct FlakyWebhook {
    receiver: WebhookReceiver,
    wrongly_signed: Arc<AtomicUsize>,
}

impl FlakyWebhook {
    /// After `flaky_for`, the receiver accepts everything.
    pub async fn add(cluster: &Cluster, mut random: StdRng, flaky_for: Duration) -> Self {
        let (receiver, wrongly_signed) = (WebhookReceiver::start(), Arc::new(AtomicUsize::new(0)));
        let added = cluster.apis("admin")[0].post("/admin/v1/webhooks", json!({"url": receiver.url})).await.is(201);
        let (began, counter) = (Instant::now(), wrongly_signed.clone());
        receiver.answer(move |delivery| {
            // A receiver takes this for a replay.
            if delivery.seconds_ahead() > TOLERATED_SECONDS {
                return Answer::status(401);
            }
            let is_signed = added["secret"].as_str().is_some_and(|secret| delivery.is_signed_by(secret));
            counter.fetch_add(usize::from(!is_signed), Ordering::Relaxed);
            match random.random_range(0..100) {
                _ if began.elapsed() > flaky_for => Answer::status(200),
                _ if began.elapsed().as_secs() % PERIOD_SECONDS >= PERIOD_SECONDS - DOWN_SECONDS => Answer::status(502),
                0..5 => Answer::status(500),
                5 => Answer { delay: Duration::from_millis(300), ..Answer::status(200) },
                _ => Answer::status(200),
            }
        });
        Self { receiver, wrongly_signed }
    }

    /// `on_kafka` has the id of every event that Kafka was sent, which is checked against the tables.
    pub fn check(&self, run: &Run, on_kafka: &HashSet<String>) {
        let (history, accepted) = (&run.history, self.receiver.accepted());
        let mut ids = HashMap::new();
        for delivery in &accepted {
            history.count("webhook deliveries");
            let event = delivery.event();
            let change = json!([event["type"], event["subject"], event["data"]["version"], event["time"]]).to_string();
            let is_one_id =
                event["id"] == delivery.id() && *ids.entry(change).or_insert(delivery.id()) == delivery.id();
            history.require(is_one_id, Rule::MadeTwice, || format!("an event came under two ids: {event}"));
        }
        let arrived: HashSet<&str> = ids.into_values().collect();
        for id in on_kafka {
            history.require(arrived.contains(&**id), Rule::Lost, || format!("the webhook never got the event {id}"));
        }
        let (failed, wrongly_signed) =
            (self.receiver.count() - accepted.len(), self.wrongly_signed.load(Ordering::Relaxed));
        history.require(failed > 0, Rule::TooIdle, || "no delivery failed".to_owned());
        history.require(wrongly_signed == 0, Rule::WrongReply, || format!("{wrongly_signed} signatures were wrong"));
    }
}
