//! A transaction on one order, and the locks that it holds.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

use domain::redemption::{Redemption, RedemptionStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};
use store::issuing::Issuer;
use store::sql::{self, LockSpace};
use store::tables::redemption::{Column, Entity, Model};
use store::tables::{coupon, redemption_coupon, template};
use store::{Error, Txn, outbox};
use uuid::Uuid;

/// While it exists, nobody else changes any of the order's redemptions.
pub struct Order<'t> {
    pub txn: &'t Txn,
    templates: BTreeMap<Uuid, Issuer<'t>>,
}

impl<'t> Order<'t> {
    /// The lock is on the order's name, since a first hold has no row to lock.
    pub async fn lock(txn: &'t Txn, order_id: &str) -> store::Result<Self> {
        sql::lock(txn, LockSpace::Order, order_id.as_bytes()).await?;
        Ok(Self { txn, templates: BTreeMap::new() })
    }

    /// Locks templates in the order of their ids. Call it once, with all that will be needed.
    pub async fn lock_templates(&mut self, mut ids: Vec<Uuid>) -> store::Result<()> {
        ids.sort_unstable();
        for id in ids {
            self.template(id).await?;
        }
        Ok(())
    }

    /// A template that was not foreseen is locked now. That can deadlock, and then the transaction runs again.
    pub async fn template(&mut self, id: Uuid) -> store::Result<&mut Issuer<'t>> {
        Ok(match self.templates.entry(id) {
            Entry::Occupied(locked) => locked.into_mut(),
            Entry::Vacant(place) => place.insert(Issuer::lock(self.txn, id).await?),
        })
    }

    /// Counts a discount against its template's budget, or with a negative amount gives it back. Every template with a
    /// budget is among the locked ones; the others have nothing to count, so their holds never wait for each other.
    pub async fn spend_budget(&mut self, template_id: Uuid, amount: i64) -> store::Result<()> {
        match self.templates.get_mut(&template_id) {
            Some(template) => template.spend_budget(amount).await,
            None => Ok(()),
        }
    }

    pub async fn uses(&self, redemption_id: Uuid) -> store::Result<Vec<redemption_coupon::Model>> {
        let of_redemption = redemption_coupon::Column::RedemptionId.eq(redemption_id);
        Ok(redemption_coupon::Entity::find().filter(of_redemption).all(self.txn).await?)
    }

    /// Stores a redemption's new status, and announces it.
    pub async fn move_to(&self, redemption: &mut Redemption, status: RedemptionStatus) -> store::Result<()> {
        redemption.status = status;
        redemption.version += 1;
        Entity::update_many()
            .col_expr(Column::Status, Expr::val(status.as_ref()))
            .col_expr(Column::ConfirmedAt, Expr::val(redemption.confirmed_at))
            .col_expr(Column::Version, Expr::val(redemption.version))
            .filter(Column::Id.eq(redemption.id))
            .exec(self.txn)
            .await?;
        self.announce(redemption).await
    }

    pub async fn announce(&self, redemption: &Redemption) -> store::Result<()> {
        outbox::announce(self.txn, &format!("redemption.{}", redemption.status.as_ref()), redemption.id, redemption)
            .await
    }
}

pub async fn find(sql: &impl ConnectionTrait, id: Uuid) -> store::Result<Model> {
    Entity::find_by_id(id).one(sql).await?.ok_or(Error::NotFound("redemption"))
}

/// The order's one redemption that has been neither replaced nor released.
pub async fn current_of(sql: &impl ConnectionTrait, order_id: &str) -> store::Result<Option<Model>> {
    // Written out, so that the partial index matches.
    let is_current = Expr::cust("status IN ('held', 'expired', 'confirmed')");
    Ok(Entity::find().filter(Column::OrderId.eq(order_id)).filter(is_current).one(sql).await?)
}

/// Locks the order that a redemption belongs to, and reads the redemption under that lock.
pub async fn lock_redemption(txn: &Txn, id: Uuid) -> store::Result<(Order<'_>, Model)> {
    let order_id = Entity::find_by_id(id).select_only().column(Column::OrderId).into_tuple::<String>().one(txn).await?;
    let order = Order::lock(txn, &order_id.ok_or(Error::NotFound("redemption"))?).await?;
    Ok((order, find(txn, id).await?))
}

/// The templates whose counters move when a redemption gives back what it took.
pub async fn counted_templates(sql: &impl ConnectionTrait, redemption_id: Uuid) -> store::Result<Vec<Uuid>> {
    let uses = redemption_coupon::Entity::find().filter(redemption_coupon::Column::RedemptionId.eq(redemption_id));
    let column = |column| uses.clone().select_only().column(column).into_query();
    let leaving = coupon::Entity::find()
        .select_only()
        .column(coupon::Column::TemplateId)
        .filter(coupon::Column::Id.in_subquery(column(redemption_coupon::Column::CouponId)))
        .filter(coupon::Column::StatusAfterHold.ne(store::coupons::AfterHold::Available.as_ref()));
    let counted = sea_orm::Condition::any()
        .add(template::Column::Budget.is_not_null())
        .add(template::Column::Id.in_subquery(leaving.into_query()));
    let templates = template::Entity::find()
        .select_only()
        .column(template::Column::Id)
        .filter(template::Column::Id.in_subquery(column(redemption_coupon::Column::TemplateId)))
        .filter(counted);
    Ok(templates.into_tuple().all(sql).await?)
}
