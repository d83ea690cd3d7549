//! Erasing a customer: their id is replaced by a random one wherever it is stored. Every part can be repeated.

use db::sql;
use domain::customers::Erasure;
use domain::id::ErasureId;
use domain::offers::promo_code::BatchStatus;
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::{Expr, Func};
use sea_orm::{
    ColumnTrait, EntityTrait, ExprTrait, Iterable, ModelTrait, PrimaryKeyToColumn, QueryFilter, QueryOrder,
    QuerySelect, QueryTrait, Value,
};
use uuid::Uuid;

use super::mentions::Replacement;
use super::transfer::{Transferred, transfer};
use crate::customers::tables::erasure::{ActiveModel, Column, Entity, Model};
use crate::events::tables::{event_log, webhook_attempt};
use crate::files::merges;
use crate::files::tables::{code_import, code_import_chunk, distribution, distribution_chunk, distribution_report};
use crate::identity::tables::audit_record;
use crate::offers::coupons::revoke;
use crate::orders::tables::redemption;
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::platform::tables::{idempotency_record, outbox};
use crate::{Database, Error, Reader, Result, Txn, discovery};

/// Its subject is the erasure.
pub const JOB: Kind = Kind("erase_customers");
/// How many rows one read looks through, where a row is a chunk of a file, and where it is not.
const CHUNKS_PER_READ: u64 = 100;
const ROWS_PER_READ: u64 = 2000;

pub async fn begin(txn: &Txn, customer_id: &str) -> Result<Erasure> {
    // Now, so that their own phone cannot store their id again while the erasure runs.
    discovery::sign_out(txn, customer_id).await?;
    let (customer_id, replacement) =
        (Some(customer_id.to_owned()), Some(format!("erased-{}", Uuid::new_v4().simple())));
    let row = Model { id: txn.new_id(), customer_id, replacement, finished_at: None, created_at: txn.now() };
    sql::insert(txn, [row.clone()]).await?;
    jobs::enqueue(txn, JOB, row.id, None, AT_ONCE).await?;
    Ok(from_row(&row))
}

pub async fn find(sql: &impl Reader, id: ErasureId) -> Result<Erasure> {
    Ok(from_row(&Entity::find_by_id(id.0).one(sql).await?.ok_or(Error::NotFound("erasure"))?))
}

fn from_row(row: &Model) -> Erasure {
    let status = if row.finished_at.is_some() { BatchStatus::Completed } else { BatchStatus::Running };
    Erasure { id: row.id.into(), status, created_at: row.created_at, finished_at: row.finished_at }
}

/// `None` if it is finished.
pub async fn find_unfinished(db: &Database, id: ErasureId) -> Result<Option<Unfinished<'_>>> {
    let ids = Entity::find_by_id(id.0).one(db).await?.and_then(|row| row.customer_id.zip(row.replacement));
    Ok(ids.map(|(from, to)| Unfinished { db, id, replacement: Replacement { from, to } }))
}

pub struct Unfinished<'a> {
    db: &'a Database,
    id: ErasureId,
    replacement: Replacement,
}

/// What a worker locks while it serves a chunk.
#[derive(Clone, Copy)]
enum Owner {
    Distribution(Uuid),
    Import(Uuid),
}

