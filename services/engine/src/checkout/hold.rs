use std::collections::BTreeSet;

use actix_web::post;
use actix_web::web::Data;
use auth::CheckoutAccess;
use chrono::TimeDelta;
use domain::Refusal;
use domain::cart::{Cart, CartLine};
use domain::input::{ExternalId, Metadata};
use domain::redemption::{HoldSeconds, Redemption, RedemptionStatus};
use domain::refund::Returned;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::tables::redemption::Model;
use store::tables::redemption_shop;
use store::{Txn, redemptions, sql};
use utoipa::ToSchema;
use uuid::Uuid;

use super::order::{Order, current_of};
use super::reserve::Reservation;
use super::selection::{Codes, CouponIds, Named, Purpose, Selection};
use super::{Checkout, MAX_BODY_BYTES};
use crate::rate_limit::RateLimits;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct HoldRequest {
    order_id: ExternalId,
    customer_id: ExternalId,
    cart: Cart,
    /// Exactly these are held; nothing is picked from the wallet.
    #[schema(value_type = Option<Vec<Uuid>>, max_items = 200)]
    coupon_ids: Option<CouponIds>,
    #[schema(value_type = Option<Vec<String>>, max_items = 20)]
    codes: Option<Codes>,
    /// 900 when left out.
    #[serde(default)]
    hold_seconds: HoldSeconds,
    #[serde(default)]
    metadata: Metadata,
}

/// Holds coupons and codes for an order: all of them, or none. It replaces the order's earlier hold.
#[utoipa::path(tag = "checkout", request_body = HoldRequest, responses(
    (status = 201, description = "The new hold.", body = Redemption),
    (status = 200, description = "The order has this very hold already.", body = Redemption),
))]
#[post("/redemptions")]
pub async fn hold_coupons(
    caller: CheckoutAccess,
    checkout: Data<Checkout>,
    limits: Data<RateLimits>,
    key: IdempotencyKey,
    body: JsonBody<HoldRequest, MAX_BODY_BYTES>,
) -> Result<Reply, Problem> {
    let request = &body.0;
    limits.admit_customer(&request.customer_id)?;
    request.cart.check().map_err(store::Error::from)?;
    let idempotency = caller.idempotency(&key, request)?;
    let named = Named::new(request.coupon_ids.as_ref(), request.codes.as_ref());
    let selection =
        &checkout.select(&request.customer_id, named, Purpose::Hold { order_id: request.order_id.as_str() }).await?;
    let _turns = checkout.turns.take(selection.counted_templates()).await?;
    let attempt = || checkout.db.write_once(idempotency, |txn| hold(txn, request, selection));
    Ok(checkout.past_lapsed_holds(selection, attempt).await?)
}

async fn hold(txn: Txn, request: &HoldRequest, selection: &Selection) -> store::Result<Reply> {
    let mut order = Order::lock(&txn, request.order_id.as_str()).await?;
    let current = current_of(&txn, request.order_id.as_str()).await?;
    let now = store::now();
    if let Some(row) = &current {
        let mut current = redemptions::from_row(row, now)?;
        let is_repeat = current.customer_id == request.customer_id.as_str()
            && current.cart == request.cart
            && selection.named.same_as(&serde_json::from_str(&row.named)?);
        match current.status {
            RedemptionStatus::Held | RedemptionStatus::Confirmed if is_repeat => return Ok(Reply::ok(&current)?),
            RedemptionStatus::Confirmed => return Err(Refusal::OrderAlreadyConfirmed.into()),
            // If the new hold is refused, this is rolled back with it.
            _ => order.move_to(&mut current, RedemptionStatus::Replaced).await?,
        }
    }

    let (id, expires_at) = (Uuid::now_v7(), now + TimeDelta::seconds(request.hold_seconds.get()));
    let wanted = Reservation { redemption_id: id, selection, cart: &request.cart, until: expires_at };
    let (price, uses) = order.reserve(wanted, current.as_ref()).await?;
    let redemption = Redemption {
        id,
        order_id: request.order_id.to_string(),
        customer_id: request.customer_id.to_string(),
        status: RedemptionStatus::Held,
        price,
        cart: request.cart.clone(),
        metadata: request.metadata.clone(),
        expires_at,
        confirmed_at: None,
        version: 1,
        created_at: now,
    };
    insert(&txn, &redemption, &selection.named).await?;
    sql::insert(&txn, uses).await?;
    order.announce(&redemption).await?;
    Ok(Reply::created(&redemption)?)
}

async fn insert(txn: &Txn, redemption: &Redemption, named: &Named) -> store::Result<()> {
    let row = Model {
        id: redemption.id,
        order_id: redemption.order_id.clone(),
        customer_id: redemption.customer_id.clone(),
        status: redemption.status.as_ref().to_owned(),
        named: serde_json::to_string(named)?,
        cart: serde_json::to_string(&redemption.cart)?,
        price: serde_json::to_string(&redemption.price)?,
        returned: serde_json::to_string(&Returned::default())?,
        metadata: serde_json::to_string(&redemption.metadata)?,
        expires_at: redemption.expires_at,
        confirmed_at: None,
        version: redemption.version,
        created_at: redemption.created_at,
    };
    sql::insert(txn, [row]).await?;
    let shops: BTreeSet<&str> = redemption.cart.lines.iter().filter_map(CartLine::shop).collect();
    let rows =
        shops.into_iter().map(|shop| redemption_shop::Model { shop_id: shop.to_owned(), redemption_id: redemption.id });
    Ok(sql::insert(txn, rows.collect::<Vec<_>>()).await?)
}
