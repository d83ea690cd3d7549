//! Signing in with a key, and the cookie that stands for it afterwards.

use actix_web::http::header::{self, HeaderValue};
use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse, get, post};
use askama::Template;
use auth::{Authenticator, ShopAccess, sessions};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use domain::key::Role;
use service_kit::Problem;
use service_kit::http::body::KIB;

use super::form::Form;
use super::frame::{Frame, Html, Submitted, redirect};
use super::{HOME, times};

const COOKIE: &str = "couponry_session";
const ADDRESS: &str = "/admin/sign-in";

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    frame: &'a Frame,
}

#[get("/sign-in")]
pub async fn show(mut frame: Frame) -> Html {
    if frame.session.is_some() {
        return Ok(redirect(HOME));
    }
    frame.form.set("time_zone", frame.zone.name());
    frame.render(Page { frame: &frame })
}

#[post("/sign-in")]
pub async fn sign_in(authenticator: Data<Authenticator>, request: HttpRequest, body: Payload) -> Html {
    let (mut frame, _) = Frame::receive(&request, body.into_inner(), 16 * KIB).await?;
    match start_session(&authenticator, &mut frame.form).await {
        Some(token) => {
            let next = frame.form.value("next");
            let is_ours = next.starts_with("/admin/") && next.bytes().all(|byte| byte.is_ascii_graphic());
            with_cookie(redirect(if is_ours { next } else { HOME }), &request, &token, sessions::LIFETIME.num_seconds())
        }
        None => frame.render(Page { frame: &frame }),
    }
}

async fn start_session(authenticator: &Authenticator, form: &mut Form) -> Option<String> {
    let zone = form.required("time_zone", times::read_zone);
    let key = form.required("key", str::parse::<String>)?;
    let caller = form.accept(authenticator.check_key(key.as_bytes()).await, &[("unauthenticated", "key")])?;
    if caller.role == Role::Checkout {
        form.fail("key", "This is a checkout key, which only a backend uses. Sign in with a shop or operator key.");
        return None;
    }
    form.accept(authenticator.sessions().start(&caller, zone?.name()).await, &[])
}

#[post("/sign-out")]
pub async fn sign_out(
    _: ShopAccess,
    form: Submitted,
    authenticator: Data<Authenticator>,
    request: HttpRequest,
) -> Html {
    if let Some(session) = &form.0.session {
        authenticator.sessions().end(session).await?;
    }
    with_cookie(redirect(&format!("{ADDRESS}?done=signed_out")), &request, "", 0)
}

fn with_cookie(mut reply: HttpResponse, request: &HttpRequest, token: &str, seconds: i64) -> Html {
    // A proxy ends TLS, and may not say so; the browser's `Origin` does.
    let origin = request.headers().get(header::ORIGIN).map(HeaderValue::as_bytes).unwrap_or_default();
    let cookie = Cookie::build((COOKIE, token))
        .path("/admin")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(origin.starts_with(b"https:") || request.connection_info().scheme() == "https")
        .max_age(Duration::seconds(seconds));
    reply.headers_mut().insert(header::SET_COOKIE, cookie.to_string().try_into().map_err(Problem::internal)?);
    Ok(reply)
}

pub fn token_of(request: &HttpRequest) -> Option<String> {
    // Other sites of the same domain set cookies too, and theirs need not be ASCII.
    let headers = request.headers().get_all(header::COOKIE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    headers
        .flat_map(Cookie::split_parse)
        .flatten()
        .find(|cookie| cookie.name() == COOKIE)
        .map(|cookie| cookie.value().to_owned())
}

/// The sign-in page, set to lead back to the page that was asked for.
pub fn address_returning_to(request: &HttpRequest) -> String {
    match request.uri().path_and_query().map(|asked| asked.as_str()) {
        None | Some(HOME | "/admin/sign-out") => ADDRESS.to_owned(),
        Some(asked) => {
            format!("{ADDRESS}?next={}", form_urlencoded::byte_serialize(asked.as_bytes()).collect::<String>())
        }
    }
}
