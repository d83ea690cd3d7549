//! Migrating the database, and knowing whether its upgrade has been finished.

use std::time::{Duration, Instant};

use anyhow::Context;
use backon::{ConstantBuilder, Retryable};
use domain::Refusal;
use migrations::{Goal, Migrator, Progress, SCHEMA};
use sea_orm::DbErr;

use crate::error::ServerLost;
use crate::sql::LockSpace;
use crate::{Database, Result};

/// How long a process may go on taking a finished upgrade for an unfinished one.
const ASK_AGAIN_AFTER: Duration = Duration::from_secs(1);
/// Twenty seconds. A migration goes on from where it stopped.
const WHILE_PRIMARY_IS_SOUGHT: ConstantBuilder =
    ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_max_times(80);

/// What a migration did, and what it left for `couponry migrate --finish`, by the names of the steps.
pub struct Migrated {
    pub applied: Vec<String>,
    pub left: Vec<String>,
}

/// What a process last learnt of the upgrade.
#[derive(Clone, Copy)]
pub(crate) enum UpgradeState {
    Unknown,
    UnfinishedAt(Instant),
    Finished,
}

impl Database {
    /// Whether the earlier version is shut out, and the schema complete. Once it is, the answer costs no query.
    pub async fn upgrade_is_finished(&self) -> Result<bool> {
        let known = *self.shared.upgrade.lock();
        match known {
            UpgradeState::Finished => return Ok(true),
            UpgradeState::UnfinishedAt(then) if then.elapsed() < ASK_AGAIN_AFTER => return Ok(false),
            _ => {}
        }
        let progress = Progress::read(self, SCHEMA).await.map_err(|error| match error {
            migrations::Error::Database(error) => error,
            error => DbErr::Migration(error.to_string()),
        })?;
        self.note_progress(&progress);
        Ok(progress.is_finished())
    }

    /// For whatever the earlier version would get wrong.
    pub async fn require_finished_upgrade(&self) -> Result<()> {
        if self.upgrade_is_finished().await? { Ok(()) } else { Err(Refusal::UpgradeUnfinished.into()) }
    }

    pub(crate) async fn migrate(&self, goal: Goal) -> anyhow::Result<Migrated> {
        let migrate = async || {
            let (pools, lock_key) = (self.pools(), LockSpace::Migrations.key(&[]));
            let migrator =
                Migrator { db: &pools.writers, is_behind_pooler: pools.is_behind_pooler, schema: SCHEMA, lock_key };
            Ok(migrator.migrate(goal).await?)
        };
        let attempts = (|| self.while_server_answers(migrate())).retry(WHILE_PRIMARY_IS_SOUGHT);
        let outcome = attempts.when(|error| error.is::<ServerLost>() && self.follows_primary()).await;
        let (applied, progress) = outcome.context("cannot migrate the database")?;
        self.note_progress(&progress);
        Ok(Migrated { applied, left: progress.left().map(String::from).collect() })
    }

    fn note_progress(&self, progress: &Progress) {
        let mut known = self.shared.upgrade.lock();
        // A slow reading must not undo what a later one has found.
        if !matches!(*known, UpgradeState::Finished) {
            *known = if progress.is_finished() {
                UpgradeState::Finished
            } else {
                UpgradeState::UnfinishedAt(Instant::now())
            };
        }
    }
}
