use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::CheckoutAccess;
use domain::id::RedemptionId;
use domain::input::ExternalId;
use domain::page::{Limit, Page};
use domain::redemption::Redemption;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::{Database, redemptions};
use utoipa::IntoParams;

/// Reads a redemption.
#[utoipa::path(tag = "checkout", params(("id" = Uuid, Path)), responses(
    (status = 200, description = "The redemption.", body = Redemption),
))]
#[get("/redemptions/{id}")]
pub async fn get_redemption(
    _: CheckoutAccess,
    db: Data<Database>,
    id: Path<RedemptionId>,
) -> Result<Json<Redemption>, Problem> {
    Ok(Json(redemptions::find(&**db, *id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OrderQuery {
    #[param(value_type = String)]
    order_id: ExternalId,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<RedemptionId>,
}

/// Lists an order's redemptions, newest first.
#[utoipa::path(tag = "checkout", params(OrderQuery), responses((status = 200, description = "A page.", body = Page<Redemption>)))]
#[get("/redemptions")]
pub async fn list_redemptions(
    _: CheckoutAccess,
    db: Data<Database>,
    query: Query<OrderQuery>,
) -> Result<Json<Page<Redemption>>, Problem> {
    Ok(Json(redemptions::of_order(&**db, query.0.order_id.as_str(), query.0.cursor, query.0.limit).await?))
}
