//! Holds whose time has passed. Each gives back what it took in a transaction of its own, so that no transaction ever
//! locks two orders.

use std::time::Duration;

use domain::redemption::RedemptionStatus;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use service_kit::Host;
use service_kit::host::Backlog;
use service_kit::http::idempotency::Reply;
use store::tables::redemption::{Column, Entity};
use store::tables::redemption_coupon;
use store::{Database, Error, Txn, redemptions, sql};
use uuid::Uuid;

use super::Checkout;
use super::order::lock_redemption;
use super::selection::Selection;

const SWEEP_PAUSE: Duration = Duration::from_millis(500);
const HOLDS_PER_SWEEP: u64 = 200;
/// A refused hold frees at most this many lapsed ones, in this many rounds, and leaves the rest to the sweeper.
const HOLDS_PER_ROUND: u64 = 20;
const ROUNDS: usize = 3;

pub fn start_sweeping(host: &mut Host, db: &Database) {
    host.repeat("sweep_lapsed_holds", SWEEP_PAUSE, db.clone(), |db| async move {
        let found = expire_all(&db, lapsed().limit(HOLDS_PER_SWEEP)).await;
        found.map(|found| Backlog::remains_if(found as u64 == HOLDS_PER_SWEEP))
    });
}

impl Checkout {
    /// Runs a hold. If it is refused, frees the lapsed holds that may be the reason, and runs it again.
    pub(super) async fn past_lapsed_holds<Attempt>(
        &self,
        selection: &Selection,
        attempt: impl Fn() -> Attempt,
    ) -> store::Result<Reply>
    where
        Attempt: Future<Output = store::Result<Reply>>,
    {
        for _ in 0..ROUNDS {
            // Found before the attempt, so that a hold which the sweeper frees meanwhile still earns a second try.
            let in_the_way: Vec<Uuid> = in_the_way(&self.db, selection).into_tuple().all(&self.db).await?;
            match attempt().await {
                Err(Error::Unusable(_)) if !in_the_way.is_empty() => expire_each(&self.db, &in_the_way).await?,
                outcome => return outcome,
            }
        }
        attempt().await
    }
}

/// The ids of holds that have lapsed, and still have what they took.
fn lapsed() -> Select<Entity> {
    // Written out, so that the partial index matches.
    let held = Expr::cust("status = 'held'");
    Entity::find().select_only().column(Column::Id).filter(held).filter(Column::ExpiresAt.lte(store::now()))
}

/// Lapsed holds on the selection's templates, the customer's own first, since only those can have its coupons.
fn in_the_way(db: &Database, selection: &Selection) -> Select<Entity> {
    use redemption_coupon::Column::{RedemptionId, TemplateId};
    let templates = selection.templates.iter().map(|template| template.id).collect();
    let uses = redemption_coupon::Entity::find()
        .filter(RedemptionId.into_expr().eq(Column::Id.into_expr()))
        .filter(sql::any_of(db, TemplateId, templates));
    lapsed()
        .filter(Expr::exists(uses.into_query()))
        .order_by_desc(Column::CustomerId.eq(selection.customer_id.as_str()))
        .limit(HOLDS_PER_ROUND)
}

async fn expire_all(db: &Database, holds: Select<Entity>) -> store::Result<usize> {
    let ids: Vec<Uuid> = holds.order_by_asc(Column::ExpiresAt).into_tuple().all(db).await?;
    expire_each(db, &ids).await.map(|()| ids.len())
}

async fn expire_each(db: &Database, ids: &[Uuid]) -> store::Result<()> {
    for id in ids {
        db.write(|txn| expire(txn, *id)).await?;
    }
    Ok(())
}

async fn expire(txn: Txn, id: Uuid) -> store::Result<()> {
    let (mut order, row) = lock_redemption(&txn, id).await?;
    if row.is(RedemptionStatus::Held) {
        order.give_back(&row).await?;
        order.move_to(&mut redemptions::from_row(&row, store::now())?, RedemptionStatus::Expired).await?;
    }
    Ok(())
}
