//! What every page passes through: the session on the way in; the error page and the security headers on the way out.

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderName, HeaderValue};
use actix_web::middleware::Next;
use actix_web::web::Data;
use actix_web::{HttpRequest, ResponseError};
use askama::Template;
use auth::Authenticator;
use service_kit::Problem;

use super::frame::{FORM_TOKEN_HEADER, Frame, redirect};
use super::intake::{self, Intake};
use super::{downloads, join, sign_in};
use crate::people::Credentials;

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
    (authenticator, credentials): (Data<Authenticator>, Data<Credentials>),
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let intake = async {
        identify(&authenticator, request.request()).await?;
        intake::take_in(&authenticator, &credentials, &mut request).await
    };
    let reply = match intake.await {
        Ok(Intake::NotSignedIn(page)) => request.into_response(page),
        Ok(intake) => {
            let mut reply = next.call(request).await?.map_into_boxed_body();
            match intake {
                Intake::Stale => *reply.response_mut().status_mut() = StatusCode::FORBIDDEN,
                Intake::SignedIn(session) => session.set_cookies(&reply.request().clone(), reply.response_mut())?,
                Intake::Unchanged | Intake::NotSignedIn(_) => {}
            }
            reply
        }
        Err(problem) => request.error_response(problem),
    };
    let mut reply = downloads::with_byte_order_mark(problem_as_page(reply)?);
    for (name, value) in HEADERS {
        reply.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    Ok(reply)
}

/// Without a session the request goes on unidentified, and the handler's access type refuses it.
async fn identify(authenticator: &Authenticator, request: &HttpRequest) -> Result<(), Problem> {
    if !request.method().is_safe() && !is_from_our_page(request) {
        return Err(Problem::new(StatusCode::FORBIDDEN, "cross_site", "This form was sent from another site."));
    }
    if let Some(token) = sign_in::token_of(request)
        && let Some(session) = authenticator.sessions().find(&token).await?
    {
        session.attach_to(request);
    }
    Ok(())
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

#[derive(Template)]
#[template(path = "problem.html")]
struct ProblemPage<'a> {
    frame: &'a Frame,
    title: &'a str,
    detail: &'a str,
    advice: &'a str,
}

fn problem_as_page(reply: ServiceResponse) -> Result<ServiceResponse, Problem> {
    let is_for_script = reply.request().headers().contains_key(FORM_TOKEN_HEADER);
    let problem = reply.response().error().and_then(|error| error.as_error::<Problem>()).filter(|_| !is_for_script);
    let Some(problem) = problem else { return Ok(reply) };
    if problem.status_code() == StatusCode::UNAUTHORIZED {
        let there = sign_in::address_returning_to(reply.request());
        return Ok(reply.into_response(redirect(&there)));
    }
    let (title, detail, advice) = explain(problem);
    let page = ProblemPage { frame: &Frame::of(reply.request()), title, detail, advice };
    let html = page.render().map_err(Problem::internal)?;
    // The reply keeps its status and its error, for the log.
    Ok(reply.map_body(|head, _| {
        head.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
        BoxBody::new(html)
    }))
}

fn explain(problem: &Problem) -> (&'static str, &str, &'static str) {
    const LOST: &str = "Check the address, or start again from the templates.";
    match (problem.code(), problem.status_code().as_u16()) {
        ("route_not_found" | "method_not_allowed", _) => ("Not found", "There is no such page.", LOST),
        (join::VOID_LINK, _) => ("This link does not work", problem.detail(), "Ask an owner for a new one."),
        (_, 404) => ("Not found", problem.detail(), LOST),
        ("forbidden", _) => ("Not for your role", problem.detail(), "If you need it, ask an owner or the operator."),
        (_, 503) => (
            "Couponry cannot answer just now",
            "It is too busy, or its database is not answering.",
            "Reload this page in a moment. That is safe after sending a form too: it takes effect only once.",
        ),
        (_, 500..) => (
            "Something went wrong",
            "The fault is on our side.",
            "Reload this page. If it happens again, give the operator the time: the log has the cause.",
        ),
        _ => ("That did not work", problem.detail(), "Nothing was changed. Go back, reload the page and try again."),
    }
}
