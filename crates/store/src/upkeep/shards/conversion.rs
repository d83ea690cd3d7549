//! Turns a database on one server into a sharded one. Each step is a transaction, and what is left to do is read from the
//! catalogue, so a conversion that was cut short goes on where it stopped.

use std::num::NonZeroU32;
use std::time::Duration;

use anyhow::{Context, ensure};
use backon::{ConstantBuilder, Retryable};
use db::shards::layout::Layout;
use db::shards::placement::Placed;
use db::{Purpose, lift_timeouts, sql};
use sea_orm::ConnectionTrait;

use super::obstacles;
use crate::placement::PLACED;
use crate::{Config, Database, locks};

const HAS_CITUS: &str = "SELECT true FROM pg_extension WHERE extname = 'citus'";
const WORKERS: &str = "SELECT nodename || ':' || nodeport FROM pg_dist_node \
                       WHERE isactive AND noderole = 'primary' AND groupid > 0 AND shouldhaveshards ORDER BY 1";
const SPREAD: &str = "SELECT logicalrelid::text FROM pg_dist_partition WHERE partmethod = 'h'";
const SHARD_COUNT: &str = "SELECT count(*) FROM pg_dist_shard WHERE logicalrelid = to_regclass('coupons')";
const RECOVERY_MS: &str = "SELECT setting::bigint FROM pg_settings WHERE name = 'citus.recover_2pc_interval'";
const COMMITS_OF_WORKERS: &str =
    "SELECT nodename || ':' || nodeport, success, result FROM run_command_on_workers('SHOW synchronous_commit')";
const OTHER_PROCESSES: &str = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() \
                               AND application_name = current_setting('application_name') AND pid <> pg_backend_pid()";
const NOTE_CURRENT_ORDERS: &str = "INSERT INTO current_orders SELECT order_id, id, made_by FROM redemptions \
     WHERE status IN ('held', 'expired', 'confirmed')";

/// A connection that has just been closed is listed for a moment more.
const WHILE_CONNECTIONS_END: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(100)).with_max_times(20);
const LONGEST_RECOVERY_MS: i64 = 5000;

pub struct Conversion {
    db: Database,
    /// The tables that are still to be spread.
    pub left: Vec<&'static Placed>,
    /// Tables that are not Couponry's. They stay where they are.
    pub unknown_tables: Vec<String>,
    pub workers: Vec<String>,
    pub shards: i64,
    /// What must be put right first.
    pub obstacles: Vec<String>,
}

impl Conversion {
    /// It changes nothing. `shards` only counts if no table has been spread yet.
    pub async fn plan(config: &Config, shards: u16) -> anyhow::Result<Self> {
        let config = Config { max_connections: NonZeroU32::MIN, ..config.clone() };
        let db = Database::connect_in_any_layout(&config, Purpose::Command).await?;
        ensure!(sql::is_postgres(&db), "only PostgreSQL can be sharded; go there first with couponry move");
        db.require_migrated().await?;
        let mut plan = Self {
            left: PLACED.iter().collect(),
            unknown_tables: obstacles::unknown_tables(&db).await?,
            workers: Vec::new(),
            shards: shards.into(),
            obstacles: obstacles::unplaceable_keys(&db).await?,
            db,
        };
        if plan.db.pools().is_behind_pooler {
            plan.obstacles
                .push("a pooler hides whether Couponry has stopped; give this command a direct connection".into());
        }
        if sql::rows::<bool>(&plan.db, HAS_CITUS, []).await?.is_empty() {
            plan.obstacles
                .push("this database lacks the extension citus; run CREATE EXTENSION citus on every node".into());
        } else {
            plan.db.clone().while_server_answers(plan.read_cluster()).await?;
        }
        Ok(plan)
    }

