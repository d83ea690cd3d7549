//! What each template that did not apply was looking for in the cart.

use std::collections::HashMap;

use domain::Refusal;
use domain::id::TemplateId;
use domain::offers::skus::{MAX_NAMED_SKUS, Skus};
use domain::offers::wording::{for_merchants, phrases};
use domain::orders::trial::{Entrant, Tried};

const SKUS_NAMED: usize = 3;

/// A sentence for each of which there is more to say than its reason does.
pub fn of_unusable(tried: &Tried, entrants: &[Entrant]) -> HashMap<TemplateId, String> {
    let unusable = HashMap::<_, _>::from_iter(tried.price.unusable.iter().map(|it| (it.template_id, it)));
    let mut wants = HashMap::new();
    for Entrant { template, skus, .. } in entrants {
        let Some(unusable) = unusable.get(&Some(template.id)) else { continue };
        let terms = &template.terms;
        let wanted = match unusable.reason {
            _ if !unusable.missing.is_empty() => {
                Some(format!("The cart lacks {}.", phrases::parts(&unusable.missing, "tagged")))
            }
            Refusal::NotEligible => {
                terms.cart_tags.as_ref().map(|tags| format!("It is for orders {}.", for_merchants::tagged(tags)))
            }
            Refusal::OutsideSchedule => {
                terms.schedule.as_ref().map(|schedule| format!("It runs {}.", phrases::schedule(schedule)))
            }
            Refusal::NoEligibleLines | Refusal::BelowMinQuantity | Refusal::BelowMinSpend => {
                let skus = skus.iter().flat_map(Skus::in_order).take(SKUS_NAMED).map(|row| row.sku);
                let is_whole = terms.sku_count <= Some(MAX_NAMED_SKUS as i64);
                let skus = Vec::from_iter(skus.filter(|_| is_whole));
                for_merchants::wanted_items(terms, &skus).map(|items| format!("It is for {items}."))
            }
            _ => None,
        };
        wants.extend(wanted.map(|wanted| (template.id, wanted)));
    }
    wants
}
