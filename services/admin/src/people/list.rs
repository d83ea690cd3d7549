use actix_web::get;
use actix_web::web::{Data, Json};
use auth::TeamAccess;
use domain::id::PersonId;
use domain::identity::person::{Email, Person};
use domain::input::ExternalId;
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;
use store::Database;
use store::identity::people;
use store::identity::people::Filter;
use utoipa::IntoParams;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct PeopleQuery {
    /// A whole address, in any case.
    #[param(value_type = Option<String>)]
    pub email: Option<Email>,
    #[param(value_type = Option<String>)]
    pub shop_id: Option<ExternalId>,
    #[serde(default)]
    pub limit: Limit,
    #[param(value_type = Option<Uuid>)]
    pub cursor: Option<PersonId>,
}

/// Lists the people who have not been removed, newest first.
#[service_kit::route(
    tag = "people",
    params(PeopleQuery),
    responses((status = 200, description = "A page.", body = Page<Person>)),
)]
#[get("/people")]
pub async fn list_people(
    caller: TeamAccess,
    db: Data<Database>,
    query: Query<PeopleQuery>,
) -> Result<Json<Page<Person>>, Problem> {
    Ok(Json(list(&db, &caller, query.0).await?))
}

pub async fn list(db: &Database, caller: &TeamAccess, query: PeopleQuery) -> store::Result<Page<Person>> {
    let filter = Filter { email: query.email.as_ref(), shop_id: query.shop_id.as_ref().map(ExternalId::as_str) };
    people::list(db, caller.scope(), filter, query.cursor, query.limit).await
}
