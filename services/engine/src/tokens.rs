//! Tokens that let a browser or an app act for one customer.

use actix_web::web::Data;
use actix_web::{HttpResponse, post};
use auth::tokens::MAX_LIFETIME;
use auth::{Authenticator, CheckoutAccess, RateLimits, WalletAccess};
use chrono::{DateTime, TimeDelta, Utc};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::OptionalBody;
use utoipa::ToSchema;

const DEFAULT_LIFETIME: TimeDelta = TimeDelta::hours(1);

#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct TokenRequest {
    /// An hour when left out.
    #[schema(minimum = 1, maximum = 86_400)]
    valid_for_seconds: Option<u32>,
}

#[derive(Serialize, ToSchema)]
struct CustomerToken {
    token: String,
    expires_at: DateTime<Utc>,
    created_at: DateTime<Utc>,
}

/// Makes a token that may act for one customer, but not at checkout.
#[service_kit::route(
    tags = ["coupons", "read-only"],
    params(("id" = String, Path, description = "The customer.")),
    request_body = Option<TokenRequest>,
    responses((status = 201, description = "The token.", body = CustomerToken)),
    refusals(rate_limited),
    example(id = "ann", body = r#"{"valid_for_seconds": 3600}"#),
)]
#[post("/customers/{id}/tokens")]
pub async fn create_token(
    // A token must not be able to renew itself.
    _: CheckoutAccess,
    customer: WalletAccess,
    authenticator: Data<Authenticator>,
    limits: Data<RateLimits>,
    clock: Data<store::Clock>,
    body: OptionalBody<TokenRequest>,
) -> Result<HttpResponse, Problem> {
    limits.admit_customer(&customer.customer_id)?;
    let lifetime = body.0.valid_for_seconds.map_or(DEFAULT_LIFETIME, |seconds| TimeDelta::seconds(seconds.into()));
    if lifetime.is_zero() || lifetime > MAX_LIFETIME {
        return Err(Problem::invalid(
            "valid_for_seconds",
            format_args!("must be from 1 to {}", MAX_LIFETIME.num_seconds()),
        ));
    }
    let (token, expires_at) = authenticator.tokens().issue(customer.customer_id, lifetime).await?;
    Ok(HttpResponse::Created().json(CustomerToken { token, expires_at, created_at: clock.now() }))
}
