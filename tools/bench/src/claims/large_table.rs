//! The same sale on a table that holds years of coupons.

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::Tier;

use super::claimants::Claimants;
use crate::installation::Installation;
use crate::report::Bound::AtLeast;
use crate::report::Report;
use crate::{Run, templates};

/// `fill_coupons.sql` gives each of them 10,000 coupons.
const OLD_TEMPLATES: usize = 1000;

pub async fn measure(run: &Run, report: &mut Report) -> anyhow::Result<()> {
    run.machine_lock.share("Filling the coupon table")?;
    let full = Installation::start(Tier::Cluster, &[]).await?;
    let model = templates::create(&full.app.admin, json!({})).await?;
    templates::copy(&full.sql, model, OLD_TEMPLATES - 1).await?;
    for step in [include_str!("fill_coupons.sql"), "VACUUM ANALYZE coupons", "CHECKPOINT"] {
        full.sql.execute_unprepared(step).await?;
    }
    let empty = Installation::start(Tier::Cluster, &[]).await?;

    run.machine_lock.run_alone("Timing claims on the full table")?;
    let round = async |at| Claimants::at(at).win(at, run.rounds.length()).await;
    let [on_full, on_empty] = run.rounds.alternate([&full, &empty], round).await?;
    report.rates("winning claims, by table", &[("10,000,000 coupons", &on_full), ("empty at first", &on_empty)]);
    report.ratio(
        "winning claims with 10,000,000 coupons, to an empty table",
        on_full.rate_to(&on_empty),
        AtLeast(0.75),
    );
    run.machine_lock.share("Dropping the coupon table")?;
    Ok(())
}
