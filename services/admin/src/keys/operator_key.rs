//! The operator keys that no request makes. There is no default secret.

use std::io::Write;

use anyhow::{Context, ensure};
use auth::Caller;
use auth::keys::{hash_secret, new_secret};
use domain::id::KeyId;
use domain::identity::key::Role;
use secrecy::ExposeSecret;
use serde_json::json;
use service_kit::Settings;
use store::Database;
use store::identity::keys;
use store::identity::keys::KeyDraft;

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
pub async fn add_operator_key(db: &Database, name: &str) -> store::Result<(KeyId, String)> {
    let secret = new_secret(Role::Operator);
    let draft = &KeyDraft { made_at_start: false, ..draft_made_at_start(name, &secret) };
    let add = |txn| async move {
        let key = keys::insert(&txn, draft).await?;
        let (id, new_key) = (key.id, Caller::from(key));
        let details = json!({"role": Role::Operator, "name": name});
        Action::new("key.created", id, None).record(&txn, &new_key, &details).await?;
        Ok(id)
    };
    Ok((db.write(add).await?, secret))
}

fn draft_made_at_start<'a>(name: &'a str, secret: &str) -> KeyDraft<'a> {
    let secret_hash = hash_secret(secret.as_bytes());
    KeyDraft {
        role: Role::Operator,
        shop_id: None,
        name: Some(name),
        secret_hash,
        expires_at: None,
        made_at_start: true,
    }
}

async fn make_if_missing(db: &Database) -> store::Result<Option<String>> {
    db.write(|txn| async move {
        keys::lock_operator_keys(&txn).await?;
        if keys::has_lasting_operator_key(&txn).await? {
            return Ok(None);
        }
        let secret = new_secret(Role::Operator);
        keys::insert(&txn, &draft_made_at_start("First start", &secret)).await?;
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
    let draft = &draft_made_at_start("From the settings", secret);
    let register = |txn| async move {
        keys::lock_operator_keys(&txn).await?;
        if let Some(known) = keys::find_by_secret(&txn, draft.secret_hash).await? {
            return Ok(!known.is_revoked && known.role == Some(Role::Operator));
        }
        let replaced = keys::live_operator_key_made_at_start(&txn).await?;
        let new_key = Caller::from(keys::insert(&txn, draft).await?);
        if let Some(old_id) = replaced {
            keys::mark_revoked(&txn, old_id).await?;
            Action::new("key.replaced", old_id, None).record(&txn, &new_key, &()).await?;
        }
        Ok(true)
    };
    if !db.write(register).await? {
        tracing::warn!("operator_key was revoked, or is another role's key, and is ignored; set it to a new secret");
    }
    Ok(())
}
