use actix_web::post;
use actix_web::web::{Data, Path};
use auth::OrderAccess;
use checkout::{Action, Checkout, Decided, Request, Settlement};
use domain::id::RedemptionId;
use domain::input::{ExternalId, List};
use domain::orders::cart::MAX_LINES;
use domain::orders::checkout::Refunding;
use domain::orders::refund::{Refund, Return};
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
struct RefundRequest {
    /// Yours, and unique within the order. A repeat gets the first reply, for good.
    refund_id: ExternalId,
    /// Leave it out to refund all that is left.
    #[schema(value_type = Option<Vec<Return>>, min_items = 1, max_items = 2000)]
    #[serialize_always]
    lines: Option<List<Return, MAX_LINES>>,
}

/// Works out what to pay back for returned units, or takes an amount, and reverses their discount.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path)),
    request_body = RefundRequest,
    responses((status = 201, description = "The refund.", body = Refund)),
    refusals(redemption_not_found, order_not_confirmed, refund_exceeds_order),
    example(id = "$REDEMPTION", body = r#"{"refund_id": "r1", "lines": [{"id": "1", "quantity": 1}]}"#),
)]
#[post("/redemptions/{id}/refunds")]
pub async fn refund_redemption(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    id: Path<RedemptionId>,
    key: IdempotencyKey,
    body: JsonBody<RefundRequest, MAX_BODY_BYTES>,
) -> Result<Reply<Refund>, Problem> {
    redemptions::check_made_in(&checkout.db, caller.scope(), *id).await?;
    let idempotency = caller.idempotency(&key, &body.0)?;
    let refund = Settlement::Refund(Refunding {
        refund_id: body.0.refund_id,
        returns: body.0.lines.map(|lines| lines.0),
        is_undoing: false,
    });
    Ok(Reply(checkout.carry_out(Request::new(Action::Settle(*id, refund), idempotency)).await?.narrow(Decided::refund)))
}
