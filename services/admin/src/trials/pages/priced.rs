//! A trial's price in a merchant's words.

use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::id::TemplateId;
use domain::orders::price::{Price, Unusable};
use domain::time_zone::TimeZone;

use crate::console::numbers::money;
use crate::console::times;
use crate::console::wording::counted;
use crate::drafts::DRAFT_ID;
use crate::trials::Trial;

pub struct Priced {
    pub when: String,
    /// Each line's name, price, discount and what is left to pay. The last is the whole cart's.
    pub lines: Vec<[String; 4]>,
    applied: Vec<Verdict>,
    unusable: Vec<Verdict>,
}

pub struct Verdict {
    /// `None` for the draft, and for a template that the caller cannot open.
    pub template_id: Option<TemplateId>,
    pub name: String,
    pub text: String,
}

impl Priced {
    pub fn new(
        trial: &Trial,
        price: &Price,
        is_own: impl Fn(TemplateId) -> bool,
        zone: TimeZone,
        now: DateTime<Utc>,
    ) -> Self {
        let money = |amount: i64| money(&amount, trial.cart.currency.as_str());
        let row =
            |name: &str, before, discount| [name.to_owned(), money(before), money(discount), money(before - discount)];
        let lines =
            trial.cart.lines.iter().zip(&price.lines).map(|(line, priced)| {
                row(line.sku.as_ref().unwrap_or(&line.id).as_str(), line.total(), priced.discount)
            });
        let verdict = |id: Option<TemplateId>, name: &Option<String>, text| Verdict {
            template_id: id.filter(|id| *id != DRAFT_ID && is_own(*id)),
            name: format!(
                "{}{}",
                name.as_deref().unwrap_or_default(),
                if id == Some(DRAFT_ID) { " (draft)" } else { "" }
            ),
            text,
        };
        let applied = price.applied.iter().map(|applied| {
            let next =
                applied.next_tier_shortfall.map(|more| format!(" Spend {} more for the next tier.", money(more)));
            verdict(
                Some(applied.template_id),
                &applied.name,
                format!("Takes off {}.{}", money(applied.amount), next.unwrap_or_default()),
            )
        });
        Self {
            when: times::show(trial.at.map_or(now, |at| at.get()), zone),
            lines: lines.chain([row("Total", price.subtotal, price.discount)]).collect(),
            applied: applied.collect(),
            unusable: price.unusable.iter().map(|it| verdict(it.template_id, &it.name, reason(it, money))).collect(),
        }
    }

    pub fn verdicts(&self) -> [(&str, &[Verdict]); 2] {
        [("What applies", &self.applied), ("What does not, and why", &self.unusable)]
    }
}

fn reason(unusable: &Unusable, money: impl Fn(i64) -> String) -> String {
    match (unusable.reason, unusable.shortfall) {
        (Refusal::BelowMinSpend, Some(more)) => format!("Spend {} more.", money(more)),
        (Refusal::BelowMinQuantity, Some(more)) => format!("Add {}.", counted(more, "more item")),
        (Refusal::NotEligible, _) => "The order does not have the tags that it asks for.".to_owned(),
        (Refusal::NoEligibleLines, _) => "The cart has nothing that it would take money off.".to_owned(),
        (Refusal::NotStarted, _) => "It has not started at that time.".to_owned(),
        (Refusal::TemplateEnded, _) => "It has ended by that time.".to_owned(),
        (reason, _) => reason.to_string(),
    }
}
