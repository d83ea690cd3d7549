//! Writes letters to those who should hear of an event.

use chrono::TimeDelta;
use domain::events::event::{CloudEvent, TYPE_PREFIX};
use domain::events::event_log::{EventCursor, EventPattern};
use domain::identity::person::PersonRole::{Marketer, Owner};
use domain::offers::membership::Unpublished;
use jobs::{Committed, Job, Next, Rules, Run};
use serde::Deserialize;
use store::events::event_log::{self, Audience};
use store::identity::letters::{self, Topic};
use store::identity::people;
use store::offers::templates;
use store::platform::jobs::Kind;
use store::{ShopScope, Txn};
use uuid::Uuid;

const APPROVAL_REQUESTED: &str = "template.approval_requested";
const WEBHOOK_DISABLED: &str = "webhook.disabled";
const NEARLY_OUT: &str = "template.nearly_out";
const NAMES: &[&str] =
    &[APPROVAL_REQUESTED, WEBHOOK_DISABLED, NEARLY_OUT, "template.sold_out", "template.budget_exhausted"];
/// Older events are no news, as after mail has been off.
const OLDEST_NEWS: TimeDelta = TimeDelta::days(1);
const EVENTS_PER_STEP: usize = 20;

/// Without mail it only lets its row go.
pub struct WriteNotices {
    pub has_mail: bool,
}

/// What a template's and a webhook's events have in common.
#[derive(Deserialize)]
struct Resource {
    id: Uuid,
    shop_id: Option<String>,
    draft: Option<Unpublished>,
}

#[async_trait::async_trait]
impl Job for WriteNotices {
    fn rules(&self) -> Rules {
        let rules = Rules::of(Kind("write_notices"));
        // Running hourly keeps its cursor, and keeps that near the log's end.
        let regular =
            Rules { every: Some(TimeDelta::hours(1)), after_events: Some((TimeDelta::zero(), NAMES)), ..rules };
        if self.has_mail { regular } else { rules }
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        if !self.has_mail {
            return run.leave(Next::Done).await;
        }
        let oldest = EventCursor::after_entry(event_log::last_before(&run.db, run.db.now() - OLDEST_NEWS).await?);
        let types =
            Vec::from_iter(NAMES.iter().flat_map(|name| EventPattern::try_from(format!("{TYPE_PREFIX}{name}"))));
        let (audience, from) = (Audience { scope: ShopScope::Everything, types: Some(&types) }, run.cursor()?);
        let found = &event_log::read(&run.db, audience, oldest.max(from.unwrap_or(oldest)), EVENTS_PER_STEP).await?;
        run.write(|txn: Txn| async move {
            for (_, event) in &found.events {
                tell_of(&txn, event).await?;
            }
            run.set_cursor(&found.next)?;
            Ok(Next::again_if(found.has_more))
        })
        .await
    }
}

async fn tell_of(txn: &Txn, event: &CloudEvent) -> store::Result<()> {
    let Resource { mut id, shop_id, draft } = serde_json::from_str(event.data.get())?;
    let (topic, roles) = match event.r#type.trim_start_matches(TYPE_PREFIX) {
        APPROVAL_REQUESTED => (Topic::Approval, &[Owner][..]),
        WEBHOOK_DISABLED => (Topic::WebhookDisabled, &[Owner][..]),
        NEARLY_OUT => (Topic::NearlyOut, &[Owner, Marketer][..]),
        _ => (Topic::RanOut, &[Owner, Marketer][..]),
    };
    if matches!(topic, Topic::NearlyOut | Topic::RanOut) {
        // An earlier version's coupons may be using up what it shares with the live one.
        id = templates::find(txn, id.into()).await?.map_or(id, |template| template.latest_version().0);
    }
    // Somebody must act on a draft, so the platform's owners are asked if its shop has no other.
    let issuers = [shop_id.as_deref()].into_iter().chain((topic == Topic::Approval).then_some(None));
    for issuer in issuers {
        let mut readers = people::with_roles(txn, issuer, roles).await?;
        readers.retain(|reader| draft.as_ref().is_none_or(|draft| draft.written_by != reader.id.0));
        for reader in &readers {
            letters::write(txn, reader, topic, id).await?;
        }
        if !readers.is_empty() {
            break;
        }
    }
    Ok(())
}
