//! A trial's price in a merchant's words.

use std::collections::HashMap;

use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::id::TemplateId;
use domain::orders::price::Unusable;
use domain::orders::trial::Tried;
use domain::time_zone::TimeZone;

use crate::console::numbers::money;
use crate::console::times;
use crate::console::wording::counted;
use crate::trials::Trial;
use crate::unsaved::DRAFT_ID;

const LOSERS_NAMED: usize = 5;

pub struct Priced {
    pub when: String,
    /// The last is the whole cart's.
    pub lines: Vec<Row>,
    applied: Vec<Verdict>,
    unusable: Vec<Verdict>,
}

pub struct Row {
    /// Its name, price, discount and what is left to pay.
    pub cells: [String; 4],
    /// Which offers won it, and which lost it.
    pub notes: Vec<String>,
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
        Tried { price, losers }: &Tried,
        wants: &HashMap<TemplateId, String>,
        is_own: impl Fn(TemplateId) -> bool,
        zone: TimeZone,
        now: DateTime<Utc>,
    ) -> Self {
        let money = |amount: i64| money(&amount, trial.cart.currency.as_str());
        let of_applied = price.applied.iter().map(|it| (Some(it.template_id), it.name.as_deref()));
        let names: HashMap<_, _> =
            of_applied.chain(price.unusable.iter().map(|it| (it.template_id, it.name.as_deref()))).collect();
        let name = |id: Option<TemplateId>| {
            let name = names.get(&id).copied().flatten().unwrap_or_default();
            format!("{name}{}", if id == Some(DRAFT_ID) { " (draft)" } else { "" })
        };
        let row = |name: &str, before, discount, notes| Row {
            cells: [name.to_owned(), money(before), money(discount), money(before - discount)],
            notes,
        };
        let lines = trial.cart.lines.iter().zip(&price.lines).zip(losers).map(|((line, priced), losers)| {
            let won = priced
                .allocations
                .iter()
                .map(|share| format!("Won by {}: {} off", name(Some(share.template_id)), money(share.amount)));
            let lost = losers.iter().take(LOSERS_NAMED).map(|id| format!("Lost by {}", name(Some(*id))));
            let more = (losers.len() > LOSERS_NAMED)
                .then(|| format!("Lost by {}", counted((losers.len() - LOSERS_NAMED) as i64, "other offer")));
            row(
                line.sku.as_ref().unwrap_or(&line.id).as_str(),
                line.total(),
                priced.discount,
                won.chain(lost).chain(more).collect(),
            )
        });
        let verdict = |id: Option<TemplateId>, text| Verdict {
            template_id: id.filter(|id| *id != DRAFT_ID && is_own(*id)),
            name: name(id),
            text,
        };
        let applied = price.applied.iter().map(|applied| {
            let next =
                applied.next_tier_shortfall.map(|more| format!(" Spend {} more for the next tier.", money(more)));
            verdict(
                Some(applied.template_id),
                format!("Takes off {}.{}", money(applied.amount), next.unwrap_or_default()),
            )
        });
        let unusable = price.unusable.iter().map(|it| {
            let wanted = it.template_id.and_then(|id| wants.get(&id)).cloned();
            let text = Vec::from_iter([reason(it, money, name)].into_iter().chain(wanted)).join(" ");
            match it.template_id {
                Some(_) => verdict(it.template_id, text),
                None => Verdict { template_id: None, name: it.code.clone().unwrap_or_default(), text },
            }
        });
        Self {
            when: times::show(trial.at.map_or(now, |at| at.get()), zone),
            lines: lines.chain([row("Total", price.subtotal, price.discount, Vec::new())]).collect(),
            applied: applied.collect(),
            unusable: unusable.collect(),
        }
    }

    pub fn verdicts(&self) -> [(&str, &[Verdict]); 2] {
        [("What applies", &self.applied), ("What does not, and why", &self.unusable)]
    }
}

fn reason(unusable: &Unusable, money: impl Fn(i64) -> String, name: impl Fn(Option<TemplateId>) -> String) -> String {
    match (unusable.reason, unusable.shortfall) {
        (Refusal::NotStackable, _) if unusable.beaten_by.is_some() => {
            format!("{} applies in its place.", name(unusable.beaten_by))
        }
        (Refusal::BelowMinSpend, Some(more)) => format!("Spend {} more.", money(more)),
        (Refusal::BelowMinQuantity, Some(more)) => format!("Add {}.", counted(more, "more item")),
        (Refusal::GiftDue, _) => "The gift is earned, and is free once it is in the cart.".to_owned(),
        (Refusal::NotEligible, _) => "The order does not have the tags that it asks for.".to_owned(),
        (Refusal::NoEligibleLines, _) => "The cart has nothing that it would take money off.".to_owned(),
        (Refusal::CodeNotFound, _) => "None of your templates has this code, at the shops of this cart.".to_owned(),
        (Refusal::NotStarted, _) => "It has not started at that time.".to_owned(),
        (Refusal::TemplateEnded, _) => "It has ended by that time.".to_owned(),
        (reason, _) => reason.to_string(),
    }
}
