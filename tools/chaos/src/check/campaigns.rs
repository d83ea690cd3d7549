//! No person has a campaign more often than it allows, under whatever ids, and its code works through every correction.

use std::collections::HashMap;

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{Campaign, History, Rule};
use crate::load::campaigns::LIMIT;

/// Each of a person's ids begins with the person.
const USES: &str = "SELECT campaign_id, split_part(customer_id, ':', 1), \
    floor(extract(epoch FROM coupons.created_at) / 3600)::bigint \
    FROM coupons JOIN templates ON templates.id = template_id WHERE customer_id LIKE 'person-%'";

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let zone_of = |campaign: &Campaign| Some((campaign.in_euros.first()?.id, campaign.zone_hours?));
    let zones = HashMap::<Uuid, i64>::from_iter(history.campaigns.borrow().iter().filter_map(zone_of));
    let mut in_periods = HashMap::<_, i64>::new();
    for (campaign, person, hour) in rows::<(Uuid, String, i64)>(sql, USES).await? {
        let day = zones.get(&campaign).map(|zone_hours| (hour + zone_hours) / 24);
        *in_periods.entry((campaign, person, day)).or_default() += 1;
    }
    for ((campaign, person, day), &uses) in &in_periods {
        if day.is_some_and(|day| in_periods.contains_key(&(*campaign, person.clone(), Some(day - 1)))) {
            history.count("people who came back after the turn of a period");
        }
        history.require(uses <= LIMIT, Rule::LimitPassed, || {
            format!("{person} has had the campaign {campaign} {uses} times")
        });
    }
    let ended = history.counted("sales with identities refused: template_ended");
    history.require(ended == 0, Rule::FalselyAbsent, || format!("a corrected offer's code was refused {ended} times"));
    Ok(())
}
