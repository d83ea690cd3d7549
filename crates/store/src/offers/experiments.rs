//! The templates that have a control group.

use chrono::{DateTime, TimeDelta, Utc};
use db::{Reader, sql};
use domain::Refusal;
use domain::id::TemplateId;
use domain::offers::template::Template;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect};

use super::tables::experiment::{Column, Entity, Model};
use super::tables::{code, code_batch, coupon};
use crate::platform::jobs::{self, Kind};
use crate::{Result, Txn};

/// It adds up both sides of its subject.
pub const JOB: Kind = Kind("add_up_experiments");

/// So that changes gather.
const PAUSE: TimeDelta = TimeDelta::seconds(1);

pub(crate) fn version_ids(row: &Model) -> Result<Vec<TemplateId>> {
    Ok(serde_json::from_str(&row.version_ids)?)
}

/// The one that a template of the campaign is a version of.
pub(crate) async fn with_version(sql: &impl Reader, campaign_id: TemplateId, id: TemplateId) -> Result<Option<Model>> {
    let of_campaign = Entity::find().filter(Column::CampaignId.eq(campaign_id.0)).all(sql).await?;
    Ok(of_campaign.into_iter().find(|row| version_ids(row).is_ok_and(|ids| ids.contains(&id))))
}

/// For a locked template that has been published or changed. A version goes on with the experiment of the one that it replaces,
/// unless it differs in its share, its currency or in being automatic.
pub(crate) async fn follow(txn: &Txn, template: &Template) -> Result<()> {
    let Some(share) = template.terms.control_basis_points.filter(|_| template.draft.is_none()) else { return Ok(()) };
    let (terms, campaign_id) = (&template.terms, template.campaign_id);
    let mut known = with_version(txn, campaign_id, template.id).await?;
    if known.is_none() {
        refuse_codes_of(txn, template).await?;
        if let Some(old) = template.membership().and_then(|member| member.replaces) {
            let is_alike = |it: &Model| {
                (it.basis_points, it.is_list, &it.currency) == (share.get(), !terms.automatic, &terms.currency)
            };
            known = with_version(txn, campaign_id, old).await?.filter(is_alike);
        }
    }
    let Some(row) = known else {
        let row = Model {
            id: template.id.0,
            campaign_id: campaign_id.0,
            version_ids: serde_json::to_string(&[template.id])?,
            shop_id: terms.shop_id.clone(),
            currency: terms.currency.clone(),
            basis_points: share.get(),
            is_list: !terms.automatic,
            starts_at: terms.starts_at.max(txn.now()),
            ends_at: template.over_at(),
            figures: None,
            added_up_at: None,
        };
        return Ok(sql::insert(txn, [row]).await?);
    };
    let mut ids = version_ids(&row)?;
    ids.extend((!ids.contains(&template.id)).then_some(template.id));
    if ids.last() == Some(&template.id) {
        let end = end_of(txn, &row, &ids, template).await?;
        let own = Entity::update_many().filter(Column::Id.eq(row.id)).col_expr(Column::EndsAt, Expr::val(end));
        own.col_expr(Column::VersionIds, Expr::val(serde_json::to_string(&ids)?)).exec(txn).await?;
    }
    Ok(())
}

/// `last` is the last of its versions.
async fn end_of(txn: &Txn, row: &Model, versions: &[TemplateId], last: &Template) -> Result<DateTime<Utc>> {
    // Its control group may get the next version. If that has the same control group, it moves the end again.
    if last.is_replaced() {
        return Ok(row.ends_at.min(txn.now()));
    }
    let may_have_later_coupons = row.is_list && (last.over_at() < row.ends_at || versions.len() > 1);
    if !may_have_later_coupons {
        return Ok(last.over_at());
    }
    let coupons = coupon::Entity::find().filter(sql::any_id(txn, coupon::Column::TemplateId, versions.iter().copied()));
    let latest = coupons.select_only().expr(coupon::Column::ExpiresAt.max()).into_tuple().one(txn).await?;
    Ok(Option::flatten(latest).map_or(last.over_at(), |latest: DateTime<Utc>| latest.max(last.over_at())))
}

async fn refuse_codes_of(txn: &Txn, template: &Template) -> Result<()> {
    let codes = code::Entity::find().filter(sql::any_id(txn, code::Column::TemplateId, template.code_owners()));
    let batches =
        code_batch::Entity::find().filter(sql::any_id(txn, code_batch::Column::TemplateId, template.code_owners()));
    if sql::reaches(txn, codes.filter(code::Column::IsCurrent.eq(true)), 1).await?
        || sql::reaches(txn, batches, 1).await?
    {
        return Err(Refusal::CodesAndControlGroup.into());
    }
    Ok(())
}

/// For a template that is to get codes, which belong to its whole campaign.
pub async fn check_none_runs(sql: &impl Reader, template: &Template) -> Result<()> {
    let running =
        Entity::find().filter(Column::CampaignId.eq(template.campaign_id.0)).filter(Column::EndsAt.gt(sql.now()));
    let is_own = template.terms.control_basis_points.is_some();
    if is_own || (!template.campaign.is_empty() && sql::reaches(sql, running, 1).await?) {
        return Err(Refusal::CodesAndControlGroup.into());
    }
    Ok(())
}

pub(crate) async fn ask_to_add_up(txn: &Txn, experiment: &Model) -> Result<()> {
    jobs::enqueue(txn, JOB, experiment.id, experiment.shop_id.as_deref(), txn.now() + PAUSE).await
}
