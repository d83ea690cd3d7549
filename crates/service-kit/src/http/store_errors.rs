//! The problem that tells a caller why a use case did not happen.

use actix_web::http::StatusCode;
use domain::Refusal;
use store::Error;

use crate::Problem;

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            Error::Refused(refusal) if refusal.is_about_the_caller() => {
                Problem::new(StatusCode::FORBIDDEN, refusal.code(), refusal.to_string())
            }
            Error::PriceChanged(price) => Problem::from(Error::Refused(Refusal::PriceChanged)).with_price(*price),
            Error::Refused(refusal) => Problem::new(StatusCode::CONFLICT, refusal.code(), refusal.to_string()),
            Error::Invalid(invalid) => Problem::invalid(invalid.field, invalid.reason),
            Error::Unusable(unusable) => match unusable.first() {
                Some(first) => Problem::from(Error::Refused(first.reason)).with_unusable(unusable),
                None => Problem::internal("a hold was refused for no reason"),
            },
            Error::LapsedAndUnusable(unusable) => {
                Problem::from(Error::Refused(Refusal::HoldExpired)).with_unusable(unusable)
            }
            Error::Busy => Problem::overloaded(),
            Error::NotFound(resource) => Problem::not_found(resource),
            Error::IdempotencyKeyReused => {
                Problem::new(StatusCode::UNPROCESSABLE_ENTITY, "idempotency_key_reused", error.to_string())
            }
            Error::Database(_) if error.is_disk_full() => Problem::disk_full("The database's disk", error),
            Error::Database(_) if error.is_outage() => Problem::unavailable(error),
            Error::Database(_) => Problem::internal(error),
        }
    }
}
