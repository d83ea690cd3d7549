//! Many readers ask at once for a template that no cache holds, and its source is slow.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::Context;
use futures_util::future::try_join_all;
use uuid::Uuid;

use super::setup::{Servers, Setup};
use crate::load::{self, Connection};
use crate::report::Report;
use crate::rounds::Rounds;
use crate::sql_proxy::SLOW_READ;

const READERS: usize = 1000;
/// What a cold burst may take beyond a warm one and the load.
const SLACK_MS: f64 = 50.0;

/// The slowest reader of each, and the loads that both caused.
struct Bursts {
    cold_ms: f64,
    warm_ms: f64,
    loads: usize,
}

pub async fn measure(rounds: Rounds, setup: &Setup, servers: &Servers, report: &mut Report) -> anyhow::Result<()> {
    let mut unread = setup.slow_templates.iter();
    let round = async |server: SocketAddr| {
        let cold = *unread.next().context("no unread template is left")?;
        let mut readers = load::connect(server, READERS).await?;
        // A connection costs a server more the first time that it is used.
        burst_ms(&mut readers, setup.hot_template()).await?;
        let (cold_ms, warm_ms) = (burst_ms(&mut readers, cold).await?, burst_ms(&mut readers, cold).await?);
        Ok(Bursts { cold_ms, warm_ms, loads: setup.proxy.take_slow_reads() })
    };
    let contenders = [load::engine_address(&servers.engine_behind_proxy)?, servers.textbook.address];
    let [couponry, textbook] = rounds.alternate(contenders, round).await?.map(|series| Bursts {
        cold_ms: series.median(|round| round.cold_ms),
        warm_ms: series.median(|round| round.warm_ms),
        loads: series.range(|round| round.loads as f64).1 as usize,
    });

    let slowest = |bursts: &Bursts| format!("{:.0} ms, and {:.0} ms when warm", bursts.cold_ms, bursts.warm_ms);
    let allowance_ms = SLOW_READ.as_secs_f64() * 1000.0 + SLACK_MS;
    let (target, is_met) = (format!("≤ warm + {allowance_ms} ms"), couponry.cold_ms <= couponry.warm_ms + allowance_ms);
    report.target("cold key, loads", couponry.loads.to_string(), "1", couponry.loads == 1);
    report.target("cold key, slowest of 1,000 readers", slowest(&couponry), &target, is_met);
    report.figure("cold key, the textbook's loads", textbook.loads.to_string());
    report.figure("cold key, the textbook's slowest", slowest(&textbook));
    Ok(())
}

/// From the first request to the last reply.
async fn burst_ms(readers: &mut [Connection], id: Uuid) -> anyhow::Result<f64> {
    let (path, began) = (format!("/v1/templates/{id}"), Instant::now());
    try_join_all(readers.iter_mut().map(async |reader| reader.get(format_args!("{path}"), 200).await.map(drop)))
        .await?;
    Ok(began.elapsed().as_secs_f64() * 1000.0)
}
