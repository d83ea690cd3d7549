//! A campaign: the templates that are one offer to the customer, as its versions and its currencies.

use chrono::{DateTime, Utc};

use crate::id::TemplateId;
use crate::offers::membership::Member;
use crate::offers::template::{Template, TemplateStatus};
use crate::{Invalid, Refusal, RuleError};

/// With its drafts.
pub const MAX_TEMPLATES: usize = 200;

impl Template {
    /// Itself, and the others of its campaign that are published.
    pub fn campaign_ids(&self) -> impl Iterator<Item = TemplateId> + Clone {
        let others = self.campaign.iter().map(|member| member.id).filter(|id| *id != self.id);
        [self.id].into_iter().chain(others)
    }

    /// Those of [`Self::campaign_ids`] that have its currency.
    pub fn version_ids(&self) -> impl Iterator<Item = TemplateId> + Clone {
        let versions = self.campaign.iter().filter(|it| it.id != self.id && it.currency == self.terms.currency);
        [self.id].into_iter().chain(versions.map(|member| member.id))
    }

    pub fn membership(&self) -> Option<&Member> {
        self.campaign.iter().find(|member| member.id == self.id)
    }

    /// The other versions whose `stock` and `issued` are always the same as its own.
    pub fn stock_sharers(&self) -> impl Iterator<Item = TemplateId> {
        self.others_with_its(|member| member.stock_of)
    }

    /// The other versions whose `budget` and `budget_used` are always the same as its own.
    pub fn budget_sharers(&self) -> impl Iterator<Item = TemplateId> {
        self.others_with_its(|member| member.budget_of)
    }

    fn others_with_its(&self, pool: fn(&Member) -> TemplateId) -> impl Iterator<Item = TemplateId> {
        let own = self.membership().map(pool);
        self.campaign.iter().filter(move |it| it.id != self.id && Some(pool(it)) == own).map(|member| member.id)
    }

    /// Only the latest in a currency can be live.
    pub fn latest_in(&self, currency: &str) -> Option<TemplateId> {
        let latest = self.campaign.iter().rfind(|member| member.currency == currency).map(|member| member.id);
        latest.or((self.terms.currency == currency).then_some(self.id))
    }

    /// What has taken its place by now, which may be itself.
    pub fn latest_version(&self) -> TemplateId {
        let mut latest = self.id;
        let mut currency = &self.terms.currency;
        for member in self.campaign.iter().skip_while(|member| member.id != self.id) {
            if member.replaces == Some(latest) || member.currency == *currency {
                (latest, currency) = (member.id, &member.currency);
            }
        }
        latest
    }

    pub fn is_replaced(&self) -> bool {
        self.latest_version() != self.id
    }

    /// The template that the codes which were made for this one mean, in a currency or in their own.
    pub fn meant_by_its_codes(&self, currency: Option<&str>) -> TemplateId {
        match self.keeps_its_codes() {
            true => self.id,
            false => currency.and_then(|currency| self.latest_in(currency)).unwrap_or_else(|| self.latest_version()),
        }
    }

    /// The templates whose codes can mean it.
    pub fn code_owners(&self) -> Vec<TemplateId> {
        let others =
            self.campaign.iter().filter(|it| it.id != self.id && !it.keeps_its_codes && !self.keeps_its_codes());
        [self.id].into_iter().chain(others.map(|member| member.id)).collect()
    }

    fn keeps_its_codes(&self) -> bool {
        self.membership().is_some_and(|member| member.keeps_its_codes)
    }

    fn first_membership(&self) -> Member {
        let (id, currency) = (self.id, self.terms.currency.clone());
        Member { id, currency, replaces: None, stock_of: id, budget_of: id, keeps_its_codes: false }
    }
}

/// All the templates of one campaign, its drafts too, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Campaign(pub Vec<Template>);

impl Campaign {
    pub fn find(&self, id: TemplateId) -> Option<&Template> {
        self.0.iter().find(|template| template.id == id)
    }

    pub fn published(&self) -> impl Iterator<Item = &Template> {
        self.0.iter().filter(|template| template.draft.is_none())
    }

    /// Refuses a draft that could not be published as things stand.
    pub fn check_place_for(&self, draft: &Template, now: DateTime<Utc>) -> Result<(), RuleError> {
        let replaced = draft.draft.as_ref().and_then(|draft| self.find(draft.replaces?));
        let mut live = self.published().filter(|it| it.status_at(now) != TemplateStatus::Ended);
        if self.0.iter().filter(|it| it.id != draft.id).count() >= MAX_TEMPLATES {
            Err(Refusal::TooManyVersions.into())
        } else if replaced.is_some_and(|old| old.draft.is_some()) {
            Err(Refusal::NotPublished.into())
        // One that only ran out can be replaced. One that was ended cannot, so that two people cannot each replace it.
        } else if replaced.is_some_and(|old| old.ended_at.is_some() || old.is_replaced()) {
            Err(Refusal::TemplateEnded.into())
        } else if live.any(|it| it.terms.currency == draft.terms.currency && Some(it.id) != replaced.map(|old| old.id))
        {
            Err(Refusal::CurrencyTaken.into())
        } else {
            Ok(())
        }
    }

    /// Gives the published template. The others learn of it, and the one that it replaces ends.
    pub fn publish(&mut self, draft: &Template, now: DateTime<Utc>) -> Result<Template, RuleError> {
        self.check_place_for(draft, now)?;
        if draft.terms.ends_at <= now {
            return Err(Invalid::new("ends_at", "has passed; rewrite the draft with a later one").into());
        }
        let (mut template, mut own) = (Template { draft: None, ..draft.clone() }, draft.first_membership());
        self.0.retain(|it| it.id != draft.id);
        let mut members = self.published().next().map_or_else(Vec::new, |any| match any.campaign.is_empty() {
            true => vec![any.first_membership()],
            false => any.campaign.clone(),
        });
        if let Some(plans) = &draft.draft
            && let Some(old) = self.0.iter_mut().find(|it| Some(it.id) == plans.replaces)
        {
            let was = old.membership().cloned().unwrap_or_else(|| old.first_membership());
            if plans.shares_stock && old.stock.is_some() {
                (template.stock, template.issued, own.stock_of) = (old.stock, old.issued, was.stock_of);
            }
            if plans.shares_budget && old.budget.is_some() {
                (template.budget, template.budget_used, own.budget_of) = (old.budget, old.budget_used, was.budget_of);
            }
            (own.replaces, old.ended_at) = (Some(old.id), Some(now.min(old.terms.ends_at)));
            template.paused |= old.paused;
        }
        if !members.is_empty() {
            members.push(own);
        }
        for other in self.0.iter_mut().filter(|it| it.draft.is_none()) {
            (other.campaign, other.version) = (members.clone(), other.version + 1);
        }
        template.campaign = members;
        self.0.push(template.clone());
        Ok(template)
    }
}
