use actix_web::post;
use actix_web::web::{Data, Path};
use auth::ShopAccess;
use domain::coupon::{Coupon, CouponSource};
use domain::input::ExternalId;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::Database;
use store::issuing::Issuer;
use utoipa::ToSchema;
use uuid::Uuid;

use crate::audit::Action;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub customer_id: ExternalId,
}

/// Gives one customer a coupon. It works before the start, and when the template cannot be claimed.
#[utoipa::path(tag = "templates", request_body = Grant, responses((status = 201, description = "The coupon.", body = Coupon)))]
#[post("/templates/{id}/grants")]
pub async fn grant_coupon(
    caller: ShopAccess,
    db: Data<Database>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    body: JsonBody<Grant>,
) -> Result<Reply, Problem> {
    grant(&db, &caller, *id, &key, &body.0).await
}

pub async fn grant(
    db: &Database,
    caller: &ShopAccess,
    id: Uuid,
    key: &IdempotencyKey,
    grant: &Grant,
) -> Result<Reply, Problem> {
    let template = &super::find_own(db, caller, id).await?;
    let issue = |txn| async move {
        let mut issuer = Issuer::lock(&txn, template.id).await?;
        let coupon = issuer.issue_one(CouponSource::Grant, None, grant.customer_id.as_str()).await?;
        Action::in_template("coupon.granted", coupon.id, template).record(&txn, caller, &coupon).await?;
        Ok(Reply::created(&coupon)?)
    };
    Ok(db.write_once(caller.idempotency(key, grant)?, issue).await?)
}
