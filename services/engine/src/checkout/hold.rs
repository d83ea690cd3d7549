use actix_web::post;
use actix_web::web::Data;
use auth::{OrderAccess, RateLimits};
use domain::input::{ExternalId, Metadata, is_default};
use domain::orders::cart::Cart;
use domain::orders::checkout::Hold;
use domain::orders::redemption::{HoldSeconds, Redemption};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::connection::ClientConnection;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use utoipa::ToSchema;

use super::commit::Decided;
use super::request::{Action, Request};
use super::{Checkout, Codes, CouponIds, MAX_HOLD_BYTES, TemplateIds};

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HoldRequest {
    order_id: ExternalId,
    customer_id: ExternalId,
    cart: Cart,
    /// Exactly these are held; nothing is picked from the wallet.
    #[schema(value_type = Option<Vec<Uuid>>, max_items = 200)]
    #[serialize_always]
    coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    #[serialize_always]
    codes: Option<Codes>,
    /// 900 when left out.
    #[serde(default)]
    hold_seconds: HoldSeconds,
    #[serde(default)]
    metadata: Metadata,
    /// The automatic templates to apply: those that the quote applied with no coupon and no code.
    #[schema(value_type = Option<Vec<Uuid>>, max_items = 2000)]
    template_ids: Option<TemplateIds>,
    /// Confirms the hold in the same step, as a till would.
    #[serde(default, skip_serializing_if = "is_default")]
    confirm: bool,
}

impl From<HoldRequest> for Hold {
    fn from(request: HoldRequest) -> Self {
        let HoldRequest {
            order_id,
            customer_id,
            cart,
            coupon_ids,
            codes,
            hold_seconds,
            metadata,
            template_ids,
            confirm,
        } = request;
        let named = super::named(&coupon_ids, &codes, &template_ids);
        Self { order_id, customer_id, cart, named, seconds: hold_seconds, metadata, confirms: confirm }
    }
}

/// Holds coupons, codes and automatic templates for an order: all of them, or none. It replaces the order's earlier hold.
#[service_kit::route(
    tag = "checkout",
    request_body = HoldRequest,
    responses(
        (status = 201, description = "The new hold.", body = Redemption),
        (status = 200, description = "The order has this very hold already.", body = Redemption),
    ),
    refusals(
        order_already_confirmed, coupon_not_found, coupon_revoked, coupon_redeemed, coupon_expired, coupon_held,
        currency_mismatch, below_min_spend, below_min_quantity, gift_due, not_eligible, outside_schedule, no_eligible_lines,
        budget_exhausted, not_stackable, code_not_found, code_used, code_expired, template_ended, template_paused, not_started,
        sold_out, customer_limit_reached, too_many_guesses, rate_limited, order_voided, order_too_large,
    ),
    example(
        body = concat!(
            r#"{"order_id": "1042", "customer_id": "ann", "coupon_ids": ["$COUPON"], "cart": {"currency": "EUR", "#,
            r#""lines": [{"id": "1", "shop_id": "$SHOP", "unit_price": 700, "quantity": 3}]}}"#,
        ),
        gives = "REDEMPTION",
    ),
)]
#[post("/redemptions")]
pub async fn hold_coupons(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    limits: Data<RateLimits>,
    key: IdempotencyKey,
    client: ClientConnection,
    body: JsonBody<HoldRequest, MAX_HOLD_BYTES>,
) -> Result<Reply<Redemption>, Problem> {
    limits.admit_customer(&body.0.customer_id)?;
    body.0.cart.check().and_then(|()| body.0.cart.check_shop(caller.shop_id.as_deref())).map_err(store::Error::from)?;
    let idempotency = caller.idempotency(&key, &body.0)?;
    let refusal_key = body.0.confirm.then(|| key.identify_tries(&(&caller.shop_id, &body.0))).transpose()?;
    let mut hold = Hold::from(body.0);
    hold.named.only_shop.clone_from(&caller.shop_id);
    // A hold that nobody hears of would keep its coupons from other orders until it lapsed.
    let request = Request::new(Action::Hold(hold), idempotency).refused_for_good(refusal_key).for_as_long_as(client);
    Ok(Reply(checkout.carry_out(request).await?.narrow(Decided::redemption)))
}
