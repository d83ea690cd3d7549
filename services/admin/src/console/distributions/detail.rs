use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use auth::ShopAccess;
use domain::Refusal;
use domain::distribution::{Distribution, DistributionStatus};
use domain::id::DistributionId;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use crate::console::form::unknown_action;
use crate::console::frame::{Frame, Html, Submitted, redirect};
use crate::console::{numbers, times, wording};
use crate::distributions::{self, Command, ReportedRow, StartQuery};

const ROWS_SHOWN: usize = 10;

#[derive(Template)]
#[template(path = "distributions/detail.html")]
struct DetailPage<'a> {
    frame: &'a Frame,
    distribution: &'a Distribution,
    stage: &'a str,
    is_in_progress: bool,
    is_startable: bool,
    served: i64,
    template: domain::template::Template,
    first_reported: Vec<ReportedRow>,
}

#[get("/distributions/{id}")]
pub async fn show(caller: ShopAccess, frame: Frame, db: Data<Database>, id: Path<DistributionId>) -> Html {
    page(&caller, &frame, &db, *id).await
}

#[post("/distributions/{id}")]
pub async fn act(
    caller: ShopAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<DistributionId>,
) -> Html {
    let (form, zone) = (&mut frame.form, frame.zone);
    let command = match form.value("action") {
        "start" => {
            let send_at = form.optional("send_at", |value| times::read(value, zone));
            // The API would start at once; here a time in the past is more likely a mistake.
            if send_at.is_some_and(|time| time.get() <= store::now()) {
                form.fail("send_at", "This time has passed. Choose a later one, or clear it to start now.");
            }
            Command::Start(StartQuery { send_at, repeat: form.has("repeat") })
        }
        "cancel" => Command::Cancel,
        "revoke" => Command::Revoke,
        _ => return Err(unknown_action()),
    };
    if form.is_valid() {
        let outcome = distributions::control(&db, &caller, *id, &IdempotencyKey::default(), &command).await;
        if outcome.as_ref().is_err_and(|problem| problem.code() == Refusal::DuplicateDistribution.code()) {
            form.fail("repeat", "This template has had this file before. Tick this to grant it again.");
        } else if form.accept(outcome, &[("send_at", "send_at")]).is_some() {
            return Ok(redirect(frame.path()));
        }
    }
    page(&caller, &frame, &db, *id).await
}

async fn page(caller: &ShopAccess, frame: &Frame, db: &Database, id: DistributionId) -> Html {
    let record = distributions::find_own(db, caller, id).await?;
    let distribution = &store::distributions::view(&record)?;
    let is_in_progress = matches!(distribution.status, DistributionStatus::Running | DistributionStatus::Revoking);
    frame.render(DetailPage {
        frame,
        distribution,
        stage: super::stage(distribution),
        is_in_progress,
        is_startable: record.is_startable(store::now()),
        served: record.rows_served(),
        template: crate::templates::find_own(db, caller, record.template_id).await?,
        first_reported: if is_in_progress {
            Vec::new()
        } else {
            distributions::first_reported(db, &record, ROWS_SHOWN).await?
        },
    })
}
