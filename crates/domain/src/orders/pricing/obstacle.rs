//! Why an offer does not apply.

use crate::Refusal;
use crate::id::TemplateId;

#[derive(Clone)]
pub(super) struct Obstacle {
    pub reason: Refusal,
    /// What is missing, and how much is needed in all.
    pub shortfall: Option<(i64, i64)>,
    pub beaten_by: Option<TemplateId>,
    /// The units that each part of a bundle lacks, or else the `get` units and then the `buy` units of a set.
    pub lacking: Option<Box<[i64]>>,
}

impl From<Refusal> for Obstacle {
    fn from(reason: Refusal) -> Self {
        Self { reason, shortfall: None, beaten_by: None, lacking: None }
    }
}

impl Obstacle {
    pub fn short(reason: Refusal, missing: i64, needed: i64) -> Self {
        Self { shortfall: Some((missing, needed)), ..reason.into() }
    }

    pub fn beaten_by(winner: Option<TemplateId>) -> Self {
        Self { beaten_by: winner, ..Refusal::NotStackable.into() }
    }
}
