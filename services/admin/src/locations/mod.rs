//! Where shops are, for customers who look nearby.

pub mod pages;

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, get, patch, post};
use auth::{MarketerAccess, ShopAccess};
use domain::discovery::location::{Location, LocationPatch, NewLocation};
use domain::id::LocationId;
use domain::input::ExternalId;
use domain::page::{Page, PageQuery};
use serde::Serialize;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::discovery::locations;
use store::{Database, Outcome, ShopScope, Txn};

use crate::audit::Action;
use crate::shops;

pub fn routes(routes: &mut Routes) {
    routes.service(create_location).service(list_locations);
    routes.service(get_location).service(update_location).service(delete_location);
}

/// Adds a location to a shop, which may have 50,000.
#[service_kit::route(
    tag = "discovery",
    params(("id" = String, Path, description = "The shop.")),
    request_body = NewLocation,
    responses((status = 201, description = "The location.", body = Location)),
    refusals(shop_not_found, too_many_locations),
    example(
        id = "$SHOP",
        body = r#"{"name": "Market Square", "category": "bakery", "latitude": 52.52, "longitude": 13.405}"#,
        gives = "LOCATION",
    ),
)]
#[post("/shops/{id}/locations")]
async fn create_location(
    caller: MarketerAccess,
    db: Data<Database>,
    shop_id: Path<ExternalId>,
    key: IdempotencyKey,
    body: JsonBody<NewLocation>,
) -> Result<Reply<Location>, Problem> {
    create(&db, &caller, shop_id.as_str(), &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &ShopAccess,
    shop_id: &str,
    key: &IdempotencyKey,
    request: &NewLocation,
) -> Result<Outcome<Location>, Problem> {
    check_shop(db, caller, shop_id).await?;
    let create = |txn: Txn| async move {
        let location = locations::insert(&txn, shop_id, request.clone()).await?;
        audit(&txn, caller, "location.created", &location, request).await?;
        Outcome::created(location)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

/// Lists a shop's locations, newest first.
#[service_kit::route(
    tag = "discovery",
    params(("id" = String, Path, description = "The shop."), PageQuery),
    responses((status = 200, description = "A page.", body = Page<Location>)),
    refusals(shop_not_found),
    example(id = "$SHOP"),
)]
#[get("/shops/{id}/locations")]
async fn list_locations(
    caller: ShopAccess,
    db: Data<Database>,
    shop_id: Path<ExternalId>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Location>>, Problem> {
    check_shop(&db, &caller, shop_id.as_str()).await?;
    Ok(Json(list(&db, &caller, Some(&shop_id), page.0).await?))
}

/// A shop's caller gets its own, whichever shop it names.
async fn list(
    db: &Database,
    caller: &ShopAccess,
    shop_id: Option<&ExternalId>,
    page: PageQuery,
) -> store::Result<Page<Location>> {
    let scope = match (caller.scope(), shop_id) {
        (ShopScope::Everything, Some(shop_id)) => ShopScope::Only(shop_id.as_str()),
        (own, _) => own,
    };
    locations::list(db, scope, page.cursor, page.limit).await
}

/// Reads a location.
#[service_kit::route(
    tag = "discovery",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The location.", body = Location)),
    refusals(location_not_found),
    example(id = "$LOCATION"),
)]
#[get("/locations/{id}")]
async fn get_location(caller: ShopAccess, db: Data<Database>, id: Path<LocationId>) -> Result<Json<Location>, Problem> {
    Ok(Json(find(&db, &caller, *id).await?))
}

async fn find(db: &Database, caller: &ShopAccess, id: LocationId) -> store::Result<Location> {
    locations::find(db, caller.scope(), id).await
}

/// Changes a location. A field that is left out stays as it is.
#[service_kit::route(
    tag = "discovery",
    params(("id" = Uuid, Path)),
    request_body = LocationPatch,
    responses((status = 200, description = "The location.", body = Location)),
    refusals(location_not_found),
    example(id = "$LOCATION", body = r#"{"address": "1 Market Square"}"#),
)]
#[patch("/locations/{id}")]
async fn update_location(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<LocationId>,
    body: JsonBody<LocationPatch>,
) -> Result<Json<Location>, Problem> {
    Ok(Json(update(&db, &caller, *id, &body.0).await?))
}

pub async fn update(
    db: &Database,
    caller: &ShopAccess,
    id: LocationId,
    patch: &LocationPatch,
) -> store::Result<Location> {
    let update = |txn: Txn| async move {
        let location = locations::update(&txn, caller.scope(), id, patch.clone()).await?;
        audit(&txn, caller, "location.updated", &location, patch).await.map(|()| location)
    };
    db.write(update).await
}

/// Deletes a location.
#[service_kit::route(
    tag = "discovery",
    params(("id" = Uuid, Path)),
    responses((status = 204, description = "It is deleted.")),
    refusals(location_not_found),
    example(id = "$LOCATION"),
)]
#[delete("/locations/{id}")]
async fn delete_location(
    caller: MarketerAccess,
    db: Data<Database>,
    id: Path<LocationId>,
) -> Result<HttpResponse, Problem> {
    delete(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn delete(db: &Database, caller: &ShopAccess, id: LocationId) -> store::Result<()> {
    let delete = |txn: Txn| async move {
        let location = locations::delete(&txn, caller.scope(), id).await?;
        audit(&txn, caller, "location.deleted", &location, &location).await
    };
    db.write(delete).await
}

async fn check_shop(db: &Database, caller: &ShopAccess, shop_id: &str) -> store::Result<()> {
    caller.check_owner("shop", Some(shop_id))?;
    shops::check_exists(db, Some(shop_id)).await
}

async fn audit(
    txn: &Txn,
    caller: &ShopAccess,
    name: &str,
    location: &Location,
    details: &impl Serialize,
) -> store::Result<()> {
    Action::new(name, location.id, Some(&location.shop_id)).record(txn, caller, details).await
}
