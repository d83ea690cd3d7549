//! The page that a one-time link opens, on which a person chooses a password.

use actix_web::http::StatusCode;
use actix_web::web::Data;
use actix_web::{HttpRequest, get, post};
use askama::Template;
use domain::identity::person::{Person, PersonStatus};
use service_kit::Problem;
use store::Database;

use super::account;
use super::sign_in::{self, NewSession};
use crate::console::form::{Form, text};
use crate::console::frame::{Frame, Html, redirect};
use crate::console::paths::HOME;
use crate::console::problem_page::VOID_LINK;
use crate::console::received::Received;
use crate::console::times;
use crate::people::{self, Credentials};

#[derive(Template)]
#[template(path = "people/pages/join.html")]
struct JoinPage<'a> {
    frame: &'a Frame,
    person: Person,
    needs_code: bool,
    has_zone: bool,
}

/// Opening the link uses nothing up, since mail and chat programs open links by themselves.
#[get("/join")]
pub async fn show(frame: Frame, db: Data<Database>, request: HttpRequest) -> Html {
    page(&db, &request, frame.form).await
}

#[post("/join")]
pub async fn set_password(db: Data<Database>, credentials: Data<Credentials>, request: HttpRequest) -> Html {
    let mut form = Received::take_from(&request);
    let (password, zone) = (form.required("new_password", text), form.required("time_zone", times::read_zone));
    account::check_repeated(&mut form);
    let Some((password, zone)) = password.zip(zone).filter(|_| form.is_valid()) else {
        return page(&db, &request, form).await;
    };
    let proof = (form.value("code"), &*credentials.address_of(&request));
    let joined = credentials.join(form.value("token"), &password, proof, zone).await;
    let Some(token) = form.accept(joined, &[("code", "code")]) else { return page(&db, &request, form).await };
    let token = token.ok_or_else(void_link)?;
    let mut reply = redirect(HOME);
    NewSession { token, zone }.set_cookies(&request, &mut reply).map(|()| reply)
}

async fn page(db: &Database, request: &HttpRequest, mut form: Form) -> Html {
    let found = people::person_with_link(db, form.value("token")).await?;
    let ((person, needs_code), has_zone) = (found.ok_or_else(void_link)?, sign_in::prefill_zone(request, &mut form));
    let mut frame = Frame::of(request);
    (frame.form, frame.session) = (form, None);
    frame.render(JoinPage { frame: &frame, person, needs_code, has_zone })
}

fn void_link() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, VOID_LINK, "It has been used or replaced, or it has expired.")
}
