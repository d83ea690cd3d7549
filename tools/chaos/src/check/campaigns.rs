//! No person has a campaign more often than it allows, under whatever ids, and its code works through every correction.

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{History, Rule};
use crate::load::campaigns::LIMIT;

/// Each of a person's ids begins with the person.
const USES: &str = "SELECT campaign_id, split_part(customer_id, ':', 1), count(*) FROM coupons \
    JOIN templates ON templates.id = template_id WHERE customer_id LIKE 'person-%' GROUP BY 1, 2";

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    for (campaign, person, uses) in rows::<(Uuid, String, i64)>(sql, USES).await? {
        history.require(uses <= LIMIT, Rule::LimitPassed, || {
            format!("{person} has had the campaign {campaign} {uses} times")
        });
    }
    let ended = history.counted("sales with identities refused: template_ended");
    history.require(ended == 0, Rule::FalselyAbsent, || format!("a corrected offer's code was refused {ended} times"));
    Ok(())
}
