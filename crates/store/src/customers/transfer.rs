//! Giving one customer's coupons, orders and codes to another id, in one transaction.

use std::collections::BTreeMap;

use db::sql;
use domain::Invalid;
use domain::id::{CouponId, TemplateId};
use domain::offers::coupon::CouponRecord;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use crate::files::tables::{distribution_held_coupon, waiting_grant};
use crate::offers::coupons::revoke;
use crate::offers::issuing::Issuer;
use crate::offers::tables::{code, coupon, coupon_identity};
use crate::offers::templates;
use crate::orders::tables::redemption;
use crate::reporting::results;
use crate::{Result, Txn};

pub(super) const MAX_MERGED_COUPONS: usize = 10_000;

/// What was transferred. Its templates and coupons are locked.
pub(super) struct Transferred<'t> {
    pub coupons: BTreeMap<TemplateId, (Issuer<'t>, Vec<CouponRecord>)>,
    pub redemption_ids: Vec<Uuid>,
}

/// The caller has the customer's lock, which keeps their orders out.
pub(super) async fn transfer<'t>(txn: &'t Txn, from: &str, to: &str, max_coupons: usize) -> Result<Transferred<'t>> {
    results::rename_customer(txn, from, to).await?;
    let mut coupons = BTreeMap::new();
    // A claim or a grant may give them a coupon of a further template, until that is locked too.
    let found = loop {
        let found = coupon_keys(txn, from).await?;
        if found.len() > max_coupons {
            let reason = format!("is a customer with more than {max_coupons} coupons, who is no guest");
            return Err(Invalid::new("id", reason).into());
        }
        let templates = found.iter().map(|(_, id)| TemplateId(*id));
        let Some(unlocked) = sql::nonempty(templates.filter(|id| !coupons.contains_key(id))) else { break found };
        let mut unlocked = Vec::from_iter(templates::find_many(txn, unlocked).await?.into_values());
        unlocked.sort_by_key(|template| template.campaign_id);
        for id in unlocked.into_iter().map(|template| template.id) {
            coupons.insert(id, (Issuer::lock(txn, id).await?, Vec::new()));
        }
    };
    let mut code_ids = Vec::new();
    for ids in found.chunks(MAX_MERGED_COUPONS) {
        for coupon in revoke::lock(txn, ids.iter().map(|(id, _)| CouponId(*id)).collect()).await? {
            code_ids.extend(coupon.code_id());
            coupons.entry(coupon.template_id).and_modify(|(_, own)| own.push(coupon.moved_to(to)));
        }
    }
    let orders = redemption::Entity::find().filter(redemption::Column::CustomerId.eq(from)).select_only();
    let redemption_ids: Vec<Uuid> = orders.column(redemption::Column::Id).into_tuple().all(txn).await?;

    for ids in found.chunks(MAX_MERGED_COUPONS) {
        crate::offers::coupons::give_to(txn, ids.iter().map(|(id, _)| *id).collect(), to).await?;
    }
    for ids in redemption_ids.chunks(MAX_MERGED_COUPONS) {
        let own =
            redemption::Entity::update_many().filter(sql::any_id(txn, redemption::Column::Id, ids.iter().copied()));
        own.col_expr(redemption::Column::CustomerId, Expr::val(to))
            .col_expr(redemption::Column::WasMoved, Expr::val(true))
            .col_expr(redemption::Column::Version, redemption::Column::Version.into_expr().add(1))
            .exec(txn)
            .await?;
    }
    for ids in code_ids.chunks(MAX_MERGED_COUPONS) {
        let used = code::Entity::update_many().filter(sql::any_id(txn, code::Column::Id, ids.iter().copied()));
        used.filter(code::Column::UsedBy.eq(from)).col_expr(code::Column::UsedBy, Expr::val(to)).exec(txn).await?;
    }
    sql::set_placing_column::<coupon_identity::Entity>(
        txn,
        coupon_identity::Column::CustomerId.eq(from),
        "customer_id",
        to,
    )
    .await?;
    rename::<code::Entity>(txn, code::Column::CustomerId, from, to).await?;
    // Written out, so that the partial index matches.
    let used_elsewhere =
        code::Entity::update_many().filter(Expr::cust("uses_before > 0")).filter(code::Column::UsedBy.eq(from));
    used_elsewhere.col_expr(code::Column::UsedBy, Expr::val(to)).exec(txn).await?;
    rename::<waiting_grant::Entity>(txn, waiting_grant::Column::CustomerId, from, to).await?;
    rename::<distribution_held_coupon::Entity>(txn, distribution_held_coupon::Column::CustomerId, from, to).await?;
    Ok(Transferred { coupons, redemption_ids })
}

async fn rename<E: EntityTrait>(txn: &Txn, column: E::Column, from: &str, to: &str) -> Result<()> {
    E::update_many().col_expr(column, Expr::val(to)).filter(column.eq(from)).exec(txn).await?;
    Ok(())
}

/// The id and the template of each of the customer's coupons, in order.
pub(super) async fn coupon_keys(txn: &Txn, customer_id: &str) -> Result<Vec<(Uuid, Uuid)>> {
    let own = coupon::Entity::find().filter(coupon::Column::CustomerId.eq(customer_id));
    Ok(sql::distinct(
        own.select_only().columns([coupon::Column::Id, coupon::Column::TemplateId]).into_tuple().all(txn).await?,
    ))
}
