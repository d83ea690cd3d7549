//! A refusal or a failure, as a page that says what to do next.

use actix_web::ResponseError;
use actix_web::body::BoxBody;
use actix_web::dev::ServiceResponse;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, HeaderValue};
use askama::Template;
use service_kit::Problem;

use super::frame::{FORM_TOKEN_HEADER, Frame, redirect};
use super::paths;

/// The code for a one-time link that no longer works.
pub const VOID_LINK: &str = "void_link";

#[derive(Template)]
#[template(path = "console/problem.html")]
struct ProblemPage<'a> {
    frame: &'a Frame,
    title: &'a str,
    detail: &'a str,
    advice: &'a str,
}

pub fn problem_as_page(reply: ServiceResponse) -> Result<ServiceResponse, Problem> {
    let is_for_script = reply.request().headers().contains_key(FORM_TOKEN_HEADER);
    let problem = reply.response().error().and_then(|error| error.as_error::<Problem>()).filter(|_| !is_for_script);
    let Some(problem) = problem else { return Ok(reply) };
    if problem.status_code() == StatusCode::UNAUTHORIZED {
        let there = paths::sign_in_returning_to(reply.request());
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
        (VOID_LINK, _) => ("This link does not work", problem.detail(), "Ask an owner for a new one."),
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
