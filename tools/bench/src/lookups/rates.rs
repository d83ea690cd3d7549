//! How many lookups one core answers.

use std::cell::Cell;
use std::net::SocketAddr;

use anyhow::Context;
use testkit::redis::RedisServer;
use uuid::Uuid;

use super::ids;
use super::setup::{Servers, Setup};
use crate::load::{self, Sample, Until};
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};
use crate::rounds::Rounds;

pub const ZIPF_TEMPLATES: usize = 100_000;
const ZIPF_WARM_UP: Until = Until::Steps(200_000);
const CONNECTIONS: usize = 64;

/// Gives each contender's rate, as a multiple of nginx's.
pub async fn one_hot_template(
    rounds: Rounds,
    setup: &Setup,
    servers: &Servers,
    report: &mut Report,
) -> anyhow::Result<Vec<(&'static str, f64)>> {
    const WORK: &str = "one hot template";
    let contenders = [
        load::engine_address(&servers.engine)?,
        servers.nginx.address,
        servers.floor.address,
        servers.textbook.address,
    ];
    let round = async |server| look_up(server, rounds.length(), || setup.hot_template(), 200).await;
    let [couponry, nginx, floor, textbook] = rounds.alternate(contenders, round).await?;

    report.rates(WORK, &[("Couponry", &couponry), ("nginx", &nginx), ("floor", &floor), ("textbook", &textbook)]);
    report.ratio("one hot template, to nginx", couponry.rate_to(&nginx), AtLeast(1.0));
    report.ratio("one hot template, to the floor", couponry.rate_to(&floor), AtLeast(0.85));
    report.ratio("one hot template, to the textbook", couponry.rate_to(&textbook), AtLeast(2.5));
    let bars = [
        ("Couponry", &couponry),
        ("nginx, from a file", &nginx),
        ("actix, constant bytes", &floor),
        ("textbook Redis cache", &textbook),
    ];
    Ok(bars.map(|(name, series)| (name, series.rate_to(&nginx))).to_vec())
}

pub async fn zipf(rounds: Rounds, setup: &Setup, servers: &Servers, report: &mut Report) -> anyhow::Result<()> {
    const WORK: &str = "100,000 templates, Zipf 1.0";
    let (engine, by_rank) = (load::engine_address(&servers.engine)?, &setup.templates[..ZIPF_TEMPLATES]);
    let (draws, drawn) = (ids::zipf(by_rank), Cell::new(0));
    let draw = || draws[drawn.replace(drawn.get() + 1) % draws.len()];
    // The rarest first, so that the engine must find out for itself which are worth their memory.
    ids::look_up_all(engine, &Vec::from_iter(by_rank.iter().rev().copied()), true).await?;
    look_up(engine, ZIPF_WARM_UP, draw, 200).await?;

    let reads =
        async |outcome| servers.engine.metric(&format!(r#"cache_reads_total{{cache="templates"{outcome}"#)).await;
    let (all_before, from_memory_before) = (reads("").await, reads(r#",outcome="memory""#).await);
    let mut hot_reads = 0.0;
    let round = async |is_hot| {
        let id = || if is_hot { setup.hot_template() } else { draw() };
        let sample = look_up(engine, rounds.length(), id, 200).await?;
        hot_reads += if is_hot { sample.steps as f64 } else { 0.0 };
        Ok(sample)
    };
    let [spread, hot] = rounds.alternate([false, true], round).await?;
    let from_memory = (reads(r#",outcome="memory""#).await - from_memory_before - hot_reads)
        / (reads("").await - all_before - hot_reads);

    report.rates(WORK, &[("Couponry", &spread), ("Couponry, one hot template", &hot)]);
    report.ratio(&format!("{WORK}, to one hot template"), spread.rate_to(&hot), AtLeast(0.85));
    report.figure(&format!("{WORK}, answered from memory"), format!("{:.1}%", from_memory * 100.0));
    Ok(())
}

pub async fn unknown_ids(rounds: Rounds, setup: &Setup, servers: &Servers, report: &mut Report) -> anyhow::Result<()> {
    const WORK: &str = "unknown ids";
    let engine = load::engine_address(&servers.engine)?;
    let (keys_before, loads_before) = (keys_ever_kept(setup.redis()?).await?, servers.engine.template_loads().await);
    let mut asked = 0;
    let round = async |server| {
        let sample = look_up(server, rounds.length(), ids::unknown, 404).await?;
        asked += if server == engine { sample.steps } else { 0 };
        Ok(sample)
    };
    let [couponry, textbook] = rounds.alternate([engine, servers.textbook.address], round).await?;
    let new_keys = keys_ever_kept(setup.redis()?).await? - keys_before;
    let false_positives = servers.engine.template_loads().await - loads_before;

    report.rates(WORK, &[("Couponry", &couponry), ("textbook", &textbook)]);
    report.ratio("unknown ids, to the textbook", couponry.rate_to(&textbook), AtLeast(1.8));
    let measured = format!("{new_keys} for {false_positives} false positives in {} ids", grouped(asked as f64));
    let is_met = new_keys <= false_positives;
    report.target("unknown ids, keys added to Redis", measured, "one for each false positive", is_met);
    Ok(())
}

async fn look_up(server: SocketAddr, until: Until, id: impl Fn() -> Uuid, status: u16) -> anyhow::Result<Sample> {
    let step = async |connection: &mut load::Connection, _| {
        connection.get(format_args!("/v1/templates/{}", id()), status).await.map(drop)
    };
    load::run(server, CONNECTIONS, until, step).await
}

/// Counts the lapsed keys too, since an absent marker is gone within seconds. One reply has both figures of one moment.
async fn keys_ever_kept(redis: &RedisServer) -> anyhow::Result<u64> {
    let info: String = redis.command(&["INFO"]).await;
    let number_after = |label: &str| {
        let digits = info.split_once(label).and_then(|(_, rest)| rest.split([',', '\r']).next());
        digits.and_then(|digits| digits.parse::<u64>().ok()).with_context(|| format!("no {label} in INFO"))
    };
    Ok(number_after("db0:keys=")? + number_after("expired_keys:")?)
}
