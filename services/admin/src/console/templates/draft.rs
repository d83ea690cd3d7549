//! Turns the form for a new template, which is in ordinary units, into the request that the API takes.

use domain::draft::{TemplateDraft, ValiditySeconds};
use domain::input::{Metadata, PositiveCount};
use domain::money::{Amount, Currency, Discount};
use domain::template::{LineKind, Template};

use super::skus;
use crate::console::form::{Form, text};
use crate::console::numbers::{money, read_count, read_money, read_percentage};
use crate::console::times;

/// `None` if any field is wrong. Every field is read even so, to show all the errors at once.
pub fn read(form: &mut Form) -> Option<TemplateDraft> {
    let currency = form.required("currency", |code| {
        Currency::try_from(code.to_uppercase())
            .map_err(|_| "No currency has this code. Give one from ISO 4217, such as EUR or CNY.")
    });
    // Amounts are checked even while the currency is wrong, as most currencies would have them.
    let code = currency.as_ref().map_or("EUR", Currency::as_str);
    let zone = form.required("time_zone", times::read_zone).unwrap_or_default();

    let shop_id = form.optional("shop_id", text);
    let name = form.required("name", text);
    let description = form.optional("description", text);
    let discount = read_discount(form, code);
    let (applies_to, skus) = (form.value("applies_to").parse().unwrap_or_default(), form.optional("skus", skus::read));
    if applies_to == LineKind::Shipping && skus.is_some() {
        form.fail(
            "skus",
            "A discount on shipping cannot be limited to products, so it would never apply. Leave this empty.",
        );
    }
    let min_spend = form.optional("min_spend", |value| read_money(value, code));
    let stock = if form.has("unlimited") { None } else { form.required("stock", read_count) };
    let per_customer_limit = form.optional("per_customer_limit", read_count);
    let budget = form.optional("budget", |value| read_money(value, code));
    if budget.is_some_and(|budget: Amount| budget.get() == 0) {
        form.fail("budget", "With a budget of 0, no coupon could be spent. Leave it empty for no budget.");
    }
    let starts_at = form.optional("starts_at", |value| times::read(value, zone));
    let ends_at = form.required("ends_at", |value| times::read(value, zone));
    let valid_for_seconds = form.optional("valid_for_days", read_days);
    if starts_at.zip(ends_at).is_some_and(|(start, end)| end.get() <= start.get()) {
        form.fail("ends_at", "The end must be after the start.");
    } else if ends_at.is_some_and(|end| end.get() <= store::now()) {
        form.fail("ends_at", "The end must be in the future.");
    }

    let draft = TemplateDraft {
        shop_id,
        name: name?,
        description,
        currency: currency?,
        discount: discount?,
        applies_to,
        skus,
        min_spend,
        stock,
        per_customer_limit,
        budget,
        claimable: form.has("claimable"),
        pinned: form.has("pinned"),
        starts_at,
        ends_at: ends_at?,
        valid_for_seconds,
        restore_on_refund: form.has("restore_on_refund"),
        metadata: Metadata::default(),
    };
    form.is_valid().then_some(draft)
}

fn read_discount(form: &mut Form, currency: &str) -> Option<Discount> {
    if form.value("discount") == "amount" {
        return Some(Discount::AmountOff { amount: form.required("amount", |value| read_money(value, currency))? });
    }
    let max_amount = form.optional("max_amount", |value| read_money(value, currency));
    Some(Discount::PercentOff { basis_points: form.required("percent", read_percentage)?, max_amount })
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
    [small_budget, no_stock, skus].into_iter().flatten().collect()
}
