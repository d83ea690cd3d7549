//! The reply to a write.

use actix_web::body::BoxBody;
use actix_web::http::StatusCode;
use actix_web::http::header::ContentType;
use actix_web::{HttpRequest, HttpResponse, Responder};
use store::{Completion, Outcome};

/// A use case's outcome, as JSON.
pub struct Reply<T>(pub Outcome<T>);

impl<T> Responder for Reply<T> {
    type Body = BoxBody;

    fn respond_to(self, _: &HttpRequest) -> HttpResponse {
        let status = match self.0.completion() {
            Completion::Done => StatusCode::OK,
            Completion::Created => StatusCode::CREATED,
            Completion::Accepted => StatusCode::ACCEPTED,
        };
        HttpResponse::build(status).insert_header(ContentType::json()).body(self.0.into_json())
    }
}
