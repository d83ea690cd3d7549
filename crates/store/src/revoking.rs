//! Revoking coupons.

use domain::coupon::CouponStatus;
use sea_orm::sea_query::Expr;
use sea_orm::{EntityTrait, QueryFilter};
use uuid::Uuid;

use crate::coupons::{self, AfterHold};
use crate::issuing::Issuer;
use crate::tables::coupon::{Column, Entity, Model};
use crate::{Result, Txn, outbox, sql};

/// Revokes those of the template's locked coupons that are unused, and gives their stock back. A held one is only
/// marked: its order keeps it if it is confirmed. Returns how many were revoked or marked.
pub async fn revoke(txn: &Txn, template: &mut Issuer<'_>, coupons: &[Model]) -> Result<usize> {
    let ids_of = |status| coupons.iter().filter(|row| row.is(status)).map(|row| row.id).collect::<Vec<Uuid>>();
    let (held, unused) = (ids_of(CouponStatus::Held), ids_of(CouponStatus::Available));
    let affected = held.len() + unused.len();
    if !held.is_empty() {
        let mark = Entity::update_many().col_expr(Column::StatusAfterHold, Expr::val(AfterHold::Revoked.as_ref()));
        mark.filter(sql::any_of(txn, Column::Id, held)).exec(txn).await?;
    }
    if !unused.is_empty() {
        revoke_now(txn, template, unused).await?;
    }
    Ok(affected)
}

/// Revokes locked coupons whatever their status.
pub async fn revoke_now(txn: &Txn, template: &mut Issuer<'_>, ids: Vec<Uuid>) -> Result<()> {
    let revoke = coupons::set_status(CouponStatus::Revoked).filter(sql::any_of(txn, Column::Id, ids));
    let revoked = revoke.exec_with_returning(txn).await?;
    template.take_back(&revoked).await?;
    outbox::announce_coupons(txn, "revoked", revoked).await
}
