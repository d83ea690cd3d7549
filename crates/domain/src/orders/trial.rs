//! Pricing a cart at any time, for a merchant who wants to see what their templates would do.

use chrono::{DateTime, Utc};
use foldhash::{HashMap, HashSet};

use crate::Refusal;
use crate::id::TemplateId;
use crate::offers::code::CodeRecord;
use crate::offers::coupon::CouponSource;
use crate::offers::skus::Skus;
use crate::offers::template::Template;
use crate::offers::terms::Terms;
use crate::orders::cart::Cart;
use crate::orders::price::Price;
use crate::orders::pricing;
use crate::orders::pricing::{Candidate, Offer, Origin};

pub struct Tried {
    pub price: Price,
    /// For each line, the templates that could have discounted it, had a rival not done so.
    pub losers: Vec<Vec<TemplateId>>,
}

/// A template, and how the customer comes by it.
pub struct Entrant {
    pub template: Template,
    pub skus: Option<Skus>,
    /// With none, it is automatic or the customer has a coupon of it.
    pub code: Option<CodeRecord>,
}

/// The customer is a new one. Every template that does not apply is listed with its reason.
pub fn price(cart: &Cart, entrants: &[Entrant], unknown_codes: &[&str], at: DateTime<Utc>) -> Tried {
    let candidates = entrants.iter().map(|Entrant { template, skus, code }| {
        let admission = match (code, template.admit(CouponSource::Code, at)) {
            (Some(code), admission) => code.admit_new_use(at).and(admission),
            // A coupon has had its part of the stock.
            (None, Err(Refusal::SoldOut)) if !template.terms.automatic => Ok(()),
            (None, admission) => admission,
        };
        let offer = Offer {
            most: template.terms.per_customer_budget.map_or(i64::MAX, |budget| budget.get()),
            ..Offer::new(template, skus.as_ref(), template.validity(at).1)
        };
        Candidate {
            coupon_id: None,
            code: code.as_ref().map(|code| code.code.as_str()),
            origin: if template.terms.automatic && code.is_none() { Origin::NamedAutomatic } else { Origin::Named },
            offer: admission.map(|()| offer).map_err(|refusal| (refusal, Some(template))),
        }
    });
    let unknown = unknown_codes.iter().map(|code| Candidate {
        coupon_id: None,
        code: Some(code),
        origin: Origin::Named,
        offer: Err((Refusal::CodeNotFound, None)),
    });
    let candidates = Vec::from_iter(candidates.chain(unknown));
    let price = pricing::price(cart, &candidates, at);
    Tried { losers: losers(cart, candidates, &price), price }
}

fn losers(cart: &Cart, mut candidates: Vec<Candidate>, price: &Price) -> Vec<Vec<TemplateId>> {
    let beaten = price.unusable.iter().filter(|it| it.reason == Refusal::NotStackable).filter_map(|it| it.template_id);
    let competed: HashSet<TemplateId> = price.applied.iter().map(|it| it.template_id).chain(beaten).collect();
    candidates.retain(|candidate| candidate.offer.is_ok_and(|offer| competed.contains(&offer.template.id)));
    let templates = || candidates.iter().flat_map(|candidate| candidate.offer).map(|offer| offer.template);
    let terms: HashMap<TemplateId, &Terms> = templates().map(|template| (template.id, &template.terms)).collect();
    let mut losers = vec![Vec::new(); cart.lines.len()];
    for (template, lines) in templates().zip(pricing::lines_covered(cart, &candidates)) {
        for line in lines {
            let winners = || price.lines[line].allocations.iter().map(|share| share.template_id);
            let has_rival = winners().filter_map(|id| terms.get(&id)).any(|winner| are_rivals(winner, &template.terms));
            if has_rival && winners().all(|id| id != template.id) {
                losers[line].push(template.id);
            }
        }
    }
    losers
}

fn are_rivals(this: &Terms, that: &Terms) -> bool {
    let share_a_group = this.stack_group == that.stack_group || this.exclusive || that.exclusive;
    share_a_group && (&this.shop_id, this.applies_to) == (&that.shop_id, that.applies_to)
}
