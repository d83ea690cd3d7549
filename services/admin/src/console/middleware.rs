//! What every page passes through: the check of its origin on the way in; the error page and the security headers on the
//! way out.

use actix_web::HttpRequest;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::middleware::Next;
use service_kit::Problem;

use super::downloads;
use super::problem_page::problem_as_page;

const HEADERS: [(HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-store"),
];

pub async fn around_page(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let reply = if request.method().is_safe() || is_from_our_page(request.request()) {
        next.call(request).await?.map_into_boxed_body()
    } else {
        request.error_response(Problem::new(
            StatusCode::FORBIDDEN,
            "cross_site",
            "This form was sent from another site.",
        ))
    };
    let mut reply = downloads::with_byte_order_mark(problem_as_page(reply)?);
    for (name, value) in HEADERS {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(reply)
}

/// This also guards signing in, which has no form token yet. Browsers send `Sec-Fetch-Site` only over HTTPS and to loopback.
fn is_from_our_page(request: &HttpRequest) -> bool {
    let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    match (text("sec-fetch-site"), text("origin")) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| host == request.connection_info().host())
        }
        (None, None) => true,
    }
}
