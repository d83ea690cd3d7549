//! The forms on a distribution's page.

use actix_web::post;
use actix_web::web::{Data, Path};
use auth::MarketerAccess;
use chrono::{DateTime, Utc};
use domain::Refusal;
use domain::files::distribution::{Distribution, DistributionStatus, DistributionWarning};
use domain::id::DistributionId;
use domain::input::Time;
use domain::time_zone::TimeZone;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use super::detail;
use crate::console::form::{Form, unknown_action};
use crate::console::frame::{Html, Submitted, redirect};
use crate::console::times;
use crate::distributions::{self, Command, RescheduleQuery, StartQuery};

const SENT_BEFORE: &str = "These customers have been sent this coupon before. Tick this to grant it again.";

#[post("/distributions/{id}")]
pub async fn act(
    caller: MarketerAccess,
    Submitted(mut frame): Submitted,
    db: Data<Database>,
    id: Path<DistributionId>,
) -> Html {
    let before = distributions::view(&db, &distributions::find_own(&db, &caller, *id).await?).await?;
    let (form, zone) = (&mut frame.form, frame.zone);
    let command = match form.value("action") {
        "start" => Command::Start(start_query(form, zone, &before, frame.now)),
        "reschedule" => {
            if !form.has("send_at") {
                form.fail("send_at", "Fill this in.");
            }
            Command::Reschedule(RescheduleQuery { send_at: time_to_come(form, zone, frame.now) })
        }
        "send_now" => Command::Reschedule(RescheduleQuery { send_at: None }),
        "finish" => Command::Finish,
        "cancel" => Command::Cancel,
        "revoke" => Command::Revoke,
        _ => return Err(unknown_action()),
    };
    if form.is_valid() {
        let outcome = distributions::control(&db, &caller, *id, &IdempotencyKey::default(), &command).await;
        if outcome.as_ref().is_err_and(|problem| problem.code() == Refusal::DuplicateDistribution.code()) {
            form.fail("repeat", SENT_BEFORE);
        } else if form.accept(outcome, &[("send_at", "send_at")]).is_some() {
            let after = distributions::find_own(&db, &caller, *id).await?;
            let is_too_late = matches!(command, Command::Cancel) && after.status == Some(DistributionStatus::Completed);
            return Ok(redirect(&format!("{}{}", frame.path(), if is_too_late { "?cancelled=late" } else { "" })));
        }
    }
    detail::page(&caller, &mut frame, &db, *id).await
}

fn start_query(form: &mut Form, zone: TimeZone, dry_run: &Distribution, now: DateTime<Utc>) -> StartQuery {
    // The API lets a list through after a day, for the sake of jobs. A person is asked at any age.
    let was_sent = dry_run.warnings.iter().any(|warning| warning.code == DistributionWarning::ALREADY_SENT);
    if was_sent && !form.has("repeat") {
        form.fail("repeat", SENT_BEFORE);
    }
    let send_at = match detail::planned_time(dry_run, now).filter(|_| dry_run.dry_run) {
        // The field has no seconds, so a time that was left alone is not read back from it.
        Some(planned) if form.is("send_at", &times::for_field(planned, zone)) => None,
        // Giving no time would keep the upload's, which has just been cleared.
        Some(_) if !form.has("send_at") => now.try_into().ok(),
        _ => time_to_come(form, zone, now),
    };
    StartQuery { send_at, repeat: form.has("repeat") }
}

fn time_to_come(form: &mut Form, zone: TimeZone, now: DateTime<Utc>) -> Option<Time> {
    let time = form.optional("send_at", |value| times::read(value, zone))?;
    // The API would start at once; here a time in the past is more likely a mistake.
    if time.get() <= now {
        form.fail("send_at", "This time has passed. Choose a later one, or grant the coupons now.");
    }
    Some(time)
}
