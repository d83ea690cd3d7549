//! A customer as a whole. Their id is the same in every shop, so these are the operator's.

pub mod pages;

use std::future::ready;

use actix_web::http::header::ContentType;
use actix_web::web::{Bytes, Data, Json, Path};
use actix_web::{HttpResponse, HttpResponseBuilder, get, post};
use auth::OperatorAccess;
use domain::customers::{CustomerCounts, CustomerData, CustomerMerge, Erasure};
use domain::id::ErasureId;
use domain::input::ExternalId;
use domain::offers::template::Template;
use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use serde_json::json;
use service_kit::Problem;
use service_kit::http::body::{JsonBody, NoBody};
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::reply::Reply;
use store::customers::{self, erasure};
use store::identity::former_ids;
use store::{Database, Outcome, ShopScope, Txn};
use utoipa::ToSchema;

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes.service(get_customer).service(merge_customer).service(erase_customer).service(get_erasure);
}

/// Reads what is stored about a customer.
#[service_kit::route(
    tag = "customers",
    params(("id" = String, Path, description = "The customer.")),
    responses((status = 200, description = "The lists are empty for an id that is unknown.", body = CustomerData)),
    example(id = "ann"),
)]
#[get("/customers/{id}")]
pub async fn get_customer(
    caller: OperatorAccess,
    db: Data<Database>,
    id: Path<ExternalId>,
) -> Result<HttpResponse, Problem> {
    export(&db, &caller, &id, HttpResponse::Ok()).await
}

/// A failure after the start breaks the connection, so that a part is never taken for the whole.
async fn export(
    db: &Database,
    _: &OperatorAccess,
    id: &ExternalId,
    mut reply: HttpResponseBuilder,
) -> Result<HttpResponse, Problem> {
    let parts = customers::export::read(db.for_reports(ShopScope::Everything), id.as_str()).await?;
    let parts = parts.try_filter(|part| ready(!part.is_empty())).map_ok(Bytes::from).map_err(Problem::from);
    Ok(reply.insert_header(ContentType::json()).streaming(parts))
}

/// Whom the id means, and what they have.
async fn look_up(db: &Database, _: &OperatorAccess, id: &ExternalId) -> store::Result<(String, CustomerCounts)> {
    let account = former_ids::account_of(db, id.as_str()).await?;
    customers::count(db, &account).await.map(|found| (account, found))
}

async fn revoked_by_merging(
    db: &Database,
    _: &OperatorAccess,
    guest: &str,
    account: &str,
) -> store::Result<Vec<Template>> {
    customers::merging::would_revoke(db, guest, account).await
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct MergeRequest {
    /// The account.
    pub into: ExternalId,
}

/// Gives a guest's coupons and orders to an account, whose limits they then count against.
#[service_kit::route(
    tag = "customers",
    params(("id" = String, Path, description = "The guest.")),
    request_body = MergeRequest,
    responses((status = 200, description = "What changed hands.", body = CustomerMerge)),
    refusals(already_merged),
    example(id = "guest-17", body = r#"{"into": "ann"}"#),
)]
#[post("/customers/{id}/merge")]
pub async fn merge_customer(
    caller: OperatorAccess,
    db: Data<Database>,
    id: Path<ExternalId>,
    key: IdempotencyKey,
    body: JsonBody<MergeRequest>,
) -> Result<Reply<CustomerMerge>, Problem> {
    merge(&db, &caller, &id, &key, &body.0).await.map(Reply)
}

pub async fn merge(
    db: &Database,
    caller: &OperatorAccess,
    guest: &ExternalId,
    key: &IdempotencyKey,
    request: &MergeRequest,
) -> Result<Outcome<CustomerMerge>, Problem> {
    let merge = |txn: Txn| async move {
        let merge = customers::merging::merge(&txn, guest.as_str(), request.into.as_str()).await?;
        // A customer's id is kept out of `resource_id`, so that erasing it has one column to look through.
        Action::new("customer.merged", merge.id, None).record(&txn, caller, &merge).await?;
        Outcome::done(merge)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, merge).await?)
}

/// Revokes a customer's unused coupons, and replaces their id by a random one everywhere, in the background.
#[service_kit::route(
    tag = "customers",
    params(("id" = String, Path, description = "The customer.")),
    responses((status = 202, description = "The erasure will run.", body = Erasure)),
    example(id = "eve", gives = "ERASURE"),
)]
#[post("/customers/{id}/erase")]
pub async fn erase_customer(
    caller: OperatorAccess,
    db: Data<Database>,
    id: Path<ExternalId>,
    key: IdempotencyKey,
    _: NoBody,
) -> Result<Reply<Erasure>, Problem> {
    erase(&db, &caller, &id, &key).await.map(Reply)
}

pub async fn erase(
    db: &Database,
    caller: &OperatorAccess,
    id: &ExternalId,
    key: &IdempotencyKey,
) -> Result<Outcome<Erasure>, Problem> {
    let begin = |txn: Txn| async move {
        let erasure = erasure::begin(&txn, id.as_str()).await?;
        Action::new("customer.erased", erasure.id, None).record(&txn, caller, &json!({})).await?;
        Outcome::accepted(erasure)
    };
    Ok(db.write_once(caller.idempotency(key, &())?, begin).await?)
}

/// Reads whether an erasure has finished.
#[service_kit::route(
    tag = "customers",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "The erasure.", body = Erasure)),
    refusals(erasure_not_found),
    example(id = "$ERASURE"),
)]
#[get("/erasures/{id}")]
pub async fn get_erasure(
    caller: OperatorAccess,
    db: Data<Database>,
    id: Path<ErasureId>,
) -> Result<Json<Erasure>, Problem> {
    Ok(Json(find_erasure(&db, &caller, *id).await?))
}

async fn find_erasure(db: &Database, _: &OperatorAccess, id: ErasureId) -> store::Result<Erasure> {
    erasure::find(db, id).await
}
