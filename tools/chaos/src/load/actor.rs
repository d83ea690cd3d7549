//! A client that behaves as the docs advise: it sends a write again, to either side, until it has an answer.

use std::time::{Duration, Instant};

use rand::RngExt;
use rand::rngs::StdRng;
use serde_json::Value;
use testkit::app::{Client, Reply, Request};
use uuid::Uuid;

use crate::Run;
use crate::history::Rule;

/// Shorter than the services' own timeouts, so that a retry often overlaps the try before it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_PAUSE: Duration = Duration::from_millis(200);
const GIVE_UP_AFTER: Duration = Duration::from_secs(240);

pub struct Actor<'r> {
    pub run: &'r Run,
    pub random: StdRng,
    number: u64,
    names_made: u64,
}

pub enum Answer {
    Done(Value),
    /// `is_sure` unless an earlier try got no answer. If that was a claim, it may still take effect.
    Refused {
        is_sure: bool,
    },
}

impl<'r> Actor<'r> {
    pub fn new(run: &'r Run, number: u64) -> Self {
        Self { run, random: run.random(number), number, names_made: 0 }
    }

    pub async fn repeat(mut self, pause: Duration, step: impl AsyncFn(&mut Self)) {
        while self.run.is_on() {
            step(&mut self).await;
            tokio::time::sleep(pause).await;
        }
    }

    /// One that no actor has used before.
    pub fn name(&mut self, kind: &str) -> String {
        self.names_made += 1;
        format!("{kind}-{}-{}", self.number, self.names_made)
    }

    /// For a write that no rule should refuse.
    pub async fn write_expecting_success(
        &mut self,
        what: &str,
        service: &str,
        request: impl Fn(&Client) -> Request,
    ) -> Option<Value> {
        match self.write(what, service, request).await {
            Answer::Done(body) => Some(body),
            Answer::Refused { .. } => {
                self.run.history.violated(Rule::WrongReply, format!("one of the {what} was refused"));
                None
            }
        }
    }

    pub async fn write(&mut self, what: &str, service: &str, request: impl Fn(&Client) -> Request) -> Answer {
        let (key, history) = (self.name("key"), &self.run.history);
        let keyed = |client: &Client| request(client).idempotency_key(&key);
        let Some((reply, is_sure)) = self.until_answered(service, keyed).await else {
            history.violated(Rule::Unfinished, format!("one of the {what} got no answer in {GIVE_UP_AFTER:?}"));
            return Answer::Refused { is_sure: false };
        };
        if reply.status >= 400 {
            history.count(&format!("{what} refused: {}", reply.code()));
            let rule = if reply.code().ends_with("_not_found") { Rule::FalselyAbsent } else { Rule::WrongReply };
            history.require(reply.status == 409 && rule == Rule::WrongReply, rule, || {
                format!("{what}: {} {}", reply.status, reply.text)
            });
            return Answer::Refused { is_sure };
        }
        history.count(what);
        // As if the reply had been lost on its way.
        if self.random.random_ratio(1, 8)
            && let Some((again, _)) = self.until_answered(service, keyed).await
        {
            history.require(again.text == reply.text, Rule::MadeTwice, || {
                format!("{what}: {}, then {}", reply.text, again.text)
            });
        }
        Answer::Done(reply.json())
    }

    /// The answer, and whether it came at the first try.
    pub async fn until_answered(
        &mut self,
        service: &str,
        request: impl Fn(&Client) -> Request,
    ) -> Option<(Reply, bool)> {
        let (sides, began) = (self.run.cluster.apis(service), Instant::now());
        let first = self.random.random_range(0..sides.len());
        for (tries, side) in sides.iter().cycle().skip(first).enumerate() {
            if let Some(reply) = try_once(self.run, request(side)).await {
                return Some((reply, tries == 0));
            }
            if began.elapsed() > GIVE_UP_AFTER {
                break;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        None
    }
}

/// `None` if there is no telling what happened.
pub async fn try_once(run: &Run, request: Request) -> Option<Reply> {
    let reply = tokio::time::timeout(ANSWER_TIMEOUT, request.try_send()).await.ok().and_then(Result::ok);
    match reply {
        // A process that wakes from a freeze may find a connection's time up before it has read the request.
        Some(reply) if reply.status == 408 => run.history.count("tries answered 408"),
        Some(reply) if reply.status < 500 => return Some(reply),
        Some(reply) if reply.status != 503 => {
            run.history
                .violated(Rule::WrongReply, format!("{} to request {}", reply.status, reply.header("x-request-id")));
        }
        Some(_) => run.history.count("tries answered 503"),
        None => run.history.count("tries with no answer"),
    }
    None
}

pub fn id_in(resource: &Value) -> Uuid {
    testkit::app::id_of(resource).parse().expect("an id is a UUID")
}
