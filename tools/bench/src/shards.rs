//! What Citus costs beside one PostgreSQL, and how evenly its workers share the rows and the statements.

use serde_json::json;
use testkit::app::{Backing, PrivateServer, Tier, citus, query};

use crate::claims::claimants::Claimants;
use crate::installation::Installation;
use crate::load::{self, Post, Sample};
use crate::orders::batch::{Batch, Kind};
use crate::report::{Report, grouped};
use crate::{Run, cart, templates};

const SHARDS: u16 = 32;
const CONNECTIONS: usize = 64;
const CUSTOMERS: usize = 2000;
const ORDERS_FOR_A_SECOND: f64 = 500.0;
const NAMES: [&str; 3] = ["one PostgreSQL", "2 workers", "4 workers"];

const ROWS_BY_WORKER: &str = "SELECT sum(result::float8) FROM pg_dist_partition, \
    run_command_on_shards(logicalrelid, 'SELECT count(*) FROM %s') JOIN pg_dist_placement USING (shardid) \
    GROUP BY groupid ORDER BY groupid";
const STATEMENTS: &str = "SELECT sum(calls)::float8 FROM pg_stat_statements WHERE query ~ '[a-z]_[0-9]{6}'";
const BYTES_A_ROW: &str = "SELECT pg_total_relation_size('{table}')::float8 / count(*) FROM {table}";

#[derive(Clone, Copy)]
enum Work {
    Wallets,
    Quotes,
    Claims,
    Orders(Kind),
    LoneOrder,
}

struct Sharded {
    installation: Installation,
    workers: Vec<PrivateServer>,
    coordinator: PrivateServer,
}

impl Sharded {
    async fn start(workers: usize) -> anyhow::Result<Self> {
        let (coordinator, workers) = citus::start_private(workers, SHARDS).await;
        coordinator.execute("CREATE EXTENSION pg_stat_statements").await;
        let installation = Installation::start(Tier::Cluster, &[("DATABASE__URL", &coordinator.address)]).await?;
        Ok(Self { installation, workers, coordinator })
    }

    async fn statements_by_worker(&self) -> Vec<f64> {
        let mut counts = Vec::new();
        for worker in &self.workers {
            counts.extend(query::<f64>(&worker.address, STATEMENTS).await);
        }
        counts
    }
}

fn shares(amounts: &[f64]) -> String {
    let total: f64 = amounts.iter().sum();
    let shares: Vec<String> = amounts.iter().map(|amount| format!("{:.1}%", 100.0 * amount / total)).collect();
    format!("{} of {}", shares.join(", "), grouped(total))
}

pub async fn measure(run: &Run) -> anyhow::Result<Report> {
    let mut report = Report::new("Shards");
    run.machine_lock.run_alone("Timing Citus")?;
    let plain = Installation::start_on(Backing::without_tables(Tier::Cluster).await).await?;
    let (two, four) = (Sharded::start(2).await?, Sharded::start(4).await?);
    let all = [&plain, &two.installation, &four.installation];
    for installation in all {
        fill_wallets(installation).await?;
    }
    for (name, work) in [
        ("wallets", Work::Wallets),
        ("quotes", Work::Quotes),
        ("winning claims", Work::Claims),
        ("orders with distinct coupons", Work::Orders(Kind::Coupons)),
        ("orders with one shared code", Work::Orders(Kind::Code)),
        ("a lone order", Work::LoneOrder),
    ] {
        let series = run.rounds.alternate(all, async |at| round(run, at, work).await).await?;
        report.rates(name, &Vec::from_iter(NAMES.into_iter().zip(&series)));
        let [on_two, on_four] = [1, 2].map(|place| series[place].rate_to(&series[0]));
        report.figure(&format!("{name}, 2 and 4 workers to one PostgreSQL"), format!("{on_two:.2}×, {on_four:.2}×"));
    }
    for (name, sharded) in NAMES[1..].iter().zip([&two, &four]) {
        sharded.installation.app.verify().await;
        report.figure(
            &format!("{name}, shares of the rows"),
            shares(&query(&sharded.coordinator.address, ROWS_BY_WORKER).await),
        );
        report.figure(&format!("{name}, shares of the statements"), shares(&sharded.statements_by_worker().await));
    }
    for table in ["coupons", "redemptions", "redemption_coupons", "redemption_shops", "ledger_entries"] {
        let bytes: f64 = query(plain.app.backing.get("DATABASE__URL"), &BYTES_A_ROW.replace("{table}", table)).await[0];
        report.figure(&format!("bytes for a row of {table}, with its indexes"), grouped(bytes));
    }
    Ok(report)
}

async fn fill_wallets(installation: &Installation) -> anyhow::Result<()> {
    let admin = &installation.app.admin;
    let file: String = (0..CUSTOMERS).map(|number| format!("c{number}\n")).collect();
    for _ in 0..5 {
        let template = templates::create(admin, json!({})).await?.to_string();
        admin.distribute(admin.upload(&template, format!("customer_id\n{file}"))).await;
    }
    installation.wait_until_idle().await;
    Ok(())
}

async fn round(run: &Run, at: &Installation, work: Work) -> anyhow::Result<Sample> {
    let (length, api_key, cart) = (run.rounds.length(), at.checkout_key.as_str(), cart::of(3));
    let orders = (ORDERS_FOR_A_SECOND * run.rounds.duration().as_secs_f64()) as usize;
    let customer = || format!("c{}", rand::random_range(0..CUSTOMERS));
    let sample = match work {
        Work::Wallets => {
            let read = async |connection: &mut load::Connection, _| {
                connection.get_with_key(&format!("/v1/customers/{}/coupons", customer()), api_key, 200).await.map(drop)
            };
            load::run(at.engine, CONNECTIONS, length, read).await?
        }
        Work::Quotes => {
            let quote = async |connection: &mut load::Connection, _| {
                let body = &json!({"customer_id": customer(), "cart": cart}).to_string();
                connection.post(Post { path: "/v1/quotes", api_key, idempotency_key: None, body }, 200).await.map(drop)
            };
            load::run(at.engine, CONNECTIONS, length, quote).await?
        }
        Work::Claims => Claimants::at(at).win(at, length).await?,
        Work::Orders(kind) => Batch::prepare(at, kind, orders).await?.buy_all(CONNECTIONS).await?,
        Work::LoneOrder => Batch::prepare(at, Kind::Coupons, orders / 20).await?.buy_all(1).await?,
    };
    at.wait_until_idle().await;
    at.wait_for_results().await;
    Ok(sample)
}
