use actix_web::post;
use actix_web::web::{Data, Path};
use auth::OrderAccess;
use checkout::{Action, Checkout, Decided, Request};
use domain::id::RedemptionId;
use domain::input::{ExternalId, is_default};
use domain::orders::amendment::Amendment;
use domain::orders::cart::Cart;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::orders::redemptions;
use utoipa::ToSchema;

use super::MAX_BODY_BYTES;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct AmendmentRequest {
    /// Yours, and unique within the order. A repeat gets the first reply, for good.
    amendment_id: ExternalId,
    /// All that the customer is to have.
    cart: Cart,
    /// Gives the reply, and changes nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    dry_run: bool,
    /// The redemption's, as you last saw it. Any other is refused with `version_changed`.
    version: Option<i64>,
}

/// Changes a paid order's cart, as for an exchange. It is priced with the offers that the order had, as at the order's own time.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path)),
    request_body = AmendmentRequest,
    responses(
        (status = 201, description = "The amendment.", body = Amendment),
        (status = 200, description = "What a dry run would do.", body = Amendment),
    ),
    refusals(redemption_not_found, order_not_confirmed, version_changed, too_many_amendments, budget_exhausted, order_too_large),
    example(
        id = "$REDEMPTION",
        body = concat!(
            r#"{"amendment_id": "a1", "cart": {"currency": "EUR", "lines": [{"id": "2", "shop_id": "$SHOP", "#,
            r#""unit_price": 900, "quantity": 2}]}}"#,
        ),
    ),
)]
#[post("/redemptions/{id}/amendments")]
pub async fn amend_redemption(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    id: Path<RedemptionId>,
    key: IdempotencyKey,
    body: JsonBody<AmendmentRequest, MAX_BODY_BYTES>,
) -> Result<Reply<Amendment>, Problem> {
    redemptions::check_made_in(&checkout.db, caller.scope(), *id).await?;
    body.0.cart.check_for(caller.shop_id.as_deref()).map_err(store::Error::from)?;
    let idempotency = caller.idempotency(&key, &body.0)?;
    let refusal_key = (!body.0.dry_run).then(|| key.identify_tries(&(*id, &body.0))).transpose()?;
    let AmendmentRequest { amendment_id, cart, dry_run, version } = body.0;
    let action = Action::Settle(*id, checkout::amend(amendment_id, cart, version, dry_run)?);
    Ok(Reply(
        checkout
            .carry_out(Request::new(action, idempotency).refused_for_good(refusal_key))
            .await?
            .narrow(Decided::amendment),
    ))
}
