//! Each customer has just the rewards that their orders and events have earned, by the clients' own count.

use std::collections::{BTreeMap, HashMap};

use sea_orm::DatabaseConnection;

use super::rows;
use crate::history::{Ending, History, Rule};
use crate::load::automations::EVERY;

const COUPONS: &str = "SELECT source_id::text, customer_id, count(*) FROM coupons \
    WHERE source = 'automation' AND status <> 'revoked' GROUP BY 1, 2";

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let mut due = BTreeMap::<(String, String), i64>::new();
    let kept = |order: &&crate::history::Order| order.ending == Ending::Confirmed && order.paid_for_goods > 0;
    for customer in history.orders.borrow().iter().filter(kept).filter_map(|order| order.loyal_customer.clone()) {
        let orders = *due.entry(("order".to_owned(), customer.clone())).and_modify(|orders| *orders += 1).or_insert(1);
        due.extend((orders >= EVERY).then_some((("stamps".to_owned(), customer), orders / EVERY)));
    }
    due.extend(history.newcomers.borrow().iter().map(|customer| (("event".to_owned(), customer.clone()), 1)));
    let names: HashMap<String, String> =
        rows(sql, "SELECT id::text, name FROM automations").await?.into_iter().collect();
    for (automation, customer, coupons) in rows::<(String, String, i64)>(sql, COUPONS).await? {
        let key = (names.get(&automation).cloned().unwrap_or(automation), customer);
        let due = due.remove(&key).unwrap_or(0);
        let rule = if coupons > due { Rule::MadeTwice } else { Rule::Lost };
        history.require(coupons == due, rule, || format!("{key:?} has {coupons} rewards, and has earned {due}"));
        history.count("customers with rewards");
    }
    due.iter().for_each(|(key, due)| history.violated(Rule::Lost, format!("{key:?} has none of its {due} rewards")));
    Ok(())
}
