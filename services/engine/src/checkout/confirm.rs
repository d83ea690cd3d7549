use actix_web::post;
use actix_web::web::{Data, Path};
use auth::CheckoutAccess;
use domain::Refusal;
use domain::coupon::CouponStatus;
use domain::input::ExternalId;
use domain::redemption::{Redemption, RedemptionStatus};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use store::ledger::Entries;
use store::tables::{coupon, redemption, redemption_coupon};
use store::{Error, Txn, coupons, redemptions, sql};
use uuid::Uuid;

use super::Checkout;
use super::order::{self, Order, lock_redemption};
use super::reserve::Reservation;
use super::selection::{Purpose, Selection};

/// Spends the held coupons, once the order is paid. A hold that has lapsed is checked again like a new one.
#[utoipa::path(tag = "checkout", responses((status = 200, description = "Confirmed, now or before.", body = Redemption)))]
#[post("/redemptions/{id}/confirm")]
pub async fn confirm_redemption(
    caller: CheckoutAccess,
    checkout: Data<Checkout>,
    id: Path<Uuid>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply, Problem> {
    let (db, id, idempotency) = (&checkout.db, *id, caller.idempotency(&key, &())?);
    match db.write_once(idempotency, |txn| confirm(txn, id, None)).await {
        Err(Error::Refused(Refusal::HoldExpired)) => {}
        outcome => return Ok(outcome?),
    }
    // The recheck needs the cache, which no transaction may call, and so is a second transaction.
    let row = order::find(db, id).await?;
    let customer_id = ExternalId::try_from(row.customer_id).map_err(Problem::internal)?;
    let named = serde_json::from_str(&row.named).map_err(Problem::internal)?;
    let selection = &checkout.select(&customer_id, named, Purpose::Recheck).await?;
    let _turns = checkout.turns.take(selection.counted_templates()).await?;
    let attempt = || db.write_once(idempotency, |txn| confirm(txn, id, Some(selection)));
    checkout.past_lapsed_holds(selection, attempt).await.map_err(|error| match error {
        Error::Unusable(unusable) => {
            Problem::from(Error::from(Refusal::HoldExpired)).with("unusable", serde_json::json!(unusable))
        }
        error => error.into(),
    })
}

async fn confirm(txn: Txn, id: Uuid, recheck: Option<&Selection>) -> store::Result<Reply> {
    let (mut order, row) = lock_redemption(&txn, id).await?;
    let mut redemption = redemptions::from_row(&row, store::now())?;
    match (redemption.status, recheck) {
        (RedemptionStatus::Held, _) => {}
        (RedemptionStatus::Confirmed, _) => return Ok(Reply::ok(&redemption)?),
        (RedemptionStatus::Replaced, _) => return Err(Refusal::HoldReplaced.into()),
        (RedemptionStatus::Released, _) => return Err(Refusal::HoldReleased.into()),
        (RedemptionStatus::Expired, None) => return Err(Refusal::HoldExpired.into()),
        (RedemptionStatus::Expired, Some(selection)) => {
            hold_again(&mut order, &row, &mut redemption, selection).await?
        }
    }

    let held: Vec<Uuid> = redemption.price.applied.iter().filter_map(|applied| applied.coupon_id).collect();
    coupons::set_status(CouponStatus::Redeemed).filter(sql::any_of(&txn, coupon::Column::Id, held)).exec(&txn).await?;
    let entries = Entries::begin(&txn).await?;
    redemption.confirmed_at = Some(entries.time);
    let lines = redemption.price.lines.iter().map(|line| (line.id.as_str(), line.allocations.as_slice())).collect();
    entries.add(&redemption, None, lines).await?;
    order.move_to(&mut redemption, RedemptionStatus::Confirmed).await?;
    Ok(Reply::ok(&redemption)?)
}

/// Takes again what a lapsed hold had. Its codes may issue new coupons, but every amount must be as it was.
async fn hold_again(
    order: &mut Order<'_>,
    row: &redemption::Model,
    redemption: &mut Redemption,
    selection: &Selection,
) -> store::Result<()> {
    let wanted = Reservation { redemption_id: row.id, selection, cart: &redemption.cart, until: store::now() };
    let (price, uses) = match order.reserve(wanted, Some(row)).await {
        Ok((price, uses)) if price.discounts_like(&redemption.price) => (price, uses),
        Ok(_) | Err(Error::Refused(_)) => return Err(Refusal::HoldExpired.into()),
        Err(error) => return Err(error),
    };
    let of_redemption = redemption_coupon::Column::RedemptionId.eq(row.id);
    redemption_coupon::Entity::delete_many().filter(of_redemption).exec(order.txn).await?;
    sql::insert(order.txn, uses).await?;
    redemption::Entity::update_many()
        .col_expr(redemption::Column::Price, Expr::val(serde_json::to_string(&price)?))
        .filter(redemption::Column::Id.eq(row.id))
        .exec(order.txn)
        .await?;
    redemption.price = price;
    Ok(())
}
