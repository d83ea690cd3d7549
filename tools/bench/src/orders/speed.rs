//! How many orders go through in a second, and how long one takes alone.

use std::cell::Cell;
use std::time::Instant;

use testkit::app::Tier;

use super::CONNECTIONS;
use super::batch::{Batch, Kind};
use crate::installation::Installation;
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::rounds::Rounds;

/// Enough for every connection to be busy for most of a round.
const FEWEST_ORDERS: usize = 4 * CONNECTIONS;
const MOST_ORDERS: usize = 200_000;
const LONE_ORDERS: usize = 50;

/// An automatic offer is compared with distinct coupons, which share no row.
pub async fn rate(rounds: Rounds, installation: &Installation, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    // Coupons are claimed beforehand, so a round is a number of orders: what its kind last did in a round's time.
    let (sizes, longest_backlog_ms) = ([FEWEST_ORDERS; 2].map(Cell::new), Cell::new(0));
    let round = async |(size, kind): (&Cell<usize>, Kind)| {
        let sample = Batch::prepare(installation, kind, size.get()).await?.buy_all(CONNECTIONS).await?;
        let ended = Instant::now();
        installation.wait_until_idle().await;
        longest_backlog_ms.update(|longest| ended.elapsed().as_millis().max(longest));
        installation.wait_for_results().await;
        size.set(((sample.per_second * rounds.duration().as_secs_f64()) as usize).clamp(FEWEST_ORDERS, MOST_ORDERS));
        Ok(sample)
    };
    let work = label(installation.app.backing.tier, kind);
    if kind == Kind::Automatic {
        let [automatic, coupons] = rounds.alternate([(&sizes[0], kind), (&sizes[1], Kind::Coupons)], round).await?;
        report.rates(&work, &[("Couponry", &automatic), ("distinct coupons", &coupons)]);
        report.ratio(&format!("{work}, to distinct coupons"), automatic.rate_to(&coupons), AtLeast(0.8));
    } else {
        let [orders] = rounds.alternate([(&sizes[0], kind)], round).await?;
        report.rates(&work, &[("Couponry", &orders)]);
    }
    // A rate would flatter a build whose relay left its events until after the round.
    let backlog = format!("{} ms", longest_backlog_ms.get());
    report.figure(&format!("{work}, longest wait for an empty outbox after a round"), backlog);
    Ok(())
}

pub async fn latency(
    rounds: Rounds,
    installation: &Installation,
    kind: Kind,
    report: &mut Report,
) -> anyhow::Result<()> {
    let round = async |()| {
        let sample = Batch::prepare(installation, kind, LONE_ORDERS).await?.buy_all(1).await?;
        installation.wait_until_idle().await;
        installation.wait_for_results().await;
        Ok(sample)
    };
    let [orders] = rounds.alternate([()], round).await?;
    report.rates(&format!("{}, a lone order", label(installation.app.backing.tier, kind)), &[("Couponry", &orders)]);
    Ok(())
}

fn label(tier: Tier, kind: Kind) -> String {
    match tier {
        Tier::Cluster => kind.to_string(),
        Tier::Embedded => format!("embedded, {kind}"),
    }
}
