//! Changing a template.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::input::{Description, MAX_SAFE_INTEGER, Metadata, Name, PositiveCount, Time, given, is_default};
use crate::money::PositiveAmount;
use crate::offers::template::{Template, TemplateStatus};
use crate::{Invalid, Refusal, RuleError};

/// The fields that may change. Money terms never do, because issued coupons rely on them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct TemplatePatch {
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub name: Option<Name>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub description: Option<Description>,
    /// Replaces the whole object.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub metadata: Option<Metadata>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub claimable: Option<bool>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub pinned: Option<bool>,
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub for_support: Option<bool>,
    /// Earlier or later, but in the future. This revives a template that ran out, unless it was ended by hand.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub ends_at: Option<Time>,
    /// With a later `ends_at`: the unused coupons that ran to the old end, or beyond it, follow it.
    #[serde(skip_serializing_if = "is_default")]
    pub extend_coupons: bool,
    /// Hides a template that has ended from the console's lists.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub archived: Option<bool>,
}

/// Something a merchant does to a template.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum TemplateChange {
    Patch(TemplatePatch),
    AddStock { add: PositiveCount },
    AddBudget { add: PositiveAmount },
    Pause,
    Resume,
    End,
}

impl TemplateChange {
    /// The name of the change in events and in the audit trail.
    pub fn past_tense(&self) -> &'static str {
        match self {
            Self::Patch(_) => "updated",
            Self::AddStock { .. } => "restocked",
            Self::AddBudget { .. } => "funded",
            Self::Pause => "paused",
            Self::Resume => "resumed",
            Self::End => "ended",
        }
    }

    /// The template after this change. Its version grows only if something differs.
    pub fn apply(&self, before: &Template, now: DateTime<Utc>) -> Result<Template, RuleError> {
        let ended = before.status_at(now) == TemplateStatus::Ended;
        let mut after = before.clone();
        match self {
            _ if before.draft.is_some() => return Err(Refusal::NotPublished.into()),
            Self::Patch(patch) => patch.apply(&mut after, now)?,
            Self::AddStock { .. } if ended => return Err(RuleError::Refused(Refusal::TemplateEnded)),
            Self::AddStock { add } => after.stock = Some(raise("stock", before.stock, add.get())?),
            // Coupons outlive their template, so its budget may still need to grow.
            Self::AddBudget { add } => after.budget = Some(raise("budget", before.budget, add.get())?),
            Self::Pause => after.paused = true,
            Self::Resume => after.paused = false,
            Self::End if ended => {}
            Self::End => after.ended_at = Some(now),
        }
        if after != *before {
            after.version += 1;
        }
        Ok(after)
    }
}

impl Template {
    /// Whether the change from `before` lets it give more away, or to more people.
    pub fn is_wider_than(&self, before: &Self) -> bool {
        self.stock > before.stock
            || self.budget > before.budget
            || self.terms.ends_at > before.terms.ends_at
            || (self.terms.claimable && !before.terms.claimable)
            || (self.for_support && !before.for_support)
    }
}

fn raise(what: &str, limit: Option<i64>, add: i64) -> Result<i64, RuleError> {
    let reason = match limit {
        Some(limit) if limit + add <= MAX_SAFE_INTEGER => return Ok(limit + add),
        Some(_) => format!("would take the {what} past {MAX_SAFE_INTEGER}"),
        None => format!("cannot raise the {what}, which is unlimited"),
    };
    Err(RuleError::Invalid(Invalid::new("add", reason)))
}

impl TemplatePatch {
    fn apply(&self, template: &mut Template, now: DateTime<Utc>) -> Result<(), RuleError> {
        self.move_end(template, now)?;
        let terms = &mut template.terms;
        if let Some(name) = &self.name {
            terms.name = name.to_string();
        }
        if let Some(description) = &self.description {
            terms.description = description.to_string();
        }
        if let Some(metadata) = &self.metadata {
            template.metadata = metadata.clone();
        }
        terms.claimable = self.claimable.unwrap_or(terms.claimable);
        if terms.claimable && terms.control_basis_points.is_some() {
            return Err(Invalid::new("claimable", "is not for a template that has a control group").into());
        }
        template.for_support = self.for_support.unwrap_or(template.for_support);
        template.pinned = self.pinned.unwrap_or(template.pinned);
        let has_ended = template.status_at(now) == TemplateStatus::Ended;
        if self.archived == Some(true) && !has_ended {
            return Err(Invalid::new("archived", "is only for a template that has ended").into());
        }
        template.archived = self.archived.unwrap_or(template.archived) && has_ended;
        Ok(())
    }

    fn move_end(&self, template: &mut Template, now: DateTime<Utc>) -> Result<(), RuleError> {
        let is_replaced = template.is_replaced();
        let (terms, ends_at) = (&mut template.terms, self.ends_at.map(Time::get));
        // The end that the template has already passes, so that a repeat of the request succeeds.
        if self.extend_coupons && ends_at.is_none_or(|ends_at| ends_at < terms.ends_at) {
            return Err(Invalid::new("extend_coupons", "needs an end that is later than the present one").into());
        }
        match ends_at.filter(|ends_at| *ends_at != terms.ends_at) {
            Some(_) if template.ended_at.is_some() => return Err(Refusal::TemplateEnded.into()),
            Some(_) if is_replaced => return Err(Refusal::CurrencyTaken.into()),
            Some(ends_at) if ends_at <= now => {
                return Err(Invalid::new("ends_at", "must be in the future; to stop at once, end the template").into());
            }
            Some(ends_at) if ends_at <= terms.starts_at => {
                return Err(Invalid::new("ends_at", "must be after the start").into());
            }
            Some(ends_at) => terms.ends_at = ends_at,
            None => {}
        }
        Ok(())
    }
}
