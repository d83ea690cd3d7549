//! Turns the form for a new template, which is in ordinary units, into the request that the API takes.

use chrono::{DateTime, Utc};
use domain::input::{Count, ExternalId, List, Metadata, PositiveCount, Time};
use domain::money::{Amount, Currency};
use domain::offers::discount::Discount;
use domain::offers::draft::{Supply, TemplateDraft};
use domain::offers::limit_period::LimitPeriod;
use domain::offers::schedule::{Day, Schedule};
use domain::offers::template::Template;
use domain::offers::terms::{LineKind, Priority, SpendOn, ValiditySeconds};
use domain::time_zone::TimeZone;

use super::recipe::{self, Kind};
use super::{offer_fields, prices, skus};
use crate::console::form::{Form, text};
use crate::console::numbers::{money, percentage, read_count, read_currency, read_money, read_percentage};
use crate::console::{tags, times};

/// No page has this field. It is the group of an offer that comes on top of all others.
pub const OWN_GROUP: &str = "own_group";

/// The field at which each of the API's refusals points.
pub const FIELDS_AT_FAULT: [(&str, &str); 17] = [
    ("currency_taken", "currency"),
    ("budget", "keep_budget"),
    ("limit_period", "period"),
    ("at_counters", "at_counters"),
    ("control_basis_points", "control"),
    ("spend_tags", "spend_any"),
    ("sets.pick", "pick"),
    ("shop_not_found", "shop_id"),
    ("shop_id", "shop_id"),
    ("ends_at", "ends_at"),
    ("code_taken", "code"),
    ("min_spend", "min_spend"),
    ("line_tags", "line_none"),
    ("cart_tags", "cart_none"),
    ("schedule.from", "from"),
    ("schedule.to", "to"),
    ("sets.buy_tags", "buy_with"),
];

/// `None` if any field is wrong. Every field on show is read even so, to show all the errors at once. One that the kind of
/// offer or the delivery hides is not read, whatever was typed there before.
pub fn read(form: &mut Form, now: DateTime<Utc>) -> Option<TemplateDraft> {
    let currency = form.required("currency", read_currency);
    // Amounts are checked even while the currency is wrong, as most currencies would have them.
    let code = currency.as_ref().map_or("EUR", Currency::as_str);
    let zone = form.required("time_zone", times::read_zone).unwrap_or_default();
    let (kind, delivery) = (Kind::of(form), recipe::delivery(form).to_owned());
    if delivery.is_empty() {
        form.fail("delivery", "Choose how customers get it.");
    }
    let (automatic, is_goods) = (delivery == "automatic", kind != Kind::Shipping);
    let names_products = !matches!(kind, Kind::Shipping | Kind::Bundle | Kind::PriceList);
    let counts_cart = is_goods && (form.has("spend_on_cart") || kind == Kind::Gift && form.has("min_spend"));
    let (name, offer) = (form.required("name", text), offer_fields::read(form, code));
    let (shop_id, description) = (form.optional("shop_id", text), form.optional("description", text));
    let prices =
        (kind == Kind::PriceList).then(|| form.required("prices", |value| prices::read(value, code))).flatten();
    let skus = names_products.then(|| form.optional("skus", skus::read)).flatten();
    let line_tags = names_products.then(|| tags::read_match(form, "line")).flatten();
    let shipping = is_goods.then(|| offer_fields::read_price_or_reduction(form, "also_shipping", code)).flatten();
    let has_min_spend = kind != Kind::Tiers;
    let min_spend = has_min_spend.then(|| form.optional("min_spend", |value| read_money(value, code))).flatten();
    let (min_quantity, cart_tags) = (form.optional("min_quantity", read_count), tags::read_match(form, "cart"));
    let (stock, per_customer_limit) = read_limits(form, automatic);
    let budget =
        if form.has("keep_budget") { Some(Supply::Remaining) } else { read_budget(form, code).map(Supply::Own) };
    let per_customer_budget = form.optional("customer_budget", |value| read_money(value, code));
    let limit_period = read_period(form, zone);
    let ((starts_at, ends_at), schedule) = (read_dates(form, zone, now), read_schedule(form, zone));
    let valid_for_seconds = (!automatic).then(|| form.optional("valid_for_days", read_days)).flatten();
    let remind_before_seconds = (!automatic).then(|| form.optional("remind_days", read_days)).flatten();
    let (spend_tags, max_total_basis_points) =
        (tags::read_match(form, "spend"), form.optional("max_total", read_percentage));
    let (stack_group, priority) = read_stack_group(form);

    let offer = offer?;
    let draft = TemplateDraft {
        shop_id,
        name: name?,
        description,
        currency: currency?,
        discount: offer.discount,
        applies_to: if is_goods { LineKind::Goods } else { LineKind::Shipping },
        skus,
        prices,
        min_spend,
        stock,
        per_customer_limit: Some(per_customer_limit),
        budget,
        claimable: Some(delivery == "claim"),
        pinned: delivery == "claim" && form.has("pinned"),
        starts_at,
        ends_at: ends_at?,
        valid_for_seconds,
        restore_on_refund: form.has("restore_on_refund"),
        metadata: Metadata::default(),
        automatic,
        line_tags,
        cart_tags,
        schedule,
        min_quantity,
        min_spend_on: if counts_cart { SpendOn::Cart } else { SpendOn::OwnLines },
        min_spend_after_discounts: form.has("after_discounts"),
        spend_tags,
        undiscounted_only: form.has("undiscounted_only"),
        max_total_basis_points,
        sets: offer.sets,
        shipping_discount: shipping.map(Into::into),
        stack_group,
        alone_in_group: form.has("alone_in_group") && !form.is("stacking", "exclusive"),
        exclusive: form.is("stacking", "exclusive"),
        priority,
        remind_before_seconds,
        limit_period,
        per_customer_budget,
        at_counters: !automatic && form.has("at_counters"),
        control_basis_points: form.optional("control", |value| {
            let share = crate::console::numbers::read_percentage(value)?.get();
            share.try_into().map_err(|_| "must be at most 90".to_owned())
        }),
        for_support: !automatic && form.has("for_support"),
        draft: form.is("action", "draft"),
        campaign_of: None,
    };
    form.is_valid().then_some(draft)
}

