//! How often a lone hold or confirmation waits for PostgreSQL, as seen on the wire between its request and its reply.

use super::batch::{Batch, Kind};
use crate::installation::Installation;
use crate::load::{self, Connection};
use crate::report::Report;
use crate::sql_proxy::SqlProxy;

const TARGET: usize = 6;
/// Each of the pool's connections prepares a statement the first time that it runs it.
const WARM_UP_ORDERS: usize = 40;
const COUNTED_ORDERS: usize = 21;

/// The statements that each round trip of one request ran.
type RoundTrips = Vec<String>;

pub async fn measure(installation: &Installation, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    for (request, round_trips) in ["hold", "confirmation"].into_iter().zip(watch(installation, kind).await?) {
        let (what, is_met) = (format!("{kind}, SQL round trips of a lone {request}"), round_trips.len() <= TARGET);
        if !is_met {
            eprintln!("{what}:");
            for statements in &round_trips {
                eprintln!("  {:.140}", statements.split_whitespace().collect::<Vec<_>>().join(" "));
            }
        }
        report.target(&what, round_trips.len().to_string(), &format!("≤ {TARGET}"), is_met);
    }
    Ok(())
}

/// The median hold and the median confirmation. A background job's statements fall within only a few requests, so the
/// median leaves them out.
async fn watch(installation: &Installation, kind: Kind) -> anyhow::Result<[RoundTrips; 2]> {
    let batch = Batch::prepare(installation, kind, WARM_UP_ORDERS + COUNTED_ORDERS).await?;
    let backing = &installation.app.backing;
    let proxy = SqlProxy::start(backing.get("DATABASE__URL"))?;
    let engine = backing.spawn_with("couponry-engine", &[("DATABASE__URL", &proxy.url)]).await;
    let mut connection = Connection::open(load::engine_address(&engine)?).await?;

    let (mut holds, mut confirmations) = (Vec::new(), Vec::new());
    for number in 0..WARM_UP_ORDERS + COUNTED_ORDERS {
        proxy.take_round_trips();
        let id = batch.hold(&mut connection, number).await?;
        holds.push(proxy.take_round_trips());
        batch.confirm(&mut connection, id).await?;
        confirmations.push(proxy.take_round_trips());
    }
    installation.wait_until_idle().await;
    Ok([holds, confirmations].map(|mut requests| {
        let mut counted = requests.split_off(WARM_UP_ORDERS);
        counted.sort_by_key(Vec::len);
        counted.swap_remove(COUNTED_ORDERS / 2)
    }))
}
