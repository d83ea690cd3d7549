//! An automation in words.

use crate::automations::automation::Automation;
use crate::automations::trigger::{Stamped, TriggerType};
use crate::offers::wording::for_merchants::tagged;
use crate::offers::wording::numbers::{count, counted, duration, money, plain_money};

fn stamps(stamped: Stamped, number: i64, currency: &str) -> String {
    match stamped {
        Stamped::Orders => counted(number, "order"),
        Stamped::Units => counted(number, "item"),
        Stamped::Spend => money(&number, currency),
    }
}

pub fn stamps_of(stamped: Stamped, collected: i64, every: i64, currency: &str) -> String {
    let collected = if stamped == Stamped::Spend { plain_money(collected, currency) } else { count(collected) };
    format!("{collected} of {}", stamps(stamped, every, currency))
}

/// `coupon` is its template's name.
pub fn sentence(Automation { trigger, currency, delay_seconds, .. }: &Automation, coupon: &str) -> String {
    let conditions = [
        trigger.min_spend.map(|least| format!(" of at least {}", money(&least.get(), currency))),
        trigger.line_tags.as_ref().map(|tags| format!(" with items {}", tagged(tags))),
        trigger.cart_tags.as_ref().map(|tags| format!(" in a cart {}", tagged(tags))),
    ];
    let conditions = String::from_iter(conditions.into_iter().flatten());
    let when = match trigger.r#type {
        TriggerType::Order => format!("After each order{conditions}, give the customer"),
        TriggerType::Stamps => {
            let every =
                stamps(trigger.count.unwrap_or(Stamped::Orders), trigger.every.map_or(1, |it| it.get()), currency);
            let counting = if conditions.is_empty() { String::new() } else { format!(", counting orders{conditions}") };
            format!("For every {every}{counting}, give the customer")
        }
        TriggerType::Inactivity => {
            format!(
                "When a customer has not ordered for {}, give them",
                duration(trigger.seconds.map_or(0, |it| it.get()))
            )
        }
        TriggerType::Event => {
            format!(
                "When your backend reports “{}”, give the customer",
                trigger.name.as_ref().map_or("", |name| name.as_str())
            )
        }
        TriggerType::Referral => {
            format!("When a friend's first order{conditions} has a customer's code, give that customer")
        }
    };
    let later = if *delay_seconds > 0 { format!(" {} later", duration(*delay_seconds)) } else { String::new() };
    let unless = if trigger.cancel_on_order == Some(true) { ", unless they order first" } else { "" };
    format!("{when} “{coupon}”{later}{unless}.")
}
