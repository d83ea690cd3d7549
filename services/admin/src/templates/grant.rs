use actix_web::post;
use actix_web::web::{Data, Path};
use auth::SupportAccess;
use domain::id::TemplateId;
use domain::input::ExternalId;
use domain::offers::coupon::{Coupon, CouponSource};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::offers::issuing::Issuer;
use store::{Database, Outcome};
use utoipa::ToSchema;

use crate::audit::Action;
use crate::template_lookup;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Grant {
    pub customer_id: ExternalId,
}

/// Gives one customer a coupon. It works before the start, and when the template cannot be claimed.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = Grant,
    responses((status = 201, description = "The coupon.", body = Coupon)),
    refusals(template_not_found, template_ended, template_paused, sold_out, budget_exhausted, customer_limit_reached),
    example(id = "$TEMPLATE", body = r#"{"customer_id": "bob"}"#, gives = "GRANTED_COUPON"),
)]
#[post("/templates/{id}/grants")]
pub async fn grant_coupon(
    caller: SupportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
    key: IdempotencyKey,
    body: JsonBody<Grant>,
) -> Result<Reply<Coupon>, Problem> {
    grant(&db, &caller, *id, &key, &body.0).await.map(Reply)
}

pub async fn grant(
    db: &Database,
    caller: &SupportAccess,
    id: TemplateId,
    key: &IdempotencyKey,
    grant: &Grant,
) -> Result<Outcome<Coupon>, Problem> {
    let template = &template_lookup::find_own(db, caller, id).await?;
    let issue = |txn| async move {
        let mut issuer = Issuer::lock(&txn, template.id).await?;
        let coupon = issuer.issue_one(CouponSource::Grant, None, grant.customer_id.as_str()).await?;
        Action::in_template("coupon.granted", coupon.id, template).record(&txn, caller, &coupon).await?;
        Outcome::created(coupon)
    };
    Ok(db.write_once(caller.idempotency(key, grant)?, issue).await?)
}
