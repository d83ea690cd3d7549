//! Recounts every counter from the rows behind it, on one snapshot, while the services run.

mod limits;

use db::sql;
use sea_orm::{ConnectionTrait, DbErr, EntityTrait, PaginatorTrait};

use crate::offers::tables::{coupon, template};
use crate::orders::ledger;
use crate::reporting::results;
pub use crate::reporting::results::Difference;
use crate::{Database, Reader, Result};

pub struct Check {
    /// What it compares.
    pub name: &'static str,
    method: Method,
}

enum Method {
    /// Gives an `id`, what is `stored` and what was `counted`; the two must be equal. Its `$1`, if it has one, is
    /// the id of the first ledger entry that the results do not have yet.
    Query(&'static str),
    RecountLimits,
    RecountResults,
}

const fn check(name: &'static str, query: &'static str) -> Check {
    Check { name, method: Method::Query(query) }
}

const CHECKS: [Check; 26] = [
    check("template: `issued`, against its coupons", include_str!("issued.sql")),
    check("template: `issued`, against its figures by day", include_str!("issued_by_day.sql")),
    check("template: `per_customer_limit`, against the most that one customer has", include_str!("customer_limit.sql")),
    Check {
        name: "campaign: a limit for each customer, against the most that a customer or an identity has",
        method: Method::RecountLimits,
    },
    check("template: `budget_used`, against its holds and its ledger", include_str!("budget.sql")),
    check("automatic template: that it has left no coupon to be spent again", include_str!("automatic.sql")),
    check("redemption: its discounts less refunds, against its ledger entries", include_str!("ledger.sql")),
    check("redemption: that none is missing, against the uses of templates", include_str!("uses.sql")),
    check("redemption: `amendments`, against those that are kept", include_str!("amendments.sql")),
    check("coupon: that no other has its code", include_str!("own_codes.sql")),
    check("coupon: whether it is held, against the holds on it", include_str!("held.sql")),
    check("coupon: whether it is redeemed, against the orders that have spent it", include_str!("redeemed.sql")),
    check("coupon: that its customer is no guest who was merged", include_str!("former_ids.sql")),
    check("code: its uses, against its coupons", include_str!("codes.sql")),
    check("code: `max_uses`, against its uses", include_str!("code_caps.sql")),
    check("code import: `rows`, against what became of them", include_str!("code_imports.sql")),
    check("revoked code: that none is left, against its unused coupons", include_str!("code_revocations.sql")),
    check("distribution: `granted`, against its coupons", include_str!("distributions.sql")),
    check("template: its count of likes, against its likes", include_str!("likes.sql")),
    check("check-in reward: that its customer has its coupon", include_str!("rewards.sql")),
    check(
        "coupon of an automation: that it is one reward's, and is gone if that was cancelled",
        include_str!("reward_coupons.sql"),
    ),
    check("automation: that no order or event has two rewards", include_str!("reward_causes.sql")),
    check("control group: that no order counts twice", include_str!("experiment_orders.sql")),
    check("event log: its length, against its entries", include_str!("event_log.sql")),
    check("template: the discount in its results, against the ledger", include_str!("results.sql")),
    Check { name: "template: its results, against its orders and refunds", method: Method::RecountResults },
];

/// On one server, unique keys see to these.
const CHECKS_OF_SHARDS: [Check; 2] = [
    check("template: that no grant has two coupons", include_str!("grants.sql")),
    check("redemption: whether it is noted as its order's current one", include_str!("current_orders.sql")),
];

/// Where each shard is. One that has moved since a view was opened looks empty in it.
const PLACEMENTS: &str =
    "SELECT string_agg(shardid || ':' || placementid, ',' ORDER BY placementid) FROM pg_dist_placement";
/// For one check, while shards keep moving.
const MAX_TRIES: usize = 20;

/// The database at one moment. After a shard has moved, that is a later one.
pub struct Snapshot {
    db: Database,
    sql: db::Snapshot,
    placements: Option<String>,
}

async fn placements(db: &Database) -> Result<Option<String>> {
    // On the pool itself, since this is about no table's rows.
    Ok(if db.is_sharded() { sql::rows(&db.pools().readers, PLACEMENTS, []).await?.pop() } else { None })
}

impl Snapshot {
    pub async fn take(db: &Database) -> Result<Self> {
        Ok(Self { db: db.clone(), placements: placements(db).await?, sql: db.snapshot().await? })
    }

    /// Reads again, on a new view, for as long as a shard moves meanwhile.
    async fn read<T>(self, read: impl AsyncFn(&db::Snapshot) -> Result<T>) -> Result<(Self, T)> {
        let mut snapshot = self;
        for _ in 0..MAX_TRIES {
            let outcome = read(&snapshot.sql).await;
            if placements(&snapshot.db).await? == snapshot.placements {
                return Ok((snapshot, outcome?));
            }
            let db = snapshot.db.clone();
            drop(snapshot);
            snapshot = Self::take(&db).await?;
        }
        Err(DbErr::Custom("shards are moving faster than they can be checked; wait for the rebalancing".to_owned())
            .into())
    }

    pub fn checks(&self) -> impl Iterator<Item = &'static Check> + use<> {
        CHECKS.iter().chain(if self.db.is_sharded() { &CHECKS_OF_SHARDS[..] } else { &[] })
    }

    pub async fn count_templates_and_coupons(self) -> Result<(Self, (u64, u64))> {
        self.read(async |sql| {
            Ok((template::Entity::find().count(sql).await?, coupon::Entity::find().count(sql).await?))
        })
        .await
    }

    pub async fn differences(self, check: &Check, limit: usize) -> Result<(Self, Vec<Difference>)> {
        self.read(async |sql| check.differences(sql, limit).await).await
    }
}

impl Check {
    async fn differences(&self, sql: &db::Snapshot, limit: usize) -> Result<Vec<Difference>> {
        let query = match self.method {
            Method::Query(query) => query,
            Method::RecountLimits => return limits::differences(sql, limit).await,
            Method::RecountResults => return results::differences(sql, limit).await,
        };
        let until = ledger::first_id_at(results::roll_up::added_until(sql).await?);
        let values = query.contains("$1").then(|| until.into());
        let text = format!("SELECT * FROM ({query}) AS compared WHERE stored <> counted LIMIT {limit}");
        let mut differences = Vec::new();
        for row in sql.query_all_raw(sql::statement(sql, &text, values)).await? {
            let (id, stored, counted) = row.try_get_many("", &["id", "stored", "counted"].map(String::from))?;
            differences.push(Difference { id, stored, counted });
        }
        Ok(differences)
    }
}
