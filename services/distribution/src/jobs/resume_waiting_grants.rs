//! Serves the grants whose template has been resumed, or has ended, in the order in which they came.

use domain::id::TemplateId;
use domain::offers::template::TemplateStatus;
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::files::grants;
use store::offers::issuing::Issuer;

use crate::grants::grant_unless_paused;

const GRANTS_PER_STEP: u64 = 2000;

pub struct ResumeWaitingGrants;

#[async_trait::async_trait]
impl Job for ResumeWaitingGrants {
    fn rules(&self) -> Rules {
        Rules::of(grants::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(|txn| resume(txn, run.subject())).await
    }
}

async fn resume(txn: Txn, template_id: TemplateId) -> store::Result<Next> {
    let mut issuer = Issuer::lock(&txn, template_id).await?;
    if issuer.status() == TemplateStatus::Paused {
        // Any change to the template brings this forward.
        return Ok(Next::At(issuer.template().terms.ends_at));
    }
    let waiting = grants::take_waiting(&txn, template_id, GRANTS_PER_STEP).await?;
    grant_unless_paused(&txn, &mut issuer, &waiting).await?;
    Ok(Next::again_if(waiting.len() as u64 == GRANTS_PER_STEP))
}
