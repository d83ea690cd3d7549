//! Fills the form for a new template: with its defaults, or from a template that is duplicated or replaced.

use chrono::{DateTime, Utc};
use domain::offers::skus::ListedSku;
use domain::offers::template::Template;
use domain::offers::terms::{OWN_GROUP_PREFIX, SpendOn, Terms};
use domain::time_zone::TimeZone;

use super::{draft, offer_fields, prices};
use crate::console::form::Form;
use crate::console::numbers::{percentage, plain_money};
use crate::console::{tags, times};

pub fn defaults(form: &mut Form, currency: &str, zone: TimeZone) {
    let values = [
        ("currency", currency),
        ("time_zone", zone.name()),
        ("kind", "percent"),
        ("multi_kind", "sets"),
        ("bundle", "price"),
        ("buy", "2"),
        ("get", "1"),
        ("set_discount", "100%"),
        ("gift_max", "1"),
        ("shipping", "free"),
        ("per_customer_limit", "1"),
        ("priority", "1"),
        ("restore_on_refund", "on"),
    ];
    values.into_iter().for_each(|(name, value)| form.set(name, value));
}

pub struct Source {
    pub template: Template,
    pub skus: Vec<ListedSku>,
    pub has_codes: bool,
    pub purpose: Purpose,
    /// What the new template would take the place of.
    pub replaced: Option<Template>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Duplicate,
    Replace,
    /// The source is a draft.
    Rewrite,
    AddCurrency,
}

impl Source {
    pub fn fill(&self, form: &mut Form, own_zone: TimeZone, now: DateTime<Utc>) {
        let (template, terms) = (&self.template, &self.template.terms);
        let of_period = terms.limit_period.as_ref().and_then(|period| period.time_zone);
        let zone = terms.schedule.as_ref().map(|schedule| schedule.time_zone).or(of_period).unwrap_or(own_zone);
        defaults(form, &terms.currency, zone);
        self.fill_delivery_and_limits(form);
        offer_fields::show(form, terms);
        let line = |ListedSku { sku, price }: &ListedSku| {
            price.map_or(format!("{sku}\n"), |price| prices::line(sku, price, &terms.currency))
        };
        form.set(if terms.is_price_list() { "prices" } else { "skus" }, String::from_iter(self.skus.iter().map(line)));
        fill_conditions(form, terms);
        let to_come = |time| (time > now).then(|| times::for_field(time, zone));
        let values = [
            ("name", Some(terms.name.clone())),
            ("description", Some(terms.description.clone())),
            ("shop_id", terms.shop_id.clone()),
            ("starts_at", to_come(terms.starts_at)),
            ("ends_at", to_come(terms.ends_at).filter(|_| terms.has_end())),
            ("remind_days", terms.remind_before_seconds.map(|seconds| (seconds.get() / 86_400).max(1).to_string())),
            ("valid_for_days", terms.valid_for_seconds.map(|seconds| (seconds / 86_400).max(1).to_string())),
        ];
        values.into_iter().for_each(|(name, value)| form.set(name, value.unwrap_or_default()));
        form.tick("no_end", !terms.has_end());
        form.tick("restore_on_refund", terms.restore_on_refund);
        form.tick("pinned", template.pinned);
        form.tick("for_support", template.for_support);
        form.tick("at_counters", terms.at_counters);
        form.set(
            "control",
            terms
                .control_basis_points
                .map_or_else(String::new, |share| crate::console::numbers::percentage(share.get()).replace('%', "")),
        );
        if let Some(period) = &terms.limit_period {
            form.set("period", period.calendar.as_ref().map_or("days", AsRef::as_ref));
            period.days.into_iter().for_each(|days| form.set("period_days", days.get().to_string()));
        }
        terms
            .per_customer_budget
            .into_iter()
            .for_each(|most| form.set("customer_budget", plain_money(most.get(), &terms.currency)));
        if self.purpose == Purpose::AddCurrency {
            form.set("currency", "");
        }
        form.tick("alone_in_group", terms.alone_in_group);
        if let Some(group) = &terms.stack_group {
            form.set("stacking", "group");
            let is_own = group.as_str().starts_with(OWN_GROUP_PREFIX);
            form.set(if is_own { draft::OWN_GROUP } else { "stack_group" }, group.as_str());
            form.set("priority", terms.priority.get().to_string());
        } else if terms.exclusive {
            form.set("stacking", "exclusive");
        }
    }

