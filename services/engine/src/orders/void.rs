use actix_web::post;
use actix_web::web::{Data, Path};
use auth::OrderAccess;
use checkout::{Action, Checkout, Decided, Request};
use domain::input::ExternalId;
use domain::orders::redemption::{OrderName, VoidedOrder};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::reply::Reply;

/// Gives an order up for good, after a sale that got no answer. Its hold is released, and no late try of it succeeds.
#[service_kit::route(
    tag = "checkout",
    params(("id" = String, Path, description = "The `order_id`.")),
    responses((status = 200, description = "Voided, now or before.", body = VoidedOrder)),
    refusals(order_already_confirmed),
    example(id = "1043"),
)]
#[post("/orders/{id}/void")]
pub async fn void_order(
    caller: OrderAccess,
    checkout: Data<Checkout>,
    id: Path<ExternalId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<VoidedOrder>, Problem> {
    let name = OrderName { order_id: id.to_string(), made_by: caller.shop_id.clone() };
    let request = Request::new(Action::Void(name), caller.idempotency(&key, &())?);
    Ok(Reply(checkout.carry_out(request).await?.narrow(Decided::voided)))
}
