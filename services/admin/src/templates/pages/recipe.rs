//! The recipe that the form starts from, and the choice within it.

use crate::console::form::Form;

/// What decides which fields are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Percent,
    Amount,
    BuyAndGet,
    FixedPrice,
    Bundle,
    Gift,
    Tiers,
    Shipping,
    PriceList,
}

/// A field, and its value.
type Choice = (&'static str, &'static str);

/// Each with its recipe, and its choice there. The recipe `code` has the choices of a sale.
const CHOICES: [(Kind, &str, Option<Choice>); 9] = [
    (Kind::Amount, "sale", Some(("kind", "amount"))),
    (Kind::Percent, "sale", Some(("kind", "percent"))),
    (Kind::BuyAndGet, "multi", Some(("multi_kind", "sets"))),
    (Kind::FixedPrice, "multi", Some(("multi_kind", "price"))),
    (Kind::Bundle, "bundle", None),
    (Kind::Gift, "gift", None),
    (Kind::Tiers, "tiers", None),
    (Kind::Shipping, "shipping", None),
    (Kind::PriceList, "prices", None),
];

impl Kind {
    pub fn of(form: &Form) -> Self {
        let recipe = if matches!(form.value("recipe"), "" | "code") { "sale" } else { form.value("recipe") };
        let mut chosen = CHOICES
            .iter()
            .filter(|(_, of, choice)| *of == recipe && choice.is_none_or(|(name, value)| form.is(name, value)));
        chosen.next().map_or(Self::Percent, |(kind, ..)| *kind)
    }

    /// The form must have its delivery already.
    pub fn show(self, form: &mut Form) {
        for (_, recipe, choice) in CHOICES.into_iter().filter(|(kind, ..)| *kind == self) {
            form.set("recipe", if recipe == "sale" && form.is("delivery", "code") { "code" } else { recipe });
            choice.into_iter().for_each(|(name, value)| form.set(name, value));
        }
    }
}

/// Empty if it has not been chosen.
pub fn delivery(form: &Form) -> &str {
    if form.is("recipe", "code") { "code" } else { form.value("delivery") }
}
