//! The 20 nearest within 5 km, among locations that are clustered in towns.

use std::net::SocketAddr;
use std::time::Instant;

use anyhow::ensure;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde_json::Value;
use testkit::app::{Backing, Process, Tier, WITH_DISCOVERY};
use testkit::redis::RedisServer;
use uuid::Uuid;

use super::CONNECTIONS;
use crate::baselines::{Baseline, geosearch};
use crate::load::{self, Connection};
use crate::machine;
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::rounds::Rounds;

const LOCATIONS: usize = 1_000_000;
const TOWNS: usize = 1000;
const SHOPS: i64 = 50_000;
const ROWS_AT_ONCE: usize = 100_000;
const MAX_MEGABYTES: f64 = 400.0;

type Position = (f64, f64);

pub async fn measure(rounds: Rounds, report: &mut Report) -> anyhow::Result<()> {
    let positions = clustered(LOCATIONS + 10_000);
    let (located, searched) = positions.split_at(LOCATIONS);
    let (few, many) = (installation_of(&located[..LOCATIONS / 10]).await?, installation_of(located).await?);
    let (of_few, began) = (few.spawn("couponry-discovery").await, Instant::now());
    let of_many = many.spawn("couponry-discovery").await;
    report.figure("starting, with 1,000,000 locations", format!("{:.1} s", began.elapsed().as_secs_f64()));
    let redis = redis_of(located).await;
    let baseline = Baseline::Geosearch { redis_url: redis.url() }.spawn(None).await?;
    let address = |process: &Process| load::address_of(process, "discovery");
    let contenders = [address(&of_many)?, address(&of_few)?, baseline.address];
    check_agreement([contenders[0], baseline.address], &searched[..50]).await?;

    let round = async |server| {
        let step = async |connection: &mut Connection, number: usize| {
            search(connection, searched[number % searched.len()]).await.map(drop)
        };
        load::run(server, CONNECTIONS, rounds.length(), step).await
    };
    let [among_many, among_few, geosearch] = rounds.alternate(contenders, round).await?;
    report.rates(
        "nearby",
        &[("among 1,000,000", &among_many), ("among 100,000", &among_few), ("GEOSEARCH among 1,000,000", &geosearch)],
    );
    report.ratio("nearby, to GEOSEARCH", among_many.rate_to(&geosearch), AtLeast(1.0));
    report.ratio("nearby among 1,000,000, to 100,000", among_many.rate_to(&among_few), AtLeast(0.5));
    let peak = machine::peak_memory_bytes(of_many.pid())? / 1e6;
    report.target(
        "peak memory with 1,000,000 locations",
        format!("{peak:.0} MB"),
        &format!("< {MAX_MEGABYTES} MB"),
        peak < MAX_MEGABYTES,
    );
    Ok(())
}

async fn search(connection: &mut Connection, (latitude, longitude): Position) -> anyhow::Result<&[u8]> {
    connection
        .get(format_args!("/v1/nearby?latitude={latitude:.5}&longitude={longitude:.5}&radius_m=5000&limit=20"), 200)
        .await
}

/// Both must do the same search. Redis rounds positions to about half a metre, and takes the Earth to be 0.03% larger.
async fn check_agreement(servers: [SocketAddr; 2], positions: &[Position]) -> anyhow::Result<()> {
    for position in positions {
        let mut furthest = Vec::new();
        for server in servers {
            let page: Value = serde_json::from_slice(search(&mut Connection::open(server).await?, *position).await?)?;
            furthest.push(page["data"][19]["distance_m"].as_f64().unwrap_or(5000.0));
        }
        ensure!((furthest[0] - furthest[1]).abs() < 3.0, "the twentieth results differ: {furthest:?}");
    }
    Ok(())
}

/// Towns across Europe, of sizes that fall with their rank. Locations thin out from a town's middle, to 15 km away.
fn clustered(count: usize) -> Vec<Position> {
    let mut random = StdRng::seed_from_u64(18);
    let towns: Vec<Position> =
        (0..TOWNS).map(|_| (random.random_range(37.0..60.0), random.random_range(-9.0..30.0))).collect();
    let position = |_| {
        let (latitude, longitude) = towns[(random.random::<f64>().powi(2) * TOWNS as f64) as usize];
        let (degrees, (north, east)) =
            (random.random_range(0.0..0.135), random.random_range(0.0..std::f64::consts::TAU).sin_cos());
        (latitude + degrees * north, longitude + degrees * east / latitude.to_radians().cos())
    };
    (0..count).map(position).collect()
}

async fn installation_of(positions: &[Position]) -> anyhow::Result<Backing> {
    let mut backing = Backing::new(Tier::Cluster).await;
    backing.set(WITH_DISCOVERY.0, WITH_DISCOVERY.1);
    backing.output(&["migrate"]).await;
    let sql = backing.sql().await;
    let shops = format!(
        "SELECT 'shop-' || n, gen_random_uuid(), 'Shop number ' || n, now() FROM generate_series(0, {SHOPS}) AS n"
    );
    sql.execute_unprepared(&format!("INSERT INTO shops {shops}")).await?;
    for some in positions.chunks(ROWS_AT_ONCE) {
        let (latitudes, longitudes): (Vec<f64>, Vec<f64>) = some.iter().copied().unzip();
        let ids: Vec<Uuid> = some.iter().map(|_| Uuid::now_v7()).collect();
        let values = [ids.into(), latitudes.into(), longitudes.into(), SHOPS.into()];
        sql.execute_raw(Statement::from_sql_and_values(
            DbBackend::Postgres,
            include_str!("insert_locations.sql"),
            values,
        ))
        .await?;
    }
    // Now, so that PostgreSQL does neither in the middle of a round.
    sql.execute_unprepared("VACUUM ANALYZE").await?;
    sql.execute_unprepared("CHECKPOINT").await?;
    Ok(backing)
}

async fn redis_of(positions: &[Position]) -> RedisServer {
    let redis = RedisServer::start().await;
    for some in positions.chunks(5000) {
        let members = some.iter().flat_map(|(latitude, longitude)| {
            [longitude.to_string(), latitude.to_string(), Uuid::now_v7().to_string()]
        });
        let members: Vec<String> = members.collect();
        redis
            .command::<()>(&Vec::from_iter(
                ["GEOADD", geosearch::KEY].into_iter().chain(members.iter().map(String::as_str)),
            ))
            .await;
    }
    redis
}
