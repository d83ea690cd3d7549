//! What each template that did not apply was looking for in the cart.

use std::collections::HashMap;

use domain::Refusal;
use domain::id::TemplateId;
use domain::offers::wording::{for_merchants, phrases};
use domain::orders::trial::{Entrant, Tried};
use domain::page::Limit;
use store::Database;

use crate::drafts::DRAFT_ID;
use crate::templates;
use crate::trials::Trial;

const SKUS_NAMED: usize = 3;
/// Each costs a query. The others say only how many SKUs they list.
const LISTS_READ: usize = 20;

/// A sentence for each of which there is more to say than its reason does.
pub async fn of_unusable(
    db: &Database,
    trial: &Trial,
    tried: &Tried,
    entrants: &[Entrant],
) -> store::Result<HashMap<TemplateId, String>> {
    let reasons = HashMap::<_, _>::from_iter(tried.price.unusable.iter().map(|it| (it.template_id, it.reason)));
    let (mut wants, mut lists_read) = (HashMap::new(), 0);
    for Entrant { template, .. } in entrants {
        let terms = &template.terms;
        let wanted = match reasons.get(&Some(template.id)) {
            Some(Refusal::NotEligible) => {
                terms.cart_tags.as_ref().map(|tags| format!("It is for orders {}.", for_merchants::tagged(tags)))
            }
            Some(Refusal::OutsideSchedule) => {
                terms.schedule.as_ref().map(|schedule| format!("It runs {}.", phrases::schedule(schedule)))
            }
            Some(Refusal::NoEligibleLines | Refusal::BelowMinQuantity | Refusal::BelowMinSpend) => {
                let skus = if template.id == DRAFT_ID {
                    let listed = trial.draft.iter().flat_map(|draft| draft.skus.iter().flat_map(|skus| skus.iter()));
                    listed.take(SKUS_NAMED).map(ToString::to_string).collect()
                } else if terms.sku_count.is_some() && lists_read < LISTS_READ {
                    lists_read += 1;
                    templates::sku_page(db, template, None, Limit::MAX.at_most(SKUS_NAMED)).await?.data
                } else {
                    Vec::new()
                };
                for_merchants::wanted_items(terms, &skus).map(|items| format!("It is for {items}."))
            }
            _ => None,
        };
        wants.extend(wanted.map(|wanted| (template.id, wanted)));
    }
    Ok(wants)
}
