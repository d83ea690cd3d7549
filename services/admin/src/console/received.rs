//! The forms that are read before their page is called, and are handed to it with the request.

use actix_web::{HttpMessage, HttpRequest};

use super::form::Form;

/// The form of a POST, whose token is yet to be checked.
pub struct Received(pub Form);

impl Received {
    pub fn take_from(request: &HttpRequest) -> Form {
        request.extensions_mut().remove::<Self>().map(|received| received.0).unwrap_or_default()
    }
}

/// A form for its page to show again.
pub struct Interrupted(pub Form);
