//! Tags, with which a caller describes a cart and its lines, and the matches that a template makes on them.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::input::{ExternalId, List};

pub const MAX_TAGS: usize = 100;

pub type Tags = List<ExternalId, MAX_TAGS>;

/// Which tags something must have. A list that is empty or left out asks nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct TagMatch {
    /// At least one of these.
    #[schema(value_type = Vec<ExternalId>, max_items = 100)]
    pub any: Tags,
    /// Every one of these.
    #[schema(value_type = Vec<ExternalId>, max_items = 100)]
    pub all: Tags,
    /// Not one of these.
    #[schema(value_type = Vec<ExternalId>, max_items = 100)]
    pub none: Tags,
}

impl TagMatch {
    pub fn asks_nothing(&self) -> bool {
        self.any.is_empty() && self.all.is_empty() && self.none.is_empty()
    }

    pub fn is_met_by(&self, tags: &[ExternalId]) -> bool {
        let has = |tag| tags.contains(tag);
        (self.any.is_empty() || self.any.iter().any(has)) && self.all.iter().all(has) && !self.none.iter().any(has)
    }

    /// With what a wider match needs and rules out. One match cannot hold both of their choices, so it keeps its own, if it has any.
    pub fn under(&self, wider: &Self) -> Self {
        let both = |own: &Tags, other: &Tags| {
            List(own.iter().chain(other.iter().filter(|tag| !own.contains(tag))).cloned().collect())
        };
        let any = if self.any.is_empty() { &wider.any } else { &self.any };
        Self { any: any.clone(), all: both(&self.all, &wider.all), none: both(&self.none, &wider.none) }
    }

    /// Why nothing could ever meet it.
    pub fn contradiction(&self) -> Option<String> {
        let is_ruled_out = |tag: &&ExternalId| self.none.contains(tag);
        let all_choices_are = self.any.first().filter(|_| self.any.iter().all(|tag| is_ruled_out(&tag)));
        let tag = self.all.iter().find(is_ruled_out).or(all_choices_are)?;
        Some(format!("both asks for the tag “{tag}” and rules it out"))
    }
}