/// An automatic offer has fields of its own, because it usually has neither limit.
fn read_limits(form: &mut Form, automatic: bool) -> (Option<Supply<Count>>, Option<PositiveCount>) {
    let stock = match automatic {
        _ if form.has("keep_stock") => Some(Supply::Remaining),
        true => form.optional("orders", read_count).map(Supply::Own),
        false if form.has("unlimited") => None,
        false => form.required("stock", read_count).map(Supply::Own),
    };
    (stock, form.optional(if automatic { "orders_each" } else { "per_customer_limit" }, read_count))
}

fn read_period(form: &mut Form, zone: TimeZone) -> Option<LimitPeriod> {
    if form.is("period", "days") {
        return Some(LimitPeriod {
            days: Some(form.required("period_days", read_count)?),
            calendar: None,
            time_zone: None,
        });
    }
    Some(LimitPeriod { days: None, calendar: Some(form.id("period")?), time_zone: Some(zone) })
}

fn read_budget(form: &mut Form, currency: &str) -> Option<Amount> {
    let budget = form.optional("budget", |value| read_money::<Amount>(value, currency))?;
    if budget.get() == 0 {
        form.fail("budget", "With a budget of 0, no coupon could be spent. Leave it empty for no budget.");
    }
    Some(budget)
}

fn read_dates(form: &mut Form, zone: TimeZone, now: DateTime<Utc>) -> (Option<Time>, Option<Time>) {
    let (starts_at, ends_at) = (form.optional("starts_at", |value| times::read(value, zone)), read_end(form, zone));
    if starts_at.zip(ends_at).is_some_and(|(start, end)| end.get() <= start.get()) {
        form.fail("ends_at", "The end must be after the start.");
    } else if ends_at.is_some_and(|end| end.get() <= now) {
        form.fail("ends_at", "The end must be in the future.");
    }
    (starts_at, ends_at)
}

pub fn read_end(form: &mut Form, zone: TimeZone) -> Option<Time> {
    if form.has("no_end") {
        return Time::LATEST.try_into().ok();
    }
    if !form.has("ends_at") {
        form.fail("ends_at", "Give a date and a time, or tick “No end”.");
    }
    form.optional("ends_at", |value| times::read(value, zone))
}

pub fn day_field(day: &Day) -> String {
    format!("on_{}", day.as_ref())
}

fn read_schedule(form: &mut Form, zone: TimeZone) -> Option<Schedule> {
    let days: Vec<Day> = Day::ALL.into_iter().filter(|day| form.has(&day_field(day))).collect();
    let (from, to) = (form.optional("from", text), form.optional("to", text));
    let days = Some(List(days)).filter(|days| !days.is_empty());
    (days.is_some() || from.is_some() || to.is_some()).then_some(Schedule { time_zone: zone, days, from, to })
}

fn read_stack_group(form: &mut Form) -> (Option<ExternalId>, Priority) {
    if !form.is("stacking", "group") {
        return (None, Priority::default());
    }
    let priority =
        |value: &str| Priority::try_from(value.parse::<i64>().map_err(|_| "Give a whole number, such as 1.")?);
    let field = if form.has("stack_group") { "stack_group" } else { OWN_GROUP };
    (form.required(field, text), form.optional("priority", priority).unwrap_or_default())
}

fn read_days(value: &str) -> Result<ValiditySeconds, String> {
    let seconds = read_count::<PositiveCount>(value)?.get().saturating_mul(86_400);
    seconds.try_into().map_err(|_| "A coupon can last a hundred years at most.".to_owned())
}

/// What the API would accept, but is seldom meant.
pub fn warnings(draft: &TemplateDraft, template: &Template) -> Vec<String> {
    let money = |amount| money(&amount, &template.terms.currency);
    let small_budget = template.budget.filter(|_| template.budget_is_exhausted()).map(|budget| {
        let discount = money(template.terms.least_discount());
        format!(
            "The budget of {} is less than one discount of {discount}, so checkouts will refuse these coupons.",
            money(budget)
        )
    });
    let no_stock =
        (template.stock == Some(0)).then(|| "With a stock of 0, nobody gets a coupon until you add some.".to_owned());
    let skus = draft.skus.as_deref().and_then(skus::warning);
    let covers_everything = template.terms.sets.is_none() && draft.skus.is_none() && draft.line_tags.is_none();
    let whole_basket = (covers_everything
        && template.terms.applies_to == LineKind::Goods
        && matches!(draft.discount, Discount::FixedPrice { .. }))
    .then(|| "With no number of items and no products, any basket costs this price, however full it is.".to_owned());
    let deep = template.terms.deep_share().map(|share| {
        let is_bundle = draft.sets.as_ref().is_some_and(|sets| sets.parts.is_some());
        let products = if draft.skus.is_none() && draft.line_tags.is_none() && !is_bundle {
            "every product"
        } else {
            "its products"
        };
        format!("This takes as much as {} off {products}. Check the discount.", percentage(share))
    });
    [deep, small_budget, no_stock, skus, whole_basket].into_iter().flatten().collect()
}
