//! Applies other processes' changes, and proves by a heartbeat that none is being missed.
//!
//! The heartbeat is published the way a change is and comes back through the subscription, behind every earlier notice.
//! A ping would prove less: a subscriber on a replaced primary still gets its pong.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use futures_util::StreamExt;
use metrics::Counter;
use redis::aio::PubSubStream;
use tokio::sync::Notify;
use tokio::time::sleep;

use super::Notice;
use crate::client::{Script, Session, script};
use crate::clock::Tick;
use crate::lock::unique_token;
use crate::memory::MemoryLevel;
use crate::shared::SharedLevel;
use crate::{Error, Key, Value};

static HEARTBEAT: Script = script!("heartbeat.lua");

const HEARTBEAT_EVERY: Duration = Duration::from_millis(250);

/// How long after it was sent a heartbeat proves the subscription, which is the longest that a change can go unnoticed.
const PROOF_LASTS: Duration = Duration::from_millis(1500);

const RESUBSCRIBE_AFTER: Duration = Duration::from_millis(100);

/// A server that works but takes no subscriber, being full or bound by an ACL, is not likely to relent at once.
const RESUBSCRIBE_AFTER_REFUSAL: Duration = Duration::from_secs(1);

pub(crate) struct Listener<K: Key, V: Value> {
    pub shared: Arc<SharedLevel>,
    pub memory: Arc<MemoryLevel<K, V>>,
    pub gaps: Counter,
}

impl<K: Key, V: Value> Listener<K, V> {
    pub async fn run(self) {
        let mut has_warned = false;
        for attempt in 0.. {
            let began = Tick::now();
            let Err(error) = self.listen(attempt).await;
            let proof = self.memory.proof();
            if proof.trusted_until(Tick::FOREVER) > began {
                self.gaps.increment(1);
                has_warned = false;
            }
            proof.end();
            // The breaker reports an outage; this is for a subscription that fails on its own.
            let fails_alone = self.shared.redis.is_healthy();
            let pause = if fails_alone && has_warned { RESUBSCRIBE_AFTER_REFUSAL } else { RESUBSCRIBE_AFTER };
            if fails_alone && !has_warned {
                has_warned = true;
                let cache = self.shared.names.cache();
                tracing::warn!(cache, %error, "not hearing of changes; entries in memory are fresh for 1 s meanwhile");
            }
            sleep(pause).await;
        }
    }

    async fn listen(&self, attempt: usize) -> Result<Infallible, Error> {
        let session = self.shared.redis.session().await?;
        // A channel for each attempt, so that a late heartbeat cannot prove a later subscription.
        let heartbeats = self.shared.names.heartbeat_channel(&unique_token());
        let subscriber = session.subscribe(&[&self.shared.names.changes_channel(), &heartbeats], attempt).await?;
        self.memory.proof().restart();
        let heartbeat_returned = Notify::new();
        tokio::select! {
            () = self.receive(subscriber.into_on_message(), &heartbeats, &heartbeat_returned) => {
                Err(Error::redis("the subscription was closed"))
            }
            failure = self.send_heartbeats(&session, &heartbeats, &heartbeat_returned) => failure,
        }
    }

    async fn receive(&self, mut messages: PubSubStream, heartbeats: &str, heartbeat_returned: &Notify) {
        while let Some(message) = messages.next().await {
            if message.get_channel_name() == heartbeats {
                heartbeat_returned.notify_one();
            } else if self.apply(message.get_payload_bytes()).is_none() {
                // Something changed, and there is no telling what.
                self.memory.proof().restart();
            }
        }
    }

    fn apply(&self, message: &[u8]) -> Option<()> {
        let notice = Notice::parse(message)?;
        if notice.origin != self.shared.origin {
            self.memory.apply(&notice.key.parse().ok()?, notice.effect);
        }
        Some(())
    }

    async fn send_heartbeats(
        &self,
        subscribed: &Session,
        channel: &str,
        heartbeat_returned: &Notify,
    ) -> Result<Infallible, Error> {
        let names = &self.shared.names;
        loop {
            let session = self.shared.redis.session().await?;
            if !session.shares_connection_with(subscribed) {
                return Err(Error::redis("the connection was replaced"));
            }
            let sent_at = Tick::now();
            // A random shard, so that in a cluster the path from every primary gets tried.
            let route = names.filter(rand::random_range(0..names.shards()));
            let round_trip = async {
                session.run::<()>(HEARTBEAT.call(&[&route]).arg(channel)).await?;
                heartbeat_returned.notified().await;
                Ok(())
            };
            let outcome = tokio::time::timeout(PROOF_LASTS, round_trip).await;
            outcome.unwrap_or_else(|_| Err(Error::redis("a heartbeat did not come back")))?;
            self.memory.proof().prove_until(sent_at + PROOF_LASTS);
            sleep(HEARTBEAT_EVERY).await;
        }
    }
}
