//! The fields that say which units make a set: of a multi-buy, a gift or a bundle.

use domain::input::{Count, List};
use domain::offers::quantity::Quantity;
use domain::offers::sets::{MAX_PARTS, SetPart, Sets};
use domain::offers::tags::TagMatch;

use crate::console::form::Form;
use crate::console::numbers::read_count;
use crate::console::tags;

/// With nothing to buy.
pub fn of_size(size: Quantity) -> Sets {
    Sets { buy: Count::try_from(0).ok(), get: Some(size), ..Sets::default() }
}

pub fn read_buy_and_get(form: &mut Form) -> Option<Sets> {
    let (buy, get) = (form.required("buy", read_count), form.required("get", read_count));
    let sets = Sets { buy, get, buy_tags: any_of(form, "buy_with"), up_to: form.has("up_to"), ..Sets::default() };
    buy.and(get).map(|_| with_limit_and_pick(form, sets))
}

pub fn with_limit_and_pick(form: &mut Form, sets: Sets) -> Sets {
    Sets { max: form.optional("max_sets", read_count), pick: form.id("pick"), ..sets }
}

/// A gift is earned by a tagged item, or else by the minimum spend alone.
pub fn read_gift(form: &mut Form) -> Option<Sets> {
    if !["skus", "line_any", "line_all"].iter().any(|name| form.has(name)) {
        form.fail("line_any", "Say which item is the gift, by a tag here or by its SKU.");
    }
    if !form.has("gift_with") && !form.has("min_spend") {
        form.fail("gift_with", "Say what earns the gift: a tag here, or a minimum spend.");
    }
    let (buy_tags, max) = (any_of(form, "gift_with"), form.required("gift_max", read_count));
    Some(Sets {
        buy: i64::from(buy_tags.is_some()).try_into().ok(),
        buy_tags,
        max: Some(max?),
        ..of_size(Quantity::one())
    })
}

pub fn part_fields(number: usize) -> [String; 3] {
    ["tags", "skus", "quantity"].map(|name| format!("part_{name}_{number}"))
}

pub fn read_bundle(form: &mut Form) -> Sets {
    let mut parts = Vec::new();
    for (number, [tags, skus, quantity]) in (1..=MAX_PARTS).map(|number| (number, part_fields(number))) {
        if form.has(&tags) || form.has(&skus) {
            let quantity = form.optional(&quantity, read_count).unwrap_or(Quantity::one());
            parts.push(SetPart {
                tags: any_of(form, &tags),
                skus: form.optional(&skus, |value| tags::read_list(value, "SKU")),
                quantity,
            });
        } else if number == 1 || form.has(&quantity) {
            form.fail(&tags, "Say which items this part is, by a tag here or by their SKUs.");
        }
    }
    with_limit_and_pick(form, Sets { parts: Some(List(parts)), ..Sets::default() })
}

fn any_of(form: &mut Form, name: &str) -> Option<TagMatch> {
    form.optional(name, tags::read).map(|any| TagMatch { any, ..TagMatch::default() })
}

/// Fills the fields of every recipe that has sets, as far as they can say it.
pub fn show(form: &mut Form, sets: &Sets) {
    let number = |number: Option<Quantity>| number.map(|number| number.get().to_string());
    let any_of = |wanted: &Option<TagMatch>| wanted.as_ref().map(|wanted| tags::show(&wanted.any));
    let mut values = vec![
        ("buy".to_owned(), sets.buy.map(|buy| buy.get().to_string())),
        ("pick".to_owned(), sets.pick.map(|pick| pick.as_ref().to_owned())),
    ];
    values.extend(["get", "set_size"].map(|name| (name.to_owned(), number(sets.get))));
    values.extend(["max_sets", "gift_max"].map(|name| (name.to_owned(), number(sets.max))));
    values.extend(["buy_with", "gift_with"].map(|name| (name.to_owned(), any_of(&sets.buy_tags))));
    for (part, fields) in sets.parts().iter().zip((1..).map(part_fields)) {
        values.extend(fields.into_iter().zip([
            any_of(&part.tags),
            part.skus.as_deref().map(tags::show),
            number(Some(part.quantity)),
        ]));
    }
    values
        .into_iter()
        .filter_map(|(name, value)| Some((name, value?)))
        .for_each(|(name, value)| form.set(&name, value));
    form.tick("up_to", sets.up_to);
}
