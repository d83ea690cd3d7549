//! Runs or schedules a stored file, whether it was just uploaded or has been through a dry run.

use domain::distribution::{DistributionRecord, FollowUp};
use store::{Txn, distributions, templates};

pub async fn launch(txn: &Txn, record: &mut DistributionRecord, repeat: bool) -> store::Result<FollowUp> {
    // Under the template's lock, the second of two uploads of one file sees the first.
    let template = templates::lock(txn, record.template_id).await?;
    // A dry run grants nothing, so it does no harm to run it on a file that was sent before.
    let is_duplicate =
        !repeat && !record.dry_run && distributions::exists_for_file(txn, template.id, &record.file_hash).await?;
    Ok(record.launch(&template, is_duplicate, store::now())?)
}
