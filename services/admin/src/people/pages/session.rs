//! The middleware that tells every page whose session it serves.

use actix_web::HttpRequest;
use actix_web::body::MessageBody;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::StatusCode;
use actix_web::middleware::Next;
use actix_web::web::Data;
use auth::Authenticator;
use service_kit::Problem;

use super::intake::{self, Intake};
use super::sign_in;
use crate::people::Credentials;

/// It can sign somebody in, so the request's origin must have been checked before it runs.
pub async fn with_session(
    (authenticator, credentials): (Data<Authenticator>, Data<Credentials>),
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse> {
    let intake = async {
        identify(&authenticator, request.request()).await?;
        intake::take_in(&authenticator, &credentials, &mut request).await
    };
    Ok(match intake.await {
        Ok(Intake::NotSignedIn(page)) => request.into_response(page),
        Ok(intake) => {
            let mut reply = next.call(request).await?.map_into_boxed_body();
            match intake {
                Intake::Stale => *reply.response_mut().status_mut() = StatusCode::FORBIDDEN,
                Intake::SignedIn(session) => session.set_cookies(&reply.request().clone(), reply.response_mut())?,
                Intake::Unchanged | Intake::NotSignedIn(_) => {}
            }
            reply
        }
        Err(problem) => request.error_response(problem),
    })
}

/// Without a session the request goes on unidentified, and the handler's access type refuses it.
async fn identify(authenticator: &Authenticator, request: &HttpRequest) -> Result<(), Problem> {
    if let Some(token) = sign_in::token_of(request)
        && let Some(session) = authenticator.sessions().find(&token).await?
    {
        session.attach_to(request);
    }
    Ok(())
}
