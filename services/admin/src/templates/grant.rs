use actix_web::post;
use actix_web::web::{Data, Path};
use auth::SupportAccess;
use domain::Refusal;
use domain::id::TemplateId;
use domain::input::{ExternalId, Metadata, Name, Time, is_default};
use domain::offers::coupon::{Coupon, CouponSource};
use domain::offers::particulars::Particulars;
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
    /// Why, for the audit trail. Support staff must give one.
    pub reason: Option<Name>,
    /// Gives the coupon a code of its own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub with_code: bool,
    /// Now, when left out. A coupon never starts before its template.
    pub valid_from: Option<Time>,
    /// A coupon never lasts longer than its template lets it.
    pub expires_at: Option<Time>,
    /// It is kept on the coupon, where the customer can read it.
    pub metadata: Option<Metadata>,
}

impl Grant {
    pub fn new(customer_id: ExternalId, reason: Option<Name>) -> Self {
        Self { customer_id, reason, with_code: false, valid_from: None, expires_at: None, metadata: None }
    }
}

#[derive(Serialize)]
struct Granted<'a> {
    #[serde(flatten)]
    coupon: Coupon,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a Name>,
}

/// Gives one customer a coupon. It works before the start, and when the template cannot be claimed.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    request_body = Grant,
    responses((status = 201, description = "The coupon.", body = Coupon)),
    refusals(template_not_found, not_for_support, not_published, template_ended, template_paused, sold_out, budget_exhausted, control_group, customer_limit_reached),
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
    if caller.is_support_staff() && !template.for_support {
        return Err(store::Error::from(Refusal::NotForSupport).into());
    } else if caller.is_support_staff() && grant.reason.as_ref().is_none_or(|reason| reason.as_str().trim().is_empty())
    {
        return Err(Problem::invalid("reason", "must be given by support staff"));
    }
    let issue = |txn| async move {
        let mut issuer = Issuer::lock(&txn, template.id).await?;
        let Grant { with_code, valid_from, expires_at, .. } = *grant;
        issuer.particulars = Particulars { with_code, valid_from, expires_at, metadata: grant.metadata.clone() };
        let coupon = issuer.issue_one(CouponSource::Grant, None, grant.customer_id.as_str()).await?;
        let details = Granted { coupon: Coupon { code: None, ..coupon.clone() }, reason: grant.reason.as_ref() };
        Action::in_template("coupon.granted", coupon.id, template).record(&txn, caller, &details).await?;
        Outcome::created(coupon)
    };
    let outcome = db.write_once(caller.idempotency(key, grant)?, issue).await;
    if matches!(outcome, Err(store::Error::Refused(Refusal::ControlGroup))) {
        let note = |txn| async move {
            Issuer::lock(&txn, template.id).await?.note_kept_from(grant.customer_id.as_str()).await
        };
        db.write(note).await?;
    }
    Ok(outcome?)
}
