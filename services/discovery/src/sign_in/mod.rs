//! Signing in with a code that comes by text message. No number is registered, so no reply can tell whether one is.

mod gateway;
mod twilio;

use std::num::NonZeroU32;

use actix_web::http::StatusCode;
use actix_web::web::{self, Data, Json};
use actix_web::{HttpRequest, HttpResponse, post};
use auth::customer_sessions::SessionAccess;
use auth::phone::Countries;
use auth::{RateLimits, customer_sessions};
use chrono::{DateTime, Utc};
use domain::Refusal;
pub use gateway::gateway_secret;
use gateway::{Failure, Gateway};
use serde::{Deserialize, Serialize};
use service_kit::http::body::{JsonBody, KIB, NoBody};
use service_kit::http::openapi::Routes;
use service_kit::{Host, Problem};
use sha2::{Digest, Sha256};
use store::Database;
use store::discovery::sign_in::{self as texts, Text, TextLimit, TextLimits};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

pub fn routes(routes: &mut Routes) {
    routes.service(send_sign_in_code).service(sign_in).service(sign_out);
}

pub struct SignIn {
    db: Database,
    countries: Countries,
    limits: TextLimits,
    delivery: Delivery,
}

enum Delivery {
    Off,
    ByText(Box<Gateway>),
    InReply,
}

impl SignIn {
    pub async fn start(host: &Host, db: &Database, is_demo: bool) -> anyhow::Result<Self> {
        let settings = &host.settings().discovery;
        let otherwise = if is_demo { Delivery::InReply } else { Delivery::Off };
        let limit = |limit, texts: NonZeroU32| (limit, u64::from(texts.get()));
        ["sent", "failed", "bad_number", "limited", "limited_in_all"]
            .into_iter()
            .for_each(|outcome| count_texts(outcome, 0));
        Ok(Self {
            db: db.clone(),
            countries: Countries::new(&settings.countries)?,
            limits: [
                limit(TextLimit::OfNumber, settings.texts_per_number_per_hour),
                limit(TextLimit::OfAddress, settings.texts_per_address_per_hour),
                limit(TextLimit::InAll, settings.texts_per_hour),
            ],
            delivery: Gateway::of(settings, db).await?.map(Box::new).map_or(otherwise, Delivery::ByText),
        })
    }

    /// As the page knows it.
    pub fn mode(&self) -> &'static str {
        match self.delivery {
            Delivery::Off => "off",
            Delivery::ByText(_) => "on",
            Delivery::InReply => "demo",
        }
    }

    /// The number in E.164, if anybody may sign in.
    async fn admit(&self, typed: String) -> Result<String, Problem> {
        if matches!(self.delivery, Delivery::Off) {
            return Err(store::Error::from(Refusal::SignInOff).into());
        }
        // The library compiles a country's patterns when it first meets them.
        let countries = self.countries.clone();
        let number = web::block(move || countries.read_number(&typed)).await.map_err(Problem::internal)?;
        number.map_err(|reason| Problem::invalid("phone", reason))
    }
}

fn count_texts(outcome: &'static str, count: u64) {
    metrics::counter!("sign_in_texts_total", "outcome" => outcome).increment(count);
}

