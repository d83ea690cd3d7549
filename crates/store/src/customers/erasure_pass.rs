//! The pass through the files, the log and the records, which the erasures that are waiting share.

use std::collections::BTreeMap;

use domain::id::ErasureId;
use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator};
use uuid::Uuid;

use super::erasure::{JOB_FOR_ONE, Unfinished, unfinished};
use super::rewriting::{Owner, Place, Rewriter};
use crate::events::tables::{event_log, webhook_attempt};
use crate::files::tables::{code_import, code_import_chunk, distribution, distribution_chunk, distribution_report};
use crate::identity::tables::audit_record;
use crate::platform::jobs::{self, AT_ONCE};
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
    Finishing,
}

pub enum Step {
    NobodyWaits,
    Unfinished(Pass),
    /// Others may have begun to wait meanwhile.
    Ended,
}

/// Goes on with a pass, or begins one. It is the shared pass, unless an erasure is given that has a job of its own.
pub async fn step(db: &Database, alone: Option<ErasureId>, so_far: Option<Pass>) -> Result<Step> {
    let mut erasures = unfinished(db, alone).await?;
    if erasures.is_empty() {
        return Ok(Step::NobodyWaits);
    }
    let mut pass = so_far.unwrap_or_else(|| Pass::of(&erasures));
    // One who has gained an id by a merge is left to the next pass, which looks for that id from the start.
    erasures.retain(|it| pass.members.get(&it.id).is_some_and(|ids| it.replacements.len() <= *ids));
    let mut eraser = Eraser::new(db, erasures)?;
    for _ in 0..PAGES_PER_STEP {
        if eraser.erasures.is_empty() {
            return Ok(Step::Ended);
        }
        let next_stage = Stage::iter().skip_while(|stage| *stage != pass.stage).nth(1);
        let outcome = match pass.stage {
            // Nothing is shared in these, so even a timeout is one customer's own.
            Stage::CouponsAndOrders | Stage::Finishing if alone.is_none() => {
                eraser.do_page_for_each(&pass).await.map(|_| None)
            }
            _ => eraser.do_page(&pass).await,
        };
        match (outcome, next_stage) {
            (Ok(Some(place)), _) => pass.place = place,
            (Ok(None), Some(stage)) => (pass.stage, pass.place) = (stage, Place::default()),
            (Ok(None), None) => return Ok(Step::Ended),
            (Err(error), _) if alone.is_some() || error.is_outage() => return Err(error),
            (Err(error), _) => {
                if eraser.do_page_for_each(&pass).await? == 0 {
                    return Err(error);
                }
            }
        }
    }
    Ok(Step::Unfinished(pass))
}

impl Pass {
    fn of(erasures: &[Unfinished]) -> Self {
        let members = erasures.iter().map(|erasure| (erasure.id, erasure.replacements.len())).collect();
        Self { members, stage: Stage::DistributionChunks, place: Place::default() }
    }
}

struct Eraser<'a> {
    db: &'a Database,
    erasures: Vec<Unfinished>,
    rewriter: Rewriter<'a>,
}

impl<'a> Eraser<'a> {
    fn new(db: &'a Database, erasures: Vec<Unfinished>) -> Result<Self> {
        let rewriter = Rewriter::new(db, erasures.iter().flat_map(|erasure| erasure.replacements.clone()).collect())?;
        Ok(Self { db, erasures, rewriter })
    }

    /// Gives how many have failed. Each of those leaves for a job of its own, where it holds up no other and its failures are counted.
    async fn do_page_for_each(&mut self, pass: &Pass) -> Result<usize> {
        let (db, before, mut sound) = (self.db, self.erasures.len(), Vec::new());
        for erasure in std::mem::take(&mut self.erasures) {
            let (id, alone) = (erasure.id, Self::new(db, vec![erasure])?);
            match alone.do_page(pass).await {
                Ok(_) => sound.extend(alone.erasures),
                Err(error) => {
                    tracing::warn!(erasure_id = %id, cause = %error, "an erasure failed, and goes on alone");
                    db.write(|txn: Txn| async move { jobs::enqueue(&txn, JOB_FOR_ONE, id, None, AT_ONCE).await })
                        .await?;
                }
            }
        }
        *self = Self::new(db, sound)?;
        Ok(before - self.erasures.len())
    }

    /// Gives the place of the stage's next page, if there may be one.
    async fn do_page(&self, pass: &Pass) -> Result<Option<Place>> {
        let (rewriter, from) = (&self.rewriter, pass.place.clone());
        match pass.stage {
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
                rewriter.in_documents::<distribution::Entity>(&[distribution::Column::Details], from).await
            }
            Stage::ImportChunks => {
                use code_import_chunk::{Column, Entity};
                rewriter.in_parts_of_files::<Entity>(Column::Content, from, |it| Owner::Import(it.import_id)).await
            }
            Stage::Imports => rewriter.in_documents::<code_import::Entity>(&[code_import::Column::Details], from).await,
            Stage::CouponsAndOrders => {
                for it in &self.erasures {
                    self.db.write(|txn: Txn| async move { it.take_coupons_and_orders(&txn).await }).await?;
                }
                Ok(None)
            }
            Stage::Outbox => rewriter.in_documents::<outbox::Entity>(&[outbox::Column::Payload], from).await,
            Stage::EventLog => {
                use event_log::{Column, Entity};
                rewriter.in_documents::<Entity>(&[Column::Payload, Column::PackedPayload], from).await
            }
            Stage::StoredReplies => {
                rewriter.in_documents::<idempotency_record::Entity>(&[idempotency_record::Column::Body], from).await
            }
            Stage::AuditTrail => {
                rewriter.in_documents::<audit_record::Entity>(&[audit_record::Column::Details], from).await
            }
            // A receiver may have repeated the id in its reply.
            Stage::WebhookReplies => {
                rewriter.blank_texts::<webhook_attempt::Entity>(webhook_attempt::Column::Reply, from).await
            }
            Stage::Finishing => {
                for it in &self.erasures {
                    self.db.write(|txn: Txn| async move { it.finish(&txn).await }).await?;
                }
                Ok(None)
            }
        }
    }
}
