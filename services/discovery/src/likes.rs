//! Likes, committed in groups as claims are, so that a popular offer costs one lock for each group.

use actix_web::web::{Data, Json, Path};
use actix_web::{HttpResponse, delete, get, put};
use auth::{CheckoutAccess, CustomerAccess, RateLimits};
use catalog::Catalog;
use domain::Refusal;
use domain::discovery::interest::Like;
use domain::id::TemplateId;
use domain::input::{Count, ExternalId};
use domain::offers::template::TemplateStatus;
use domain::page::{Limit, Page};
use serde::Deserialize;
use service_kit::groups::{Bounds, GroupWork, Groups, Queued};
use service_kit::http::body::NoBody;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use service_kit::{Problem, Settings};
use store::Database;
use store::discovery::likes;
use utoipa::IntoParams;
use uuid::Uuid;

use crate::shops::find_template;

pub fn routes(routes: &mut Routes) {
    routes.service(like_template).service(unlike_template).service(list_customer_likes).service(list_template_likes);
}

pub struct CommitLikes(Database);

pub fn groups(db: &Database, settings: &Settings) -> Groups<CommitLikes> {
    // Likes matter less than claims, which in one process share the connections with them.
    let groups_at_once = (settings.database.max_connections.get() as usize / 4).max(1);
    Groups::new(CommitLikes(db.clone()), Bounds { group_size: 512, queue_size: 8192, groups_at_once })
}

impl GroupWork for CommitLikes {
    type Key = TemplateId;
    /// A customer, and whether they like it.
    type Request = (ExternalId, bool);
    type Outcome = store::Result<()>;

    async fn serve(&self, id: &TemplateId, group: &[Queued<Self::Request>]) -> Vec<Option<Self::Outcome>> {
        let changes: &Vec<_> = &group.iter().map(|change| (change.0.as_str(), change.1)).collect();
        vec![Some(self.0.write(|txn| async move { likes::change(&txn, *id, changes).await }).await); group.len()]
    }
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Path)]
struct LikePath {
    /// The customer.
    #[serde(rename = "id")]
    _id: String,
    #[param(value_type = Uuid)]
    template_id: String,
}

/// Likes a template. It counts once, however often it is sent.
#[service_kit::route(
    tag = "likes",
    params(LikePath),
    responses((status = 204, description = "The customer likes it.")),
    refusals(template_not_found, template_ended, rate_limited),
    example(id = "ann"),
)]
#[put("/customers/{id}/likes/{template_id}")]
async fn like_template(
    caller: CustomerAccess,
    catalog: Data<Catalog>,
    commits: Data<Groups<CommitLikes>>,
    limits: Data<RateLimits>,
    path: Path<LikePath>,
    _: NoBody,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let template = find_template(&catalog, &path.template_id).await?.value;
    if template.status_at(catalog.now()) == TemplateStatus::Ended {
        return Err(store::Error::from(Refusal::TemplateEnded).into());
    }
    commits.submit(template.id, (caller.customer_id, true), None).await??;
    Ok(HttpResponse::NoContent().finish())
}

/// Takes a like back.
#[service_kit::route(
    tag = "likes",
    params(LikePath),
    responses((status = 204, description = "The customer does not like it.")),
    refusals(template_not_found, rate_limited),
    example(id = "ann"),
)]
#[delete("/customers/{id}/likes/{template_id}")]
async fn unlike_template(
    caller: CustomerAccess,
    catalog: Data<Catalog>,
    commits: Data<Groups<CommitLikes>>,
    limits: Data<RateLimits>,
    path: Path<LikePath>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let id = find_template(&catalog, &path.template_id).await?.value.id;
    commits.submit(id, (caller.customer_id, false), None).await??;
    Ok(HttpResponse::NoContent().finish())
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct CustomerLikesQuery {
    /// Only this template, to tell whether it is liked.
    #[param(value_type = Option<Uuid>)]
    template_id: Option<TemplateId>,
    #[serde(default)]
    limit: Limit,
    cursor: Option<Uuid>,
}

/// Lists a customer's likes, those of the newest templates first.
#[service_kit::route(
    tag = "likes",
    params(("id" = String, Path, description = "The customer."), CustomerLikesQuery),
    responses((status = 200, description = "A page.", body = Page<Like>)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/likes")]
async fn list_customer_likes(
    caller: CustomerAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    query: Query<CustomerLikesQuery>,
) -> Result<Json<Page<Like>>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let CustomerLikesQuery { template_id, limit, cursor } = query.0;
    Ok(Json(likes::of_customer(&**db, caller.customer_id.as_str(), template_id, cursor, limit).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct TemplateLikesQuery {
    #[serde(default)]
    limit: Limit,
    #[param(value_type = Option<String>)]
    cursor: Option<Count>,
}

/// Lists who likes a template, the earliest first.
#[service_kit::route(
    tag = "likes",
    params(("id" = Uuid, Path), TemplateLikesQuery),
    responses((status = 200, description = "A page.", body = Page<Like>)),
    refusals(template_not_found),
    example(id = "$TEMPLATE"),
)]
#[get("/templates/{id}/likes")]
async fn list_template_likes(
    _: CheckoutAccess,
    db: Data<Database>,
    catalog: Data<Catalog>,
    id: Path<String>,
    query: Query<TemplateLikesQuery>,
) -> Result<Json<Page<Like>>, Problem> {
    let id = find_template(&catalog, &id).await?.value.id;
    Ok(Json(likes::of_template(&**db, id, query.0.cursor.map(Count::get), query.0.limit).await?))
}
