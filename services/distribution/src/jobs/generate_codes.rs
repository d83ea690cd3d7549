//! Generates a batch of single-use codes.

use domain::id::CodeBatchId;
use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::offers::codes::generate;
use store::offers::templates;

const CODES_PER_STEP: i64 = 5000;

pub struct GenerateCodes;

#[async_trait::async_trait]
impl Job for GenerateCodes {
    fn rules(&self) -> Rules {
        Rules::of(generate::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        run.write(|txn| generate_some(txn, run.subject())).await
    }
}

async fn generate_some(txn: Txn, id: CodeBatchId) -> store::Result<Next> {
    let Some(mut batch) = generate::lock(&txn, id).await? else { return Ok(Next::Done) };
    let template = templates::find(&txn, batch.template_id).await?.ok_or(store::Error::NotFound("template"))?;
    if templates::campaigns::has_dead_codes(&txn, &template).await? {
        return generate::cancel(&txn, id).await.map(|_| Next::Done);
    }
    let count = CODES_PER_STEP.min(batch.codes_missing());
    // This is a cryptographic generator, seeded by the operating system.
    let codes = (0..count).map(|_| batch.pattern.generate(|end| rand::random_range(..end))).collect();
    generate::add_codes(&txn, &mut batch, codes).await?;
    Ok(Next::again_if(batch.codes_missing() > 0))
}