impl Unfinished<'_> {
    pub async fn rewrite_files(&self) -> Result<()> {
        self.rewrite::<distribution_chunk::Entity>(distribution_chunk::Column::Content, CHUNKS_PER_READ, |it| {
            Some(Owner::Distribution(it.distribution_id))
        })
        .await?;
        self.rewrite::<distribution_report::Entity>(distribution_report::Column::Content, CHUNKS_PER_READ, |it| {
            Some(Owner::Distribution(it.distribution_id))
        })
        .await?;
        self.rewrite::<distribution::Entity>(distribution::Column::Details, ROWS_PER_READ, |_| None).await?;
        self.rewrite::<code_import_chunk::Entity>(code_import_chunk::Column::Content, CHUNKS_PER_READ, |it| {
            Some(Owner::Import(it.import_id))
        })
        .await?;
        self.rewrite::<code_import::Entity>(code_import::Column::Details, ROWS_PER_READ, |_| None).await?;
        Ok(())
    }

    /// What has been written about the coupons and orders.
    pub async fn rewrite_records(&self) -> Result<()> {
        self.rewrite::<outbox::Entity>(outbox::Column::Payload, CHUNKS_PER_READ, |_| None).await?;
        self.rewrite::<event_log::Entity>(event_log::Column::Payload, CHUNKS_PER_READ, |_| None).await?;
        self.rewrite::<idempotency_record::Entity>(idempotency_record::Column::Body, ROWS_PER_READ, |_| None).await?;
        self.rewrite::<audit_record::Entity>(audit_record::Column::Details, ROWS_PER_READ, |_| None).await?;
        Ok(())
    }

    pub async fn finish(&self, txn: &Txn) -> Result<()> {
        // Again, for a like that was in a queue the first time.
        discovery::remove_customer(txn, &self.replacement.from, None).await?;
        // A receiver may have repeated the id in its reply.
        let quoting =
            webhook_attempt::Entity::update_many().filter(self.is_mentioned_in(webhook_attempt::Column::Reply));
        quoting.col_expr(webhook_attempt::Column::Reply, Expr::val("")).exec(txn).await?;
        let finished = ActiveModel {
            customer_id: Set(None),
            replacement: Set(None),
            finished_at: Set(Some(txn.now())),
            ..Default::default()
        };
        Entity::update_many().set(finished).filter(Column::Id.eq(self.id.0)).exec(txn).await?;
        Ok(())
    }

    pub async fn take_coupons_and_orders(&self, txn: &Txn) -> Result<()> {
        let Replacement { from, to } = &self.replacement;
        discovery::remove_customer(txn, from, None).await?;
        let Transferred { coupons, redemption_ids } = transfer(txn, from, to, usize::MAX).await?;
        merges::forget(txn, from).await?;
        for (mut issuer, coupons) in coupons.into_values() {
            revoke::revoke(txn, &mut issuer, &coupons).await?;
            revoke::bar_from_restoring(txn, &coupons).await?;
        }
        for ids in redemption_ids.chunks(ROWS_PER_READ as usize) {
            let noted =
                redemption::Entity::find().filter(sql::any_id(txn, redemption::Column::Id, ids.iter().copied()));
            let noted = noted.filter(self.is_mentioned_in(redemption::Column::Metadata)).select_only();
            for (id, metadata) in noted
                .columns([redemption::Column::Id, redemption::Column::Metadata])
                .into_tuple::<(Uuid, String)>()
                .all(txn)
                .await?
            {
                let change = redemption::Entity::update_many()
                    .col_expr(redemption::Column::Metadata, Expr::val(self.replacement.in_notes(&metadata)?));
                change.filter(redemption::Column::Id.eq(id)).exec(txn).await?;
            }
        }
        Ok(())
    }

    fn is_mentioned_in(&self, column: impl ColumnTrait) -> Expr {
        let without =
            Func::cust("replace").args([column.into_expr(), Expr::val(self.replacement.as_in_json()), Expr::val("")]);
        Expr::from(without).ne(column.into_expr())
    }

    /// Goes through a column of JSON in the order of its table's key. Each read is short and outside any transaction, and
    /// each row that mentions the customer gets a transaction of its own.
    async fn rewrite<E: EntityTrait>(
        &self,
        column: E::Column,
        rows_per_read: u64,
        owner: fn(&E::Model) -> Option<Owner>,
    ) -> Result<()> {
        let keys: Vec<E::Column> = E::PrimaryKey::iter().map(PrimaryKeyToColumn::into_column).collect();
        let key = || Expr::tuple(keys.iter().map(|column| column.into_expr()));
        let key_of = |row: &E::Model| Expr::tuple(keys.iter().map(|column| Expr::val(row.get(*column))));
        let mut after = None;
        loop {
            let rest = E::find().apply_if(after, |rows, after: Expr| rows.filter(key().gt(after)));
            let in_order = keys.iter().fold(rest.clone(), |rows, column| rows.order_by_asc(*column));
            let last = in_order.offset(rows_per_read - 1).one(self.db).await?.map(|row| key_of(&row));
            let page = rest.apply_if(last.clone(), |rows, last| rows.filter(key().lte(last)));
            for row in page.filter(self.is_mentioned_in(column)).all(self.db).await? {
                let (this_row, owner) = (&key().eq(key_of(&row)), owner(&row));
                self.db.write(|txn| async move { self.rewrite_row::<E>(&txn, column, this_row, owner).await }).await?;
            }
            if last.is_none() {
                return Ok(());
            }
            after = last;
        }
    }

    async fn rewrite_row<E: EntityTrait>(
        &self,
        txn: &Txn,
        column: E::Column,
        this_row: &Expr,
        owner: Option<Owner>,
    ) -> Result<()> {
        match owner {
            Some(Owner::Distribution(id)) => {
                drop(sql::for_writing(distribution::Entity::find_by_id(id)).one(txn).await?)
            }
            Some(Owner::Import(id)) => drop(sql::for_writing(code_import::Entity::find_by_id(id)).one(txn).await?),
            None => {}
        }
        let row = sql::for_writing(E::find().filter(this_row.clone())).one(txn).await?;
        if let Some(Value::String(Some(json))) = row.map(|row| row.get(column))
            && let Some(rewritten) = self.replacement.in_document(&json)?
        {
            E::update_many().col_expr(column, Expr::val(rewritten)).filter(this_row.clone()).exec(txn).await?;
        }
        Ok(())
    }
}
