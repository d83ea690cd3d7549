//! Recounts every counter from the rows behind it, on one snapshot, while the services run.

use db::sql;
use sea_orm::{ConnectionTrait, EntityTrait, PaginatorTrait};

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
    RecountResults,
}

const fn check(name: &'static str, query: &'static str) -> Check {
    Check { name, method: Method::Query(query) }
}

const CHECKS: [Check; 19] = [
    check("template: `issued`, against its coupons", include_str!("issued.sql")),
    check("template: `issued`, against its figures by day", include_str!("issued_by_day.sql")),
    check("template: `per_customer_limit`, against the most that one customer has", include_str!("customer_limit.sql")),
    check("template: `budget_used`, against its holds and its ledger", include_str!("budget.sql")),
    check("automatic template: that it has left no coupon to be spent again", include_str!("automatic.sql")),
    check("redemption: its discounts less refunds, against its ledger entries", include_str!("ledger.sql")),
    check("redemption: that none is missing, against the uses of templates", include_str!("uses.sql")),
    check("coupon: whether it is held, against the holds on it", include_str!("held.sql")),
    check("coupon: whether it is redeemed, against the orders that have spent it", include_str!("redeemed.sql")),
    check("code: its uses, against its coupons", include_str!("codes.sql")),
    check("code: `max_uses`, against its uses", include_str!("code_caps.sql")),
    check("code import: `rows`, against what became of them", include_str!("code_imports.sql")),
    check("revoked code: that none is left, against its unused coupons", include_str!("code_revocations.sql")),
    check("distribution: `granted`, against its coupons", include_str!("distributions.sql")),
    check("template: its count of likes, against its likes", include_str!("likes.sql")),
    check("check-in reward: that its customer has its coupon", include_str!("rewards.sql")),
    check("event log: its length, against its entries", include_str!("event_log.sql")),
    check("template: the discount in its results, against the ledger", include_str!("results.sql")),
    Check { name: "template: its results, against its orders and refunds", method: Method::RecountResults },
];

/// On one server, unique keys see to these.
const CHECKS_OF_SHARDS: [Check; 2] = [
    check("template: that no grant has two coupons", include_str!("grants.sql")),
    check("redemption: whether it is noted as its order's current one", include_str!("current_orders.sql")),
];

/// The database at one moment.
pub struct Snapshot {
    sql: db::Snapshot,
    is_sharded: bool,
}

impl Snapshot {
    pub async fn take(db: &Database) -> Result<Self> {
        Ok(Self { sql: db.snapshot().await?, is_sharded: db.is_sharded() })
    }

    pub fn checks(&self) -> impl Iterator<Item = &'static Check> {
        CHECKS.iter().chain(CHECKS_OF_SHARDS.iter().filter(|_| self.is_sharded))
    }

    pub async fn count_templates(&self) -> Result<u64> {
        Ok(template::Entity::find().count(&self.sql).await?)
    }

    pub async fn count_coupons(&self) -> Result<u64> {
        Ok(coupon::Entity::find().count(&self.sql).await?)
    }

    pub async fn differences(&self, check: &Check, limit: usize) -> Result<Vec<Difference>> {
        let Method::Query(query) = check.method else { return results::differences(&self.sql, limit).await };
        let until = ledger::first_id_at(results::roll_up::added_until(&self.sql).await?);
        let values = query.contains("$1").then(|| until.into());
        let text = format!("SELECT * FROM ({query}) AS compared WHERE stored <> counted LIMIT {limit}");
        let mut differences = Vec::new();
        for row in self.sql.query_all_raw(sql::statement(&self.sql, &text, values)).await? {
            let (id, stored, counted) = row.try_get_many("", &["id", "stored", "counted"].map(String::from))?;
            differences.push(Difference { id, stored, counted });
        }
        Ok(differences)
    }
}
