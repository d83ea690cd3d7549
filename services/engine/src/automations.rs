//! What a shop's backend and its customers have to do with automations.

use actix_web::web::{Data, Json};
use actix_web::{get, post};
use auth::{OrderAccess, RateLimits, WalletAccess};
use domain::automations::progress::Progress;
use domain::automations::reward::Reward;
use domain::id::AutomationId;
use domain::input::{ExternalId, Time};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::query::Query;
use store::automations::events::{self, CustomerEvent};
use store::automations::{progress, referrals};
use store::{Database, ShopScope};
use utoipa::{IntoParams, ToSchema};

fn scope<'a>(caller: &'a WalletAccess, shop_id: Option<&'a ExternalId>) -> Result<ShopScope<'a>, Problem> {
    match (caller.only_shop.as_deref(), shop_id.map(ExternalId::as_str)) {
        (Some(own), Some(given)) if own != given => Err(Problem::invalid("shop_id", "must be the shop of this key")),
        (own, given) => Ok(ShopScope::of(own.or(given))),
    }
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct CustomerEventRequest {
    /// Yours, and unique for the customer. A repeat fires nothing more.
    event_id: ExternalId,
    name: ExternalId,
    /// A later time at which it is to happen, such as a birthday.
    at: Option<Time>,
    /// Only this shop's automations hear of it.
    shop_id: Option<ExternalId>,
}

#[derive(Serialize, ToSchema)]
struct FiredRewards {
    /// One for each automation that the event has fired. If there are none, check its name.
    rewards: Vec<Reward>,
}

/// Reports something that a customer did, such as signing up, to the automations that wait for an event of that name.
#[service_kit::route(
    tags = ["automations", "unkeyed"],
    params(("id" = String, Path, description = "The customer.")),
    request_body = CustomerEventRequest,
    responses((status = 200, description = "Its rewards.", body = FiredRewards)),
    refusals(too_many_rewards),
    example(id = "ann", body = r#"{"event_id": "welcome", "name": "signed_up"}"#),
)]
#[post("/customers/{id}/events")]
pub async fn report_customer_event(
    _: OrderAccess,
    caller: WalletAccess,
    db: Data<Database>,
    body: JsonBody<CustomerEventRequest>,
) -> Result<Json<FiredRewards>, Problem> {
    let CustomerEventRequest { event_id, name, at, shop_id } = &body.0;
    let (customer_id, scope) = (caller.customer_id.as_str(), scope(&caller, shop_id.as_ref())?);
    let event = &CustomerEvent { customer_id, event_id: event_id.as_str(), name: name.as_str(), at: at.map(Time::get) };
    Ok(Json(FiredRewards { rewards: db.write(|txn| async move { events::report(&txn, scope, event).await }).await? }))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct ProgressQuery {
    /// Only this shop's.
    shop_id: Option<ExternalId>,
}

#[derive(Serialize, ToSchema)]
struct ProgressList {
    data: Vec<Progress>,
}

/// Gives a customer's stamp cards, referral codes and pending rewards, and the 20 newest cards and schemes that they could begin. A
/// customer token is not told of what waits for an absence or an event.
#[service_kit::route(
    tag = "automations",
    params(("id" = String, Path, description = "The customer."), ProgressQuery),
    responses((status = 200, description = "One for each automation.", body = ProgressList)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/progress")]
pub async fn get_progress(
    caller: WalletAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    query: Query<ProgressQuery>,
) -> Result<Json<ProgressList>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let mut data =
        progress::read(&**db, scope(&caller, query.0.shop_id.as_ref())?, caller.customer_id.as_str()).await?;
    data.retain(|progress| !caller.is_token || progress.is_for_customers());
    Ok(Json(ProgressList { data }))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct ReferralCodeRequest {
    #[schema(value_type = Uuid)]
    automation_id: AutomationId,
}

#[derive(Serialize, ToSchema)]
struct ReferralCode {
    code: String,
}

/// Gives the code that a customer can share with friends, the same each time.
#[service_kit::route(
    tags = ["automations", "unkeyed"],
    params(("id" = String, Path, description = "The customer.")),
    request_body = ReferralCodeRequest,
    responses((status = 200, description = "The code.", body = ReferralCode)),
    refusals(automation_not_found, automation_ended, rate_limited),
    example(id = "ann", body = r#"{"automation_id": "$YOUR_REFERRAL_SCHEME"}"#),
)]
#[post("/customers/{id}/referral-codes")]
pub async fn give_referral_code(
    caller: WalletAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    body: JsonBody<ReferralCodeRequest>,
) -> Result<Json<ReferralCode>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let (scope, id, customer_id) = (caller.scope(), body.0.automation_id, caller.customer_id.as_str());
    Ok(Json(ReferralCode {
        code: db.write(|txn| async move { referrals::give_code(&txn, scope, id, customer_id).await }).await?,
    }))
}
