//! The load generator: a closed loop on each of many connections.

mod connection;

use std::cell::Cell;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
pub use connection::{Connection, Post};
use futures_util::future::try_join_all;
use testkit::app::Process;

#[derive(Clone, Copy)]
pub enum Until {
    Elapsed(Duration),
    Steps(usize),
}

/// What one round of load measured.
pub struct Sample {
    pub steps: usize,
    pub per_second: f64,
    pub p50_ms: f64,
    pub p99_ms: f64,
}

pub fn engine_address(process: &Process) -> anyhow::Result<SocketAddr> {
    address_of(process, "engine")
}

pub fn address_of(process: &Process, service: &str) -> anyhow::Result<SocketAddr> {
    Ok(process
        .url(service)
        .with_context(|| format!("a process with no {service}"))?
        .trim_start_matches("http://")
        .parse()?)
}

pub async fn connect(server: SocketAddr, connections: usize) -> anyhow::Result<Vec<Connection>> {
    try_join_all((0..connections).map(|_| Connection::open(server))).await
}

/// Each connection takes one step after another. Steps are numbered from 0, and the first to fail ends the round.
pub async fn run(
    server: SocketAddr,
    connections: usize,
    until: Until,
    step: impl AsyncFn(&mut Connection, usize) -> anyhow::Result<()>,
) -> anyhow::Result<Sample> {
    let mut connections = connect(server, connections).await?;
    let (began, next_number) = (Instant::now(), Cell::new(0));
    let is_over = |now: Instant| match until {
        Until::Elapsed(length) => now - began >= length,
        Until::Steps(steps) => next_number.get() >= steps,
    };
    let loops = connections.iter_mut().map(async |connection| {
        let (mut latencies, mut now) = (Vec::new(), Instant::now());
        while !is_over(now) {
            step(connection, next_number.replace(next_number.get() + 1)).await?;
            let sent_at = std::mem::replace(&mut now, Instant::now());
            latencies.push(now - sent_at);
        }
        anyhow::Ok(latencies)
    });
    let latencies = try_join_all(loops).await?;
    let elapsed = began.elapsed();

    let mut latencies = latencies.concat();
    ensure!(!latencies.is_empty(), "a round ended before its first step");
    latencies.sort_unstable();
    let percentile_ms = |percent: usize| latencies[(latencies.len() - 1) * percent / 100].as_secs_f64() * 1000.0;
    Ok(Sample {
        steps: latencies.len(),
        per_second: latencies.len() as f64 / elapsed.as_secs_f64(),
        p50_ms: percentile_ms(50),
        p99_ms: percentile_ms(99),
    })
}
