//! Telling the caller of the candidates that did not apply.

use super::bid::Obstacle;
use super::candidate::{Candidate, Origin};
use crate::Refusal;
use crate::orders::price::Unusable;

/// Of the automatic offers that the request did not name, only this many are listed.
const NEAREST_MISSES: usize = 20;

/// In the order of the candidates.
pub(super) fn list(candidates: &[Candidate], mut obstacles: Vec<Option<Obstacle>>) -> Vec<Unusable> {
    let mut misses = Vec::with_capacity(candidates.len());
    for (index, candidate) in candidates.iter().enumerate() {
        if matches!(candidate.origin, Origin::Automatic | Origin::AutomaticForKnownCustomers) {
            obstacles[index].take_if(|obstacle| distance(obstacle).is_none());
            let order = candidate.offer.ok().map(|offer| offer.template.id);
            misses.extend(obstacles[index].as_ref().and_then(distance).map(|distance| (distance, order, index)));
        }
    }
    if misses.len() > NEAREST_MISSES {
        misses.select_nth_unstable(NEAREST_MISSES);
        misses[NEAREST_MISSES..].iter().for_each(|(.., index)| obstacles[*index] = None);
    }
    let mut unusable = Vec::with_capacity(obstacles.iter().flatten().count());
    unusable.extend(
        candidates.iter().zip(obstacles).filter_map(|(candidate, obstacle)| Some(describe(candidate, obstacle?))),
    );
    unusable
}

/// The share of its threshold that the cart lacks, in millionths. `None` if the cart is not near it at all.
fn distance(obstacle: &Obstacle) -> Option<i64> {
    match (obstacle.shortfall, obstacle.reason) {
        (Some((missing, needed)), _) => Some(1 + (missing as f64 / needed.max(1) as f64 * 1e6) as i64),
        (None, Refusal::NotStackable | Refusal::TooManyDiscounts | Refusal::CustomerRequired) => Some(0),
        (None, _) => None,
    }
}

fn describe(candidate: &Candidate, obstacle: Obstacle) -> Unusable {
    let is_for_others = candidate.origin == Origin::AutomaticForKnownCustomers;
    let Obstacle { reason, shortfall, beaten_by } =
        if is_for_others { Refusal::CustomerRequired.into() } else { obstacle };
    let template = candidate.offer.map_or_else(|(_, template)| template, |offer| Some(offer.template));
    Unusable {
        coupon_id: candidate.coupon_id,
        code: candidate.code.map(String::from),
        template_id: template.map(|template| template.id),
        name: template.map(|template| template.terms.name.clone()),
        reason,
        shortfall: shortfall.map(|(missing, _)| missing),
        beaten_by,
    }
}