    fn fill_delivery_and_limits(&self, form: &mut Form) {
        let (template, terms) = (&self.template, &self.template.terms);
        let (delivery, stock_field, limit_field) = match (terms.automatic, terms.claimable) {
            (true, _) => ("automatic", "orders", "orders_each"),
            (false, true) => ("claim", "stock", "per_customer_limit"),
            (false, false) => (if self.has_codes { "code" } else { "list" }, "stock", "per_customer_limit"),
        };
        let is_replacing = self.purpose == Purpose::Replace;
        let (stock, used) =
            if is_replacing { (template.remaining(), template.budget_used) } else { (template.stock, 0) };
        let plans = template.draft.as_ref().filter(|_| self.purpose == Purpose::Rewrite);
        form.tick("keep_stock", stock.is_some() && plans.map_or(is_replacing, |plans| plans.shares_stock));
        form.tick("keep_budget", template.budget.is_some() && plans.map_or(is_replacing, |plans| plans.shares_budget));
        let number = |number: Option<i64>| number.map(|number| number.to_string()).unwrap_or_default();
        form.set("delivery", delivery);
        form.set(stock_field, number(stock));
        form.tick("unlimited", stock.is_none());
        form.set(limit_field, number(terms.per_customer_limit));
        form.set(
            "budget",
            template.budget.map(|budget| plain_money(budget - used, &terms.currency)).unwrap_or_default(),
        );
    }

    /// Whether the form can say all of the terms. The API takes some that it has no field for.
    pub fn fits_the_form(&self, zone: TimeZone, now: DateTime<Utc>) -> bool {
        let (mut form, original) = (Form::default(), &self.template.terms);
        self.fill(&mut form, zone, now);
        form.tick("no_end", true);
        form.set("budget", "");
        form.set("currency", &original.currency);
        let copy = draft::read(&mut form, now).and_then(|draft| {
            draft.build(self.template.id, original.shop_id.clone(), self.replaced.as_ref(), now).ok()
        });
        let (starts_at, ends_at, name, description) =
            (original.starts_at, original.ends_at, original.name.clone(), original.description.clone());
        copy.is_some_and(|copy| Terms { starts_at, ends_at, name, description, ..copy.terms } == *original)
    }
}

fn fill_conditions(form: &mut Form, terms: &Terms) {
    if terms.min_spend > 0 {
        form.set("min_spend", plain_money(terms.min_spend, &terms.currency));
    }
    form.tick("spend_on_cart", terms.min_spend_on == SpendOn::Cart);
    form.tick("after_discounts", terms.min_spend_after_discounts);
    terms.min_quantity.iter().for_each(|least| form.set("min_quantity", least.get().to_string()));
    terms.line_tags.iter().for_each(|wanted| tags::show_match(form, "line", wanted));
    terms.cart_tags.iter().for_each(|wanted| tags::show_match(form, "cart", wanted));
    terms.spend_tags.iter().for_each(|wanted| tags::show_match(form, "spend", wanted));
    form.tick("undiscounted_only", terms.undiscounted_only);
    terms.max_total_basis_points.iter().for_each(|most| form.set("max_total", percentage(most.get())));
    let Some(schedule) = &terms.schedule else { return };
    schedule.days.iter().flat_map(|days| days.iter()).for_each(|day| form.tick(&draft::day_field(day), true));
    for (name, time) in [("from", schedule.from), ("to", schedule.to)] {
        // A browser's time field has no 24:00, and a window that ends at 00:00 is the same one.
        form.set(name, time.map(|time| time.to_string().replace("24:00", "00:00")).unwrap_or_default());
    }
}
