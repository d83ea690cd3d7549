//! Runs or schedules a stored file, whether it was just uploaded or has been through a dry run.

use domain::files::distribution::{DistributionRecord, FollowUp, SameList};
use store::Txn;
use store::files::distributions::overlap;
use store::offers::templates;

/// With `repeat`, the whole list is granted, whatever became of it before.
pub async fn launch(txn: &Txn, record: &mut DistributionRecord, repeat: bool) -> store::Result<FollowUp> {
    // Under the template's lock, the second of two uploads of one list sees the first.
    let template = templates::lock(txn, record.template_id).await?;
    let same_list = if repeat { SameList::default() } else { overlap::same_list(txn, record).await? };
    Ok(record.launch(&template, &same_list, txn.now())?)
}