    async fn read_cluster(&mut self) -> anyhow::Result<()> {
        // On the pool itself, since a query that names a table would wait on its shards.
        let sql = &self.db.pools().readers;
        let spread: Vec<String> = sql::rows(sql, SPREAD, []).await?;
        self.left.retain(|placed| !spread.iter().any(|table| table == placed.table));
        self.shards = sql::rows(sql, SHARD_COUNT, []).await?.pop().filter(|count| *count > 0).unwrap_or(self.shards);
        self.workers = sql::rows(sql, WORKERS, []).await?;
        if self.workers.is_empty() {
            self.obstacles.push("the coordinator has no workers; add them with citus_add_node".into());
        }
        if !sql::rows::<i64>(sql, RECOVERY_MS, []).await?.iter().all(|ms| (1..=LONGEST_RECOVERY_MS).contains(ms)) {
            let advice =
                "set citus.recover_2pc_interval to 5s or less: after a worker's crash, requests fail for that long";
            self.obstacles.push(advice.into());
        }
        for (worker, has_answered, answer) in sql::rows::<(String, bool, String)>(sql, COMMITS_OF_WORKERS, []).await? {
            if !has_answered {
                let advice = "see that it runs and has this database, and that the coordinator's .pgpass has this role's password";
                self.obstacles.push(format!("the coordinator cannot sign in to the worker {worker}; {advice}"));
            } else if answer == "off" {
                self.obstacles.push(format!("the worker {worker} could lose commits; turn its synchronous_commit on"));
            }
        }
        Ok(())
    }

    pub fn is_finished(&self) -> bool {
        self.db.layout() == Layout::Sharded && self.left.is_empty()
    }

    /// `report` is given each table once it is spread.
    pub async fn carry_out(self, mut report: impl FnMut(&str)) -> anyhow::Result<()> {
        ensure!(self.obstacles.is_empty(), "{}", self.obstacles.join("; "));
        self.require_no_other_process().await?;
        let is_new = self.db.layout() == Layout::OneServer;
        self.run(if is_new { include_str!("begin.sql") } else { "UPDATE sharding SET is_finished = false" }).await?;
        // None can start from now on, but one may have just now.
        self.require_no_other_process().await?;
        for placed in &self.left {
            self.run(&self.spreading(placed)).await.with_context(|| format!("cannot spread {}", placed.table))?;
            report(placed.table);
        }
        // Citus leaves the coordinator's copy of the rows, unseen.
        for Placed { table, .. } in &PLACED {
            self.run(&format!("SELECT truncate_local_data_after_distributing_table('{table}'); ANALYZE {table}"))
                .await?;
        }
        self.run("UPDATE sharding SET is_finished = true").await
    }

    fn spreading(&self, Placed { table, column, widened_keys, dropped_keys }: &Placed) -> String {
        let mut statements = vec![format!("SET LOCAL citus.shard_count = {}", self.shards)];
        statements.extend((*table == "current_orders").then(|| NOTE_CURRENT_ORDERS.to_owned()));
        // The coordinator goes on refusing an earlier version's commits.
        statements.push(format!("DROP TRIGGER IF EXISTS refuse_earlier_version ON {table}"));
        statements.extend(dropped_keys.iter().map(|key| format!("ALTER TABLE {table} DROP CONSTRAINT {key}")));
        statements.extend(widened_keys.iter().map(|key| key.sql.to_owned()));
        statements.push(format!("SELECT create_distributed_table('{table}', '{column}')"));
        statements.join("; ")
    }

    async fn run(&self, statements: &str) -> anyhow::Result<()> {
        self.db.while_server_answers(self.run_without_time_limit(statements)).await
    }

    async fn run_without_time_limit(&self, statements: &str) -> anyhow::Result<()> {
        let txn = self.db.begin().await?;
        lift_timeouts(&txn).await?;
        // Or the server would copy on after this command was killed, and keep the next one out.
        txn.execute_unprepared("SET LOCAL client_connection_check_interval = '1s'").await?;
        sql::lock(&txn, locks::MIGRATIONS, &[]).await?;
        txn.execute_unprepared(statements).await?;
        Ok(txn.commit().await?)
    }

    /// A process learns of the shards only when it starts.
    async fn require_no_other_process(&self) -> anyhow::Result<()> {
        let check = || async {
            let others: i64 = sql::rows(&self.db, OTHER_PROCESSES, []).await?.pop().unwrap_or_default();
            ensure!(others == 0, "Couponry has {others} other connections to this database; stop its processes first");
            Ok(())
        };
        check.retry(WHILE_CONNECTIONS_END).await
    }
}
