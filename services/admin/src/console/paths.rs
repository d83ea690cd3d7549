//! The addresses to which any page may lead.

use actix_web::HttpRequest;

use super::downloads;

pub const HOME: &str = "/admin/home";
pub const COUNTER: &str = "/admin/counter";
pub const SIGN_IN: &str = "/admin/sign-in";
pub const SIGN_OUT: &str = "/admin/sign-out";

/// The sign-in page, set to lead back to the page that was asked for. A file would leave the browser on the sign-in page,
/// so its own page stands in for it.
pub fn sign_in_returning_to(request: &HttpRequest) -> String {
    let offering = downloads::page_offering(request.uri());
    match offering.as_deref().or(request.uri().path_and_query().map(|asked| asked.as_str())) {
        None | Some(HOME | SIGN_OUT) => SIGN_IN.to_owned(),
        Some(asked) => {
            format!("{SIGN_IN}?next={}", form_urlencoded::byte_serialize(asked.as_bytes()).collect::<String>())
        }
    }
}
