//! Which templates are asked for.

use std::net::SocketAddr;

use anyhow::ensure;
use chrono::{TimeDelta, Utc};
use serde::Deserialize;
use serde::de::IgnoredAny;
use uuid::Uuid;

use crate::load::{self, Until};

const IDS_PER_REQUEST: usize = 100;
const DRAWS: usize = 1 << 21;

/// A well-formed id that names nothing, dated behind the filter's watermark.
pub fn unknown() -> Uuid {
    let born = Utc::now() - TimeDelta::milliseconds(rand::random_range(3_600_000..86_400_000));
    uuid::Builder::from_unix_timestamp_millis(born.timestamp_millis().unsigned_abs(), &rand::random()).into_uuid()
}

/// Draws with Zipf's law at exponent 1: the template of rank n is n times rarer than the first.
pub fn zipf(by_rank: &[Uuid]) -> Vec<Uuid> {
    let mut total = 0.0;
    let mut add_rank = |rank: usize| {
        total += 1.0 / rank as f64;
        total
    };
    let cumulative: Vec<f64> = (1..=by_rank.len()).map(&mut add_rank).collect();
    let draw = |_| {
        let point = rand::random_range(0.0..total);
        by_rank[cumulative.partition_point(|sum| *sum < point)]
    };
    (0..DRAWS).map(draw).collect()
}

/// Looks each id up once, and checks that all exist or that none does.
pub async fn look_up_all(engine: SocketAddr, ids: &[Uuid], exist: bool) -> anyhow::Result<()> {
    #[derive(Deserialize)]
    struct Page {
        data: Vec<IgnoredAny>,
    }
    let batches: Vec<&[Uuid]> = ids.chunks(IDS_PER_REQUEST).collect();
    let sweep = load::run(engine, 2, Until::Steps(batches.len()), async |connection, number| {
        let list = batches[number].iter().map(Uuid::to_string).collect::<Vec<_>>().join(",");
        let page: Page = serde_json::from_slice(connection.get(format_args!("/v1/templates?ids={list}"), 200).await?)?;
        let expected = if exist { batches[number].len() } else { 0 };
        ensure!(page.data.len() == expected, "{} templates were found in place of {expected}", page.data.len());
        Ok(())
    });
    sweep.await.map(drop)
}
