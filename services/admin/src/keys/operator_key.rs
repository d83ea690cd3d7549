//! The operator keys that no request makes. There is no default secret.

use std::io::Write;

use anyhow::{Context, ensure};
use auth::Caller;
use auth::keys::{Role, new_secret};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use secrecy::ExposeSecret;
use serde_json::json;
use service_kit::Settings;
use store::Database;
use store::sql::{self, LockSpace};
use store::tables::api_key::{Column, Entity, Model};
use uuid::Uuid;

use super::{live_operator_keys, mark_revoked, new_row};
use crate::audit::Action;

const ADVISED_LENGTH: usize = 24;

/// Registers the key in the settings or, if there is none there or in the database, makes one and prints it.
pub async fn ensure_operator_key(db: &Database, settings: &Settings) -> anyhow::Result<()> {
    match &settings.operator_key {
        Some(secret) => register(db, secret.expose_secret().trim()).await,
        None => {
            let Some(secret) = make_if_missing(db).await? else { return Ok(()) };
            writeln!(
                std::io::stdout(),
                "The operator key is shown only this once; keep it safe:\n  export KEY={secret}\n"
            )
            .context("cannot print the new operator key; set operator_key instead")
        }
    }
}

/// Gives whoever can open the database a new operator key: its id and its secret.
pub async fn add_operator_key(db: &Database, name: &str) -> store::Result<(Uuid, String)> {
    let secret = new_secret(Role::Operator);
    let row = &Model { name: Some(name.to_owned()), ..new_row(Role::Operator, &secret) };
    let add = |txn| async move {
        sql::insert(&txn, [row.clone()]).await?;
        let by = Caller { key_id: row.id, role: Role::Operator, shop_id: None };
        Action::new("key.created", row.id, None).record(&txn, &by, &json!({"role": Role::Operator, "name": name})).await
    };
    db.write(add).await?;
    Ok((row.id, secret))
}

async fn make_if_missing(db: &Database) -> store::Result<Option<String>> {
    db.write(|txn| async move {
        sql::lock(&txn, LockSpace::OperatorKeys, &[]).await?;
        if live_operator_keys().one(&txn).await?.is_some() {
            return Ok(None);
        }
        let secret = new_secret(Role::Operator);
        sql::insert(
            &txn,
            [Model { name: Some("First start".to_owned()), made_at_start: true, ..new_row(Role::Operator, &secret) }],
        )
        .await?;
        Ok(Some(secret))
    })
    .await
}

/// A new value of the setting revokes the one before, or the key of the first start, which may sit in a log.
/// A revoked key stays revoked, whatever the setting says.
async fn register(db: &Database, secret: &str) -> anyhow::Result<()> {
    ensure!(
        !secret.is_empty() && secret.bytes().all(|b| b.is_ascii_graphic()),
        "operator_key must be ASCII with no spaces"
    );
    if secret.len() < ADVISED_LENGTH {
        tracing::warn!("operator_key is short enough to guess; use {ADVISED_LENGTH} or more random characters");
    }
    let new =
        &Model { name: Some("From the settings".to_owned()), made_at_start: true, ..new_row(Role::Operator, secret) };
    let register = |txn| async move {
        sql::lock(&txn, LockSpace::OperatorKeys, &[]).await?;
        if let Some(known) = Entity::find().filter(Column::SecretHash.eq(new.secret_hash.clone())).one(&txn).await? {
            return Ok(known.revoked_at.is_none() && known.role == new.role);
        }
        let replaced = live_operator_keys().filter(Column::MadeAtStart.eq(true)).one(&txn).await?;
        sql::insert(&txn, [new.clone()]).await?;
        if let Some(old) = replaced {
            mark_revoked(&txn, old.id).await?;
            let by = Caller { key_id: new.id, role: Role::Operator, shop_id: None };
            Action::new("key.replaced", old.id, None).record(&txn, &by, &()).await?;
        }
        Ok(true)
    };
    if !db.write(register).await? {
        tracing::warn!("operator_key was revoked, or is another role's key, and is ignored; set it to a new secret");
    }
    Ok(())
}
