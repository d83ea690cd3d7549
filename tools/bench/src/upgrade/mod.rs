//! How long an upgrade from 0.2.0 keeps a large shop from selling.

use std::path::Path;
use std::time::{Duration, Instant};

use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{App, Backing, Tier};

use crate::Run;
use crate::report::{Report, grouped};

const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../crates/couponry/tests/fixtures/0.2.0");
const COUPONS: u64 = 1_000_000;
/// Each has five ledger entries, which are numbered from the same range as the coupons.
const ORDERS: u64 = COUPONS / 10;
const LONGEST_STOP: Duration = Duration::from_secs(30);

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Upgrade");
    let tiers = [
        (Tier::Cluster, "PostgreSQL", "postgres.sql", "CAST(lpad(to_hex(n), 32, '0') AS uuid)"),
        (Tier::Embedded, "SQLite", "sqlite.db", "CAST(printf('%016d', n) AS blob)"),
    ];
    for (tier, database, file, id_of_n) in tiers {
        run.machine_lock.share("Filling a database of 0.2.0")?;
        let backing = Backing::restored(tier, &Path::new(FIXTURE).join(file)).await;
        let copies = include_str!("copies.sql")
            .replace("{coupons}", &COUPONS.to_string())
            .replace("{orders}", &ORDERS.to_string())
            .replace("{id_of_n}", id_of_n);
        let sql = backing.sql().await;
        sql.execute_unprepared(&copies).await?;
        sql.close().await?;

        run.machine_lock.run_alone("Timing the upgrade")?;
        let stop = time_until_first_sale(backing).await;
        let (coupons, orders) = (grouped(COUPONS as f64), grouped(ORDERS as f64));
        report.target(
            &format!(
                "from the upgrade's start to the first sale, with {coupons} coupons and {orders} orders on {database}"
            ),
            format!("{:.1} s", stop.as_secs_f64()),
            &format!("< {} s", LONGEST_STOP.as_secs()),
            stop < LONGEST_STOP,
        );
    }
    Ok(report)
}

async fn time_until_first_sale(backing: Backing) -> Duration {
    let began = Instant::now();
    backing.output(&["migrate"]).await;
    let app = App::start_on(backing).await;
    app.engine.buy("first", "newcomer", json!({"codes": ["WELCOME"]})).await;
    began.elapsed()
}
