//! One step of a distribution, which commits together with the asking for the next.

use catalog::Catalog;
use domain::files::distribution::DistributionStatus::{Failed, Revoking, Running};
use domain::files::distribution::{DistributionRecord, DistributionStep, FollowUp};
use domain::offers::template::TemplateStatus;
use store::Txn;
use store::files::distributions;

use super::{chunks, revoke};

pub enum Advance {
    /// With the step that follows, if any.
    Made(Option<DistributionStep>),
    /// The distribution has changed since the step was asked for.
    Void,
    /// The distribution has failed for good, for this reason.
    Failed(String),
}

/// A paused template makes its distributions wait, without a lock. If the cache cannot tell, the step itself is refused.
pub async fn waits_for_resume(catalog: &Catalog, record: &DistributionRecord) -> bool {
    if record.dry_run || record.status != Some(Running) {
        return false;
    }
    let template = catalog.find(record.template_id).await.ok().flatten();
    template.is_some_and(|template| template.value.status_at(catalog.now()) == TemplateStatus::Paused)
}

pub fn steps_taken() -> metrics::Counter {
    metrics::counter!("distribution_steps_total")
}

pub async fn take(txn: &Txn, step: DistributionStep) -> store::Result<Advance> {
    let mut record = distributions::lock(txn, step.distribution_id).await?;
    let follow_up = match record.status {
        _ if record.version != step.version => return Ok(Advance::Void),
        Some(Running) if let Some(from) = record.details.finishing_from => {
            chunks::serve_again(txn, &mut record, from).await?
        }
        Some(Running) => chunks::serve_next(txn, &mut record).await?,
        Some(Revoking) => revoke::revoke_some(txn, &mut record).await?,
        _ => return Ok(Advance::Void),
    };
    let has_next = matches!(follow_up, FollowUp::QueueStep);
    distributions::save(txn, &mut record, follow_up).await?;
    let made = Advance::Made(has_next.then_some(DistributionStep { version: record.version, ..step }));
    Ok(record.failure.filter(|_| record.status == Some(Failed)).map_or(made, Advance::Failed))
}
