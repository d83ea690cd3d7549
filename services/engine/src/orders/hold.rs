use actix_web::post;
use actix_web::web::Data;
use auth::{OrderAccess, RateLimits};
use checkout::{Action, Checkout, Codes, CouponIds, Decided, Request, TemplateIds};
use domain::id::IdentityHash;
use domain::input::{ExternalId, Metadata, is_default};
use domain::money::Amount;
use domain::offers::limits::{Identities, Identity};
use domain::orders::cart::Cart;
use domain::orders::checkout::{Hold, Named};
use domain::orders::redemption::{HoldSeconds, Redemption};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::connection::ClientConnection;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use utoipa::ToSchema;

use super::MAX_HOLD_BYTES;

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HoldRequest {
    order_id: ExternalId,
    /// Left out, the order is that of the customer whose coupon is presented in `codes`, or else a visitor's.
    customer_id: Option<ExternalId>,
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
    /// Chooses among the automatic templates as a quote would. One that has just run out gives way, and refuses nothing.
    #[serde(default, skip_serializing_if = "is_default")]
    automatic: bool,
    /// Any other total is refused with `price_changed`, which has the new price.
    expected_total: Option<Amount>,
    /// A limit is reached if the customer or any of these has reached it.
    #[schema(value_type = Option<Vec<Identity>>, max_items = 8)]
    identities: Option<Identities>,
}

impl HoldRequest {
    fn into_hold(self, only_shop: Option<String>, identities: Vec<IdentityHash>) -> Hold {
        let named = checkout::named(&self.coupon_ids, &self.codes, &self.template_ids);
        Hold {
            order_id: self.order_id,
            customer_id: self.customer_id,
            cart: self.cart,
            named: Named { only_shop, identities, automatic: self.automatic, ..named },
            seconds: self.hold_seconds,
            metadata: self.metadata,
            confirms: self.confirm,
            expected_total: self.expected_total.map(Amount::get),
        }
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
        customer_required, price_changed, own_referral, not_a_new_customer, control_group,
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
    body.0.customer_id.iter().try_for_each(|customer_id| limits.admit_customer(customer_id))?;
    checkout::check_coupons_have_a_customer(&body.0.coupon_ids, &body.0.customer_id)?;
    body.0.cart.check_for(caller.shop_id.as_deref()).map_err(store::Error::from)?;
    let idempotency = caller.idempotency(&key, &body.0)?;
    let refusal_key = body.0.confirm.then(|| key.identify_tries(&(&caller.shop_id, &body.0))).transpose()?;
    let identities = checkout.hash_identities(&body.0.identities).await?;
    let hold = body.0.into_hold(caller.shop_id.clone(), identities);
    // A hold that nobody hears of would keep its coupons from other orders until it lapsed.
    let request = Request::new(Action::Hold(hold), idempotency).refused_for_good(refusal_key).for_as_long_as(client);
    Ok(Reply(checkout.carry_out(request).await?.narrow(Decided::redemption)))
}
