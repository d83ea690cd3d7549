//! Replies kept under their `Idempotency-Key`, in the transaction of the change that they report.

use std::collections::HashMap;

use actix_web::http::StatusCode;
use chrono::TimeDelta;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait};
use service_kit::http::idempotency::{Idempotency, Reply};

use crate::sql::{self, LockSpace};
use crate::tables::idempotency_record::{Column, Entity, Model};
use crate::{Database, Error, Result, Txn};

/// The contract promises 24 hours; the extra one covers clocks that differ.
const KEPT_FOR: TimeDelta = TimeDelta::hours(25);

/// The records that exist for some keys.
pub struct Records(HashMap<Vec<u8>, Model>);

impl Records {
    pub async fn read(sql: &impl ConnectionTrait, requests: impl IntoIterator<Item = Idempotency>) -> Result<Self> {
        let keys: Vec<Vec<u8>> = requests.into_iter().map(|request| request.key_hash.to_vec()).collect();
        if keys.is_empty() {
            return Ok(Self(HashMap::new()));
        }
        let rows = Entity::find().filter(sql::any_of(sql, Column::KeyHash, keys)).all(sql).await?;
        Ok(Self(rows.into_iter().map(|row| (row.key_hash.clone(), row)).collect()))
    }

    /// `None` if the key is new; otherwise the first reply, or the refusal of a different request.
    pub fn replay(&self, request: &Idempotency) -> Option<Result<Reply>> {
        let record = self.0.get(request.key_hash.as_slice())?;
        if record.request_hash != request.request_hash {
            return Some(Err(Error::IdempotencyKeyReused));
        }
        let status = u16::try_from(record.status).ok().and_then(|status| StatusCode::from_u16(status).ok());
        Some(Ok(Reply { status: status.unwrap_or_default(), body: record.body.clone(), body_for_repeats: None }))
    }
}

pub async fn remember(txn: &Txn, replies: &[(Idempotency, &Reply)]) -> Result<()> {
    let created_at = crate::now();
    let rows = replies.iter().map(|(request, reply)| Model {
        key_hash: request.key_hash.to_vec(),
        request_hash: request.request_hash.to_vec(),
        status: reply.status.as_u16().into(),
        body: reply.body_for_repeats.as_ref().unwrap_or(&reply.body).clone(),
        created_at,
    });
    let rows: Vec<Model> = rows.collect();
    if rows.is_empty() || !sql::is_postgres(txn) {
        return Ok(sql::insert(txn, rows).await?);
    }
    let (key_hashes, request_hashes, statuses, bodies): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
        rows.into_iter().map(|row| (row.key_hash, row.request_hash, row.status, row.body)).collect();
    let values = [key_hashes.into(), request_hashes.into(), statuses.into(), bodies.into(), created_at.into()];
    txn.execute_raw(sql::statement(txn, include_str!("remember_replies.postgres.sql"), values)).await?;
    Ok(())
}

impl Database {
    /// [`Database::write`], unless the request is a repeat: that gets the first reply, and `work` does not run.
    pub async fn write_once<Work>(&self, request: Option<Idempotency>, work: impl Fn(Txn) -> Work) -> Result<Reply>
    where
        Work: Future<Output = Result<Reply>>,
    {
        let Some(request) = request else { return self.write(work).await };
        let work = &work;
        self.write(|txn| async move {
            // A repeat that overlaps the first try waits for it here, instead of being refused by its effects.
            sql::lock(&txn, LockSpace::IdempotencyKey, &request.key_hash).await?;
            if let Some(first) = Records::read(&txn, [request]).await?.replay(&request) {
                return first;
            }
            let reply = work(txn.share()).await?;
            remember(&txn, &[(request, &reply)]).await?;
            Ok(reply)
        })
        .await
    }
}

/// Deletes up to `limit` records that are past their time, and says how many.
pub async fn clear_old(db: &Database, limit: u64) -> Result<u64> {
    let old = Entity::find().filter(Column::CreatedAt.lt(crate::now() - KEPT_FOR)).order_by_asc(Column::CreatedAt);
    let keys = &old.select_only().column(Column::KeyHash).limit(limit).into_query();
    db.write(|txn| async move {
        Ok(Entity::delete_many().filter(Column::KeyHash.in_subquery(keys.clone())).exec(&txn).await?.rows_affected)
    })
    .await
}
