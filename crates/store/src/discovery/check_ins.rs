//! Check-ins, and the rewards that have been given for them.

use chrono::NaiveDate;
use db::sql;
use domain::Refusal;
use domain::discovery::check_in::{Calendar, CheckIn, Month, Reward};
use domain::id::TemplateId;
use domain::offers::coupon::{Coupon, CouponSource};
use sea_orm::sea_query::OnConflict;
use sea_orm::{ColumnTrait, DbErr, EntityTrait, IntoActiveModel, QueryFilter};

use super::settings;
use super::tables::check_in::{Column, Entity, Model};
use super::tables::given_reward as given;
use crate::offers::issuing::{Issuer, predict};
use crate::offers::templates;
use crate::{Reader, Result, Txn};

/// Checks a customer in for today, unless they are checked in already. Either way it gives today's check-in.
pub async fn check_in(txn: &Txn, customer_id: &str) -> Result<CheckIn> {
    super::lock_customer(txn, customer_id).await?;
    let (rewards, mut calendar) = (settings::rewards(txn).await?, calendar(txn, customer_id).await?);
    let day = rewards.day_at(txn.now());
    if !calendar.contains(day) {
        calendar.add(day);
        save_month(txn, customer_id, &calendar, Month::of(day)).await?;
        if let Some(reward) = rewards.of_streak(calendar.streak_on(day)) {
            give(txn, customer_id, reward, day).await?;
        }
    }
    let todays = given_to(txn, customer_id).await?.into_iter().find(|row| row.day == day.to_string());
    let coupon = todays.map(|row| serde_json::from_str(&row.coupon)).transpose()?;
    let refused_because = match rewards.of_streak(calendar.streak_on(day)) {
        Some(reward) if coupon.is_none() => {
            prospects(txn, customer_id, &[reward]).await?.pop().and_then(|it| it.refusal)
        }
        _ => None,
    };
    Ok(CheckIn {
        refused_because,
        day,
        streak: calendar.streak_on(day),
        longest_streak: calendar.longest_streak(),
        coupon: coupon.map(|coupon| Coupon { customer_id: customer_id.to_owned(), ..coupon }),
    })
}

/// A reward that its template refuses is not recorded, so a later streak can still bring it.
async fn give(txn: &Txn, customer_id: &str, reward: Reward, day: NaiveDate) -> Result<()> {
    let (streak, template_id) = (reward.streak.get(), reward.template_id);
    if rewards_given(txn, customer_id).await?.contains(&(streak, template_id)) {
        return Ok(());
    }
    let mut issuer = Issuer::lock(txn, templates::lock(txn, template_id).await?.latest_version()).await?;
    issuer.source_name = Some("Check-in reward".to_owned());
    let Some(Ok(coupon)) = issuer.issue(CouponSource::Grant, None, &[customer_id]).await?.pop() else { return Ok(()) };
    let shop_id = issuer.template().terms.shop_id.as_deref();
    crate::automations::rewards::record(txn, &domain::automations::reward::Reward::for_check_ins(&coupon), shop_id)
        .await?;
    let row = given::Model {
        customer_id: customer_id.to_owned(),
        streak,
        template_id: template_id.0,
        day: day.to_string(),
        coupon_id: coupon.id.0,
        coupon: serde_json::to_string(&Coupon { customer_id: String::new(), ..coupon })?,
    };
    Ok(sql::insert(txn, [row]).await?)
}

pub struct Prospect {
    /// The version of the reward's template that it would give.
    pub template_id: TemplateId,
    pub is_given: bool,
    /// Why its template would not give it to the customer just now.
    pub refusal: Option<Refusal>,
}

/// For each of the rewards, by the rules that giving it would ask.
pub async fn prospects(sql: &impl Reader, customer_id: &str, rewards: &[Reward]) -> Result<Vec<Prospect>> {
    let (given, mut prospects) = (rewards_given(sql, customer_id).await?, Vec::new());
    for reward in rewards {
        let is_given = given.contains(&(reward.streak.get(), reward.template_id));
        let template = templates::latest_version(sql, reward.template_id).await?;
        let refusal = if is_given {
            None
        } else {
            predict(sql, &template, CouponSource::Grant, &[customer_id]).await?.pop().flatten()
        };
        prospects.push(Prospect { template_id: template.id, is_given, refusal });
    }
    Ok(prospects)
}

pub async fn calendar(sql: &impl Reader, customer_id: &str) -> Result<Calendar> {
    let rows = Entity::find().filter(Column::CustomerId.eq(customer_id)).all(sql).await?;
    let months = rows.into_iter().map(|row| Ok((Month::try_from(row.month)?, row.days as u32)));
    Ok(Calendar(months.collect::<Result<_, &str>>().map_err(|reason| DbErr::Type(format!("a month {reason}")))?))
}

/// The streak and the template of each reward that a customer has had.
async fn rewards_given(sql: &impl Reader, customer_id: &str) -> Result<Vec<(i64, TemplateId)>> {
    Ok(given_to(sql, customer_id).await?.into_iter().map(|row| (row.streak, row.template_id.into())).collect())
}

async fn given_to(sql: &impl Reader, customer_id: &str) -> Result<Vec<given::Model>> {
    Ok(given::Entity::find().filter(given::Column::CustomerId.eq(customer_id)).all(sql).await?)
}

async fn save_month(txn: &Txn, customer_id: &str, calendar: &Calendar, month: Month) -> Result<()> {
    let row = Model { customer_id: customer_id.to_owned(), month: month.into(), days: calendar.bitmap(month).into() };
    let overwrite = OnConflict::columns([Column::CustomerId, Column::Month]).update_column(Column::Days).to_owned();
    Entity::insert(row.into_active_model()).on_conflict(overwrite).exec_without_returning(txn).await?;
    Ok(())
}

pub(super) async fn remove_all(txn: &Txn, customer_id: &str, heir: Option<&str>) -> Result<()> {
    if let Some(heir) = heir {
        let (own, mut joined) = (calendar(txn, customer_id).await?, calendar(txn, heir).await?);
        own.days().for_each(|day| joined.add(day));
        for month in own.0.into_keys() {
            save_month(txn, heir, &joined, month).await?;
        }
        let (mut inherited, had) = (given_to(txn, customer_id).await?, rewards_given(txn, heir).await?);
        inherited.retain(|row| !had.contains(&(row.streak, row.template_id.into())));
        inherited.iter_mut().for_each(|row| heir.clone_into(&mut row.customer_id));
        sql::insert(txn, inherited).await?;
    }
    Entity::delete_many().filter(Column::CustomerId.eq(customer_id)).exec(txn).await?;
    given::Entity::delete_many().filter(given::Column::CustomerId.eq(customer_id)).exec(txn).await?;
    Ok(())
}
