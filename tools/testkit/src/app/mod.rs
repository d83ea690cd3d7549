//! Couponry itself, as real processes on either tier, with a client to call it.

mod backing;
mod browser;
mod checkout;
pub mod citus;
mod client;
mod clock;
mod database;
mod fixtures;
mod kafka;
mod mailpit;
mod otlp;
mod process;
mod stack;
mod webhook_receiver;

use std::env;

pub use backing::Backing;
pub use browser::{Browser, Key};
pub use checkout::cart;
pub use client::{Client, Reply, Request};
pub use clock::MOVABLE_CLOCK;
pub use database::{Postgres, connect, execute, query};
pub use fixtures::{from_now, id_of, template_body, time_of};
pub use kafka::{Record, Topic};
pub use mailpit::Mailpit;
pub use otlp::{OtlpReceiver, Span};
pub use process::{Process, binary};
pub use stack::PrivateServer;
pub use webhook_receiver::{Answer, Delivery, LOCAL_RECEIVERS, WebhookReceiver};

use crate::redis::RedisServer;

pub const OPERATOR_KEY: &str = "the-operator-key-of-the-test-suite";
/// The setting that turns discovery on.
pub const WITH_DISCOVERY: (&str, &str) = ("DISCOVERY__LISTEN", "127.0.0.1:0");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// One process on SQLite.
    Embedded,
    /// A process for each service, on PostgreSQL, Redis and Kafka.
    Cluster,
}

/// Declares two tests for each `async fn(Tier)`. Those on the cluster tier are ignored unless asked for.
#[macro_export]
macro_rules! on_both_tiers {
    ($($test:ident),+ $(,)?) => {
        $crate::on_both_tiers!(@tier embedded, Embedded, cfg(test), $($test),+);
        $crate::on_both_tiers!(@tier cluster, Cluster, ignore = "needs PostgreSQL, Redis and Kafka: run scripts/test", $($test),+);
    };
    (ignore = $reason:literal, $($test:ident),+ $(,)?) => {
        $crate::on_both_tiers!(@tier embedded, Embedded, ignore = $reason, $($test),+);
        $crate::on_both_tiers!(@tier cluster, Cluster, ignore = $reason, $($test),+);
    };
    (@tier $module:ident, $tier:ident, $attribute:meta, $($test:ident),+) => {
        mod $module {
            $(
                #[$attribute]
                #[tokio::test]
                async fn $test() {
                    super::$test($crate::app::Tier::$tier).await;
                }
            )+
        }
    };
}

/// How many times their usual size the tests of volume run at: `COUPONRY_TEST_SCALE`, or 1.
pub fn scale() -> usize {
    env::var("COUPONRY_TEST_SCALE").map_or(1, |scale| scale.parse().expect("a whole number"))
}

fn stack_setting(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("{name} is not set: use scripts/test, or eval \"$(scripts/stack up)\""))
}

/// A running installation. Its clients carry the operator's key.
pub struct App {
    pub admin: Client,
    pub engine: Client,
    /// Declared before `backing`, so that they stop before their databases go.
    pub processes: Vec<Process>,
    pub backing: Backing,
}

impl App {
    pub async fn start(tier: Tier) -> Self {
        Self::start_on(Backing::new(tier).await).await
    }

    pub async fn start_with(tier: Tier, settings: &[(&str, &str)]) -> Self {
        Self::start_on(Backing::with(tier, settings).await).await
    }

    pub async fn start_on(backing: Backing) -> Self {
        let programs: &[&str] = match backing.tier {
            Tier::Embedded => &["couponry"],
            Tier::Cluster if !backing.get(WITH_DISCOVERY.0).is_empty() => {
                &["couponry-admin", "couponry-engine", "couponry-discovery", "couponry-distribution"]
            }
            Tier::Cluster => &["couponry-admin", "couponry-engine", "couponry-distribution"],
        };
        let processes = futures_util::future::join_all(programs.iter().map(|program| backing.spawn(program))).await;
        let client = |service| serving(&processes, service).client(service).with_key(OPERATOR_KEY);
        Self { admin: client("admin"), engine: client("engine"), processes, backing }
    }

    /// Kills every process, as a power cut would, and starts them again.
    pub async fn crash_and_restart(self) -> Self {
        drop(self.processes);
        Self::start_on(self.backing).await
    }

    /// Checks that `couponry verify` finds no difference.
    pub async fn verify(&self) {
        self.backing.output(&["verify"]).await;
    }

    /// For an installation that was started [`WITH_DISCOVERY`].
    pub fn discovery(&self) -> Client {
        self.discovery_process().client("discovery").with_key(OPERATOR_KEY)
    }

    pub fn discovery_process(&self) -> &Process {
        serving(&self.processes, "discovery")
    }

    pub fn engine_process(&self) -> &Process {
        serving(&self.processes, "engine")
    }

    pub fn redis(&self) -> &RedisServer {
        self.backing.redis.as_ref().expect("the cluster tier")
    }
}

fn serving<'p>(processes: &'p [Process], service: &str) -> &'p Process {
    processes.iter().find(|process| process.url(service).is_some()).expect("a process for the service")
}
