//! A person's own page: their password, and their authenticator app.

use actix_web::web::Data;
use actix_web::{HttpRequest, get, post};
use askama::Template;
use auth::AccountAccess;
use auth::totp::TotpSecret;
use domain::identity::person::Person;
use service_kit::qr_code::QrCode;

use crate::console::form::{Form, text, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::people::{Credentials, Proof};

/// The fields that must not be carried through a sign-in page, whose markup would then hold them.
pub const SECRET_FIELDS: [&str; 5] =
    ["current_password", "new_password", "repeated_password", "totp_password", "totp_secret"];

#[derive(Template)]
#[template(path = "people/pages/account.html")]
struct AccountPage<'a> {
    frame: &'a Frame,
    person: Person,
    /// The one that is offered. It is stored only once a code has shown that the app has it.
    secret: TotpSecret,
    qr_code: Option<QrCode>,
}

#[get("/account")]
pub async fn show(caller: AccountAccess, frame: Frame, credentials: Data<Credentials>) -> Html {
    page(&caller, &frame, &credentials, None).await
}

#[post("/account")]
pub async fn act(
    caller: AccountAccess,
    Submitted(mut frame): Submitted,
    credentials: Data<Credentials>,
    request: HttpRequest,
) -> Html {
    let (session, form) = (frame.session.as_ref().ok_or_else(unknown_action)?, &mut frame.form);
    let (typed, address) = (form.values_only(), &credentials.address_of(&request));
    let field = if typed.is("action", "password") { "current_password" } else { "totp_password" };
    form.required(field, str::parse::<String>);
    let proof = &Proof { password: typed.value(field), code: typed.value("code"), address };
    let secret = TotpSecret::from_base32(typed.value("totp_secret"));
    let (outcome, done) = match (typed.value("action"), &secret) {
        ("password", _) => {
            check_repeated(form);
            match form.required("new_password", text).filter(|_| form.is_valid()) {
                Some(new) => (credentials.change_password(&caller, session, proof, &new).await, "password_changed"),
                None => (Ok(()), ""),
            }
        }
        _ if !form.is_valid() => (Ok(()), ""),
        ("totp_on", Some(secret)) => (credentials.turn_totp_on(&caller, session, proof, secret).await, "totp_on"),
        ("totp_off", _) => (credentials.turn_totp_off(&caller, session, proof).await, "totp_off"),
        _ => return Err(unknown_action()),
    };
    form.accept(outcome, &[("password", field), ("code", "code")]);
    if form.is_valid() { frame.done(done) } else { page(&caller, &frame, &credentials, secret).await }
}

/// Nobody can see what they type, and a slip would lock them out.
pub fn check_repeated(form: &mut Form) {
    if form.value("repeated_password") != form.value("new_password") {
        form.fail("repeated_password", "This is not the same as the new password.");
    }
}

async fn page(caller: &AccountAccess, frame: &Frame, credentials: &Credentials, scanned: Option<TotpSecret>) -> Html {
    let (person, secret) = (credentials.own_person(caller).await?, scanned.unwrap_or_else(TotpSecret::random));
    let qr_code = secret.url_for(&person.email).and_then(|url| QrCode::of(&url));
    frame.render(AccountPage { frame, person, secret, qr_code })
}
