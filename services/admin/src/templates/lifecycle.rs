//! Writing a template, and putting it live. Every template is a draft first, if only within its transaction.

use auth::{Caller, ShopAccess};
use domain::id::TemplateId;
use domain::offers::campaign::Campaign;
use domain::offers::draft::{Supply, TemplateDraft};
use domain::offers::membership::Unpublished;
use domain::offers::template::Template;
use serde_json::json;
use store::Txn;
use store::files::{distributions, grants};
use store::identity::audit;
use store::offers::templates::{self, campaigns};
use store::platform::cache_marks::{self, MarkKind};

use super::telling::tell_of;

/// A start or an end that has just passed is announced before the replacement that follows it.
pub async fn lock_campaign(txn: &Txn, id: TemplateId, replaces: Option<TemplateId>) -> store::Result<Campaign> {
    if let Some(old) = replaces {
        templates::alarms::announce_due(txn, old).await?;
    }
    campaigns::lock(txn, id).await
}

pub async fn written(
    txn: &Txn,
    caller: &ShopAccess,
    body: &TemplateDraft,
    (id, shop_id): (TemplateId, Option<String>),
    (campaign_id, campaign): (TemplateId, &Campaign),
    replaces: Option<TemplateId>,
) -> store::Result<Template> {
    let template = body.build(id, shop_id, replaces.and_then(|id| campaign.find(id)), txn.now())?;
    let draft = Unpublished {
        written_by: audit::maker_behind(txn, caller.id()).await?,
        replaces,
        shares_stock: body.stock == Some(Supply::Remaining),
        shares_budget: body.budget == Some(Supply::Remaining),
        approval_requested_at: None,
    };
    Ok(Template { campaign_id, draft: Some(Box::new(draft)), ..template })
}

/// For a draft that is stored, in a campaign that is locked. The caller tells of the template itself.
pub async fn put_live(txn: &Txn, caller: &Caller, mut campaign: Campaign, draft: &Template) -> store::Result<Template> {
    let (template, replaced) =
        (campaign.publish(draft, txn.now())?, draft.draft.as_ref().and_then(|draft| draft.replaces));
    for other in campaign.published().filter(|other| other.id != template.id) {
        templates::update(txn, other).await?;
        if Some(other.id) == replaced {
            tell_of(txn, caller, other, ("ended", MarkKind::Changed), &json!({"replaced_by": template.id})).await?;
            distributions::hand_over(txn, other.id, template.id).await?;
            grants::hand_over(txn, other.id, template.id).await?;
        } else {
            cache_marks::leave(txn, other, MarkKind::Changed).await?;
        }
    }
    templates::automatic::check_room_for(txn, &template).await?;
    templates::update(txn, &template).await?;
    templates::alarms::set_for_both(txn, &template).await?;
    Ok(template)
}
