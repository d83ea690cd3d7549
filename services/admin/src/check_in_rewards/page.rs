//! The platform's time zone, and the coupon that each streak of check-ins earns.

use actix_web::web::{Data, ServiceConfig};
use actix_web::{get, post};
use askama::Template;
use auth::OperatorAccess;
use domain::Invalid;
use domain::discovery::check_in::{CheckInRewards, MAX_REWARDS, Reward, Streak};
use domain::input::List;
use domain::offers::template::MerchantTemplate;
use domain::page::Limit;
use domain::time_zone::TimeZone;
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
    let form = &mut frame.form;
    let edit = match form.value("action") {
        "zone" => form.required("time_zone", str::parse).map(Edit::Zone),
        "remove" => Some(Edit::Remove(read_reward(form, "removed", "removed_template").ok_or_else(unknown_action)?)),
        "add" => read_reward(form, "streak", "template_id").map(Edit::Add),
        _ => return Err(unknown_action()),
    };
    if let Some(edit) = edit {
        let changed = check_in_rewards::change(&db, &caller, |stored| edit.apply(stored)).await;
        if form.accept(changed, &[("streak", "streak")]).is_some() {
            return frame.done("updated");
        }
    }
    page(&caller, frame, &db).await
}

#[derive(Clone, Copy)]
enum Edit {
    Zone(TimeZone),
    Add(Reward),
    Remove(Reward),
}

impl Edit {
    fn apply(self, stored: CheckInRewards) -> Result<CheckInRewards, Invalid> {
        let CheckInRewards { mut time_zone, rewards: List(mut rewards) } = stored;
        match self {
            Self::Zone(zone) => time_zone = zone,
            // A colleague may have given that streak another reward, which stays.
            Self::Remove(removed) => rewards.retain(|reward| *reward != removed),
            // The form was sent twice.
            Self::Add(new) if rewards.contains(&new) => {}
            Self::Add(new) if rewards.iter().any(|reward| reward.streak == new.streak) => {
                return Err(Invalid::new("streak", "This streak has a reward already. Remove that first."));
            }
            Self::Add(_) if rewards.len() == MAX_REWARDS => {
                return Err(Invalid::new("streak", format!("There may be {MAX_REWARDS} rewards.")));
            }
            Self::Add(new) => rewards.push(new),
        }
        rewards.sort_by_key(|reward| reward.streak.get());
        Ok(CheckInRewards { time_zone, rewards: List(rewards) })
    }
}

fn read_reward(form: &mut Form, streak: &str, template_id: &str) -> Option<Reward> {
    let read_streak = |days: &str| Streak::try_from(days.parse::<i64>().map_err(|_| "must be a whole number of days")?);
    let streak = form.required(streak, read_streak);
    let template_id = form.required(template_id, |id| id.parse().map_err(|_| "Choose a template."));
    Some(Reward { streak: streak?, template_id: template_id? })
}

async fn page(caller: &OperatorAccess, mut frame: Frame, db: &Database) -> Html {
    let CheckInRewards { time_zone, rewards } = check_in_rewards::read(db, caller).await?;
    frame.form.set("time_zone", time_zone.name());
    let rewards = check_in_rewards::with_templates(db, &rewards).await?;
    let choices = template_lookup::with_coupons(db, caller, Limit::MAX).await?;
    frame.render(RewardsPage { frame: &frame, rewards, choices })
}
