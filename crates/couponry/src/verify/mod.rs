//! `couponry verify`: recounts every counter from the rows behind it, on one snapshot, while the services run.

use std::process::ExitCode;

use sea_orm::{ConnectionTrait, EntityTrait, PaginatorTrait};
use service_kit::Settings;
use store::tables::{coupon, template};
use store::{Database, sql};
use uuid::Uuid;

const MAX_DIFFERENCES_SHOWN: usize = 100;

/// What each query compares. It gives an `id`, what is `stored` and what was `counted`; the two must be equal.
const CHECKS: [(&str, &str); 9] = [
    ("template: `issued`, against its coupons", include_str!("issued.sql")),
    ("template: `issued`, against its figures by day", include_str!("issued_by_day.sql")),
    ("template: `per_customer_limit`, against the most that one customer has", include_str!("customer_limit.sql")),
    ("template: `budget_used`, against its holds and its ledger", include_str!("budget.sql")),
    ("redemption: its discounts less refunds, against its ledger entries", include_str!("ledger.sql")),
    ("coupon: whether it is held, against the holds on it", include_str!("held.sql")),
    ("coupon: whether it is redeemed, against the orders that have spent it", include_str!("redeemed.sql")),
    ("single-use code: whether it is used, against its coupons", include_str!("codes.sql")),
    ("distribution: `granted`, against its coupons", include_str!("distributions.sql")),
];

pub async fn verify(settings: &Settings) -> anyhow::Result<ExitCode> {
    let snapshot = Database::open_existing(settings).await?.snapshot().await?;
    // An empty database passes every check, so say what is being checked.
    let (templates, coupons) =
        (template::Entity::find().count(&snapshot).await?, coupon::Entity::find().count(&snapshot).await?);
    crate::print(&format!("Templates: {templates}. Coupons: {coupons}.\n"))?;
    let mut is_sound = true;
    for (name, query) in CHECKS {
        let differences =
            format!("SELECT * FROM ({query}) AS compared WHERE stored <> counted LIMIT {MAX_DIFFERENCES_SHOWN}");
        let rows = snapshot.query_all_raw(sql::statement(&snapshot, &differences, [])).await?;
        is_sound &= rows.is_empty();
        crate::print(&format!("{:<9}{name}\n", if rows.is_empty() { "ok" } else { "DIFFERS" }))?;
        for row in rows {
            let (id, stored, counted): (Uuid, i64, i64) =
                row.try_get_many("", &["id", "stored", "counted"].map(String::from))?;
            crate::print(&format!("         {id}: stored {stored}, counted {counted}\n"))?;
        }
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
