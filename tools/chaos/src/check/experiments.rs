//! The comparison with a control group counts each order once, as it now stands, and on its customer's side.

use std::collections::HashMap;

use sea_orm::DatabaseConnection;
use uuid::Uuid;

use super::rows;
use crate::history::{Ending, History, Rule};
use crate::load::experiments::STEP;

const COUNTED: &str = "SELECT redemption_id, customer_id, is_control, revenue FROM experiment_orders WHERE revenue > 0";

pub async fn check(sql: &DatabaseConnection, history: &History) -> anyhow::Result<()> {
    let (mut counted, mut sides) = (HashMap::new(), HashMap::new());
    for (id, customer, is_control, revenue) in rows::<(Uuid, String, bool, i64)>(sql, COUNTED).await? {
        let side = *sides.entry(customer.clone()).or_insert(is_control);
        history.require(side == is_control, Rule::Miscounted, || format!("{customer} is on both sides"));
        history.count(if is_control { "orders in a control group" } else { "orders beside a control group" });
        counted.insert(id, (is_control, revenue));
    }
    for order in history.orders.borrow().iter().filter(|it| it.is_compared && it.ending == Ending::Confirmed) {
        let id = order.redemption;
        let (is_control, revenue) = counted.remove(&id).unwrap_or_default();
        history.require(revenue == order.paid, Rule::Miscounted, || {
            format!("redemption {id} has paid {}, and is compared as {revenue}", order.paid)
        });
        history.require(!(is_control && order.has_offers), Rule::WrongReply, || {
            format!("redemption {id} is in the control group, and got the offer")
        });
        let is_in_steps =
            [&order.discount, &order.paid].into_iter().chain(order.changes.values()).all(|it| it % STEP == 0);
        history
            .require(is_in_steps, Rule::WrongReply, || format!("redemption {id} has an amount that cannot be charged"));
    }
    counted
        .keys()
        .for_each(|id| history.violated(Rule::MadeTwice, format!("redemption {id} is compared, and was not sold")));
    Ok(())
}
