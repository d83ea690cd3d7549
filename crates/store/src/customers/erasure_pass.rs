//! The pass through the files, the log and the records, which the erasures that are waiting share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator};
use uuid::Uuid;

use super::erasure::{Unfinished, unfinished};
use super::rewriting::{Owner, Place, Rewriter};
use crate::events::tables::{event_log, webhook_attempt};
use crate::files::tables::{code_import, code_import_chunk, distribution, distribution_chunk, distribution_report};
use crate::identity::tables::audit_record;
use crate::platform::tables::{idempotency_record, outbox};
use crate::{Database, Result, Txn};

/// No more than this is done again after a failure.
const PAGES_PER_STEP: usize = 20;

/// How far a pass has come. It names no customer, so it may be stored.
#[derive(Serialize, Deserialize)]
pub struct Pass {
    /// Each erasure, with the number of ids that its customer had at the start.
    members: BTreeMap<Uuid, usize>,
    stage: Stage,
    place: Place,
}

/// Files come first, since they turn into coupons. Coupons and orders come before what is written about them.
#[derive(Clone, Copy, PartialEq, EnumIter, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Stage {
    DistributionChunks,
    DistributionReports,
    Distributions,
    ImportChunks,
    Imports,
    CouponsAndOrders,
    Outbox,
    EventLog,
    StoredReplies,
    AuditTrail,
    WebhookReplies,
}

pub enum Step {
    NobodyWaits,
    Unfinished(Pass),
    /// Others may have begun to wait meanwhile.
    Ended,
}

/// Goes on with a pass, or begins one.
pub async fn step(db: &Database, so_far: Option<Pass>) -> Result<Step> {
    let mut erasures = unfinished(db).await?;
    let (waiting, mut pass) = (erasures.len(), so_far.unwrap_or_else(|| Pass::of(&erasures)));
    if waiting == 0 {
        return Ok(Step::NobodyWaits);
    }
    // One who has gained an id by a merge is left to the next pass, which looks for that id from the start.
    erasures.retain(|it| pass.members.get(&it.id).is_some_and(|ids| it.replacements.len() <= *ids));
    let mut rewriter = rewriter_for(db, &erasures)?;
    for _ in 0..PAGES_PER_STEP {
        if erasures.is_empty() {
            return Ok(Step::Ended);
        }
        if pass.stage == Stage::CouponsAndOrders {
            let taken = match take_coupons_and_orders(db, &erasures).await {
                // Those that fail must not keep the others from beginning.
                Err(_) if erasures.len() < waiting => return Ok(Step::Ended),
                taken => taken?,
            };
            pass.members.retain(|id, _| taken.contains(id));
            erasures.retain(|it| taken.contains(&it.id));
            rewriter = rewriter_for(db, &erasures)?;
        }
        let next_stage = Stage::iter().skip_while(|stage| *stage != pass.stage).nth(1);
        (pass.stage, pass.place) = match (rewrite_page(&rewriter, pass.stage, pass.place).await?, next_stage) {
            (Some(place), _) => (pass.stage, place),
            (None, Some(stage)) => (stage, Place::default()),
            (None, None) => return finish(db, &erasures).await.map(|()| Step::Ended),
        };
    }
    Ok(Step::Unfinished(pass))
}

impl Pass {
    fn of(erasures: &[Unfinished]) -> Self {
        let members = erasures.iter().map(|erasure| (erasure.id, erasure.replacements.len())).collect();
        Self { members, stage: Stage::DistributionChunks, place: Place::default() }
    }
}

fn rewriter_for<'a>(db: &'a Database, erasures: &[Unfinished]) -> Result<Rewriter<'a>> {
    Rewriter::new(db, erasures.iter().flat_map(|erasure| erasure.replacements.clone()).collect())
}

async fn rewrite_page(rewriter: &Rewriter<'_>, stage: Stage, from: Place) -> Result<Option<Place>> {
    match stage {
        Stage::DistributionChunks => {
            use distribution_chunk::{Column, Entity};
            rewriter
                .in_parts_of_files::<Entity>(Column::Content, from, |it| Owner::Distribution(it.distribution_id))
                .await
        }
        Stage::DistributionReports => {
            use distribution_report::{Column, Entity};
            rewriter
                .in_parts_of_files::<Entity>(Column::Content, from, |it| Owner::Distribution(it.distribution_id))
                .await
        }
        Stage::Distributions => {
            rewriter.in_documents::<distribution::Entity>(distribution::Column::Details, from).await
        }
        Stage::ImportChunks => {
            use code_import_chunk::{Column, Entity};
            rewriter.in_parts_of_files::<Entity>(Column::Content, from, |it| Owner::Import(it.import_id)).await
        }
        Stage::Imports => rewriter.in_documents::<code_import::Entity>(code_import::Column::Details, from).await,
        Stage::CouponsAndOrders => Ok(None),
        Stage::Outbox => rewriter.in_documents::<outbox::Entity>(outbox::Column::Payload, from).await,
        Stage::EventLog => rewriter.in_documents::<event_log::Entity>(event_log::Column::Payload, from).await,
        Stage::StoredReplies => {
            rewriter.in_documents::<idempotency_record::Entity>(idempotency_record::Column::Body, from).await
        }
        Stage::AuditTrail => rewriter.in_documents::<audit_record::Entity>(audit_record::Column::Details, from).await,
        // A receiver may have repeated the id in its reply.
        Stage::WebhookReplies => {
            rewriter.blank_texts::<webhook_attempt::Entity>(webhook_attempt::Column::Reply, from).await
        }
    }
}

/// Gives the erasures for which it succeeded, or an error if there are none. One that fails holds up none of the others.
async fn take_coupons_and_orders(db: &Database, erasures: &[Unfinished]) -> Result<Vec<Uuid>> {
    let (mut taken, mut failure) = (Vec::new(), None);
    for erasure in erasures {
        match db.write(|txn: Txn| async move { erasure.take_coupons_and_orders(&txn).await }).await {
            Ok(()) => taken.push(erasure.id),
            Err(error) => failure = Some(error),
        }
    }
    failure.filter(|_| taken.is_empty()).map_or(Ok(taken), Err)
}

async fn finish(db: &Database, erasures: &[Unfinished]) -> Result<()> {
    for erasure in erasures {
        db.write(|txn: Txn| async move { erasure.finish(&txn).await }).await?;
    }
    Ok(())
}
