//! What every page has, whatever it shows: who is looking, in which time zone, and what they typed.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::http::header::{self, ContentType};
use actix_web::http::{StatusCode, Uri};
use actix_web::web::Data;
use actix_web::{FromRequest, HttpMessage, HttpRequest, HttpResponse};
use askama::Template;
use auth::Permission;
use auth::sessions::Session;
use chrono::{DateTime, Utc};
use domain::time_zone::TimeZone;
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use store::Clock;
use uuid::Uuid;

use super::form::Form;
use super::notices::{self, Notice};
use super::received::{Interrupted, Received};
use super::times;

/// How the script sends the form token.
pub const FORM_TOKEN_HEADER: &str = "couponry-form-token";

pub const FORM_TOKEN: &str = "form_token";
pub const ONCE: &str = "once";

pub type Html = Result<HttpResponse, Problem>;

pub struct Frame {
    pub session: Option<Session>,
    pub zone: TimeZone,
    /// When the request came.
    pub now: DateTime<Utc>,
    /// The query of a GET, or the body of a POST.
    pub form: Form,
    /// Sent back with a form, so that sending it twice acts once.
    pub once: String,
    /// Whether `form` has what was sent to this page after its session had ended. Nothing was done with it.
    pub was_interrupted: bool,
    uri: Uri,
}

impl Frame {
    pub fn of(request: &HttpRequest) -> Self {
        let session = Session::of(request);
        let mut form = Form::parse(request.query_string().as_bytes());
        let interrupted = request.extensions().get::<Interrupted>().map(|work| form.overlay(&work.0));
        Self {
            zone: session.as_ref().and_then(|session| session.time_zone.parse().ok()).unwrap_or(TimeZone::UTC),
            now: request.app_data::<Data<Clock>>().map(|clock| clock.now()).unwrap_or_default(),
            session,
            once: form.take(ONCE).unwrap_or_else(|| Uuid::new_v4().to_string()),
            form,
            was_interrupted: interrupted.is_some(),
            uri: request.uri().clone(),
        }
    }

    fn check_form_token(&self, given: &[u8]) -> Result<(), Problem> {
        if self.session.as_ref().is_some_and(|session| session.accepts_form_token(given)) {
            return Ok(());
        }
        Err(Problem::new(StatusCode::FORBIDDEN, "stale_form", "This form is from before you last signed in."))
    }

    /// For a request that the script sends.
    pub fn check_token_header(request: &HttpRequest) -> Result<(), Problem> {
        let token = request.headers().get(FORM_TOKEN_HEADER).map(|token| token.as_bytes());
        Self::of(request).check_form_token(token.unwrap_or_default())
    }

    pub fn render(&self, page: impl Template) -> Html {
        let status = if self.form.is_valid() { StatusCode::OK } else { StatusCode::UNPROCESSABLE_ENTITY };
        let html = page.render().map_err(Problem::internal)?;
        Ok(HttpResponse::build(status).insert_header(ContentType::html()).body(html))
    }

    /// Leads back to this page, where [`Frame::notice`] says what was done.
    pub fn done(&self, what: &str) -> Html {
        Ok(redirect(&self.link_with("done", what)))
    }

    pub fn notice(&self) -> Option<Notice> {
        notices::named(self.form.value("done")).filter(|_| !self.was_interrupted)
    }

    /// This page's address, with one parameter changed.
    pub fn link_with(&self, name: &str, value: &str) -> String {
        let kept = form_urlencoded::parse(self.uri.query().unwrap_or_default().as_bytes())
            .filter(|(known, _)| known != name && known != "done");
        let query =
            form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).append_pair(name, value).finish();
        format!("{}?{query}", self.path())
    }

    /// A form that is changed before it is sent again is another request.
    pub fn idempotency_key(&self) -> IdempotencyKey {
        IdempotencyKey::new([self.once.as_str(), self.path(), &self.form.encode()].join(" ").into_bytes(), self.path())
    }

    /// For a page that shows its form again after a success.
    pub fn clear_form(&mut self) {
        (self.form, self.once) = (Form::default(), Uuid::new_v4().to_string());
    }

    pub fn path(&self) -> &str {
        self.uri.path()
    }

    /// This page's address, with its query.
    pub fn address(&self) -> &str {
        self.uri.path_and_query().map_or(self.path(), |address| address.as_str())
    }

    pub fn form_token(&self) -> &str {
        self.session.as_ref().map_or("", |session| &session.form_token)
    }

    fn may(&self, permission: Permission) -> bool {
        self.session.as_ref().is_some_and(|session| session.caller.may(permission))
    }

    pub fn may_read(&self) -> bool {
        self.may(Permission::Read)
    }

    pub fn may_run_counter(&self) -> bool {
        self.may(Permission::RunCounter)
    }

    pub fn is_support_staff(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.caller.is_support_staff())
    }

    pub fn may_report(&self) -> bool {
        self.may(Permission::Report)
    }

    pub fn may_market(&self) -> bool {
        self.may(Permission::Market)
    }

    pub fn may_support(&self) -> bool {
        self.may(Permission::Support)
    }

    pub fn may_manage_webhooks(&self) -> bool {
        self.may(Permission::ManageWebhooks)
    }

    pub fn may_manage_team(&self) -> bool {
        self.may(Permission::ManageTeam)
    }

    pub fn is_operator(&self) -> bool {
        self.may(Permission::Operate)
    }

    /// Whether the caller is the platform's, in whatever role.
    pub fn sees_all_shops(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.caller.shop_id.is_none())
    }

    /// `id` is a key's or a person's.
    pub fn is_signed_in_as(&self, id: &(impl Into<Uuid> + Copy)) -> bool {
        self.session.as_ref().is_some_and(|session| session.caller.id() == (*id).into())
    }

    pub fn time(&self, time: &DateTime<Utc>) -> String {
        times::show(*time, self.zone)
    }
}

pub fn redirect(address: &str) -> HttpResponse {
    HttpResponse::SeeOther().insert_header((header::LOCATION, address)).finish()
}

impl FromRequest for Frame {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self::of(request)))
    }
}

/// A form that one of this session's own pages sent. Every handler that writes takes one, or calls [`Frame::check_token_header`].
pub struct Submitted(pub Frame);

impl FromRequest for Submitted {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let mut form = Received::take_from(request);
        let (frame, token) = (Frame::of(request), form.take(FORM_TOKEN).unwrap_or_default());
        let checked = frame.check_form_token(token.as_bytes());
        let once = form.take(ONCE).unwrap_or(frame.once);
        ready(checked.map(|()| Self(Frame { form, once, ..frame })))
    }
}
