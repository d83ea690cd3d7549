//! The least that a lookup can cost: constant bytes for any request, with no route to match.

use actix_web::HttpResponse;
use actix_web::http::header::{CONTENT_TYPE, HeaderValue};
use actix_web::web::{self, ServiceConfig};

pub fn routes(reply: String) -> impl Fn(&mut ServiceConfig) + Clone + Send {
    let reply: &'static str = reply.leak();
    let json = const { HeaderValue::from_static("application/json") };
    let answer = move || std::future::ready(HttpResponse::Ok().insert_header((CONTENT_TYPE, json.clone())).body(reply));
    move |routes| {
        routes.default_service(web::to(answer.clone()));
    }
}
