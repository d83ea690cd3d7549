//! API keys. Only the operator manages them, so that a leaked shop key cannot make others that outlive it.

mod operator_key;

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, get, post};
use auth::OperatorAccess;
use auth::keys::{Role, hash_secret, new_secret};
use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::input::{ExternalId, Name};
pub use operator_key::{add_operator_key, ensure_operator_key};
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, Select};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::openapi::Routes;
use domain::page::{Page, PageQuery};
use service_kit::http::query::Query;
use store::sql::{self, LockSpace};
use store::tables::api_key::{Column, Entity, Model};
use store::{Database, Error, Txn};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::audit::Action;
use crate::shops;

pub fn routes(routes: &mut Routes) {
    routes.service(create_key).service(list_keys).service(revoke_key);
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub role: Role,
    /// For the `shop` role, and no other.
    pub shop_id: Option<ExternalId>,
    /// To tell keys apart.
    pub name: Option<Name>,
}

#[derive(Serialize, ToSchema)]
pub struct Key {
    pub id: Uuid,
    pub role: Role,
    pub shop_id: Option<String>,
    pub name: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
struct CreatedKey<'a> {
    #[serde(flatten)]
    key: &'a Key,
    /// Shown this once, since only its hash is kept. Null when the request is a repeat.
    secret: Option<&'a str>,
}

impl TryFrom<Model> for Key {
    type Error = Error;

    fn try_from(row: Model) -> store::Result<Self> {
        Ok(Self {
            id: row.id,
            role: row.role.parse()?,
            shop_id: row.shop_id,
            name: row.name,
            created_at: row.created_at,
        })
    }
}

fn new_row(role: Role, secret: &str) -> Model {
    Model {
        id: Uuid::now_v7(),
        role: role.as_ref().to_owned(),
        shop_id: None,
        name: None,
        secret_hash: hash_secret(secret.as_bytes()).to_vec(),
        made_at_start: false,
        revoked_at: None,
        created_at: store::now(),
    }
}

fn live_keys() -> Select<Entity> {
    Entity::find().filter(Column::RevokedAt.is_null())
}

fn live_operator_keys() -> Select<Entity> {
    live_keys().filter(Column::Role.eq(Role::Operator.as_ref()))
}

async fn mark_revoked(txn: &Txn, id: Uuid) -> store::Result<()> {
    let revoke = Entity::update_many().col_expr(Column::RevokedAt, Expr::val(store::now()));
    revoke.filter(Column::Id.eq(id)).exec(txn).await?;
    Ok(())
}

/// Creates a key.
#[utoipa::path(tag = "keys", request_body = NewKey, responses((status = 201, description = "The key.", body = CreatedKey)))]
#[post("/keys")]
async fn create_key(
    caller: OperatorAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewKey>,
) -> Result<Reply, Problem> {
    create(&db, &caller, &key, &body.0).await
}

pub async fn create(
    db: &Database,
    caller: &OperatorAccess,
    key: &IdempotencyKey,
    request: &NewKey,
) -> Result<Reply, Problem> {
    if (request.role == Role::Shop) != request.shop_id.is_some() {
        return Err(Problem::invalid("shop_id", "must be given for the shop role, and for no other"));
    }
    let create = |txn| async move {
        let shop_id = request.shop_id.as_ref().map(ExternalId::as_str);
        shops::check_exists(&txn, shop_id).await?;
        let secret = new_secret(request.role);
        let name = request.name.clone().map(String::from);
        let row = Model { shop_id: shop_id.map(String::from), name, ..new_row(request.role, &secret) };
        sql::insert(&txn, [row.clone()]).await?;
        Action::new("key.created", row.id, shop_id).record(&txn, caller, request).await?;

        let key = &Key::try_from(row)?;
        let body_for_repeats = Some(serde_json::to_string(&CreatedKey { key, secret: None })?);
        Ok(Reply { body_for_repeats, ..Reply::created(&CreatedKey { key, secret: Some(&secret) })? })
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

/// Lists the keys that work.
#[utoipa::path(tag = "keys", params(PageQuery), responses((status = 200, description = "A page.", body = Page<Key>)))]
#[get("/keys")]
async fn list_keys(
    caller: OperatorAccess,
    db: Data<Database>,
    page: Query<PageQuery>,
) -> Result<Json<Page<Key>>, Problem> {
    Ok(Json(list(&db, &caller, page.0).await?))
}

pub async fn list(db: &Database, _: &OperatorAccess, page: PageQuery) -> store::Result<Page<Key>> {
    sql::newest_first(db, live_keys(), Column::Id, page.cursor, page.limit).await?.try_map(Key::try_from)
}

/// Revokes a key. It stops working everywhere within 2 seconds.
#[utoipa::path(tag = "keys", responses((status = 204, description = "The key is revoked, or was already.")))]
#[delete("/keys/{id}")]
async fn revoke_key(caller: OperatorAccess, db: Data<Database>, id: Path<Uuid>) -> Result<HttpResponse, Problem> {
    revoke(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn revoke(db: &Database, caller: &OperatorAccess, id: Uuid) -> store::Result<()> {
    let revoke = |txn| async move {
        // Without it, two operators could each revoke the other.
        sql::lock(&txn, LockSpace::OperatorKeys, &[]).await?;
        let key = Entity::find_by_id(id).one(&txn).await?.ok_or(Error::NotFound("key"))?;
        if key.revoked_at.is_some() {
            return Ok(());
        }
        if live_operator_keys().filter(Column::Id.ne(id)).one(&txn).await?.is_none() {
            return Err(Refusal::LastOperatorKey.into());
        }
        mark_revoked(&txn, id).await?;
        Action::new("key.revoked", id, key.shop_id.as_deref()).record(&txn, caller, &()).await
    };
    db.write(revoke).await
}
