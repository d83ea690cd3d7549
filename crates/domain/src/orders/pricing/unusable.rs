//! Telling the caller of the candidates that did not apply.

use super::candidate::{Candidate, Offer, Origin};
use super::obstacle::Obstacle;
use crate::Refusal;
use crate::input::List;
use crate::offers::quantity::Quantity;
use crate::offers::sets::SetPart;
use crate::offers::skus::{MAX_NAMED_SKUS, Skus};
use crate::orders::price::Unusable;

/// Of the automatic offers that the request did not name, only this many are listed.
const NEAREST_MISSES: usize = 20;

/// In the order of the candidates.
pub(super) fn list(candidates: &[Candidate], mut obstacles: Vec<Option<Obstacle>>) -> Vec<Unusable> {
    let is_unnamed =
        |candidate: &Candidate| matches!(candidate.origin, Origin::Automatic | Origin::AutomaticForKnownCustomers);
    let mut count = 0;
    for (candidate, obstacle) in candidates.iter().zip(&mut obstacles) {
        obstacle.take_if(|obstacle| is_unnamed(candidate) && distance(obstacle).is_none());
        count += usize::from(obstacle.is_some());
    }
    if count > NEAREST_MISSES {
        let miss = |(index, (candidate, obstacle)): (usize, (&Candidate, &Option<Obstacle>))| {
            let distance = distance(obstacle.as_ref().filter(|_| is_unnamed(candidate))?)?;
            Some((distance, candidate.offer.ok().map(|offer| offer.template.id), index))
        };
        let mut misses = Vec::with_capacity(count);
        misses.extend(candidates.iter().zip(&obstacles).enumerate().filter_map(miss));
        if misses.len() > NEAREST_MISSES {
            misses.select_nth_unstable(NEAREST_MISSES);
            misses[NEAREST_MISSES..].iter().for_each(|(.., index)| obstacles[*index] = None);
        }
    }
    let mut unusable = Vec::with_capacity(count);
    unusable.extend(
        candidates.iter().zip(obstacles).filter_map(|(candidate, obstacle)| Some(describe(candidate, obstacle?))),
    );
    unusable
}

/// The share of its threshold that the cart lacks, in millionths. `None` if the cart is not near it at all.
fn distance(obstacle: &Obstacle) -> Option<i64> {
    match (obstacle.shortfall, obstacle.reason) {
        (_, Refusal::GiftDue) => Some(-1),
        (Some((missing, needed)), _) => Some(1 + (missing as f64 / needed.max(1) as f64 * 1e6) as i64),
        (None, Refusal::NotStackable | Refusal::TooManyDiscounts | Refusal::CustomerRequired) => Some(0),
        (None, _) => None,
    }
}

fn describe(candidate: &Candidate, obstacle: Obstacle) -> Unusable {
    let is_for_others = candidate.origin == Origin::AutomaticForKnownCustomers;
    let Obstacle { reason, shortfall, beaten_by, lacking } =
        if is_for_others { Refusal::CustomerRequired.into() } else { obstacle };
    let template = candidate.offer.map_or_else(|(_, template)| template, |offer| Some(offer.template));
    Unusable {
        coupon_id: candidate.coupon_id,
        code: candidate.code.map(String::from),
        template_id: template.map(|template| template.id),
        name: template.map(|template| template.terms.name.as_str().into()),
        reason,
        shortfall: shortfall.map(|(missing, _)| missing).filter(|_| reason != Refusal::NoEligibleLines),
        beaten_by,
        missing: candidate.offer.ok().zip(lacking).map_or_else(Vec::new, |(offer, lacking)| missing(offer, &lacking)),
    }
}

fn missing(offer: Offer, lacking: &[i64]) -> Vec<SetPart> {
    let (terms, quantity) = (&offer.template.terms, Quantity::one());
    let named = |skus: &Skus| List(skus.in_order().into_iter().filter_map(|row| row.sku.try_into().ok()).collect());
    let own = SetPart {
        tags: terms.line_tags.as_deref().cloned(),
        skus: offer.skus.filter(|_| terms.sku_count <= Some(MAX_NAMED_SKUS as i64)).map(named),
        quantity,
    };
    let within_own = |part: &SetPart| {
        let narrowed = part.tags.as_ref().zip(own.tags.as_ref()).map(|(tags, wider)| tags.under(wider));
        let tags = narrowed.or_else(|| part.tags.as_ref().or(own.tags.as_ref()).cloned());
        SetPart { tags, skus: part.skus.as_ref().or(own.skus.as_ref()).cloned(), quantity }
    };
    let parts = match terms.sets.as_ref().and_then(|sets| sets.parts.as_ref()) {
        Some(parts) => parts.iter().map(within_own).collect(),
        None => vec![own, SetPart { tags: terms.buy_tags().cloned(), skus: None, quantity }],
    };
    let with_quantity =
        |(part, units): (SetPart, &i64)| Some(SetPart { quantity: Quantity::try_from(*units).ok()?, ..part });
    parts.into_iter().zip(lacking).filter_map(with_quantity).collect()
}
