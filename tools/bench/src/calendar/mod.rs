//! Quotes of real carts among a shop's whole calendar of offers, against Drools.

pub mod carts;
mod drools;
mod listing;
pub mod offers;
pub mod shop;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use testkit::app::Tier;

use self::carts::Line;
use self::drools::Drools;
use self::shop::{Quotes, Shop};
use crate::Run;
use crate::installation::Installation;
use crate::load::{Sample, Until};
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::rounds::Series;

const CONNECTIONS: usize = 32;
/// For Java's compiler.
const WARMING: Until = Until::Elapsed(Duration::from_secs(30));

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Calendar");
    let Some(folder) = std::env::var_os("COUPONRY_TEST_DATA").map(PathBuf::from) else {
        eprintln!("Leaving out the calendar: COUPONRY_TEST_DATA names no folder of real data.");
        return Ok(report);
    };
    let sales = carts::read(&folder)?;
    run.machine_lock.run_alone("Timing the calendar")?;
    drools::build().await?;
    let cluster = Installation::start(Tier::Cluster, &[]).await?;
    let small = Shop::open(&cluster, "small", (0..200).map(offers::on_a_tag)).await;
    let large = Shop::open(&cluster, "large", (0..1000).map(offers::on_a_tag)).await;

    let among_200 = against_drools(run, &small, &small.visitors(&cluster, &sales), 1.0, &mut report).await?;
    let visitors = large.visitors(&cluster, &sales);
    let among_1000 = against_drools(run, &large, &visitors, 1.5, &mut report).await?;
    let bars =
        [("Couponry, 200 offers", among_200), ("Couponry, 1,000 offers", among_1000), ("Drools behind Vert.x", 1.0)];
    run.draw("quotes.svg", "Quotes of real carts, as a multiple of Drools with the same offers", &bars)?;

    for shop in [&small, &large] {
        let (work, known) = (format!("{} offers", shop.templates.len()), shop.known_customers(&cluster, &sales).await);
        let [known, unknown] = alternate(run, [&known, &shop.visitors(&cluster, &sales)]).await?;
        report.rates(&work, &[("customers with a wallet of five", &known), ("visitors", &unknown)]);
        report.ratio(&format!("{work}: known customers, to visitors"), known.rate_to(&unknown), AtLeast(0.4));
    }
    let bundled = Shop::open(&cluster, "bundled", (0..1000).map(offers::with_bundles)).await.visitors(&cluster, &sales);
    let [with, without] = alternate(run, [&bundled, &visitors]).await?;
    report.ratio("1000 offers: with a tenth as bundles", with.rate_to(&without), AtLeast(0.7));
    listing::measure(run, &cluster, &sales, &mut report).await?;
    largest_carts(run, &cluster, "sets", offers::of_sets, &mut report).await?;
    largest_carts(run, &cluster, "sets and bundles", offers::of_overlapping_bundles, &mut report).await?;
    let embedded = Installation::start(Tier::Embedded, &[]).await?;
    let on_sqlite = Shop::open(&embedded, "large", (0..1000).map(offers::on_a_tag)).await.visitors(&embedded, &sales);
    let [of_embedded, of_cluster] = alternate(run, [&on_sqlite, &visitors]).await?;
    report.rates("1000 offers", &[("the embedded tier", &of_embedded), ("the cluster tier", &of_cluster)]);
    report.ratio("the embedded tier, to the cluster tier", of_embedded.rate_to(&of_cluster), AtLeast(0.95));
    if !run.skip_large {
        fullest_book(run, "cluster", &cluster, &visitors, &sales, &mut report).await?;
        fullest_book(run, "embedded", &embedded, &on_sqlite, &sales, &mut report).await?;
    }
    Ok(report)
}

async fn alternate<const N: usize>(run: &Run, contenders: [&Quotes; N]) -> anyhow::Result<[Series<Sample>; N]> {
    let rounds = run.rounds.brief();
    rounds.alternate(contenders, async |quotes| quotes.run(CONNECTIONS, rounds.length()).await).await
}

/// Gives the ratio.
async fn against_drools(run: &Run, shop: &Shop, own: &Quotes, least: f64, report: &mut Report) -> anyhow::Result<f64> {
    let (drools, work) = (Drools::start(&shop.templates).await?, format!("{} offers", shop.templates.len()));
    let theirs = own.at(drools.address);
    theirs.run(CONNECTIONS, WARMING).await?;
    for (name, quotes) in [("Couponry", own), ("Drools", &theirs)] {
        let (offers, discount) = quotes.average_offers_and_discount().await?;
        report.figure(&format!("{work}: what {name} gives a cart"), format!("{offers:.1} offers, {discount:.0} off"));
    }
    let [own, theirs] = alternate(run, [own, &theirs]).await?;
    report.rates(&work, &[("Couponry", &own), ("Drools", &theirs)]);
    report.ratio(&format!("{work}: visitors' quotes, to Drools"), own.rate_to(&theirs), AtLeast(least));
    Ok(own.rate_to(&theirs))
}

async fn fullest_book(
    run: &Run,
    tier: &str,
    installation: &Installation,
    among_1000: &Quotes,
    sales: &[Vec<Line>],
    report: &mut Report,
) -> anyhow::Result<()> {
    let all = (0..1000).map(offers::on_a_tag).chain((1000..10_000).map(offers::on_nothing));
    let among_10000 = Shop::open(installation, "whole", all).await.visitors(installation, sales);
    let resident_mb =
        || installation.app.engine_process().resident_kib().map(|kib| kib as f64 * 1024.0 / 1e6).context("no engine");
    among_1000.run(CONNECTIONS, run.rounds.length()).await?;
    let before = resident_mb()?;
    let [more, fewer] = alternate(run, [&among_10000, among_1000]).await?;
    let grown = resident_mb()? - before;
    report.rates(&format!("the {tier} tier"), &[("10,000 offers", &more), ("1,000 offers", &fewer)]);
    report.ratio(&format!("{tier}: with 9,000 more offers that match nothing"), more.rate_to(&fewer), AtLeast(0.8));
    report.target(&format!("{tier}: memory of that book"), format!("{grown:.0} MB"), "≤ 50 MB", grown <= 50.0);
    Ok(())
}

async fn largest_carts(
    run: &Run,
    installation: &Installation,
    kind: &'static str,
    offer: fn(usize) -> serde_json::Value,
    report: &mut Report,
) -> anyhow::Result<()> {
    let shop = Shop::open(installation, kind, (0..1000).map(offer)).await;
    let carts = [carts::largest(|number| 1 + number % 7), carts::largest(|number| 1_000_000_000 + number)];
    let [few, many] = carts.map(|lines| shop.visitors(installation, &[lines]));
    few.average_offers_and_discount().await?;
    let rounds = run.rounds.fewest();
    let [few, many] = rounds.alternate([&few, &many], async |quotes| quotes.run(1, Until::Steps(10)).await).await?;
    for (quantities, series) in [("of 1 to 7", few), ("of a billion", many)] {
        let took = series.median(|round| round.p50_ms);
        let what = format!("2,000 lines with quantities {quantities}, against 1,000 offers of {kind}");
        report.target(&what, format!("{took:.1} ms"), "< 50 ms", took < 50.0);
    }
    Ok(())
}
