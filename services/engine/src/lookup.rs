//! The public lookup, answered with bytes that the cache holds ready.

use std::sync::LazyLock;

use actix_web::body::MessageBody;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, ResponseError, get};
use auth::RateLimits;
use catalog::{Catalog, Lookup, PublicCatalog, page_reply};
use domain::id::TemplateId;
use domain::offers::template::PublicTemplate;
use domain::page::Page;
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::problem::PROBLEM_JSON;
use service_kit::http::query::Query;
use utoipa::IntoParams;

use crate::lifetime::Lifetime;

const MAX_IDS: usize = 100;

/// Other parameters are let through, since browsers and ad networks add their own.
#[derive(Default, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct LookupQuery {
    /// Not found unless the template is this shop's.
    shop_id: Option<String>,
}

/// Looks a template up. A change shows within 2 seconds.
#[service_kit::route(
    tag = "templates",
    security(()),
    params(("id" = Uuid, Path), LookupQuery),
    responses(
        (status = 200, description = "The template, with an ETag.", body = PublicTemplate),
        (status = 304, description = "It still has the ETag in If-None-Match."),
    ),
    refusals(template_not_found, template_ended, rate_limited),
    example(id = "$TEMPLATE"),
)]
#[get("/v1/templates/{id}")]
pub async fn look_up_template(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
) -> Result<HttpResponse, Problem> {
    look_up(&request, request.match_info().query("id"), &catalog, &limits).await
}

pub(crate) async fn look_up(
    request: &HttpRequest,
    id: &str,
    catalog: &Catalog,
    limits: &RateLimits,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(request).await?;
    let Ok(id) = id.parse() else { return Ok(not_found()) };
    let query = match request.query_string() {
        "" => LookupQuery::default(),
        query => Query::parse(query)?,
    };
    let Some(template) = catalog.find(id).await? else { return Ok(not_found()) };
    // Checked here and not in the cache, so that one caller's wrong shop cannot hide the template from others.
    if query.shop_id.is_some() && query.shop_id != template.value.terms.shop_id {
        return Ok(not_found());
    }
    let now = catalog.now();
    let reply = template
        .value
        .lookup(now, template.stale)
        .map_or_else(|| Problem::template_ended().error_response(), |it| reply(request, it));
    Ok(Lifetime::of([&**template.value], now).give_to(reply))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct IdsQuery {
    /// Up to 100 ids, separated by commas.
    ids: String,
}

/// Looks several templates up, in the order asked. Those that are unknown or have ended are left out.
#[service_kit::route(
    tag = "templates",
    security(()),
    params(IdsQuery),
    responses((status = 200, description = "The templates.", body = Page<PublicTemplate>)),
    refusals(rate_limited),
    example(query = "ids=$TEMPLATE"),
)]
#[get("/v1/templates")]
pub async fn look_up_templates(
    request: HttpRequest,
    catalog: Data<PublicCatalog>,
    limits: Data<RateLimits>,
    query: Query<IdsQuery>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let given = query.0.ids.split(',');
    if given.clone().count() > MAX_IDS {
        return Err(Problem::invalid("ids", format_args!("must list at most {MAX_IDS} ids")));
    }
    let ids: Vec<TemplateId> = given.filter_map(|id| id.trim().parse().ok()).collect();
    let page = Page { data: catalog.find_many(&ids).await?.into_iter().flatten().collect(), next_cursor: None };
    let now = catalog.now();
    Ok(Lifetime::of(page.data.iter().map(|template| &**template.value), now).give_to(page_reply(&page, now)))
}

fn reply(request: &HttpRequest, lookup: Lookup) -> HttpResponse {
    let unchanged = request.headers().get_all(header::IF_NONE_MATCH).any(|tags| lists(tags, &lookup.etag));
    let mut reply = if unchanged {
        HttpResponse::new(StatusCode::NOT_MODIFIED)
    } else {
        let mut reply = HttpResponse::with_body(StatusCode::OK, lookup.body).map_into_boxed_body();
        reply.headers_mut().insert(header::CONTENT_TYPE, const { HeaderValue::from_static("application/json") });
        reply
    };
    reply.headers_mut().insert(header::ETAG, lookup.etag);
    reply
}

/// Serialised once, so that a flood of unknown ids costs no more than one of known ones.
fn not_found() -> HttpResponse {
    static BODY: LazyLock<Vec<u8>> = LazyLock::new(|| {
        let body = Problem::not_found("template").error_response().into_body();
        body.try_into_bytes().unwrap_or_default().into()
    });
    let mut reply = HttpResponse::with_body(StatusCode::NOT_FOUND, BODY.as_slice()).map_into_boxed_body();
    reply.headers_mut().insert(header::CONTENT_TYPE, const { HeaderValue::from_static(PROBLEM_JSON) });
    Lifetime::OneSecond.give_to(reply)
}

/// The comparison is weak, because a proxy that compresses a reply weakens its tag.
fn lists(tags: &HeaderValue, etag: &HeaderValue) -> bool {
    let mut tags = tags.as_bytes().split(|byte| *byte == b',').map(<[u8]>::trim_ascii);
    tags.any(|tag| tag == b"*" || tag.strip_prefix(b"W/").unwrap_or(tag) == etag.as_bytes())
}
