//! `couponry verify`: recounts every counter, and prints the differences.

use std::process::ExitCode;

use store::upkeep::verify::{Difference, Snapshot};
use store::{Config, Database};

const MAX_DIFFERENCES_SHOWN: usize = 100;

pub async fn verify(config: &Config) -> anyhow::Result<ExitCode> {
    // A view of shards takes two connections.
    let config = Config { max_connections: config.max_connections.saturating_add(1), ..config.clone() };
    let db = Database::open_existing(&config).await?;
    db.while_server_answers(run_checks(&db)).await
}

async fn run_checks(db: &Database) -> anyhow::Result<ExitCode> {
    let snapshot = Snapshot::take(db).await?;
    // An empty database passes every check, so say what is being checked.
    let (mut snapshot, (templates, coupons)) = snapshot.count_templates_and_coupons().await?;
    crate::print(&format!("Templates: {templates}. Coupons: {coupons}.\n"))?;
    let mut is_sound = true;
    for check in snapshot.checks() {
        let differences;
        (snapshot, differences) = snapshot.differences(check, MAX_DIFFERENCES_SHOWN).await?;
        is_sound &= differences.is_empty();
        crate::print(&format!("{:<9}{}\n", if differences.is_empty() { "ok" } else { "DIFFERS" }, check.name))?;
        for Difference { id, stored, counted } in differences {
            let id = id.map(|id| format!("{id}: ")).unwrap_or_default();
            crate::print(&format!("         {id}stored {stored}, counted {counted}\n"))?;
        }
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
