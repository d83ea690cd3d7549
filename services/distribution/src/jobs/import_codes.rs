//! Imports a file of codes, or deletes the rows of one that is not wanted any more.

use jobs::{Committed, Job, Next, Rules, Run};
use store::Txn;
use store::files::imports;

pub struct ImportCodes;

#[async_trait::async_trait]
impl Job for ImportCodes {
    fn rules(&self) -> Rules {
        Rules::of(imports::JOB)
    }

    async fn step(&self, run: &Run) -> anyhow::Result<Committed> {
        let import = |txn: Txn| async move {
            let due_at = imports::advance(&txn, run.subject()).await?;
            Ok(if due_at.is_some_and(|due_at| due_at <= txn.now()) { Next::Again } else { Next::at_or_done(due_at) })
        };
        run.write(import).await
    }
}
