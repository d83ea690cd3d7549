use actix_web::post;
use actix_web::web::{Data, Path};
use auth::SupportAccess;
use domain::Refusal;
use domain::id::CouponId;
use domain::offers::coupon::{Coupon, CouponStatus, RevocationCause};
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::coupons;
use store::offers::issuing::Issuer;
use store::{Database, Error, Outcome};

use crate::audit::Action;
use crate::template_lookup::find_owning;

/// Revokes an unused coupon, and gives back its stock and the customer's allowance. A held coupon is revoked once its
/// hold ends unconfirmed.
#[service_kit::route(
    tag = "support",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The coupon: revoked, or still held.", body = Coupon)),
    refusals(coupon_not_found, coupon_redeemed),
    example(id = "$GRANTED_COUPON"),
)]
#[post("/coupons/{id}/revoke")]
pub async fn revoke_coupon(
    caller: SupportAccess,
    db: Data<Database>,
    id: Path<CouponId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Coupon>, Problem> {
    revoke(&db, &caller, *id, &key).await.map(Reply)
}

pub async fn revoke(
    db: &Database,
    caller: &SupportAccess,
    id: CouponId,
    key: &IdempotencyKey,
) -> Result<Outcome<Coupon>, Problem> {
    let revoke = |txn| async move {
        let template_id = coupons::revoke::template_of(&txn, id).await?.ok_or(Error::NotFound("coupon"))?;
        let template = find_owning(&txn, caller, "coupon", template_id).await?;
        let mut issuer = Issuer::lock(&txn, template_id).await?;
        let coupon = coupons::revoke::lock(&txn, vec![id]).await?.pop().ok_or(Error::NotFound("coupon"))?;
        if matches!(coupon.status, CouponStatus::Redeemed | CouponStatus::Refunded) {
            return Err(Refusal::CouponRedeemed.into());
        }
        let changed =
            coupons::revoke::revoke(&txn, &mut issuer, std::slice::from_ref(&coupon), RevocationCause::Request)
                .await?
                .pop();
        if changed.is_some() {
            let details = json!({"customer_id": coupon.customer_id});
            Action::in_template("coupon.revoked", id, &template).record(&txn, caller, &details).await?;
        }
        Outcome::done(changed.unwrap_or(coupon).at(db.now()))
    };
    Ok(db.write_once(caller.idempotency(key, &())?, revoke).await?)
}
