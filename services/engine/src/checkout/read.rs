use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::CheckoutAccess;
use domain::input::ExternalId;
use domain::redemption::Redemption;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use serde::Deserialize;
use service_kit::Problem;
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::tables::redemption::{Column, Entity};
use store::{Database, redemptions, sql};
use utoipa::IntoParams;
use uuid::Uuid;

/// Reads a redemption.
#[utoipa::path(tag = "checkout", responses((status = 200, description = "The redemption.", body = Redemption)))]
#[get("/redemptions/{id}")]
pub async fn get_redemption(
    _: CheckoutAccess,
    db: Data<Database>,
    id: Path<Uuid>,
) -> Result<Json<Redemption>, Problem> {
    Ok(Json(redemptions::from_row(&super::order::find(&**db, *id).await?, store::now())?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OrderQuery {
    #[param(value_type = String)]
    order_id: ExternalId,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

/// Lists an order's redemptions, newest first.
#[utoipa::path(tag = "checkout", params(OrderQuery), responses((status = 200, description = "A page.", body = Page<Redemption>)))]
#[get("/redemptions")]
pub async fn list_redemptions(
    _: CheckoutAccess,
    db: Data<Database>,
    query: Query<OrderQuery>,
) -> Result<Json<Page<Redemption>>, Problem> {
    let of_order = Entity::find().filter(Column::OrderId.eq(query.0.order_id.as_str()));
    let rows = sql::newest_first(&**db, of_order, Column::Id, query.0.cursor, query.0.limit).await?;
    Ok(Json(rows.try_map(|row| redemptions::from_row(&row, store::now()))?))
}
