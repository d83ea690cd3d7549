use actix_web::get;
use actix_web::web::{Data, Path};
use askama::Template;
use auth::{ReportAccess, ShopAccess};
use chrono::{DateTime, Utc};
use domain::files::distribution::{Distribution, DistributionStatus, ExpectedCounts};
use domain::id::DistributionId;
use domain::offers::template::TemplateStatus;
use domain::offers::wording::for_merchants;
use domain::page::Limit;
use store::Database;

use super::progress;
use crate::console::frame::{Frame, Html};
use crate::console::{numbers, times, wording};
use crate::distributions::{self, DistributionQuery, ReportedRow};
use crate::template_lookup;

const ROWS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "distributions/pages/detail.html")]
struct DetailPage<'a> {
    frame: &'a Frame,
    distribution: &'a Distribution,
    stage: &'a str,
    /// Whether the page refreshes itself, because what it says may stop being true at any moment.
    is_live: bool,
    is_startable: bool,
    is_revocable: bool,
    served: i64,
    /// `None` for a scheduled file that had no dry run.
    counts: Option<ExpectedCounts>,
    template: domain::offers::template::Template,
    template_has_ended: bool,
    first_reported: Vec<ReportedRow>,
}

impl DetailPage<'_> {
    /// Whether the same customers were sent the coupon before, all of them or some.
    fn has_same_list(&self) -> bool {
        self.distribution.warnings.iter().any(|warning| warning.distribution_id.is_some())
    }
}

#[get("/distributions/{id}")]
pub async fn show(caller: ReportAccess, mut frame: Frame, db: Data<Database>, id: Path<DistributionId>) -> Html {
    page(&caller, &mut frame, &db, *id).await
}

/// Its `send_at`, unless that has passed.
pub fn planned_time(distribution: &Distribution, now: DateTime<Utc>) -> Option<DateTime<Utc>> {
    distribution.send_at.filter(|time| *time > now)
}

pub async fn page(caller: &ShopAccess, frame: &mut Frame, db: &Database, id: DistributionId) -> Html {
    let record = distributions::find_own(db, caller, id).await?;
    let distribution = &distributions::view(db, &record).await?;
    let template = template_lookup::find_own(db, caller, record.template_id).await?;
    let was_typed = ["start", "reschedule"].contains(&frame.form.value("action"));
    if let Some(time) = planned_time(distribution, frame.now).filter(|_| !was_typed) {
        frame.form.set("send_at", times::for_field(time, frame.zone));
    }
    let Distribution { status, granted, skipped, rejected, .. } = *distribution;
    let is_in_progress = matches!(status, DistributionStatus::Running | DistributionStatus::Revoking);
    let is_scheduled = status == DistributionStatus::Scheduled;
    frame.render(DetailPage {
        frame,
        distribution,
        stage: progress::stage(distribution),
        is_live: is_in_progress || is_scheduled || distribution.still_held > 0,
        is_startable: record.is_startable(db.now()),
        is_revocable: is_revocable(caller, db, distribution).await?,
        served: record.rows_served(),
        counts: if is_scheduled { distribution.expected } else { Some(ExpectedCounts { granted, skipped, rejected }) },
        template_has_ended: template.status_at(db.now()) == TemplateStatus::Ended,
        template,
        first_reported: if is_in_progress {
            Vec::new()
        } else {
            distributions::first_reported(db, &record, ROWS_SHOWN).await?
        },
    })
}

/// One that granted nothing may still have the coupons that a revoked one left to it.
async fn is_revocable(caller: &ShopAccess, db: &Database, distribution: &Distribution) -> store::Result<bool> {
    use DistributionStatus::{Cancelled, Completed, Failed, Revoked};
    let is_over = !distribution.dry_run && matches!(distribution.status, Completed | Cancelled | Failed);
    if !is_over || distribution.granted > 0 || distribution.started_at.is_none() {
        return Ok(is_over && distribution.granted > 0);
    }
    let template_id = Some(distribution.template_id);
    let revoked = DistributionQuery { template_id, status: Some(Revoked), limit: Limit::default(), cursor: None };
    Ok(distributions::list(db, caller, revoked).await?.data.iter().any(|other| other.kept > 0))
}
