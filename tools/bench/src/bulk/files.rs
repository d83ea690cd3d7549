//! Distributing files, with an event for each coupon flowing to Kafka meanwhile.

use std::fmt::Write;
use std::time::Instant;

use serde_json::json;
use testkit::app::id_of;

use super::Contender;
use crate::Run;
use crate::installation::Installation;
use crate::machine::peak_memory_bytes;
use crate::report::{Bound, Report};

const ROWS: usize = 1_000_000;
const MOST_ROWS: usize = 10_000_000;
const MEMORY_TARGET_MB: f64 = 250.0;
const SMALL_FILE_TARGET_SECONDS: f64 = 10.0;

#[derive(Clone, Copy, PartialEq)]
enum Ids {
    InOrder,
    Scattered,
}

impl Ids {
    /// What a row's number is multiplied by, modulo a billion. Neither has the factor 2 or 5, so no id comes twice.
    fn stride(self) -> usize {
        match self {
            Self::InOrder => 1,
            Self::Scattered => 618_033_989,
        }
    }
}

pub async fn measure(run: &Run, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    compare(run, installation, Ids::Scattered, report).await?;
    let in_order_seconds = compare(run, installation, Ids::InOrder, report).await?;
    report_memory(installation, report, "1,000,000 rows")?;

    if !run.skip_large {
        run.machine_lock.run_alone("distributing ten million rows")?;
        let large = measure_largest(installation, report).await?;
        report.ratio("10,000,000 rows, once, to 1,000,000", large / in_order_seconds, Bound::AtMost(13.0));
        report_memory(installation, report, "10,000,000 rows")?;
    }
    run.machine_lock.share("reading an xlsx file")?;
    measure_xlsx(installation, report).await
}

/// Gives Couponry's time in seconds.
async fn compare(run: &Run, installation: &Installation, ids: Ids, report: &mut Report) -> anyhow::Result<f64> {
    let work = format!("1,000,000 rows with {}", if ids == Ids::InOrder { "ids in order" } else { "scattered ids" });
    run.machine_lock.run_alone(&format!("distributing {work}"))?;
    let (file, insert) =
        (csv(ROWS, ids)?, include_str!("insert_coupons.sql").replace("{stride}", &ids.stride().to_string()));
    let round = async |contender| {
        let template = fresh_template(installation).await?;
        match contender {
            Contender::BareInsert => installation.seconds_to_run(&insert, &template, ROWS).await,
            Contender::Couponry => distribute(installation, &template, file.clone(), ROWS).await,
        }
    };
    let [bare, own] = run.rounds.fewest().alternate([Contender::BareInsert, Contender::Couponry], round).await?;
    let seconds = |round: &f64| *round;
    report.ratio(&format!("{work}, to a bare insert"), own.ratio_to(&bare, seconds), Bound::AtMost(1.6));
    let times = format!("{:.1} s; {:.1} s", own.median(seconds), bare.median(seconds));
    eprintln!("{work}; the bare insert: {times}");
    report.figure(&format!("{work}; the bare insert"), times);
    Ok(own.median(seconds))
}

/// Also sends a small file for the same template as soon as the large one is running.
async fn measure_largest(installation: &Installation, report: &mut Report) -> anyhow::Result<f64> {
    let (template, file) = (fresh_template(installation).await?, csv(MOST_ROWS, Ids::InOrder)?);
    let began = Instant::now();
    let path = upload(installation, &template, file).await;
    let small = (0..100).fold("customer_id\n".to_owned(), |file, n| file + &format!("late-{n}\n"));
    let small = distribute(installation, &template, small.into_bytes(), 100).await?;
    installation.completion(&path, "granted", MOST_ROWS).await?;
    let seconds = began.elapsed().as_secs_f64();
    installation.wait_until_idle().await;

    let is_met = small <= SMALL_FILE_TARGET_SECONDS;
    report.target("100 rows, started behind 10,000,000", format!("{small:.1} s"), "≤ 10 s", is_met);
    report.figure(
        "10,000,000 rows; until their last event",
        format!("{seconds:.0} s; {:.0} s", began.elapsed().as_secs_f64()),
    );
    Ok(seconds)
}

/// On an admin process of its own, whose peak is this file's alone. The ids are text, which is what takes the memory.
async fn measure_xlsx(installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let mut workbook = rust_xlsxwriter::Workbook::new();
    let sheet = workbook.add_worksheet().write(0, 0, "customer_id")?;
    for row in 1..=ROWS {
        sheet.write(row.try_into()?, 0, customer(row))?;
    }
    let process = installation.app.backing.spawn("couponry-admin").await;
    let admin = process.client("admin").with_key(testkit::app::OPERATOR_KEY);
    let template = admin.template(json!({"stock": null})).await;
    let accepted = admin.upload(&template, workbook.save_to_buffer()?).query("dry_run", "true").await.is(202);
    anyhow::ensure!(accepted["rows"] == ROWS, "rows are missing: {accepted}");
    report.figure(
        "admin's peak memory, xlsx of 1,000,000 rows",
        format!("{:.0} MB", peak_memory_bytes(process.pid())? / 1e6),
    );
    Ok(())
}

pub fn report_memory(installation: &Installation, report: &mut Report, work: &str) -> anyhow::Result<()> {
    let peaks = peaks_in_mb(installation)?;
    let measured = peaks.iter().map(|peak| format!("{peak:.0}")).collect::<Vec<_>>().join(", ") + " MB";
    let what = format!("peak memory of admin, engine and distribution, {work}");
    report.target(&what, measured, "< 250 MB", peaks.iter().all(|peak| *peak < MEMORY_TARGET_MB));
    Ok(())
}

/// The sum of the processes' peaks in MB, once a new installation has granted a million rows and sent their events.
pub async fn memory_for_a_million_rows(installation: Installation) -> anyhow::Result<f64> {
    distribute(&installation, &fresh_template(&installation).await?, csv(ROWS, Ids::InOrder)?, ROWS).await?;
    installation.wait_until_idle().await;
    Ok(peaks_in_mb(&installation)?.iter().sum())
}

fn peaks_in_mb(installation: &Installation) -> anyhow::Result<Vec<f64>> {
    installation.app.processes.iter().map(|process| Ok(peak_memory_bytes(process.pid())? / 1e6)).collect()
}

/// With the default limit of one for each customer, so that every row is checked against it.
async fn fresh_template(installation: &Installation) -> anyhow::Result<String> {
    installation.empty("coupons").await?;
    Ok(installation.app.admin.template(json!({"stock": null})).await)
}

fn customer(row: usize) -> String {
    format!("c{row:09}")
}

fn csv(rows: usize, ids: Ids) -> anyhow::Result<Vec<u8>> {
    let mut file = "customer_id,segment\n".to_owned();
    (1..=rows).try_for_each(|row| writeln!(file, "{},spring", customer(row * ids.stride() % 1_000_000_000)))?;
    Ok(file.into_bytes())
}

/// Gives the distribution's path.
async fn upload(installation: &Installation, template: &str, file: Vec<u8>) -> String {
    format!("/admin/v1/distributions/{}", id_of(&installation.app.admin.upload(template, file).await.is(202)))
}

async fn distribute(installation: &Installation, template: &str, file: Vec<u8>, rows: usize) -> anyhow::Result<f64> {
    let began = Instant::now();
    installation.completion(&upload(installation, template, file).await, "granted", rows).await?;
    Ok(began.elapsed().as_secs_f64())
}
