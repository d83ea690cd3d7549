//! Checking in, and the calendar of it.

use actix_web::web::{Data, Json};
use actix_web::{get, post};
use auth::{CustomerAccess, RateLimits};
use chrono::NaiveDate;
use domain::Refusal;
use domain::discovery::check_in::{CheckIn, Month, Reward};
use domain::time_zone::TimeZone;
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::body::NoBody;
use service_kit::http::openapi::Routes;
use service_kit::http::query::Query;
use store::Database;
use store::discovery::check_ins::Prospect;
use store::discovery::{check_ins, settings};
use utoipa::{IntoParams, ToSchema};

pub fn routes(routes: &mut Routes) {
    routes.service(check_in).service(get_check_ins);
}

/// Checks a customer in for today, and grants the reward of a streak that this reaches. A repeat gives the same reply.
#[service_kit::route(
    tags = ["check-ins", "unkeyed"],
    params(("id" = String, Path, description = "The customer.")),
    responses((status = 200, description = "Today's check-in.", body = CheckIn)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[post("/customers/{id}/check-ins")]
async fn check_in(
    caller: CustomerAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    _: NoBody,
) -> Result<Json<CheckIn>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let customer_id = caller.customer_id.as_str();
    Ok(Json(db.write(|txn| async move { check_ins::check_in(&txn, customer_id).await }).await?))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct MonthQuery {
    /// This month, when left out.
    #[param(inline)]
    month: Option<Month>,
}

#[derive(Serialize, ToSchema)]
struct CheckInMonth {
    month: Month,
    today: NaiveDate,
    time_zone: TimeZone,
    /// Those of the month on which the customer checked in.
    days: Vec<NaiveDate>,
    /// The same days. The lowest bit is the first of the month.
    bitmap: u32,
    /// Up to today, or up to yesterday if the customer is yet to check in today.
    streak: i64,
    longest_streak: i64,
    rewards: Vec<CustomerReward>,
}

#[derive(Serialize, ToSchema)]
struct CustomerReward {
    #[serde(flatten)]
    reward: Reward,
    is_given: bool,
    /// Present if its template would not give it to this customer just now.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>, nullable = false, example = "sold_out")]
    refused_because: Option<Refusal>,
}

/// Reads a month of a customer's check-ins, with their streak and the rewards.
#[service_kit::route(
    tag = "check-ins",
    params(("id" = String, Path, description = "The customer."), MonthQuery),
    responses((status = 200, description = "The month.", body = CheckInMonth)),
    refusals(rate_limited),
    example(id = "ann"),
)]
#[get("/customers/{id}/check-ins")]
async fn get_check_ins(
    caller: CustomerAccess,
    db: Data<Database>,
    limits: Data<RateLimits>,
    query: Query<MonthQuery>,
) -> Result<Json<CheckInMonth>, Problem> {
    limits.admit_customer(&caller.customer_id)?;
    let (db, customer_id) = (&**db, caller.customer_id.as_str());
    let (rewards, calendar) = (settings::rewards(db).await?, check_ins::calendar(db, customer_id).await?);
    let (prospects, today) = (check_ins::prospects(db, customer_id, &rewards.rewards).await?, rewards.day_at(db.now()));
    let month = query.0.month.unwrap_or(Month::of(today));
    let of_customer = |(&reward, Prospect { template_id, is_given, refusal })| CustomerReward {
        reward: Reward { template_id, ..reward },
        is_given,
        refused_because: refusal,
    };
    Ok(Json(CheckInMonth {
        month,
        today,
        time_zone: rewards.time_zone,
        days: calendar.days_in(month).collect(),
        bitmap: calendar.bitmap(month),
        streak: calendar.streak_on(today),
        longest_streak: calendar.longest_streak(),
        rewards: rewards.rewards.iter().zip(prospects).map(of_customer).collect(),
    }))
}
