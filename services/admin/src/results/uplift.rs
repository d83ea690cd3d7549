//! Whether an offer paid.

use actix_web::get;
use actix_web::web::{Data, Json, Path};
use auth::ReportAccess;
use domain::id::TemplateId;
use domain::reporting::uplift::{Doubt, Interval, SideFigures, Uplift};
use service_kit::Problem;
use store::Database;
use store::reporting::uplift;

use crate::console::numbers;
use crate::template_lookup;

/// Compares the customers who could have an offer with its control group.
#[service_kit::route(
    tag = "templates",
    params(("id" = Uuid, Path)),
    responses((status = 200, description = "What the offer caused.", body = Uplift)),
    refusals(template_not_found, no_control_group),
    example(id = "$YOUR_TESTED_TEMPLATE"),
)]
#[get("/templates/{id}/uplift")]
pub async fn get_uplift(
    caller: ReportAccess,
    db: Data<Database>,
    id: Path<TemplateId>,
) -> Result<Json<Uplift>, Problem> {
    let template = template_lookup::find_own(&**db, &caller, *id).await?;
    Ok(Json(uplift::of_template(&db, &template).await?.ok_or(store::Error::from(domain::Refusal::NoControlGroup))?))
}

pub fn sentence(uplift: &Uplift) -> String {
    let money = |amount: f64| numbers::money(&(amount.abs().round() as i64), &uplift.currency);
    let (Interval { low, high, .. }, cost) =
        (uplift.extra_revenue, format!("for {} of discounts", money(uplift.discount as f64)));
    match uplift.unclear_because {
        None if low > 0.0 => format!("This brought between {} and {} more revenue, {cost}.", money(low), money(high)),
        None => format!("This lost between {} and {} of revenue, {cost}.", money(high), money(low)),
        Some(Doubt::NoClearDifference) => {
            format!(
                "It is unclear whether this paid. It brought between {} less and {} more revenue, {cost}.",
                money(low),
                money(high)
            )
        }
        Some(Doubt::TooFewBuyers) => {
            "It is too early to say. Each side needs at least 100 customers who have bought.".to_owned()
        }
        Some(Doubt::TooUneven) => {
            "It is too early to say, because a few large customers make up most of the revenue.".to_owned()
        }
        Some(Doubt::WrongSplit) => {
            "The control group is not the share of the list that it should be, so these figures cannot be trusted."
                .to_owned()
        }
    }
}

/// Where zero, the interval's ends and the estimate are, in percent of a chart's width. `None` for one that cannot be trusted.
pub fn places(uplift: &Uplift) -> Option<[f64; 4]> {
    let Interval { estimate, low, high } = uplift.extra_revenue;
    let (from, to) = (low.min(0.0), high.max(0.0));
    let is_sound = matches!(uplift.unclear_because, None | Some(Doubt::NoClearDifference)) && from < to;
    is_sound.then(|| [0.0, low, high, estimate].map(|it| (10.0 + 80.0 * (it - from) / (to - from)).round()))
}

pub fn sides(uplift: &Uplift) -> [(&'static str, SideFigures); 2] {
    [("Could have the offer", uplift.treated), ("Control group", uplift.control)]
}
