//! Importing a million codes.

use std::fmt::Write;
use std::time::Instant;

use serde_json::json;
use testkit::app::id_of;

use super::Contender;
use crate::Run;
use crate::installation::Installation;
use crate::report::{Bound, Report};

const CODES: usize = 1_000_000;

pub async fn measure(run: &Run, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    run.machine_lock.run_alone("importing codes")?;
    let (admin, mut file) = (&installation.app.admin, "code\n".to_owned());
    let template = admin.template(json!({})).await;
    // An odd factor scatters them, and gives none twice.
    (0..CODES as u64).try_for_each(|number| {
        writeln!(file, "X{:015X}", number.wrapping_mul(0x9e37_79b9_7f4a_7c15) & (u64::MAX >> 4))
    })?;
    let round = async |contender| {
        installation.empty("codes").await?;
        if matches!(contender, Contender::BareInsert) {
            return installation.seconds_to_run(include_str!("insert_codes.sql"), &template, CODES).await;
        }
        let (upload, began) =
            (admin.act(&format!("/admin/v1/templates/{template}/code-imports")).body(file.clone()), Instant::now());
        installation
            .completion(&format!("/admin/v1/code-imports/{}", id_of(&upload.await.is(202))), "imported", CODES)
            .await?;
        Ok(began.elapsed().as_secs_f64())
    };
    let [bare, own] = run.rounds.fewest().alternate([Contender::BareInsert, Contender::Couponry], round).await?;
    let seconds = |round: &f64| *round;
    report.ratio("importing 1,000,000 codes, to a bare insert", own.ratio_to(&bare, seconds), Bound::AtMost(2.5));
    report.figure(
        "importing 1,000,000 codes; the bare insert",
        format!("{:.1} s; {:.1} s", own.median(seconds), bare.median(seconds)),
    );
    super::files::report_memory(installation, report, "1,000,000 imported codes")?;
    installation.empty("codes").await
}
