//! Erasing a customer: their id is replaced by a random one wherever it is stored. Every part can be repeated.

use db::sql;
use domain::customers::Erasure;
use domain::id::ErasureId;
use domain::offers::coupon::RevocationCause;
use domain::offers::promo_code::BatchStatus;
use domain::orders::redemption::ERASED;
use sea_orm::ActiveValue::Set;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect};
use uuid::Uuid;

use super::counts::count;
use super::mentions::Replacement;
use super::transfer::{Transferred, transfer};
use crate::automations::removal;
use crate::customers::tables::erasure::{ActiveModel, Column, Entity, Model};
use crate::identity::former_ids;
use crate::offers::coupons::revoke;
use crate::offers::tables::{coupon, coupon_identity};
use crate::orders::redemptions;
use crate::orders::tables::redemption;
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Database, Error, Reader, Result, Txn, discovery};

/// It has no subject: the erasures that are waiting share its pass through the tables.
pub const JOB: Kind = Kind("erase_customers");
/// Its subject is an erasure that has failed in the shared pass.
pub const JOB_FOR_ONE: Kind = Kind("erase_one_customer");
const ERASURES_PER_PASS: u64 = 1000;
const ORDERS_PER_READ: usize = 2000;

pub async fn begin(txn: &Txn, customer_id: &str) -> Result<Erasure> {
    let customer_id = &former_ids::account_of(txn, customer_id).await?;
    let found = Some(serde_json::to_string(&count(txn, customer_id).await?)?);
    // Now, so that their own phone cannot store their id again while the erasure runs.
    discovery::sign_out(txn, customer_id).await?;
    let (customer_id, replacement) =
        (Some(customer_id.to_owned()), Some(format!("{ERASED}{}", Uuid::new_v4().simple())));
    let row = Model { id: txn.new_id(), customer_id, replacement, found, finished_at: None, created_at: txn.now() };
    sql::insert(txn, [row.clone()]).await?;
    jobs::enqueue(txn, JOB, jobs::NO_SUBJECT, None, AT_ONCE).await?;
    from_row(&row)
}

pub async fn find(sql: &impl Reader, id: ErasureId) -> Result<Erasure> {
    from_row(&Entity::find_by_id(id.0).one(sql).await?.ok_or(Error::NotFound("erasure"))?)
}

fn from_row(row: &Model) -> Result<Erasure> {
    let status = if row.finished_at.is_some() { BatchStatus::Completed } else { BatchStatus::Running };
    let found = row.found.as_deref().map(serde_json::from_str).transpose()?;
    Ok(Erasure { id: row.id.into(), status, found, created_at: row.created_at, finished_at: row.finished_at })
}

pub(super) struct Unfinished {
    pub id: Uuid,
    /// Of their id, and of those that they had as guests, in the order in which customers are locked.
    pub replacements: Vec<Replacement>,
}

/// The one that is given, or else those of the shared pass that have waited longest, as many as one pass takes.
pub(super) async fn unfinished(db: &Database, alone: Option<ErasureId>) -> Result<Vec<Unfinished>> {
    let wanted = match alone {
        Some(id) => Column::Id.eq(id.0),
        None => Column::Id.not_in_subquery(jobs::subjects_of(JOB_FOR_ONE)),
    };
    let waiting = Entity::find().filter(Column::FinishedAt.is_null()).filter(wanted).order_by_asc(Column::Id);
    let mut all = Vec::new();
    for Model { id, customer_id, replacement, .. } in waiting.limit(ERASURES_PER_PASS).all(db).await? {
        let Some((own, to)) = customer_id.zip(replacement) else { continue };
        // They may have been merged into an account since they asked.
        let account = former_ids::account_of(db, &own).await?;
        let ids = sql::distinct(former_ids::of_account(db, &account).await?.into_iter().chain([account]));
        let replacements = ids.into_iter().map(|from| Replacement { from, to: to.clone() }).collect();
        all.push(Unfinished { id, replacements });
    }
    Ok(all)
}

impl Unfinished {
    pub async fn take_coupons_and_orders(&self, txn: &Txn) -> Result<()> {
        for Replacement { from: id, .. } in &self.replacements {
            discovery::remove_customer(txn, id, None).await?;
        }
        for Replacement { from, to } in &self.replacements {
            removal::erase(txn, from, to).await?;
        }
        for replacement in &self.replacements {
            self.take_those_of(txn, replacement).await?;
        }
        self.rename_in_experiments(txn).await
    }

    async fn rename_in_experiments(&self, txn: &Txn) -> Result<()> {
        let Some(Replacement { to, .. }) = self.replacements.first() else { return Ok(()) };
        crate::reporting::uplift::rename_customers(txn, self.replacements.iter().map(|it| &*it.from), to).await
    }

    async fn take_those_of(&self, txn: &Txn, Replacement { from, to }: &Replacement) -> Result<()> {
        let Transferred { coupons, redemption_ids } = transfer(txn, from, to, usize::MAX).await?;
        redemptions::identities::forget(txn, to).await?;
        coupon_identity::Entity::delete_many().filter(coupon_identity::Column::CustomerId.eq(to)).exec(txn).await?;
        let noted = coupon::Entity::update_many()
            .filter(coupon::Column::CustomerId.eq(to))
            .filter(coupon::Column::Metadata.is_not_null());
        noted.col_expr(coupon::Column::Metadata, Expr::val(None::<String>)).exec(txn).await?;
        for (mut issuer, coupons) in coupons.into_values() {
            revoke::revoke(txn, &mut issuer, &coupons, RevocationCause::Erasure).await?;
            revoke::bar_from_restoring(txn, &coupons).await?;
        }
        for ids in redemption_ids.chunks(ORDERS_PER_READ) {
            use redemption::Column::{Id, Metadata};
            let noted = redemption::Entity::find().filter(sql::any_id(txn, Id, ids.iter().copied())).select_only();
            for (id, metadata) in noted.columns([Id, Metadata]).into_tuple::<(Uuid, String)>().all(txn).await? {
                let named = Vec::from_iter(self.replacements.iter().filter(|it| metadata.contains(&it.as_in_json())));
                if !named.is_empty() {
                    let notes = Expr::val(named.iter().try_fold(metadata.clone(), |notes, it| it.in_notes(&notes))?);
                    redemption::Entity::update_many().col_expr(Metadata, notes).filter(Id.eq(id)).exec(txn).await?;
                }
            }
        }
        Ok(())
    }

    pub async fn finish(&self, txn: &Txn) -> Result<()> {
        for Replacement { from: id, to } in &self.replacements {
            // Again, for a like that was in a queue the first time, or an order that was being followed.
            discovery::remove_customer(txn, id, None).await?;
            removal::erase(txn, id, to).await?;
            former_ids::forget(txn, id).await?;
        }
        self.rename_in_experiments(txn).await?;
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
