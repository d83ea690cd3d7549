//! Claims that come after the last coupon has gone.

use serde_json::json;
use uuid::Uuid;

use super::claimants::{CONNECTIONS, Claimants};
use crate::installation::Installation;
use crate::load::{self, Sample, Until};
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};
use crate::rounds::Rounds;
use crate::sql_proxy::SqlProxy;
use crate::templates;

const WATCHED_REFUSALS: usize = 50_000;
/// Whatever the load, an engine reads the API keys in use again, records their use, looks for lapsed holds and old marks,
/// and checks the primary. Any other transaction still shows, by the statements inside it.
const RUN_ON_TIMERS: [&str; 6] =
    [r#""api_keys""#, r#"FROM "cache_marks""#, "BEGIN", "COMMIT", r#"FROM "redemptions""#, "transaction_read_only"];

#[derive(Clone, Copy)]
enum Work {
    Refusals { with_keys: bool },
    Lookups,
}

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let template_id = templates::create(&installation.app.admin, json!({"stock": 1})).await?;
    let claimants = Claimants::at(installation);
    claimants.claim(template_id, Until::Steps(1), 201).await?;
    installation.wait_until_idle().await;

    let round = async |work| match work {
        Work::Refusals { with_keys } => {
            Claimants { sends_idempotency_keys: with_keys, ..claimants }.claim(template_id, rounds.length(), 409).await
        }
        Work::Lookups => look_up(installation, template_id, rounds.length()).await,
    };
    let works = [Work::Refusals { with_keys: true }, Work::Refusals { with_keys: false }, Work::Lookups];
    let [with_keys, without_keys, lookups] = rounds.alternate(works, round).await?;
    report.rates(
        "sold out",
        &[("claims with keys", &with_keys), ("claims without", &without_keys), ("lookups", &lookups)],
    );
    report.ratio("sold-out refusals with keys, to hot lookups", with_keys.rate_to(&lookups), AtLeast(0.35));

    count_statements(installation, template_id, report).await
}

async fn look_up(installation: &Installation, template_id: Uuid, until: Until) -> anyhow::Result<Sample> {
    let round = load::run(installation.engine, CONNECTIONS, until, async |connection, _| {
        connection.get(format_args!("/v1/templates/{template_id}"), 200).await.map(drop)
    });
    round.await
}

/// Watches an engine of its own, so that the proxy slows no timed round.
async fn count_statements(installation: &Installation, template_id: Uuid, report: &mut Report) -> anyhow::Result<()> {
    let backing = &installation.app.backing;
    let proxy = SqlProxy::start(backing.get("DATABASE__URL"))?;
    let engine = backing.spawn_with("couponry-engine", &[("DATABASE__URL", &proxy.url)]).await;
    let server = load::engine_address(&engine)?;
    let claimants = Claimants { server, sends_idempotency_keys: false, ..Claimants::at(installation) };
    claimants.claim(template_id, Until::Steps(WATCHED_REFUSALS / 10), 409).await?;

    proxy.take_statements();
    claimants.claim(template_id, Until::Steps(WATCHED_REFUSALS), 409).await?;
    let statements = proxy.take_statements();
    let is_on_a_timer = |text: &&String| RUN_ON_TIMERS.iter().any(|part| text.contains(part));
    let (on_timers, others): (Vec<_>, Vec<_>) = statements.iter().partition(is_on_a_timer);
    others.iter().take(3).for_each(|text| eprintln!("ran during the refusals: {text}"));
    let (refusals, on_timers) = (grouped(WATCHED_REFUSALS as f64), on_timers.len());
    let measured = format!("{} in {refusals}, beside {on_timers} on timers", others.len());
    report.target("sold-out refusals without keys, SQL statements", measured, "0", others.is_empty());
    Ok(())
}
