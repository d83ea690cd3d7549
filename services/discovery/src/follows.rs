//! Following shops.

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, get, put};
use auth::{CheckoutAccess, CustomerAccess, RateLimits};
use domain::discovery::interest::Follow;
use domain::input::ExternalId;
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use store::Database;
use store::discovery::follows::{self, Filter};
use utoipa::IntoParams;
use uuid::Uuid;

pub fn routes(routes: &mut Routes) {
    routes.service(follow_shop).service(unfollow_shop).service(list_follows);
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct FollowPath {
    /// The customer.
    #[serde(rename = "id")]
    _id: String,
    shop_id: String,
}

impl FollowPath {
    fn shop_id(&self) -> Result<ExternalId, Problem> {
        self.shop_id.clone().try_into().map_err(|_| Problem::not_found("shop"))
    }
}

/// Follows a shop. A customer may follow 5,000.
#[service_kit::route(
    tag = "follows",
    params(FollowPath),
    responses((status = 204, description = "The customer follows it.")),
    refusals(shop_not_found, too_many_follows, rate_limited),
    example(id = "ann"),
)]
#[put("/customers/{id}/follows/{shop_id}")]
async fn follow_shop(
    caller: CustomerAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    path: Path<FollowPath>,
    _: NoBody,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let (customer_id, shop_id) = (caller.customer_id.as_str(), &path.shop_id()?);
    db.write(|txn| async move { follows::add(&txn, customer_id, shop_id.as_str()).await }).await?;
    Ok(HttpResponse::NoContent().finish())
}

/// Stops following a shop.
#[service_kit::route(
    tag = "follows",
    params(FollowPath),
    responses((status = 204, description = "The customer does not follow it.")),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[delete("/customers/{id}/follows/{shop_id}")]
async fn unfollow_shop(
    caller: CustomerAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    path: Path<FollowPath>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let (customer_id, shop_id) = (caller.customer_id.as_str(), &path.shop_id()?);
    db.write(|txn| async move { follows::remove(&txn, customer_id, shop_id.as_str()).await }).await?;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct FollowQuery {
    /// Only the shops that this other customer follows too. A customer's token may not ask.
    #[param(value_type = Option<String>)]
    shared_with: Option<ExternalId>,
    /// Only this shop, to tell whether it is followed.
    #[param(value_type = Option<String>)]
    shop_id: Option<ExternalId>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

/// Lists the shops that a customer follows, the latest first.
#[service_kit::route(
    tag = "follows",
    params(("id" = String, Path, description = "The customer."), FollowQuery),
    responses((status = 200, description = "A page.", body = Page<Follow>)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/follows")]
async fn list_follows(
    caller: CustomerAccess,
    as_backend: Result<CheckoutAccess, Problem>,
    db: Data<Database>,
    limits: Data<RateLimits>,
    query: Query<FollowQuery>,
) -> Result<Json<Page<Follow>>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let FollowQuery { shared_with, shop_id, limit, cursor } = &query.0;
    if shared_with.is_some() {
        as_backend?;
    }
    let [shared_with, shop_id] = [shared_with, shop_id].map(|id| id.as_ref().map(ExternalId::as_str));
    Ok(Json(follows::list(&**db, caller.customer_id.as_str(), Filter { shop_id, shared_with }, *cursor, *limit).await?))
}
