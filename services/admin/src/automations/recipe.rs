//! The automations that the console starts from, and the form of each.

use domain::automations::automation::NewAutomation;
use domain::automations::trigger::{Stamped, Trigger, TriggerType};
use domain::id::TemplateId;
use domain::input::List;
use domain::offers::tags::TagMatch;

use crate::console::form::{Form, text};
use crate::console::numbers::{read_count, read_money};

pub struct Recipe {
    pub key: &'static str,
    pub title: &'static str,
    pub sentence: &'static str,
    pub kind: TriggerType,
    /// What its form begins with.
    pub values: &'static [(&'static str, &'static str)],
}

pub const RECIPES: [Recipe; 7] = [
    Recipe {
        key: "welcome",
        title: "Welcome",
        sentence: "When somebody signs up, give them a coupon.",
        kind: TriggerType::Event,
        values: &[("event", "signed_up")],
    },
    Recipe {
        key: "next",
        title: "Next order",
        sentence: "Three days after an order, give a coupon for the next one.",
        kind: TriggerType::Order,
        values: &[("delay", "3")],
    },
    Recipe {
        key: "birthday",
        title: "Birthday",
        sentence: "On a customer's birthday, give them a coupon.",
        kind: TriggerType::Event,
        values: &[("event", "birthday")],
    },
    Recipe {
        key: "cart",
        title: "Cart left behind",
        sentence: "A day after a cart is left, give a coupon, unless they have ordered.",
        kind: TriggerType::Event,
        values: &[("event", "cart_left"), ("delay", "1"), ("cancel_on_order", "on")],
    },
    Recipe {
        key: "back",
        title: "Win-back",
        sentence: "When a customer has not ordered for 90 days, give them a coupon.",
        kind: TriggerType::Inactivity,
        values: &[("days", "90")],
    },
    Recipe {
        key: "stamps",
        title: "Stamp card",
        sentence: "For every 10 orders, give a coupon.",
        kind: TriggerType::Stamps,
        values: &[("every", "10")],
    },
    Recipe {
        key: "referral",
        title: "Referral",
        sentence: "When a friend's first order has a customer's code, give both a coupon.",
        kind: TriggerType::Referral,
        values: &[("delay", "14")],
    },
];

/// The form's field for each of the request's.
pub const FIELDS: [(&str, &str); 3] = [
    ("template_id", "template_id"),
    ("trigger.friend_template_id", "friend_template_id"),
    ("trigger.line_tags", "tag"),
];

pub fn read_template(id: &str) -> Result<TemplateId, &'static str> {
    id.parse().map_err(|_| "Choose a template.")
}

fn read_time<T: TryFrom<i64>>(count: &str, unit: i64) -> Result<T, String> {
    T::try_from(read_count::<i64>(count)?.saturating_mul(unit)).map_err(|_| "must be within ten years".to_owned())
}

impl Recipe {
    pub fn is(&self, kind: &str) -> bool {
        self.kind.as_ref() == kind
    }

    /// `currency` is that of the chosen template.
    pub fn read(&self, form: &mut Form, currency: &str) -> Option<NewAutomation> {
        let mut trigger = Trigger { r#type: self.kind, ..Trigger::default() };
        if !matches!(self.kind, TriggerType::Event | TriggerType::Inactivity) {
            trigger.min_spend = form.optional("min_spend", |value| read_money(value, currency));
            trigger.line_tags =
                form.optional("tag", text).map(|tag| TagMatch { any: List(vec![tag]), ..TagMatch::default() });
        }
        match self.kind {
            TriggerType::Order => {}
            TriggerType::Stamps => {
                trigger.count = form.required("count", str::parse);
                let is_money = trigger.count == Some(Stamped::Spend);
                trigger.every = form
                    .required("every", |value| if is_money { read_money(value, currency) } else { read_count(value) });
            }
            TriggerType::Inactivity => trigger.seconds = form.required("days", |days| read_time(days, 86_400)),
            TriggerType::Event => {
                (trigger.name, trigger.cancel_on_order) =
                    (form.required("event", text), Some(form.has("cancel_on_order")))
            }
            TriggerType::Referral => trigger.friend_template_id = form.required("friend_template_id", read_template),
        }
        let unit = if form.is("delay_unit", "hours") { 3600 } else { 86_400 };
        let delay_seconds = form.optional("delay", |count| read_time(count, unit)).unwrap_or_default();
        let (name, template_id) = (form.required("name", text), form.required("template_id", read_template));
        let with_code = form.has("with_code");
        form.is_valid().then_some(NewAutomation {
            shop_id: None,
            name: name?,
            template_id: template_id?,
            trigger,
            delay_seconds,
            with_code,
        })
    }
}
