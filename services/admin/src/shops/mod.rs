//! Shops.

pub mod page;

use actix_web::web::{Data, Json};
use actix_web::{get, post};
use auth::{OperatorAccess, ShopAccess};
use domain::Refusal;
use domain::identity::shop::Shop;
use domain::input::{ExternalId, Name};
use domain::page::{Limit, Page, PageQuery};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::identity::shops;
use store::{Database, Error, Outcome, Reader};
use utoipa::ToSchema;

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes.service(create_shop).service(list_shops);
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShop {
    pub id: ExternalId,
    pub name: Name,
}

/// Creates a shop.
#[service_kit::route(
    tag = "shops",
    request_body = NewShop,
    responses((status = 201, description = "The shop.", body = Shop)),
    refusals(shop_exists),
    example(body = r#"{"id": "example", "name": "Example Shop"}"#, gives = "SHOP"),
)]
#[post("/shops")]
async fn create_shop(
    caller: OperatorAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewShop>,
) -> Result<Reply<Shop>, Problem> {
    create(&db, &caller, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &OperatorAccess,
    key: &IdempotencyKey,
    shop: &NewShop,
) -> Result<Outcome<Shop>, Problem> {
    let create = |txn| async move {
        let id = shop.id.as_str();
        if shops::exists(&txn, id).await? {
            return Err(Refusal::ShopExists.into());
        }
        let created = shops::insert(&txn, id, shop.name.as_str()).await?;
        Action::new("shop.created", id, Some(id)).record(&txn, caller, shop).await?;
        Outcome::created(created)
    };
    Ok(db.write_once(caller.idempotency(key, shop)?, create).await?)
}

/// Lists shops. A key of one shop sees only that shop.
#[service_kit::route(
    tag = "shops",
    params(PageQuery),
    responses((status = 200, description = "A page.", body = Page<Shop>)),
)]
#[get("/shops")]
async fn list_shops(
    caller: ShopAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Shop>>, Problem> {
    Ok(Json(list(&db, &caller, page.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, page: PageQuery) -> store::Result<Page<Shop>> {
    shops::list(db, caller.scope(), page.cursor, page.limit).await
}

/// Every shop, by name. `None` if there are more than a person could look through.
pub async fn to_choose_from(db: &Database, caller: &ShopAccess) -> store::Result<Option<Vec<Shop>>> {
    let Page { mut data, next_cursor } = list(db, caller, PageQuery { limit: Limit::EXPORT, cursor: None }).await?;
    data.sort_by_cached_key(|shop| shop.name.to_lowercase());
    Ok(next_cursor.is_none().then_some(data))
}

pub async fn check_exists(sql: &impl Reader, shop_id: Option<&str>) -> store::Result<()> {
    match shop_id {
        Some(id) if !shops::exists(sql, id).await? => Err(Error::NotFound("shop")),
        _ => Ok(()),
    }
}
