//! Grants that other systems ask for. Those that cannot be served yet wait in SQL, so that they hold up no partition.

use std::collections::{BTreeMap, HashSet};

use catalog::Catalog;
use domain::Refusal;
use domain::files::grant::Grant;
use domain::id::TemplateId;
use domain::offers::template::TemplateStatus;
use events::Failure;
use serde::Serialize;
use store::files::grants::{add_waiting, granted_ids};
use store::offers::issuing::Issuer;
use store::offers::templates;
use store::platform::outbox;
use store::{Database, Txn};

#[derive(Serialize)]
struct RefusedGrant<'a> {
    #[serde(flatten)]
    grant: &'a Grant,
    reason: Refusal,
    version: i64,
}

/// Gives the ids of the templates that do not exist. The catalog stops those before they reach SQL.
pub async fn grant_all(db: &Database, catalog: &Catalog, grants: Vec<Grant>) -> Result<HashSet<TemplateId>, Failure> {
    let mut by_template = BTreeMap::<TemplateId, Vec<Grant>>::new();
    grants.into_iter().for_each(|grant| by_template.entry(grant.template_id).or_default().push(grant));
    let ids: Vec<TemplateId> = by_template.keys().copied().collect();
    let known = catalog.templates_of(ids).await.map_err(Failure::temporary)?;
    let mut unknown = HashSet::new();
    for (template_id, grants) in &by_template {
        if known.find(*template_id).is_some() {
            serve_template(db, *template_id, grants).await.map_err(Failure::temporary)?;
        } else {
            unknown.insert(*template_id);
        }
    }
    Ok(unknown)
}

async fn serve_template(db: &Database, template_id: TemplateId, grants: &[Grant]) -> store::Result<()> {
    let serve =
        |txn| async move { grant_unless_paused(&txn, &mut Issuer::lock(&txn, template_id).await?, grants).await };
    match db.write(serve).await {
        // An operator may have to mend this. The waiting grants are tried again, and meanwhile other templates' go on.
        Err(error) if !error.is_outage() => {
            tracing::error!(%error, %template_id, "grants failed, and will wait to be tried again");
            db.write(|txn| async move {
                templates::lock(&txn, template_id).await?;
                add_waiting(&txn, &Vec::from_iter(grants)).await
            })
            .await
        }
        outcome => outcome,
    }
}

pub async fn grant_unless_paused(txn: &Txn, issuer: &mut Issuer<'_>, grants: &[Grant]) -> store::Result<()> {
    // This drops the grants that have a coupon already, and repeats within the list.
    let mut seen = granted_ids(txn, issuer.template().id, grants).await?;
    let new: Vec<&Grant> = grants.iter().filter(|grant| seen.insert(grant.id.to_string())).collect();
    if issuer.status() == TemplateStatus::Paused {
        return add_waiting(txn, &new).await;
    }
    let outcomes = issuer.issue_grants(&new).await?;
    let refused = new.into_iter().zip(outcomes).filter_map(|(grant, outcome)| {
        let reason = outcome.err()?;
        // The same refusal of the same grant is the same event, however often the message arrives.
        let identity = format!("{} {} {}", grant.template_id, reason.code(), grant.id);
        Some((identity, grant.id.to_string(), RefusedGrant { grant, reason, version: 1 }))
    });
    outbox::announce_each_once(txn, "grant.refused", issuer.template().terms.shop_id.as_deref(), refused.collect())
        .await
}
