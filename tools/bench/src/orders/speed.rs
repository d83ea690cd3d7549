//! How many orders go through in a second, and how long one takes alone.

use std::cell::Cell;
use std::time::Instant;

use testkit::app::Tier;

use super::batch::{Batch, Kind};
use super::{Builds, CONNECTIONS};
use crate::installation::Installation;
use crate::report::Bound::{self, AtLeast, AtMost};
use crate::report::Report;
use crate::rounds::Rounds;

/// Enough for every connection to be busy for most of a round.
const FEWEST_ORDERS: usize = 4 * CONNECTIONS;
const MOST_ORDERS: usize = 200_000;
const LONE_ORDERS: usize = 50;

pub async fn rate(rounds: Rounds, builds: &Builds, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    // Coupons are claimed beforehand, so a round is a number of orders: what its build last did in a round's time.
    let sizes = [FEWEST_ORDERS; 2].map(Cell::new);
    let longest_backlog_ms = [0; 2].map(Cell::new);
    let baseline = if kind == Kind::Automatic { (&builds.current, Kind::Coupons) } else { (&builds.released, kind) };
    let round = async |build: usize| {
        let (installation, kind) = [(&builds.current, kind), baseline][build];
        let sample = Batch::prepare(installation, kind, sizes[build].get()).await?.buy_all(CONNECTIONS).await?;
        let ended = Instant::now();
        installation.wait_until_idle().await;
        longest_backlog_ms[build].update(|longest| ended.elapsed().as_millis().max(longest));
        installation.wait_for_results().await;
        let next_size = (sample.per_second * rounds.duration().as_secs_f64()) as usize;
        sizes[build].set(next_size.clamp(FEWEST_ORDERS, MOST_ORDERS));
        Ok(sample)
    };
    let [current, baseline] = rounds.alternate([0, 1], round).await?;

    let work = label(builds.tier, kind);
    if kind == Kind::Automatic {
        report.rates(&work, &[("this build", &current), ("distinct coupons", &baseline)]);
        report_ratio(
            report,
            builds.tier,
            &format!("{work}, to distinct coupons"),
            current.rate_to(&baseline),
            AtLeast(0.8),
        );
        return Ok(());
    }
    report.rates(&work, &[("this build", &current), ("released", &baseline)]);
    let bound = AtLeast(if kind == Kind::Code { 7.0 } else { 4.0 });
    report_ratio(report, builds.tier, &format!("{work}, to the release"), current.rate_to(&baseline), bound);
    // A rate would flatter a build whose relay left its events until after the round.
    let [current_ms, released_ms] = longest_backlog_ms.map(Cell::into_inner);
    report.figure(
        &format!("{work}, longest wait for an empty outbox after a round"),
        format!("{current_ms} ms, and {released_ms} ms in the release"),
    );
    Ok(())
}

pub async fn latency(rounds: Rounds, builds: &Builds, kind: Kind, report: &mut Report) -> anyhow::Result<()> {
    let round = async |installation: &Installation| {
        let sample = Batch::prepare(installation, kind, LONE_ORDERS).await?.buy_all(1).await?;
        installation.wait_until_idle().await;
        installation.wait_for_results().await;
        Ok(sample)
    };
    let [current, released] = rounds.alternate([&builds.current, &builds.released], round).await?;

    let work = format!("{}, a lone order", label(builds.tier, kind));
    report.rates(&work, &[("this build", &current), ("released", &released)]);
    let ratio = current.ratio_to(&released, |round| round.p50_ms);
    report_ratio(report, builds.tier, &format!("{work}, latency to the release's"), ratio, AtMost(1.0));
    Ok(())
}

fn label(tier: Tier, kind: Kind) -> String {
    match tier {
        Tier::Cluster => kind.to_string(),
        Tier::Embedded => format!("embedded, {kind}"),
    }
}

/// Only the cluster tier has targets.
fn report_ratio(report: &mut Report, tier: Tier, what: &str, ratio: f64, bound: Bound) {
    match tier {
        Tier::Cluster => report.ratio(what, ratio, bound),
        Tier::Embedded => report.figure(what, format!("{ratio:.2}×")),
    }
}
