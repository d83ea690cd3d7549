//! The platform's time zone, and the coupon that each streak of check-ins earns.

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::OperatorAccess;
use domain::discovery::check_in::{CheckInRewards, MAX_REWARDS, Reward, Streak};
use domain::input::List;
use domain::offers::template::MerchantTemplate;
use domain::page::Limit;
use store::Database;

use crate::console::form::{Form, unknown_action};
use crate::console::frame::{Frame, Html, Submitted};
use crate::console::wording;
use crate::{check_in_rewards, template_lookup};

pub fn routes(config: &mut ServiceConfig) {
    config.service((show, save));
}

#[derive(Template)]
#[template(path = "check_in_rewards/page.html")]
struct RewardsPage<'a> {
    frame: &'a Frame,
    rewards: Vec<(Reward, MerchantTemplate)>,
    /// The newest that can be a reward, to choose from.
    choices: Vec<MerchantTemplate>,
}

#[get("/check-in-rewards")]
async fn show(caller: OperatorAccess, frame: Frame, db: Data<Database>) -> Html {
    page(&caller, frame, &db).await
}

#[post("/check-in-rewards")]
async fn save(caller: OperatorAccess, Submitted(mut frame): Submitted, db: Data<Database>) -> Html {
    let (CheckInRewards { mut time_zone, rewards: List(mut rewards) }, form) =
        (check_in_rewards::read(&db, &caller).await?, &mut frame.form);
    match form.value("action") {
        "zone" => time_zone = form.required("time_zone", str::parse).unwrap_or(time_zone),
        "remove" => rewards.retain(|reward| Some(reward.streak.get()) != form.id("removed")),
        "add" => add(form, &mut rewards),
        _ => return Err(unknown_action()),
    }
    rewards.sort_by_key(|reward| reward.streak.get());
    let changed = CheckInRewards { time_zone, rewards: List(rewards) };
    if form.is_valid() && form.accept(check_in_rewards::set(&db, &caller, &changed).await, &[]).is_some() {
        return frame.done("updated");
    }
    page(&caller, frame, &db).await
}

fn add(form: &mut Form, rewards: &mut Vec<Reward>) {
    let read_streak = |days: &str| Streak::try_from(days.parse::<i64>().map_err(|_| "must be a whole number of days")?);
    let streak = form.required("streak", read_streak);
    let template_id = form.required("template_id", |id| id.parse().map_err(|_| "Choose a template."));
    let Some(new) = streak.zip(template_id).map(|(streak, template_id)| Reward { streak, template_id }) else { return };
    match rewards.iter().find(|reward| reward.streak == new.streak) {
        // The form was sent twice.
        Some(known) if *known == new => {}
        Some(_) => form.fail("streak", "This streak has a reward already. Remove that first."),
        None if rewards.len() == MAX_REWARDS => form.fail("streak", format!("There may be {MAX_REWARDS} rewards.")),
        None => rewards.push(new),
    }
}

async fn page(caller: &OperatorAccess, mut frame: Frame, db: &Database) -> Html {
    let CheckInRewards { time_zone, rewards } = check_in_rewards::read(db, caller).await?;
    frame.form.set("time_zone", time_zone.name());
    let rewards = check_in_rewards::with_templates(db, &rewards).await?;
    let choices = template_lookup::with_coupons(db, caller, Limit::MAX).await?;
    frame.render(RewardsPage { frame: &frame, rewards, choices })
}
