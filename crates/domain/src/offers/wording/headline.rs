//! What one discount gives, in a few words.

use std::fmt;

use serde::Serialize;
use utoipa::ToSchema;

use super::numbers::{count, counted, money, percentage};
use crate::offers::discount::SimpleDiscount;
use crate::offers::sets::Sets;
use crate::offers::terms::{LineKind, Terms};

/// What an offer gives, in three parts, so that its figure can be shown large: `up to`, `20%` and `off`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Headline {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub before: Option<String>,
    pub figure: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

impl Headline {
    pub(super) fn new(before: &str, figure: &str, after: &str) -> Self {
        let words = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        Self { before: words(before), figure: figure.to_owned(), after: words(after) }
    }

    /// `bought` describes the items of a set that are paid in full.
    pub(super) fn of(discount: SimpleDiscount, terms: &Terms, bought: Option<&str>) -> Self {
        let figure = figure(discount, &terms.currency);
        match (&terms.sets, terms.applies_to) {
            (Some(sets), _) => Self::on_sets(discount, &figure, sets, bought),
            (None, LineKind::Shipping) => Self::on_shipping(discount, &terms.currency),
            (None, LineKind::Goods) if is_price(discount) => Self::new("all together for", &figure, ""),
            (None, LineKind::Goods) => Self::new("", &figure, "off"),
        }
    }

    pub(super) fn of_price_list() -> Self {
        Self::new("", "Special prices", "")
    }

    pub(super) fn on_shipping(discount: SimpleDiscount, currency: &str) -> Self {
        match figure(discount, currency) {
            _ if discount.makes_free() => Self::new("", "free", "shipping"),
            price if is_price(discount) => Self::new("shipping for", &price, ""),
            size => Self::new("", &size, "off shipping"),
        }
    }

    fn on_sets(discount: SimpleDiscount, figure: &str, sets: &Sets, bought: Option<&str>) -> Self {
        let (buy, get, is_price, is_free) = (sets.paid(), sets.discounted(), is_price(discount), discount.makes_free());
        let bought = bought.map(|words| format!(" {words}")).unwrap_or_default();
        let up_to = if sets.up_to && get > 1 { "up to " } else { "" };
        let (deal, items) = (
            format!("buy {}{bought} and get {up_to}{}", count(buy), count(get)),
            format!("{up_to}{}", counted(get, "item")),
        );
        match (buy, get) {
            _ if sets.parts.is_some() && is_price => Self::new("a bundle for", figure, ""),
            _ if sets.parts.is_some() => Self::new("", figure, "off a bundle"),
            (0, 1) if is_free && sets.max.is_none() => Self::new("every item", "free", ""),
            (0, _) if is_free && sets.max.is_none() => {
                Self::new(&format!("every {}", counted(get, "item")), "free", "")
            }
            (0, _) if is_free => Self::new(&items, "free", ""),
            (0, 1) if is_price => Self::new("each item for", figure, ""),
            (0, 1) => Self::new("", figure, "off each item"),
            (0, _) if is_price && sets.up_to => Self::new(&format!("{items} for"), figure, ""),
            (0, _) if is_price => Self::new(&format!("any {} for", count(get)), figure, ""),
            (0, _) if sets.up_to => Self::new("", figure, &format!("off {items}")),
            (0, _) => Self::new("", figure, &format!("off every {}", counted(get, "item"))),
            _ if is_free && sets.buy_tags.is_none() && up_to.is_empty() => {
                Self::new("", &format!("{} for {}", count(buy + get), count(buy)), "")
            }
            _ if is_free => Self::new(&deal, "free", ""),
            _ if is_price => Self::new(&format!("{deal} for"), figure, ""),
            (_, 2..) if matches!(discount, SimpleDiscount::AmountOff { .. }) => {
                Self::new(&format!("{deal} at"), figure, "off together")
            }
            _ => Self::new(&format!("{deal} at"), figure, "off"),
        }
    }
}

impl fmt::Display for Headline {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let parts = [self.before.as_deref(), Some(&self.figure), self.after.as_deref()];
        formatter.write_str(&Vec::from_iter(parts.into_iter().flatten()).join(" "))
    }
}

pub(super) fn is_price(discount: SimpleDiscount) -> bool {
    matches!(discount, SimpleDiscount::FixedPrice { .. })
}

fn figure(discount: SimpleDiscount, currency: &str) -> String {
    match discount {
        SimpleDiscount::AmountOff { amount } => money(&amount.get(), currency),
        SimpleDiscount::PercentOff { basis_points, .. } => percentage(basis_points.get()),
        SimpleDiscount::FixedPrice { amount } => money(&amount.get(), currency),
    }
}
