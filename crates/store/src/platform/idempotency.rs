//! Outcomes kept under their idempotency key, in the transaction of the change that they report.

use std::collections::HashMap;

use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use db::sql::Writes;
use domain::Refusal;
use domain::orders::price::{Price, Unusable};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use serde::{Deserialize, Serialize};

use crate::platform::tables::idempotency_record::{Column, Entity, Model};
use crate::{Completion, Database, Error, Outcome, Reader, Result, Txn, locks};

/// The contract promises 24 hours; the extra one covers clocks that differ.
const KEPT_FOR: TimeDelta = TimeDelta::hours(25);

/// What makes a request a repeat of an earlier one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Idempotency {
    pub key_hash: [u8; 32],
    pub request_hash: [u8; 32],
}

/// The records that exist for some keys.
pub struct Records(HashMap<Vec<u8>, Model>);

impl Records {
    pub async fn read(sql: &impl Reader, requests: impl IntoIterator<Item = Idempotency>) -> Result<Self> {
        let Some(records) = Self::select(sql, requests) else { return Ok(Self::of(Vec::new())) };
        Ok(Self::of(sql::by_key(sql, records).await?))
    }

    /// `None` when there is nothing to look for.
    pub(crate) fn select(sql: &impl Reader, requests: impl IntoIterator<Item = Idempotency>) -> Option<Select<Entity>> {
        let keys: Vec<Vec<u8>> = requests.into_iter().map(|request| request.key_hash.to_vec()).collect();
        (!keys.is_empty()).then(|| Entity::find().filter(sql::any_of(sql, Column::KeyHash, keys)))
    }

    pub(crate) fn of(rows: Vec<Model>) -> Self {
        Self(rows.into_iter().map(|row| (row.key_hash.clone(), row)).collect())
    }

    /// `None` if the key is new; otherwise the first outcome, or the refusal of a different request.
    pub fn replay<T>(&self, request: &Idempotency) -> Option<Result<Outcome<T>>> {
        let record = self.0.get(request.key_hash.as_slice())?;
        if record.request_hash != request.request_hash {
            return Some(Err(Error::IdempotencyKeyReused));
        }
        let completion = Completion::from_repr(record.status).unwrap_or(Completion::Done);
        Some(Ok(Outcome::from_json(completion, record.body.clone())))
    }

    pub fn refusal(&self, key: &Idempotency) -> Option<Error> {
        Some(match serde_json::from_str(&self.0.get(key.key_hash.as_slice())?.body) {
            Ok(KeptRefusal::Refused(refusal)) => Error::Refused(refusal),
            Ok(KeptRefusal::Unusable(all)) => Error::Unusable(all),
            Ok(KeptRefusal::PriceChanged(price)) => Error::PriceChanged(price),
            Ok(KeptRefusal::LapsedAndUnusable(all)) => Error::LapsedAndUnusable(all),
            Err(error) => error.into(),
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeptRefusal {
    Refused(Refusal),
    Unusable(Vec<Unusable>),
    PriceChanged(Box<Price>),
    LapsedAndUnusable(Vec<Unusable>),
}

/// `None` for an error that is no refusal.
pub(crate) fn record_of_refusal(key: Idempotency, error: &Error, now: DateTime<Utc>) -> Option<Model> {
    let kept = match error.clone() {
        Error::Refused(refusal) => KeptRefusal::Refused(refusal),
        Error::Unusable(all) => KeptRefusal::Unusable(all),
        Error::PriceChanged(price) => KeptRefusal::PriceChanged(price),
        Error::LapsedAndUnusable(all) => KeptRefusal::LapsedAndUnusable(all),
        _ => return None,
    };
    let (key_hash, request_hash) = (key.key_hash.to_vec(), key.request_hash.to_vec());
    Some(Model { key_hash, request_hash, status: 409, body: serde_json::to_string(&kept).ok()?, created_at: now })
}

pub(crate) fn record_of<T>(request: Idempotency, outcome: &Outcome<T>, now: DateTime<Utc>) -> Model {
    Model {
        key_hash: request.key_hash.to_vec(),
        request_hash: request.request_hash.to_vec(),
        status: outcome.completion() as i32,
        body: outcome.json_for_repeats().to_owned(),
        created_at: now,
    }
}

/// Adds the records to the other writes of their transaction, and runs them all.
pub async fn remember<T>(txn: &Txn, mut writes: Writes, outcomes: &[(Idempotency, &Outcome<T>)]) -> Result<()> {
    let now = txn.now();
    writes.insert(outcomes.iter().map(|(request, outcome)| record_of(*request, outcome, now)).collect());
    Ok(writes.run(txn).await?)
}

impl Database {
    /// [`Database::write`], unless the request is a repeat: that gets the first outcome, and `work` does not run.
    pub async fn write_once<T, Work>(
        &self,
        request: Option<Idempotency>,
        work: impl Fn(Txn) -> Work,
    ) -> Result<Outcome<T>>
    where
        Work: Future<Output = Result<Outcome<T>>>,
    {
        let Some(request) = request else { return self.write(work).await };
        let work = &work;
        self.write(|txn| async move {
            // A repeat that overlaps the first try waits for it here, instead of being refused by its effects.
            sql::lock(&txn, locks::IDEMPOTENCY_KEY, &request.key_hash).await?;
            if let Some(first) = Records::read(&txn, [request]).await?.replay(&request) {
                return first;
            }
            let outcome = work(txn.share()).await?;
            sql::insert(&txn, [record_of(request, &outcome, txn.now())]).await?;
            Ok(outcome)
        })
        .await
    }
}

/// Deletes up to `limit` records that are past their time, and says how many.
pub async fn delete_old(txn: &Txn, limit: u64) -> Result<u64> {
    let old = Entity::find().filter(Column::CreatedAt.lt(txn.now() - KEPT_FOR)).order_by_asc(Column::CreatedAt);
    let keys = old.select_only().column(Column::KeyHash).limit(limit).into_query();
    Ok(Entity::delete_many().filter(Column::KeyHash.in_subquery(keys)).exec(txn).await?.rows_affected)
}
