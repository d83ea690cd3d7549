//! Signing in with a password or a key, and the cookie that stands for it afterwards.

use actix_web::http::header::{self, HeaderValue};
use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get, post};
use askama::Template;
use auth::keys::JOIN_PATH;
use auth::{Authenticator, Permission, ShopAccess, sessions};
use cookie::time::Duration;
use cookie::{Cookie, SameSite};
use domain::time_zone::TimeZone;
use service_kit::Problem;

use super::{account, forgot};
use crate::console::form::Form;
use crate::console::frame::{FORM_TOKEN, Frame, Html, Submitted, redirect};
use crate::console::paths::{HOME, SIGN_IN, SIGN_OUT};
use crate::console::received::Received;
use crate::console::times;
use crate::people::{Credentials, LinkDelivery, Proof};

const SESSION_COOKIE: &str = "couponry_session";
/// It outlives the session, so that the next one starts in the same zone.
const ZONE_COOKIE: &str = "couponry_time_zone";
pub const OWN_PATHS: [&str; 4] = [SIGN_IN, SIGN_OUT, JOIN_PATH, forgot::PATH];
/// The field of the sign-in form that holds another form, which was sent after its session had ended.
pub const CARRIED_WORK: &str = "work";

#[derive(Template)]
#[template(path = "people/pages/sign_in.html")]
struct Page<'a> {
    frame: &'a Frame,
    has_zone: bool,
    has_mail: bool,
}

pub struct NewSession {
    pub token: String,
    pub zone: TimeZone,
}

#[get("/sign-in")]
pub async fn show(frame: Frame, request: HttpRequest) -> Html {
    match frame.session {
        Some(_) => Ok(redirect(next_address(&frame.form))),
        None => page(&request, frame.form),
    }
}

#[post("/sign-in")]
pub async fn sign_in(authenticator: Data<Authenticator>, credentials: Data<Credentials>, request: HttpRequest) -> Html {
    let mut form = Received::take_from(&request);
    let Some(session) = start_session(&authenticator, &credentials, &request, &mut form).await else {
        return page(&request, form);
    };
    let mut reply = redirect(next_address(&form));
    session.set_cookies(&request, &mut reply).map(|()| reply)
}

fn next_address(form: &Form) -> &str {
    let is_ours = |next: &&str| next.starts_with("/admin/") && next.bytes().all(|byte| byte.is_ascii_graphic());
    Some(form.value("next")).filter(is_ours).unwrap_or(HOME)
}

pub fn page(request: &HttpRequest, mut form: Form) -> Html {
    let has_zone = prefill_zone(request, &mut form);
    let mut frame = Frame::of(request);
    frame.form = form;
    let has_mail = LinkDelivery::of(request).has_mail;
    frame.render(Page { frame: &frame, has_zone, has_mail })
}

/// Says whether the zone is known from the form or from an earlier session. If not, the script may choose the browser's.
pub fn prefill_zone(request: &HttpRequest, form: &mut Form) -> bool {
    let known = times::read_zone(form.value("time_zone")).ok().or_else(|| cookie(request, ZONE_COOKIE)?.parse().ok());
    form.set("time_zone", known.unwrap_or(TimeZone::UTC).name());
    known.is_some()
}

pub fn page_carrying(request: &HttpRequest, mut work: Form) -> Html {
    for secret in account::SECRET_FIELDS.into_iter().chain([FORM_TOKEN]) {
        work.take(secret);
    }
    let mut form = Form::default();
    form.set(CARRIED_WORK, work.encode());
    page(request, form)
}

pub async fn start_session(
    authenticator: &Authenticator,
    credentials: &Credentials,
    request: &HttpRequest,
    form: &mut Form,
) -> Option<NewSession> {
    let zone = form.required("time_zone", times::read_zone)?;
    // A browser may fill in a saved password by itself, so a key that was typed comes first.
    let token = if form.has("key") {
        with_key(authenticator, form, zone).await?
    } else {
        let (email, password) =
            (form.required("email", str::parse::<String>), form.required("password", str::parse::<String>));
        let proof = Proof { password: &password?, code: form.value("code"), address: &credentials.address_of(request) };
        let signed_in = credentials.sign_in(&email?, &proof, zone).await;
        form.accept(signed_in, &[])?
    };
    Some(NewSession { token, zone })
}

async fn with_key(authenticator: &Authenticator, form: &mut Form, zone: TimeZone) -> Option<String> {
    let checked = authenticator.check_key(form.value("key").as_bytes()).await;
    let caller = form.accept(checked, &[("unauthenticated", "key")])?;
    if !caller.may(Permission::Read) {
        form.fail("key", "This is a checkout key, which only a backend uses. Sign in with another kind of key.");
        return None;
    }
    form.accept(authenticator.sessions().start(&caller, zone.name()).await, &[])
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
    let mut reply = redirect(&format!("{SIGN_IN}?done=signed_out"));
    set_cookie(&request, &mut reply, (SESSION_COOKIE, ""), Duration::ZERO).map(|()| reply)
}

impl NewSession {
    pub fn set_cookies(&self, request: &HttpRequest, reply: &mut HttpResponse) -> Result<(), Problem> {
        set_cookie(request, reply, (SESSION_COOKIE, &self.token), Duration::seconds(sessions::LIFETIME.num_seconds()))?;
        set_cookie(request, reply, (ZONE_COOKIE, self.zone.name()), Duration::days(365))
    }
}

fn set_cookie(
    request: &HttpRequest,
    reply: &mut HttpResponse,
    cookie: (&str, &str),
    age: Duration,
) -> Result<(), Problem> {
    // A proxy ends TLS, and may not say so; the browser's `Origin` does.
    let origin = request.headers().get(header::ORIGIN).map(HeaderValue::as_bytes).unwrap_or_default();
    let cookie = Cookie::build(cookie)
        .path("/admin")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(origin.starts_with(b"https:") || request.connection_info().scheme() == "https")
        .max_age(age);
    reply.headers_mut().append(header::SET_COOKIE, cookie.to_string().try_into().map_err(Problem::internal)?);
    Ok(())
}

pub fn token_of(request: &HttpRequest) -> Option<String> {
    cookie(request, SESSION_COOKIE)
}

fn cookie(request: &HttpRequest, name: &str) -> Option<String> {
    // Other sites of the same domain set cookies too, and theirs need not be ASCII.
    let headers = request.headers().get_all(header::COOKIE).map(|value| String::from_utf8_lossy(value.as_bytes()));
    let mut cookies = headers.flat_map(Cookie::split_parse).flatten();
    cookies.find(|cookie| cookie.name() == name).map(|cookie| cookie.value().to_owned())
}
