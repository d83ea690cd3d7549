//! Which side each order counts for, and with how much.

use std::collections::HashMap;

use db::{Reader, sql};
use domain::automations::standing::PaidOrder;
use domain::customers::Assignment;
use domain::offers::control_group::is_in_control;
use sea_orm::ActiveValue::{Set, Unchanged};
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder};
use uuid::Uuid;

use crate::automations::following::read_orders;
use crate::identity::former_ids;
use crate::offers::assignments::Assigned;
use crate::offers::experiments;
use crate::offers::tables::{experiment, experiment_customer};
use crate::orders::redemptions::past::ORDERS_PER_READ;
use crate::reporting::tables::experiment_order::{self, ActiveModel, Model};
use crate::{Result, Txn, Writes};

pub async fn has_any(sql: &impl Reader) -> Result<bool> {
    Ok(sql::reaches(sql, experiment::Entity::find(), 1).await?)
}

/// For orders that have been confirmed, refunded or amended. Only the job that follows the log calls it.
pub async fn follow(txn: &Txn, ids: &[Uuid]) -> Result<()> {
    for ids in ids.chunks(ORDERS_PER_READ) {
        follow_some(txn, read_orders(txn, ids).await?).await?;
    }
    Ok(())
}

async fn follow_some(txn: &Txn, orders: Vec<(PaidOrder, bool)>) -> Result<()> {
    let Some(earliest) = orders.iter().map(|(order, _)| order.confirmed_at).min() else { return Ok(()) };
    let shops =
        sql::distinct(orders.iter().flat_map(|(order, _)| order.cart.lines.iter()).filter_map(|line| line.shop()));
    let of_issuers = experiment::Column::ShopId.is_null().or(sql::any_of(
        txn,
        experiment::Column::ShopId,
        Vec::from_iter(shops.into_iter().map(String::from)),
    ));
    // An amendment may have taken all of an issuer's lines away.
    let any_has_changed = orders.iter().any(|(_, has_changed)| *has_changed);
    let running =
        experiment::Entity::find().filter(experiment::Column::EndsAt.gt(earliest)).order_by_asc(experiment::Column::Id);
    let all = if any_has_changed { running } else { running.filter(of_issuers) }.all(txn).await?;
    if all.is_empty() {
        return Ok(());
    }
    let versions = all.iter().map(experiments::version_ids).collect::<Result<Vec<_>>>()?;
    let assigned = Assigned::read(txn, orders.iter().map(|(order, _)| order.customer_id.as_str())).await?;
    let ids = assigned.ids.clone();
    let stored = experiment_order::Entity::find().filter(sql::any_of(txn, experiment_order::Column::CustomerId, ids));
    let stored = stored.filter(sql::any_id(
        txn,
        experiment_order::Column::RedemptionId,
        orders.iter().map(|(order, _)| order.id),
    ));
    let stored = HashMap::<_, _>::from_iter(
        stored.all(txn).await?.into_iter().map(|row| ((row.experiment_id, row.redemption_id), row)),
    );

    let (mut new, mut changed, mut touched) = (Vec::new(), Vec::new(), Vec::new());
    for (order, _) in &orders {
        let kept = order.returned.kept(&order.cart, &order.price);
        for (it, versions) in all.iter().zip(&versions).filter(|(it, _)| it.currency == order.cart.currency.as_str()) {
            let own = || kept.iter().filter(|kept| it.shop_id.is_none() || kept.line.shop() == it.shop_id.as_deref());
            let shares = own().flat_map(|kept| &kept.allocations).filter(|share| versions.contains(&share.template_id));
            let (revenue, discount) = (own().map(|kept| kept.paid).sum(), shares.map(|share| share.amount).sum());
            let side = match assigned.first(it.id, &order.customer_id) {
                _ if !it.is_list => Some((
                    &order.customer_id,
                    is_in_control(it.campaign_id.into(), it.basis_points, &order.customer_id),
                    it.starts_at,
                )),
                assigned => assigned.map(|row| (&row.customer_id, row.is_control, row.assigned_at)),
            };
            match (stored.get(&(it.id, order.id.0)), side) {
                (Some(row), _) if (row.revenue, row.discount) != (revenue, discount) => changed.push(ActiveModel {
                    customer_id: Unchanged(row.customer_id.clone()),
                    experiment_id: Unchanged(it.id),
                    redemption_id: Unchanged(order.id.0),
                    revenue: Set(revenue),
                    discount: Set(discount),
                    ..Default::default()
                }),
                (None, Some((customer_id, is_control, from)))
                    if revenue + discount > 0 && (from..it.ends_at).contains(&order.confirmed_at) =>
                {
                    new.push(Model {
                        customer_id: customer_id.clone(),
                        experiment_id: it.id,
                        redemption_id: order.id.0,
                        is_control,
                        revenue,
                        discount,
                    });
                }
                _ => continue,
            }
            touched.push(it.id);
        }
    }
    let mut writes = Writes::default();
    writes.insert(new);
    writes.update(changed);
    writes.run(txn).await?;
    for experiment in all.iter().filter(|it| touched.contains(&it.id)) {
        experiments::ask_to_add_up(txn, experiment).await?;
    }
    Ok(())
}

/// For an erasure, after which `account` has the orders of all these ids. Each stays a customer of its own, on its side.
pub(crate) async fn rename_customers<'i>(txn: &Txn, ids: impl Iterator<Item = &'i str>, account: &str) -> Result<()> {
    for (place, from) in ids.enumerate() {
        let to = if place == 0 { account.to_owned() } else { format!("{account}-{place}") };
        if rename(txn, from, &to).await? && place > 0 {
            former_ids::record(txn, &to, account, None).await?;
        }
    }
    Ok(())
}

/// Says whether the id had any part in an experiment.
async fn rename(txn: &Txn, from: &str, to: &str) -> Result<bool> {
    use experiment_customer::{Column, Entity};
    for row in Entity::find().filter(Column::CustomerId.eq(from)).all(txn).await? {
        let renamed = experiment_customer::Model { customer_id: to.to_owned(), ..row }.into_active_model();
        let keep_first = OnConflict::columns([Column::CustomerId, Column::ExperimentId]).do_nothing().to_owned();
        Entity::insert(renamed).on_conflict(keep_first).exec_without_returning(txn).await?;
    }
    let was_listed = Entity::delete_many().filter(Column::CustomerId.eq(from)).exec(txn).await?.rows_affected > 0;
    let own = || experiment_order::Column::CustomerId.eq(from);
    let has_orders = sql::reaches(txn, experiment_order::Entity::find().filter(own()), 1).await?;
    sql::set_placing_column::<experiment_order::Entity>(txn, own(), "customer_id", to).await?;
    Ok(was_listed || has_orders)
}

pub(crate) async fn assignments_of(sql: &impl Reader, account: &str) -> Result<Vec<Assignment>> {
    let theirs = sql::any_of(sql, experiment_customer::Column::CustomerId, former_ids::with_own(sql, account).await?);
    let rows = experiment_customer::Entity::find()
        .filter(theirs)
        .order_by_desc(experiment_customer::Column::AssignedAt)
        .all(sql)
        .await?;
    let shown = |row: experiment_customer::Model| Assignment {
        template_id: row.experiment_id,
        is_control: row.is_control,
        assigned_at: row.assigned_at,
    };
    Ok(rows.into_iter().map(shown).collect())
}
