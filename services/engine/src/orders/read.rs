use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, get};
use auth::{OrderAccess, WalletAccess};
use domain::id::RedemptionId;
use domain::input::ExternalId;
use domain::orders::amendment::Amendment;
use domain::orders::redemption::{OrderName, Redemption};
use domain::orders::refund::Refund;
use domain::page::{Limit, Page, PageQuery};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::large_page::stream_page;
use service_kit::http::query::Query;
use store::Database;
use store::identity::former_ids;
use store::orders::redemptions;
use store::orders::redemptions::Whose;
use utoipa::IntoParams;

/// Reads a redemption.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The redemption.", body = Redemption)),
    refusals(redemption_not_found),
    example(id = "$REDEMPTION"),
)]
#[get("/redemptions/{id}")]
pub async fn get_redemption(
    caller: OrderAccess,
    db: Data<Database>,
    id: Path<RedemptionId>,
) -> Result<Json<Redemption>, Problem> {
    redemptions::check_made_in(&**db, caller.scope(), *id).await?;
    Ok(Json(redemptions::find(&**db, *id).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct OrderQuery {
    #[param(value_type = String)]
    order_id: ExternalId,
    /// For the platform's backend: the shop whose own key made the order. Left out, the order is the caller's own.
    #[param(value_type = Option<String>)]
    made_by: Option<ExternalId>,
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<Uuid>)]
    cursor: Option<RedemptionId>,
}

/// Lists an order's redemptions, newest first.
#[service_kit::route(
    tag = "checkout",
    params(OrderQuery),
    responses((status = 200, description = "A page.", body = Page<Redemption>)),
    example(query = "order_id=1042"),
)]
#[get("/redemptions")]
pub async fn list_redemptions(
    caller: OrderAccess,
    db: Data<Database>,
    query: Query<OrderQuery>,
) -> Result<HttpResponse, Problem> {
    let OrderQuery { order_id, made_by, limit, cursor } = query.0;
    let name = OrderName { order_id: order_id.into(), made_by: made_by.map(String::from).or(caller.shop_id.clone()) };
    stream_page(limit, async move |after, limit| {
        let cursor = after.map_or(cursor, |id| id.parse().ok());
        redemptions::list(&**db, caller.scope(), Whose::Order(&name), cursor, limit).await
    })
    .await
}

/// Lists a customer's redemptions, newest first.
#[service_kit::route(
    tag = "checkout",
    params(("id" = String, Path, description = "The customer."), PageQuery),
    responses((status = 200, description = "A page.", body = Page<Redemption>)),
    example(id = "ann"),
)]
#[get("/customers/{id}/redemptions")]
pub async fn list_customer_redemptions(
    // An order has the shop's own notes, so a customer's token will not do.
    caller: OrderAccess,
    customer: WalletAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<HttpResponse, Problem> {
    let customer_id = former_ids::account_of(&**db, customer.customer_id.as_str()).await?;
    stream_page(page.0.limit, async move |after, limit| {
        let cursor = after.map_or(page.0.cursor.map(RedemptionId), |id| id.parse().ok());
        redemptions::list(&**db, caller.scope(), Whose::Customer(&customer_id), cursor, limit).await
    })
    .await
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
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path), RefundQuery),
    responses((status = 200, description = "A page.", body = Page<Refund>)),
    refusals(redemption_not_found),
    example(id = "$REDEMPTION"),
)]
#[get("/redemptions/{id}/refunds")]
pub async fn list_refunds(
    caller: OrderAccess,
    db: Data<Database>,
    id: Path<RedemptionId>,
    query: Query<RefundQuery>,
) -> Result<HttpResponse, Problem> {
    redemptions::check_made_in(&**db, caller.scope(), *id).await?;
    redemptions::find(&**db, *id).await?;
    stream_page(query.0.limit, async move |after, limit| {
        redemptions::refunds::list(&**db, *id, after.as_deref().or(query.0.cursor.as_deref()), limit).await
    })
    .await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct AmendmentQuery {
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<String>)]
    cursor: Option<i64>,
}

/// Lists a redemption's amendments, newest first.
#[service_kit::route(
    tag = "checkout",
    params(("id" = Uuid, Path), AmendmentQuery),
    responses((status = 200, description = "A page.", body = Page<Amendment>)),
    refusals(redemption_not_found),
    example(id = "$REDEMPTION"),
)]
#[get("/redemptions/{id}/amendments")]
pub async fn list_amendments(
    caller: OrderAccess,
    db: Data<Database>,
    id: Path<RedemptionId>,
    query: Query<AmendmentQuery>,
) -> Result<HttpResponse, Problem> {
    redemptions::check_made_in(&**db, caller.scope(), *id).await?;
    redemptions::find(&**db, *id).await?;
    stream_page(query.0.limit, async move |after, limit| {
        redemptions::amendments::list(&**db, *id, after.map_or(query.0.cursor, |number| number.parse().ok()), limit)
            .await
    })
    .await
}
