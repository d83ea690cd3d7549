//! Every check-in and like that was acknowledged exists, and each customer has the reward once, while it lasts.

use std::collections::{BTreeSet, HashMap};

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{History, Regulars, Rule};

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let Regulars { reward, stock, customers, coupons } = history.regulars.take();
    for table in ["check_ins", "likes"] {
        let stored: BTreeSet<String> =
            rows(sql, &format!("SELECT customer_id FROM {table}")).await?.into_iter().collect();
        customers.difference(&stored).for_each(|it| history.violated(Rule::Lost, format!("{it} is not in {table}")));
    }
    let likes: i64 = rows::<i64>(sql, "SELECT likes FROM like_counts").await?.into_iter().sum();
    history.require(likes == customers.len() as i64, Rule::Miscounted, || {
        format!("{likes} likes by {} customers", customers.len())
    });

    let issued: Vec<(String, Uuid)> =
        rows(sql, &format!("SELECT customer_id, id FROM coupons WHERE template_id = '{reward}'")).await?;
    let (count, due, owned) = (issued.len(), customers.len().min(stock as usize), HashMap::<_, _>::from_iter(issued));
    history.require(owned.len() == count, Rule::MadeTwice, || "a customer has the reward twice".to_owned());
    history.require(count >= due, Rule::Lost, || format!("{count} of {due} rewards were given"));
    for coupon in coupons {
        history.require(owned.get(&coupon.customer) == Some(&coupon.id), Rule::Lost, || {
            format!("the reward {} is gone", coupon.id)
        });
    }
    Ok(())
}
