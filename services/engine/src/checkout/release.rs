use actix_web::post;
use actix_web::web::{Data, Path};
use auth::CheckoutAccess;
use domain::Refusal;
use domain::redemption::{Redemption, RedemptionStatus};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::{Txn, redemptions};
use uuid::Uuid;

use super::Checkout;
use super::order::lock_redemption;

/// Gives a hold's coupons, stock and budget back, for good.
#[utoipa::path(tag = "checkout", responses((status = 200, description = "Released, now or before.", body = Redemption)))]
#[post("/redemptions/{id}/release")]
pub async fn release_redemption(
    caller: CheckoutAccess,
    checkout: Data<Checkout>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    let _turns = checkout.turns.take_for(&checkout.db, *id).await?;
    Ok(checkout.db.write_once(caller.idempotency(&key, &())?, |txn| release(txn, *id)).await?)
}

async fn release(txn: Txn, id: Uuid) -> store::Result<Reply> {
    let (mut order, row) = lock_redemption(&txn, id).await?;
    let mut redemption = redemptions::from_row(&row, store::now())?;
    match redemption.status {
        RedemptionStatus::Held | RedemptionStatus::Expired => {
            order.give_back(&row).await?;
            order.move_to(&mut redemption, RedemptionStatus::Released).await?;
        }
        RedemptionStatus::Released => {}
        RedemptionStatus::Replaced => return Err(Refusal::HoldReplaced.into()),
        RedemptionStatus::Confirmed => return Err(Refusal::OrderAlreadyConfirmed.into()),
    }
    Ok(Reply::ok(&redemption)?)
}
