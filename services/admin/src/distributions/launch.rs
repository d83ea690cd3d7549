//! Sets a stored file going, whether it was just uploaded or has been through a dry run.

use domain::distribution::DistributionStatus;
use domain::template::TemplateStatus;
use domain::{Invalid, Refusal};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};
use store::tables::distribution::{Column, Entity, Model};
use store::{Txn, distributions, templates};

pub async fn launch(txn: &Txn, row: &mut Model, repeat: bool) -> store::Result<()> {
    // The template's lock makes two uploads of one file take turns.
    let (template, now) = (templates::lock(txn, row.template_id).await?, store::now());
    if template.status_at(now) == TemplateStatus::Ended {
        return Err(Refusal::TemplateEnded.into());
    }
    if row.send_at >= Some(template.terms.ends_at) {
        return Err(Invalid::new("send_at", "is not before the template's end").into());
    }
    // A dry run grants nothing, so it does no harm to run it on a file that was sent before.
    if !repeat && !row.dry_run && has_had_the_file(txn, row).await? {
        return Err(Refusal::DuplicateDistribution.into());
    }
    match row.send_at.filter(|send_at| *send_at > now && !row.dry_run) {
        Some(send_at) => {
            row.set_status(DistributionStatus::Scheduled);
            row.due_at = Some(send_at);
            distributions::save(txn, row).await
        }
        None => distributions::run(txn, row).await,
    }
}

async fn has_had_the_file(txn: &Txn, row: &Model) -> store::Result<bool> {
    use DistributionStatus::{Completed, Revoking, Running, Scheduled};
    // One that is being revoked counts, since its coupons would keep the new rows from being granted.
    let standing = [Scheduled, Running, Completed, Revoking];
    let same_file = Entity::find()
        .filter(Column::TemplateId.eq(row.template_id))
        .filter(Column::FileHash.eq(row.file_hash.clone()))
        .filter(Column::DryRun.eq(false))
        .filter(Column::Status.is_in(standing.iter().map(AsRef::<str>::as_ref)));
    Ok(same_file.one(txn).await?.is_some())
}
