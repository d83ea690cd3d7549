//! Shops.

use actix_web::web::{Data, Json};
use actix_web::{get, post};
use auth::{OperatorAccess, ShopAccess};
use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::input::{ExternalId, Name};
use sea_orm::{ConnectionTrait, EntityTrait};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::openapi::Routes;
use domain::page::{Page, PageQuery};
use service_kit::http::query::Query;
use store::tables::shop::{Column, Entity, Model};
use store::{Database, Error, sql};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes.service(create_shop).service(list_shops);
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewShop {
    pub id: ExternalId,
    pub name: Name,
}

#[derive(Serialize, ToSchema)]
pub struct Shop {
    pub id: String,
    pub name: String,
    pub created_at: DateTime<Utc>,
}

impl From<Model> for Shop {
    fn from(row: Model) -> Self {
        Self { id: row.id, name: row.name, created_at: row.created_at }
    }
}

/// Creates a shop.
#[utoipa::path(tag = "shops", request_body = NewShop, responses((status = 201, description = "The shop.", body = Shop)))]
#[post("/shops")]
async fn create_shop(
    caller: OperatorAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewShop>,
) -> Result<Reply, Problem> {
    create(&db, &caller, &key, &body.0).await
}

pub async fn create(
    db: &Database,
    caller: &OperatorAccess,
    key: &IdempotencyKey,
    shop: &NewShop,
) -> Result<Reply, Problem> {
    let create = |txn| async move {
        let id = shop.id.as_str();
        if Entity::find_by_id(id).one(&txn).await?.is_some() {
            return Err(Refusal::ShopExists.into());
        }
        let row =
            Model { id: id.into(), position: Uuid::now_v7(), name: shop.name.to_string(), created_at: store::now() };
        sql::insert(&txn, [row.clone()]).await?;
        Action::new("shop.created", id, Some(id)).record(&txn, caller, shop).await?;
        Ok(Reply::created(&Shop::from(row))?)
    };
    Ok(db.write_once(caller.idempotency(key, shop)?, create).await?)
}

/// Lists shops. A shop key sees only its own.
#[utoipa::path(tag = "shops", params(PageQuery), responses((status = 200, description = "A page.", body = Page<Shop>)))]
#[get("/shops")]
async fn list_shops(
    caller: ShopAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Shop>>, Problem> {
    Ok(Json(list(&db, &caller, page.0).await?))
}

pub async fn list(db: &Database, caller: &ShopAccess, page: PageQuery) -> store::Result<Page<Shop>> {
    let shops = caller.own(Entity::find(), Column::Id);
    Ok(sql::newest_first(db, shops, Column::Position, page.cursor, page.limit).await?.map(Shop::from))
}

pub async fn check_exists(sql: &impl ConnectionTrait, shop_id: Option<&str>) -> store::Result<()> {
    match shop_id {
        Some(id) if Entity::find_by_id(id).one(sql).await?.is_none() => Err(Error::NotFound("shop")),
        _ => Ok(()),
    }
}
