//! API keys. Only owners and operator keys manage them, so that a leaked shop key cannot make others that outlive it.

mod operator_key;
pub mod page;

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, get, post};
use auth::TeamAccess;
use auth::keys::{hash_secret, new_secret};
use domain::id::KeyId;
use domain::identity::key::{Key, Role};
use domain::input::{ExternalId, Name, Time};
use domain::page::{Limit, Page};
use domain::{Invalid, Refusal};
pub use operator_key::{add_operator_key, ensure_operator_key};
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::idempotency::IdempotencyKey;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::http::reply::Reply;
use store::identity::keys;
use store::identity::keys::{Filter, KeyDraft};
use store::{Database, Error, Outcome};
use utoipa::{IntoParams, ToSchema};

use crate::audit::Action;
use crate::shops;

pub fn routes(routes: &mut Routes) {
    routes.service(create_key).service(list_keys).service(revoke_key);
}

#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewKey {
    pub role: Role,
    /// Required for `shop`, and refused for `operator`. It limits a `checkout` or `viewer` key to that shop.
    #[serialize_always]
    pub shop_id: Option<ExternalId>,
    /// To tell keys apart.
    #[serialize_always]
    pub name: Option<Name>,
    /// Leave it out for a key that works until it is revoked.
    pub expires_at: Option<Time>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    #[serde(flatten)]
    pub key: Key,
    /// Shown this once, since only its hash is kept. Null when the request is a repeat.
    pub secret: Option<String>,
}

/// Creates a key.
#[service_kit::route(
    tag = "keys",
    request_body = NewKey,
    responses((status = 201, description = "The key.", body = CreatedKey)),
    refusals(shop_not_found, too_many_keys),
    example(body = r#"{"role": "shop", "shop_id": "$SHOP", "name": "Marketing"}"#, gives = "KEY_ID"),
)]
#[post("/keys")]
async fn create_key(
    caller: TeamAccess,
    db: Data<Database>,
    key: IdempotencyKey,
    body: JsonBody<NewKey>,
) -> Result<Reply<CreatedKey>, Problem> {
    create(&db, &caller, &key, &body.0).await.map(Reply)
}

pub async fn create(
    db: &Database,
    caller: &TeamAccess,
    key: &IdempotencyKey,
    request: &NewKey,
) -> Result<Outcome<CreatedKey>, Problem> {
    let shop_id = request.shop_id.as_ref().map(ExternalId::as_str).or(caller.shop_id.as_deref());
    let expires_at = request.expires_at.map(Time::get);
    caller.check_owner("shop", shop_id)?;
    match (request.role, shop_id) {
        (Role::Shop, None) => return Err(Problem::invalid("shop_id", "must be given for the shop role")),
        (Role::Operator, Some(_)) => return Err(Problem::invalid("shop_id", "must be left out for the operator role")),
        _ => {}
    }
    let create = |txn| async move {
        // Checked in here, so that a repeat still gets the first reply once that time has passed.
        if expires_at.is_some_and(|end| end <= db.now()) {
            return Err(Invalid::new("expires_at", "must be in the future").into());
        }
        shops::check_exists(&txn, shop_id).await?;
        keys::require_room(&txn, shop_id).await?;
        let secret = new_secret(request.role);
        let draft = KeyDraft {
            role: request.role,
            shop_id,
            name: request.name.as_ref().map(Name::as_str),
            secret_hash: hash_secret(secret.as_bytes()),
            expires_at,
            made_at_start: false,
        };
        let key = keys::insert(&txn, &draft).await?;
        Action::new("key.created", key.id, shop_id).record(&txn, caller, request).await?;

        let without_secret = CreatedKey { key: key.clone(), secret: None };
        Outcome::created(CreatedKey { key, secret: Some(secret) })?.repeating_as(&without_secret)
    };
    Ok(db.write_once(caller.idempotency(key, request)?, create).await?)
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct KeyQuery {
    /// Any part of the name, in any case.
    #[param(value_type = Option<String>)]
    pub name: Option<Name>,
    #[param(value_type = Option<String>)]
    pub shop_id: Option<ExternalId>,
    pub role: Option<Role>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<KeyId>,
}

/// Lists the keys that work.
#[service_kit::route(
    tag = "keys",
    params(KeyQuery),
    responses((status = 200, description = "A page.", body = Page<Key>)),
)]
#[get("/keys")]
async fn list_keys(caller: TeamAccess, db: Data<Database>, query: Query<KeyQuery>) -> Result<Json<Page<Key>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &TeamAccess, query: KeyQuery) -> store::Result<Page<Key>> {
    let (name, shop_id) = (query.name.as_ref().map(Name::as_str), query.shop_id.as_ref().map(ExternalId::as_str));
    keys::list_live(db, caller.scope(), Filter { name, shop_id, role: query.role }, query.cursor, query.limit).await
}

/// Revokes a key. It stops working everywhere within 2 seconds.
#[service_kit::route(
    tag = "keys",
    params(("id" = Uuid, Path)),
    responses((status = 204, description = "The key is revoked, or was already.")),
    refusals(key_not_found, last_operator_key),
    example(id = "$KEY_ID"),
)]
#[delete("/keys/{id}")]
async fn revoke_key(caller: TeamAccess, db: Data<Database>, id: Path<KeyId>) -> Result<HttpResponse, Problem> {
    revoke(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn revoke(db: &Database, caller: &TeamAccess, id: KeyId) -> store::Result<()> {
    let revoke = |txn| async move {
        // Without it, two operators could each revoke the other.
        keys::lock_operator_keys(&txn).await?;
        let key = keys::find(&txn, id).await?.ok_or(Error::NotFound("key"))?;
        caller.check_owner("key", key.shop_id.as_deref())?;
        if key.is_revoked {
            return Ok(());
        }
        if !keys::has_lasting_operator_key_besides(&txn, id).await? {
            return Err(Refusal::LastOperatorKey.into());
        }
        keys::mark_revoked(&txn, id).await?;
        store::identity::people::void_links_made_by(&txn, id.0).await?;
        Action::new("key.revoked", id, key.shop_id.as_deref()).record(&txn, caller, &()).await
    };
    db.write(revoke).await
}
