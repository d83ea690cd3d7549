//! Reads a form before its page does, so that the end of a session loses nothing that was typed.
//!
//! A form that comes with no session is answered with the sign-in page, which carries it along and is sent to the same
//! address. Its own page then shows it again, and nothing is done until it is sent once more.

use actix_web::dev::ServiceRequest;
use actix_web::http::Method;
use actix_web::{HttpMessage, HttpResponse};
use auth::Authenticator;
use auth::sessions::Session;
use service_kit::Problem;
use service_kit::http::body::{BODY_TIMEOUT, BodyReader, KIB, MIB};

use super::sign_in::{self, CARRIED_WORK, NewSession};
use crate::console::form::Form;
use crate::console::frame::{FORM_TOKEN, FORM_TOKEN_HEADER};
use crate::console::received::{Interrupted, Received};
use crate::people::Credentials;

const MAX_FORM_BYTES: usize = 64 * KIB;
/// As in the API: room for 50,000 SKUs.
const MAX_TEMPLATE_FORM_BYTES: usize = 8 * MIB;

pub enum Intake {
    Unchanged,
    /// The form's token is from an earlier session. The request is now a GET.
    Stale,
    /// The request is now a GET, by this session.
    SignedIn(NewSession),
    NotSignedIn(HttpResponse),
}

pub async fn take_in(
    authenticator: &Authenticator,
    credentials: &Credentials,
    request: &mut ServiceRequest,
) -> Result<Intake, Problem> {
    if request.method() != Method::POST || request.headers().contains_key(FORM_TOKEN_HEADER) {
        return Ok(Intake::Unchanged);
    }
    let mut form = read(request).await?;
    let session = Session::of(request.request());
    let is_current = session.as_ref().is_some_and(|it| it.accepts_form_token(form.value(FORM_TOKEN).as_bytes()));
    if is_current || sign_in::OWN_PATHS.contains(&request.path()) {
        request.extensions_mut().insert(Received(form));
        return Ok(Intake::Unchanged);
    }
    let carried = form.was_sent(CARRIED_WORK).then(|| Form::parse(form.value(CARRIED_WORK).as_bytes()));
    let (work, intake) = match (carried, session) {
        (None, Some(_)) => (form, Intake::Stale),
        (None, None) => return sign_in::page_carrying(request.request(), form).map(Intake::NotSignedIn),
        (Some(work), _) => match sign_in::start_session(authenticator, credentials, request.request(), &mut form).await
        {
            Some(new) => {
                authenticator
                    .sessions()
                    .find(&new.token)
                    .await?
                    .into_iter()
                    .for_each(|it| it.attach_to(request.request()));
                (work, Intake::SignedIn(new))
            }
            None => return sign_in::page(request.request(), form).map(Intake::NotSignedIn),
        },
    };
    request.extensions_mut().insert(Interrupted(work));
    request.head_mut().method = Method::GET;
    Ok(intake)
}

async fn read(request: &mut ServiceRequest) -> Result<Form, Problem> {
    let is_large = request.path().starts_with("/admin/templates/new");
    let (body, max_bytes) = (request.take_payload(), if is_large { MAX_TEMPLATE_FORM_BYTES } else { MAX_FORM_BYTES });
    Ok(Form::parse(&BodyReader::new(request.request(), body, max_bytes as u64, BODY_TIMEOUT)?.read_whole().await?))
}
