//! Routes a lookup whose id has the usual length, which is nearly all of them. Matching `{id}` by actix's regular
//! expression would take a quarter of its time, and finding the handler's arguments some more.

use std::rc::Rc;

use actix_web::dev::{
    AppService, HttpServiceFactory, ResourceDef, ResourceMap, ServiceRequest, ServiceResponse, fn_service,
};
use actix_web::guard::{GuardContext, fn_guard};
use actix_web::http::{Method, Uri};
use actix_web::web::Data;
use actix_web::{HttpMessage, HttpResponse};
use auth::RateLimits;
use catalog::PublicCatalog;
use service_kit::http::RoutedAs;
use uuid::fmt::Hyphenated;

use crate::lookup::look_up;

const PREFIX: &str = "/v1/templates";

pub struct UsualLookup {
    pub catalog: PublicCatalog,
    pub limits: Data<RateLimits>,
}

impl HttpServiceFactory for UsualLookup {
    fn register(self, config: &mut AppService) {
        // Each worker has its own, so that no two cores count references in one place.
        let own = Rc::new(self);
        let service = fn_service(move |request: ServiceRequest| {
            let (own, (request, _)) = (own.clone(), request.into_parts());
            async move {
                request.extensions_mut().insert(RoutedAs("/v1/templates/{id}"));
                let reply = look_up(&request, id_in(request.uri()), &own.catalog, &own.limits).await;
                Ok(ServiceResponse::new(request, reply.unwrap_or_else(HttpResponse::from_error)))
            }
        });
        // Actix looks no further than the first prefix when it tells a wrong method from a wrong path, so this one must
        // name the ordinary routes behind it.
        let mut patterns = ResourceMap::new(ResourceDef::prefix(PREFIX));
        ["", "/{id}"].into_iter().for_each(|pattern| patterns.add(&mut ResourceDef::new(pattern), None));
        let guards = Some(vec![Box::new(fn_guard(is_usual)) as _]);
        config.register_service(ResourceDef::prefix(PREFIX), guards, service, Some(Rc::new(patterns)));
    }
}

fn id_in(uri: &Uri) -> &str {
    uri.path().get(PREFIX.len() + 1..).unwrap_or_default()
}

fn is_usual(request: &GuardContext) -> bool {
    let id = id_in(&request.head().uri).as_bytes();
    request.head().method == Method::GET && id.len() == Hyphenated::LENGTH && !id.contains(&b'/') && !id.contains(&b'%')
}