/// Spaces and dashes come with a code that is pasted.
fn code_hash(phone: &str, code: &str) -> [u8; 32] {
    let digits: String = code.nfkc().filter(char::is_ascii_alphanumeric).collect();
    Sha256::digest(format!("{phone} {digits}")).into()
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignInCodeRequest {
    /// As it was typed.
    phone: String,
}

#[derive(Serialize, ToSchema)]
struct SignInCode {
    /// In E.164.
    phone: String,
    /// Present only in the demo, which sends no texts.
    #[serde(skip_serializing_if = "Option::is_none")]
    demo_code: Option<String>,
}

/// Sends a code of six digits to a phone. It lasts five minutes, and replaces the one before.
#[service_kit::route(
    tags = ["sign-in", "unkeyed"],
    security(()),
    request_body = SignInCodeRequest,
    responses((status = 202, description = "The gateway has taken the text.", body = SignInCode)),
    refusals(sign_in_off, rate_limited),
    example(body = r#"{"phone": "$YOUR_PHONE"}"#),
)]
#[post("/v1/sign-in/codes")]
async fn send_sign_in_code(
    request: HttpRequest,
    service: Data<SignIn>,
    limits: Data<RateLimits>,
    body: JsonBody<SignInCodeRequest, KIB>,
) -> Result<HttpResponse, Problem> {
    limits.admit_lookup(&request).await?;
    let (phone, code) = (service.admit(body.0.phone).await?, format!("{:06}", rand::random_range(0..1_000_000)));
    let address = limits.subscriber_of(&request).map(|address| address.to_string()).unwrap_or_default();
    let text = Text { id: service.db.new_id(), phone: &phone, address: &address, code_hash: code_hash(&phone, &code) };
    if let Some((limit, wait)) = texts::add_text(&service.db, &text, &service.limits).await? {
        count_texts(if limit == TextLimit::InAll { "limited_in_all" } else { "limited" }, 1);
        let detail = "Too many codes have been asked for; try again later.";
        return Err(Problem::too_many("rate_limited", detail, wait.to_std().unwrap_or_default()));
    }
    let Delivery::ByText(gateway) = &service.delivery else {
        return Ok(HttpResponse::Accepted().json(SignInCode { phone, demo_code: Some(code) }));
    };
    let sent = gateway.send(&phone, &code).await;
    count_texts(sent.as_ref().map_or_else(Failure::outcome, |()| "sent"), 1);
    let Err(failure) = sent else { return Ok(HttpResponse::Accepted().json(SignInCode { phone, demo_code: None })) };
    if failure.was_not_sent {
        // Or those who keep trying through an outage would be over their limit once it ends.
        texts::take_back(&service.db, &text).await?;
    }
    Err(failure.problem)
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct SignInRequest {
    phone: String,
    code: String,
}

#[derive(Serialize, ToSchema)]
struct CustomerSession {
    /// The number, in E.164.
    customer_id: String,
    /// It does all that a customer token does, here and at the engine.
    token: String,
    /// Each use moves this on, to 30 days later.
    expires_at: DateTime<Utc>,
}

/// Trades a code for a session. A code works once, and not after five wrong tries.
#[service_kit::route(
    tags = ["sign-in", "unkeyed"],
    security(()),
    request_body = SignInRequest,
    responses((status = 200, description = "The session.", body = CustomerSession)),
    refusals(wrong_code, sign_in_off, rate_limited),
    example(body = r#"{"phone": "$YOUR_PHONE", "code": "$YOUR_CODE"}"#),
)]
#[post("/v1/sign-in")]
async fn sign_in(
    request: HttpRequest,
    service: Data<SignIn>,
    limits: Data<RateLimits>,
    body: JsonBody<SignInRequest, KIB>,
) -> Result<Json<CustomerSession>, Problem> {
    limits.admit_lookup(&request).await?;
    let (session, token) = customer_sessions::new_session(service.admit(body.0.phone).await?, service.db.now());
    if !texts::trade_code(&service.db, code_hash(&session.customer_id, &body.0.code), &session).await? {
        let detail = "The code is wrong, or no longer works; check it, or ask for a new one.";
        return Err(Problem::new(StatusCode::UNAUTHORIZED, "wrong_code", detail));
    }
    Ok(Json(CustomerSession { customer_id: session.customer_id, token, expires_at: session.expires_at }))
}

/// Ends the session whose token is sent, at once and everywhere.
#[service_kit::route(tags = ["sign-in", "unkeyed"], responses((status = 204, description = "The session has ended.")))]
#[post("/v1/sign-out")]
async fn sign_out(session: SessionAccess, db: Data<Database>, _: NoBody) -> Result<HttpResponse, Problem> {
    customer_sessions::sign_out(&db.for_the_public(), &session).await.map(|()| HttpResponse::NoContent().finish())
}
