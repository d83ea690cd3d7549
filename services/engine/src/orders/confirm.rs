use actix_web::post;
use actix_web::web::{Data, Path};
use auth::OrderAccess;
use checkout::{Action, Checkout, Decided, Request, Settlement};
use domain::id::RedemptionId;
use domain::orders::redemption::Redemption;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;
use store::orders::redemptions;

/// Spends the held coupons, once the order is paid. A hold that has lapsed is checked again like a new one.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "Confirmed, now or before.", body = Redemption)),
    refusals(redemption_not_found, hold_expired, hold_replaced, hold_released),
    example(id = "$REDEMPTION"),
)]
#[post("/redemptions/{id}/confirm")]
pub async fn confirm_redemption(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    id: Path<RedemptionId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Redemption>, Problem> {
    redemptions::check_made_in(&checkout.db, caller.scope(), *id).await?;
    let request = Request::new(Action::Settle(*id, Settlement::Confirm), caller.idempotency(&key, &())?);
    let request = request.refused_for_good(Some(key.identify_tries(&*id)?));
    Ok(Reply(checkout.carry_out(request).await?.narrow(Decided::redemption)))
}
