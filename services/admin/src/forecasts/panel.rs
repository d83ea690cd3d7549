//! The forecast on the form for a new template.

use std::time::Duration;

use auth::ShopAccess;
use chrono::TimeDelta;
use domain::id::ForecastId;
use domain::offers::depth::HALF;
use domain::offers::draft::TemplateDraft;
use domain::reporting::forecast::{Forecast, ForecastResult, ForecastStatus};
use service_kit::Problem;
use service_kit::http::idempotency::IdempotencyKey;
use store::Database;

use crate::console::frame::Frame;
use crate::console::numbers::percentage;
use crate::forecasts::{self, NewForecast, sample};

pub const DAYS: [&str; 4] = ["30", "7", "90", "365"];
const PAGE_WAIT: Duration = Duration::from_secs(4);
const PAUSE: Duration = Duration::from_millis(100);

pub async fn start(caller: &ShopAccess, frame: &mut Frame, db: &Database, template: TemplateDraft) -> Option<Forecast> {
    let days = DAYS.into_iter().find(|days| frame.form.is("forecast_days", days)).unwrap_or(DAYS[0]);
    let (now, time_zone) = (db.now(), Some(frame.zone));
    let from = (now - TimeDelta::days(days.parse().ok()?)).try_into().ok()?;
    let request =
        NewForecast { template_id: None, template: Some(template), from, to: now.try_into().ok()?, time_zone };
    let started = async {
        let id = forecasts::create(db, caller, &IdempotencyKey::default(), &request).await?.into_value()?.id;
        Ok::<_, Problem>(wait_for(caller, db, id).await?)
    };
    frame.form.accept(started.await, &[("shop_not_found", "shop_id")])
}

/// Gives it as it stands once the wait is over, finished or not.
pub async fn wait_for(caller: &ShopAccess, db: &Database, id: ForecastId) -> store::Result<Forecast> {
    let deadline = tokio::time::Instant::now() + PAGE_WAIT;
    loop {
        let forecast = forecasts::find(db, caller, id).await?;
        if forecast.status != ForecastStatus::Running || tokio::time::Instant::now() >= deadline {
            return Ok(forecast);
        }
        tokio::time::sleep(PAUSE).await;
    }
}

/// For a template that is about to be saved. It can do without, so a failure here does not stop it.
pub async fn warning_from_sample(caller: &ShopAccess, db: &Database, draft: &TemplateDraft) -> Option<String> {
    warning(&sample::replay(db, caller, draft).await?)
}

/// In whole percent, so that one more order seldom makes it a new warning, which would have to be confirmed again.
pub fn warning(result: &ForecastResult) -> Option<String> {
    let rounded = |basis_points: i64| percentage((basis_points + 50) / 100 * 100);
    let usual =
        result.usual_basis_points.map(|usual| format!(", where discounts have usually taken {}", rounded(usual)));
    let (cost, usual) = (rounded(result.cost_basis_points), usual.unwrap_or_default());
    let share = match result.line_basis_points.filter(|lines| *lines > result.cost_basis_points && *lines >= HALF) {
        Some(lines) => format!("{} off the lines that it discounted", rounded(lines)),
        None => format!("{cost} off their value{usual}"),
    };
    result.is_unusual.then(|| format!("On past orders, this would have taken {share}. Check the discount."))
}
