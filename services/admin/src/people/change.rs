//! Changing and removing a person.

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, patch};
use auth::TeamAccess;
use domain::id::PersonId;
use domain::identity::person::{Person, PersonRole};
use domain::input::{ExternalId, Name, given};
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_with::skip_serializing_none;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use store::Database;
use store::identity::people;
use utoipa::ToSchema;

use crate::audit::Action;
use crate::shops;

/// What is left out stays as it is.
#[skip_serializing_none]
#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct PersonPatch {
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub role: Option<PersonRole>,
    #[serde(default, deserialize_with = "given")]
    #[schema(nullable = false)]
    pub name: Option<Name>,
    /// Null for every shop. A person who is moved loses the link that they have, since their old shop may know it.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<ExternalId>)]
    pub shop_id: Option<Option<ExternalId>>,
}

/// Changes a person's role, name or shop. It applies from their next page.
#[service_kit::route(
    tag = "people",
    params(("id" = Uuid, Path)),
    request_body = PersonPatch,
    responses((status = 200, description = "The person.", body = Person)),
    refusals(person_not_found, shop_not_found, too_many_people),
    example(id = "$PERSON", body = r#"{"role": "viewer"}"#),
)]
#[patch("/people/{id}")]
pub async fn update_person(
    caller: TeamAccess,
    db: Data<Database>,
    id: Path<PersonId>,
    body: JsonBody<PersonPatch>,
) -> Result<Json<Person>, Problem> {
    Ok(Json(update(&db, &caller, *id, &body.0).await?))
}

pub async fn update(db: &Database, caller: &TeamAccess, id: PersonId, patch: &PersonPatch) -> store::Result<Person> {
    let update = |txn| async move {
        let mut account = people::lock(&txn, caller.scope(), id).await?;
        let role = patch.role.unwrap_or(account.role);
        let name = patch.name.clone().map(String::from).or(account.name.clone());
        let shop_id = patch.shop_id.clone().map_or(account.shop_id.clone(), |id| id.map(String::from));
        role.check_shop(shop_id.as_deref())?;
        let is_moved = shop_id != account.shop_id;
        if is_moved {
            caller.check_owner("shop", shop_id.as_deref())?;
            shops::check_exists(&txn, shop_id.as_deref()).await?;
            people::check_room_at(&txn, shop_id.as_deref()).await?;
            account.link = None;
        }
        if is_moved || (role, &name) != (account.role, &account.name) {
            (account.role, account.name, account.shop_id) = (role, name, shop_id);
            people::save(&txn, &account).await?;
            if is_moved || role != PersonRole::Owner {
                people::void_links_made_by(&txn, id.0).await?;
            }
            Action::on_person("person.updated", &account).record(&txn, caller, patch).await?;
        }
        Ok(account.person(txn.now()))
    };
    db.write(update).await
}

/// Removes a person, which ends their sessions at once. The audit trail goes on naming them.
#[service_kit::route(
    tag = "people",
    params(("id" = Uuid, Path)),
    responses((status = 204, description = "The person is removed.")),
    refusals(person_not_found),
    example(id = "$PERSON"),
)]
#[delete("/people/{id}")]
pub async fn remove_person(
    caller: TeamAccess,
    db: Data<Database>,
    id: Path<PersonId>,
) -> Result<HttpResponse, Problem> {
    remove(&db, &caller, *id).await?;
    Ok(HttpResponse::NoContent().finish())
}

pub async fn remove(db: &Database, caller: &TeamAccess, id: PersonId) -> store::Result<()> {
    let remove = |txn| async move {
        let account = people::lock(&txn, caller.scope(), id).await?;
        people::remove(&txn, &account).await?;
        Action::on_person("person.removed", &account).record(&txn, caller, &json!({"email": account.email})).await
    };
    db.write(remove).await
}
