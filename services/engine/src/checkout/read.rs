use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::{CheckoutAccess, CustomerAccess};
use domain::id::RedemptionId;
use domain::input::ExternalId;
use domain::page::{Limit, Page, PageQuery};
use domain::redemption::Redemption;
use domain::refund::Refund;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::redemptions::{self, Whose};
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
    Ok(Json(redemptions::list(&**db, Whose::Order(query.0.order_id.as_str()), query.0.cursor, query.0.limit).await?))
}

/// Lists a customer's redemptions, newest first.
#[utoipa::path(tag = "checkout", params(("id" = String, Path, description = "The customer."), PageQuery), responses(
    (status = 200, description = "A page.", body = Page<Redemption>),
))]
#[get("/customers/{id}/redemptions")]
pub async fn list_customer_redemptions(
    // An order has the shop's own notes, so a customer's token will not do.
    _: CheckoutAccess,
    customer: CustomerAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Redemption>>, Problem> {
    let whose = Whose::Customer(customer.customer_id.as_str());
    Ok(Json(redemptions::list(&**db, whose, page.0.cursor.map(RedemptionId), page.0.limit).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct RefundQuery {
    #[serde(default)]
    limit: Limit,
    cursor: Option<String>,
}

/// Lists a redemption's refunds, newest first.
#[utoipa::path(tag = "checkout", params(("id" = Uuid, Path), RefundQuery), responses(
    (status = 200, description = "A page.", body = Page<Refund>),
))]
#[get("/redemptions/{id}/refunds")]
pub async fn list_refunds(
    _: CheckoutAccess,
    db: Data<Database>,
    id: Path<RedemptionId>,
    query: Query<RefundQuery>,
) -> Result<Json<Page<Refund>>, Problem> {
    redemptions::find(&**db, *id).await?;
    Ok(Json(redemptions::refunds::list(&**db, *id, query.0.cursor.as_deref(), query.0.limit).await?))
}
