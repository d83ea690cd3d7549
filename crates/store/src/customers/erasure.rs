//! Erasing a customer: their id is replaced by a random one wherever it is stored. Every part can be repeated.

use db::sql;
use domain::customers::Erasure;
use domain::id::ErasureId;
use domain::offers::promo_code::BatchStatus;
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::mentions::Replacement;
use super::rewriting::{Owner, Rewriter};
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

/// It has no subject: the erasures that are waiting share its pass through the tables.
pub const JOB: Kind = Kind("erase_customers");
const ERASURES_PER_PASS: u64 = 1000;
const ORDERS_PER_READ: usize = 2000;

pub async fn begin(txn: &Txn, customer_id: &str) -> Result<Erasure> {
    // Now, so that their own phone cannot store their id again while the erasure runs.
    discovery::sign_out(txn, customer_id).await?;
    let (customer_id, replacement) =
        (Some(customer_id.to_owned()), Some(format!("erased-{}", Uuid::new_v4().simple())));
    let row = Model { id: txn.new_id(), customer_id, replacement, finished_at: None, created_at: txn.now() };
    sql::insert(txn, [row.clone()]).await?;
    jobs::enqueue(txn, JOB, jobs::NO_SUBJECT, None, AT_ONCE).await?;
    Ok(from_row(&row))
}

pub async fn find(sql: &impl Reader, id: ErasureId) -> Result<Erasure> {
    Ok(from_row(&Entity::find_by_id(id.0).one(sql).await?.ok_or(Error::NotFound("erasure"))?))
}

fn from_row(row: &Model) -> Erasure {
    let status = if row.finished_at.is_some() { BatchStatus::Completed } else { BatchStatus::Running };
    Erasure { id: row.id.into(), status, created_at: row.created_at, finished_at: row.finished_at }
}

pub struct Unfinished {
    id: Uuid,
    replacement: Replacement,
}

/// Those that have waited longest, as many as one pass takes.
pub async fn unfinished(db: &Database) -> Result<Vec<Unfinished>> {
    let waiting = Entity::find().filter(Column::FinishedAt.is_null()).order_by_asc(Column::Id).limit(ERASURES_PER_PASS);
    let of_row = |Model { id, customer_id, replacement, .. }| {
        Some(Unfinished { id, replacement: Replacement { from: customer_id?, to: replacement? } })
    };
    Ok(waiting.all(db).await?.into_iter().filter_map(of_row).collect())
}

fn rewriter<'a>(db: &'a Database, erasures: &'a [Unfinished]) -> Result<Rewriter<'a>> {
    Rewriter::new(db, erasures.iter().map(|erasure| &erasure.replacement).collect())
}

pub async fn rewrite_files(db: &Database, erasures: &[Unfinished]) -> Result<()> {
    let rewriter = rewriter(db, erasures)?;
    let (chunks, reports) = (distribution_chunk::Column::Content, distribution_report::Column::Content);
    rewriter
        .in_parts_of_files::<distribution_chunk::Entity>(chunks, |it| Owner::Distribution(it.distribution_id))
        .await?;
    rewriter
        .in_parts_of_files::<distribution_report::Entity>(reports, |it| Owner::Distribution(it.distribution_id))
        .await?;
    rewriter.in_documents::<distribution::Entity>(distribution::Column::Details).await?;
    let chunks = code_import_chunk::Column::Content;
    rewriter.in_parts_of_files::<code_import_chunk::Entity>(chunks, |it| Owner::Import(it.import_id)).await?;
    rewriter.in_documents::<code_import::Entity>(code_import::Column::Details).await
}

/// What has been written about the coupons and orders.
pub async fn rewrite_records(db: &Database, erasures: &[Unfinished]) -> Result<()> {
    let rewriter = rewriter(db, erasures)?;
    rewriter.in_documents::<outbox::Entity>(outbox::Column::Payload).await?;
    rewriter.in_documents::<event_log::Entity>(event_log::Column::Payload).await?;
    rewriter.in_documents::<idempotency_record::Entity>(idempotency_record::Column::Body).await?;
    rewriter.in_documents::<audit_record::Entity>(audit_record::Column::Details).await?;
    // A receiver may have repeated the id in its reply.
    rewriter.blank_texts::<webhook_attempt::Entity>(webhook_attempt::Column::Reply).await
}

impl Unfinished {
    pub async fn take_coupons_and_orders(&self, txn: &Txn) -> Result<()> {
        let Replacement { from, to } = &self.replacement;
        discovery::remove_customer(txn, from, None).await?;
        let Transferred { coupons, redemption_ids } = transfer(txn, from, to, usize::MAX).await?;
        merges::forget(txn, from).await?;
        for (mut issuer, coupons) in coupons.into_values() {
            revoke::revoke(txn, &mut issuer, &coupons).await?;
            revoke::bar_from_restoring(txn, &coupons).await?;
        }
        for ids in redemption_ids.chunks(ORDERS_PER_READ) {
            use redemption::Column::{Id, Metadata};
            let noted = redemption::Entity::find().filter(sql::any_id(txn, Id, ids.iter().copied())).select_only();
            for (id, metadata) in noted.columns([Id, Metadata]).into_tuple::<(Uuid, String)>().all(txn).await? {
                if metadata.contains(&self.replacement.as_in_json()) {
                    let notes = Expr::val(self.replacement.in_notes(&metadata)?);
                    redemption::Entity::update_many().col_expr(Metadata, notes).filter(Id.eq(id)).exec(txn).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn finish(&self, txn: &Txn) -> Result<()> {
        // Again, for a like that was in a queue the first time.
        discovery::remove_customer(txn, &self.replacement.from, None).await?;
        let finished = ActiveModel {
            customer_id: Set(None),
            replacement: Set(None),
            finished_at: Set(Some(txn.now())),
            ..Default::default()
        };
        Entity::update_many().set(finished).filter(Column::Id.eq(self.id)).exec(txn).await?;
        Ok(())
    }
}
