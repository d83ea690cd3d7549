//! Generating single-use codes.

use std::time::Instant;

use serde_json::json;
use testkit::app::id_of;

use super::Contender;
use crate::Run;
use crate::installation::Installation;
use crate::report::{Bound, Report};

const CODES: usize = 100_000;
const MOST_CODES: usize = 5_000_000;

pub async fn measure(run: &Run, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    run.machine_lock.run_alone("generating codes")?;
    let template = installation.app.admin.template(json!({})).await;
    let round = async |contender| {
        installation.empty("codes").await?;
        match contender {
            Contender::BareInsert => {
                installation.seconds_to_run(include_str!("insert_codes.sql"), &template, CODES).await
            }
            Contender::Couponry => generate(installation, &template, CODES).await,
        }
    };
    let [bare, own] = run.rounds.fewest().alternate([Contender::BareInsert, Contender::Couponry], round).await?;
    let seconds = |round: &f64| *round;
    report.ratio("100,000 codes, to a bare insert", own.ratio_to(&bare, seconds), Bound::AtMost(3.0));
    report.figure(
        "100,000 codes; the bare insert",
        format!("{:.2} s; {:.2} s", own.median(seconds), bare.median(seconds)),
    );

    if !run.skip_large {
        installation.empty("codes").await?;
        report
            .figure("5,000,000 codes, once", format!("{:.0} s", generate(installation, &template, MOST_CODES).await?));
    }
    installation.empty("codes").await
}

async fn generate(installation: &Installation, template: &str, count: usize) -> anyhow::Result<f64> {
    let began = Instant::now();
    let batch =
        installation.app.admin.post(&format!("/admin/v1/templates/{template}/codes"), json!({"count": count})).await;
    installation.completion(&format!("/admin/v1/code-batches/{}", id_of(&batch.is(202))), "generated", count).await?;
    Ok(began.elapsed().as_secs_f64())
}
