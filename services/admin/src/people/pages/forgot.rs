//! The page on which somebody who has forgotten their password asks for a link by mail.

use actix_web::web::Data;
use actix_web::{HttpRequest, get, post};
use askama::Template;

use crate::console::form::{Form, text};
use crate::console::frame::{Frame, Html, redirect};
use crate::console::paths::SIGN_IN;
use crate::console::received::Received;
use crate::people::{Credentials, LinkDelivery};

pub const PATH: &str = "/admin/forgot-password";

#[derive(Template)]
#[template(path = "people/pages/forgot.html")]
struct Page<'a> {
    frame: &'a Frame,
    has_mail: bool,
}

#[get("/forgot-password")]
pub async fn show(frame: Frame, request: HttpRequest) -> Html {
    page(&request, frame.form)
}

#[post("/forgot-password")]
pub async fn ask(credentials: Data<Credentials>, request: HttpRequest) -> Html {
    let mut form = Received::take_from(&request);
    if let Some(email) = form.required("email", text).filter(|_| LinkDelivery::of(&request).has_mail)
        && form.accept(credentials.ask_for_reset_link(&email, &credentials.address_of(&request)).await, &[]).is_some()
    {
        return Ok(redirect(&format!("{SIGN_IN}?done=link_asked_for")));
    }
    page(&request, form)
}

fn page(request: &HttpRequest, form: Form) -> Html {
    let mut frame = Frame::of(request);
    (frame.form, frame.session) = (form, None);
    frame.render(Page { frame: &frame, has_mail: LinkDelivery::of(request).has_mail })
}
