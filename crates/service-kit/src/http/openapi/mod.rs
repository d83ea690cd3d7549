//! Mounts an API's routes together with the OpenAPI document made from them, so that the two cannot differ.

mod for_generators;

use std::cell::LazyCell;
use std::future::ready;
use std::rc::Rc;

use actix_web::HttpResponse;
use actix_web::http::Method;
use actix_web::http::header::ContentType;
use actix_web::web::{self, Bytes, ServiceConfig};
use domain::files::code_import::FileColumns;
use domain::orders::price::{Price, Unusable};
use domain::page::Limit;
use utoipa::openapi::path::{Operation, Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{Content, ObjectBuilder, OpenApi, Ref, RefOr, Required, ResponseBuilder, Type};
use utoipa::{PartialSchema, ToSchema};
pub use utoipa_actix_web::service_config::ServiceConfig as Routes;

use super::idempotency;
use super::methods::RouteMethods;
use super::problem::{Details, PROBLEM_JSON, all_codes};
use super::query::RoutesWithoutQuery;

/// Adds `routes`, and `/openapi.json`: `base` with those routes and the conventions that all routes share.
pub fn mount(config: &mut ServiceConfig, base: fn() -> OpenApi, routes: impl Fn(&mut Routes) + 'static) {
    let routes = Rc::new(routes);
    let (methods, without_query) = index_routes(&describe(base, &*routes));
    config.app_data(methods).app_data(without_query);
    // Most processes are never asked for it, and each worker would keep a copy.
    let described = routes.clone();
    let json = Rc::new(LazyCell::new(move || to_json(describe(base, &*described))));
    let serve = move || ready(HttpResponse::Ok().insert_header(ContentType::json()).body(Bytes::clone(&json)));
    config.route("/openapi.json", web::get().to(serve));
    routes(&mut Routes::new(config));
}

fn describe(base: fn() -> OpenApi, routes: &dyn Fn(&mut Routes)) -> OpenApi {
    use utoipa_actix_web::AppExt;
    actix_web::App::new().into_utoipa_app().openapi(base()).configure(routes).split_for_parts().1
}

fn to_json(mut document: OpenApi) -> Bytes {
    add_conventions(&mut document);
    let mut document = serde_json::to_value(document).unwrap_or_default();
    for_generators::rewrite(&mut document);
    format!("{document:#}").into()
}

fn index_routes(document: &OpenApi) -> (RouteMethods, RoutesWithoutQuery) {
    let is_in_query =
        |parameter: &RefOr<Parameter>| matches!(parameter, RefOr::T(it) if it.parameter_in == ParameterIn::Query);
    let (mut methods, mut without_query) = (RouteMethods::default(), RoutesWithoutQuery::default());
    for (pattern, path) in &document.paths.paths {
        let operations = [
            (Method::GET, &path.get),
            (Method::POST, &path.post),
            (Method::PUT, &path.put),
            (Method::PATCH, &path.patch),
            (Method::DELETE, &path.delete),
        ];
        for (method, operation) in operations {
            let Some(operation) = operation else { continue };
            methods.0.entry(pattern.clone()).or_default().push(method.clone());
            if !operation.parameters.iter().flatten().any(is_in_query) {
                without_query.0.insert((method, pattern.clone()));
            }
        }
    }
    (methods, without_query)
}

fn add_conventions(document: &mut OpenApi) {
    let components = document.components.get_or_insert_default();
    let mut of_problems = vec![
        (Details::name().into(), Details::schema()),
        (Unusable::name().into(), Unusable::schema()),
        (Price::name().into(), Price::schema()),
        (FileColumns::name().into(), FileColumns::schema()),
    ];
    Price::schemas(&mut of_problems);
    Unusable::schemas(&mut of_problems);
    FileColumns::schemas(&mut of_problems);
    components.schemas.extend(of_problems);
    let codes = ObjectBuilder::new().schema_type(Type::String).enum_values(Some(all_codes()));
    components
        .schemas
        .insert("ErrorCode".to_owned(), codes.description(Some("Why a request, or a coupon, was refused.")).into());
    components.schemas.insert(Limit::name().into(), Limit::schema());
    let bearer = HttpBuilder::new().scheme(HttpAuthScheme::Bearer).build();
    components.add_security_scheme("bearer", SecurityScheme::Http(bearer));
    document.security = Some(vec![SecurityRequirement::new("bearer", [""; 0])]);

    for path in document.paths.paths.values_mut() {
        // A POST that writes nothing, or that keeps no reply under a key, says so with a tag.
        let writes =
            |post: &&mut Operation| !post.tags.iter().flatten().any(|tag| tag == "read-only" || tag == "unkeyed");
        if let Some(post) = path.post.as_mut().filter(writes) {
            add_idempotency_key(post);
        }
        [&mut path.get, &mut path.post, &mut path.put, &mut path.patch, &mut path.delete]
            .into_iter()
            .flatten()
            .for_each(add_problems);
    }
}

fn add_idempotency_key(operation: &mut Operation) {
    let key = ObjectBuilder::new().schema_type(Type::String).min_length(Some(1));
    let header = ParameterBuilder::new()
        .name(idempotency::HEADER)
        .parameter_in(ParameterIn::Header)
        .required(Required::False)
        .description(Some("For at least 24 hours, the same request with this key gets the first successful reply."))
        .schema(Some(key.max_length(Some(idempotency::MAX_KEY_BYTES))));
    operation.parameters.get_or_insert_default().push(header.build().into());
}

fn add_problems(operation: &mut Operation) {
    for (statuses, description) in [("4XX", "Refused; nothing changed."), ("5XX", "Failed; safe to retry.")] {
        let problem = Content::new(Some(Ref::from_schema_name(Details::name())));
        let response = ResponseBuilder::new().description(description).content(PROBLEM_JSON, problem);
        operation.responses.responses.insert(statuses.to_owned(), response.build().into());
    }
}
