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

/// Gives a hold's coupons, stock and budget back, for good.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "Released, now or before.", body = Redemption)),
    refusals(redemption_not_found, hold_replaced, order_already_confirmed),
    example(id = "$REDEMPTION"),
)]
#[post("/redemptions/{id}/release")]
pub async fn release_redemption(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    id: Path<RedemptionId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Redemption>, Problem> {
    redemptions::check_made_in(&checkout.db, caller.scope(), *id).await?;
    let request = Request::new(Action::Settle(*id, Settlement::Release), caller.idempotency(&key, &())?);
    Ok(Reply(checkout.carry_out(request).await?.narrow(Decided::redemption)))
}
