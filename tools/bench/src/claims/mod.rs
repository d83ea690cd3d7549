//! A flash sale on one template, against a transaction for each claim and against a Redis script.

pub mod claimants;
mod large_table;
mod sold_out;
mod winning;

use claimants::Claimants;
use serde_json::json;
use testkit::app::Tier;

use crate::installation::Installation;
use crate::load::Connection;
use crate::orders::round_trips::Watch;
use crate::report::Report;
use crate::{Run, templates};

const GROUPS_OF_ONE: [(&str, &str); 1] = [("ENGINE__CLAIM_GROUP_SIZE", "1")];

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Claims");
    run.machine_lock.run_alone("Timing claims")?;
    {
        let grouped = Installation::start(Tier::Cluster, &[]).await?;
        let ungrouped = grouped.app.backing.spawn_with("couponry-engine", &GROUPS_OF_ONE).await;
        winning::on_the_cluster_tier(run.rounds, &grouped, &ungrouped, &mut report).await?;
        let body = Claimants::body(templates::create(&grouped.app.admin, json!({})).await?);
        let claim = async |connection: &mut Connection, _| Claimants::at(&grouped).send(connection, &body, 201).await;
        Watch::start(&grouped).await?.count("SQL round trips of a group of claims", claim, &mut report).await?;
        sold_out::measure(run.rounds.brief(), &grouped, &mut report).await?;
    }
    {
        let grouped = Installation::start(Tier::Embedded, &[]).await?;
        let ungrouped = Installation::start(Tier::Embedded, &GROUPS_OF_ONE).await?;
        winning::on_the_embedded_tier(run.rounds, &grouped, &ungrouped, &mut report).await?;
    }
    if !run.skip_large {
        large_table::measure(run, &mut report).await?;
    }
    Ok(report)
}
