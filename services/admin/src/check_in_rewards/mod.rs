//! The coupons that streaks of check-ins earn. A customer checks in with the platform, so these are the operator's.

pub mod page;

use actix_web::web::{Data, Json};
use actix_web::{get, put};
use auth::OperatorAccess;
use domain::Invalid;
use domain::discovery::check_in::{CheckInRewards, RequestedRewards, Reward};
use domain::offers::template::MerchantTemplate;
use service_kit::Problem;
use service_kit::http::body::JsonBody;
use service_kit::http::openapi::Routes;
use store::discovery::settings;
use store::offers::templates;
use store::{Database, Txn};

use crate::audit::Action;

pub fn routes(routes: &mut Routes) {
    routes.service(get_check_in_rewards).service(set_check_in_rewards);
}

/// Reads the platform's time zone, and its rewards for streaks of check-ins.
#[service_kit::route(
    tag = "discovery",
    responses((status = 200, description = "At first, UTC and no rewards.", body = CheckInRewards)),
)]
#[get("/check-in-rewards")]
async fn get_check_in_rewards(caller: OperatorAccess, db: Data<Database>) -> Result<Json<CheckInRewards>, Problem> {
    Ok(Json(read(&db, &caller).await?))
}

async fn read(db: &Database, _: &OperatorAccess) -> store::Result<CheckInRewards> {
    settings::rewards(db).await
}

async fn with_templates(db: &Database, rewards: &[Reward]) -> store::Result<Vec<(Reward, MerchantTemplate)>> {
    let mut all = Vec::new();
    for reward in rewards {
        all.push((*reward, templates::latest_version(db, reward.template_id).await?.merchant_view(db.now())));
    }
    Ok(all)
}

/// Replaces the time zone and the rewards. A streak that is past a new reward's length does not get it.
#[service_kit::route(
    tag = "discovery",
    request_body = CheckInRewards,
    responses((status = 200, description = "What is in force.", body = CheckInRewards)),
    example(body = r#"{"time_zone": "Europe/Berlin", "rewards": [{"streak": 7, "template_id": "$TEMPLATE"}]}"#),
)]
#[put("/check-in-rewards")]
async fn set_check_in_rewards(
    caller: OperatorAccess,
    db: Data<Database>,
    body: JsonBody<RequestedRewards>,
) -> Result<Json<CheckInRewards>, Problem> {
    let RequestedRewards(rewards) = body.0;
    change(&db, &caller, |_| Ok(rewards.clone())).await?;
    Ok(Json(rewards))
}

/// `edit` is given what is in force, which nobody else can change meanwhile.
pub async fn change(
    db: &Database,
    caller: &OperatorAccess,
    edit: impl Fn(CheckInRewards) -> Result<CheckInRewards, Invalid>,
) -> store::Result<()> {
    let edit = &edit;
    let change = |txn: Txn| async move {
        let rewards = edit(settings::lock_rewards(&txn).await?)?;
        check(&txn, &rewards).await?;
        settings::set_rewards(&txn, &rewards).await?;
        Action::new("check_in_rewards.updated", "check-in-rewards", None).record(&txn, caller, &rewards).await
    };
    db.write(change).await
}

async fn check(txn: &Txn, rewards: &CheckInRewards) -> store::Result<()> {
    rewards.check()?;
    let found = templates::find_many(txn, rewards.rewards.iter().map(|reward| reward.template_id).collect()).await?;
    for (index, reward) in rewards.rewards.iter().enumerate() {
        let reason = match found.get(&reward.template_id) {
            None => "must be the id of a template",
            Some(template) if template.terms.automatic => {
                "must not be an automatic template, which has no coupons to give"
            }
            Some(template) if template.draft.is_some() => "must not be a draft",
            Some(_) => continue,
        };
        return Err(Invalid::new(format!("rewards[{index}].template_id"), reason).into());
    }
    Ok(())
}
