//! Claims that get a coupon: many at once, and alone.

use testkit::app::Process;
use testkit::redis::RedisServer;
use uuid::Uuid;

use super::claimants::Claimants;
use crate::baselines::Baseline;
use crate::installation::Installation;
use crate::load::{self, Sample, Until};
use crate::report::Bound::{AtLeast, AtMost};
use crate::report::Report;
use crate::rounds::{Rounds, Series};

const LONE_CLAIMS: Until = Until::Steps(50);

#[derive(Clone, Copy)]
enum Contender<'a> {
    Couponry(Claimants<'a>),
    RedisScript(Claimants<'a>),
}

pub async fn on_the_cluster_tier(
    rounds: Rounds,
    installation: &Installation,
    ungrouped_engine: &Process,
    report: &mut Report,
) -> anyhow::Result<()> {
    let redis = RedisServer::start().await;
    let script = Baseline::RedisClaims { redis_url: redis.url() }.spawn(None).await?;
    let grouped = Claimants::at(installation);
    let ungrouped = Claimants { server: load::engine_address(ungrouped_engine)?, ..grouped };

    let alone = [grouped, ungrouped].map(|claimants| Claimants { connections: 1, ..claimants });
    let alone =
        rounds.brief().alternate(alone, async |claimants| claimants.win(installation, LONE_CLAIMS).await).await?;
    let contenders = [
        Contender::Couponry(grouped),
        Contender::Couponry(ungrouped),
        Contender::RedisScript(Claimants { server: script.address, ..grouped }),
    ];
    let round = async |contender| match contender {
        Contender::Couponry(claimants) => claimants.win(installation, rounds.length()).await,
        Contender::RedisScript(claimants) => claimants.claim(Uuid::now_v7(), rounds.length(), 201).await,
    };
    let [grouped, ungrouped, script] = rounds.alternate(contenders, round).await?;

    let concurrent = Ratios::report(report, "winning claims", &[grouped, ungrouped]);
    report.rates("winning claims", &[("Redis script, not durable", &script)]);
    let alone = Ratios::report(report, "a lone claim", &alone);
    report.ratio("winning claims, to group size 1", concurrent.rate, AtLeast(6.0));
    report.target(
        "winning claims, p99 to group size 1's",
        format!("{:.2}×", concurrent.p99),
        "< 1×",
        concurrent.p99 < 1.0,
    );
    report.ratio("a lone claim, latency to group size 1's", alone.p50, AtMost(1.1));
    Ok(())
}

pub async fn on_the_embedded_tier(
    rounds: Rounds,
    grouped: &Installation,
    ungrouped: &Installation,
    report: &mut Report,
) -> anyhow::Result<()> {
    let alone = async |at| Claimants { connections: 1, ..Claimants::at(at) }.win(at, LONE_CLAIMS).await;
    let alone = rounds.brief().alternate([grouped, ungrouped], alone).await?;
    let concurrent =
        rounds.alternate([grouped, ungrouped], async |at| Claimants::at(at).win(at, rounds.length()).await).await?;

    let concurrent = Ratios::report(report, "embedded, winning claims", &concurrent);
    let alone = Ratios::report(report, "embedded, a lone claim", &alone);
    report.figure("embedded, winning claims, to group size 1", format!("{:.2}×", concurrent.rate));
    report.figure("embedded, a lone claim, latency to group size 1's", format!("{:.2}×", alone.p50));
    Ok(())
}

/// The default's figures over those of group size 1.
struct Ratios {
    rate: f64,
    p50: f64,
    p99: f64,
}

impl Ratios {
    fn report(report: &mut Report, work: &str, [grouped, ungrouped]: &[Series<Sample>; 2]) -> Self {
        report.rates(work, &[("Couponry", grouped), ("group size 1", ungrouped)]);
        Self {
            rate: grouped.rate_to(ungrouped),
            p50: grouped.ratio_to(ungrouped, |round| round.p50_ms),
            p99: grouped.ratio_to(ungrouped, |round| round.p99_ms),
        }
    }
}
