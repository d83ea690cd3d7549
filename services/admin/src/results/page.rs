use actix_web::get;
use actix_web::web::{Data, Path, ServiceConfig};
use askama::Template;
use auth::ReportAccess;
use chrono::{DateTime, Utc};
use domain::id::TemplateId;
use domain::offers::template::MerchantTemplate;
use domain::offers::wording::for_merchants;
use domain::reporting::results::{Bound, Breakdown, Funnel, ResultRow, TemplateResults};
use service_kit::http::csv_export::Amounts;
use store::Database;

use crate::campaigns::{self, Campaign};
use crate::console::chart::Chart;
use crate::console::frame::{Frame, Html};
use crate::console::{downloads, numbers, times, wording};
use crate::results::{self, ResultsQuery};
use crate::template_lookup;

/// The file has the rest.
const MAX_ROWS_SHOWN: usize = 400;

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "results/page.html")]
struct ResultsPage<'a> {
    frame: &'a Frame,
    shown: MerchantTemplate,
    results: Option<TemplateResults>,
    chart: Option<Chart>,
    campaign: Option<Campaign>,
    uplift: Option<domain::reporting::uplift::Uplift>,
}

impl ResultsPage<'_> {
    fn name_of(&self, row: &ResultRow, by: &Breakdown) -> String {
        let group = row.batch_id.map(|id| format!("Single-use codes, batch {:06x}", id.as_u128() & 0xff_ffff));
        let group = group.or(row.personal.map(|_| "Personal codes".to_owned()));
        let name = row.date.as_ref().map(times::show_date).or(row.shop_id.clone()).or(row.code.clone()).or(group);
        name.unwrap_or_else(|| if *by == Breakdown::Shop { "The platform's own lines" } else { "No code" }.to_owned())
    }

    /// Days are shown newest first.
    fn rows(&self) -> Vec<&ResultRow> {
        let mut rows = Vec::from_iter(self.results.iter().flat_map(|results| &results.data));
        rows.sort_by_key(|row| std::cmp::Reverse(row.date));
        rows.truncate(MAX_ROWS_SHOWN);
        rows
    }

    fn runs_out(&self, time: &Option<DateTime<Utc>>) -> String {
        match time {
            Some(time) if *time <= self.frame.now => "Has run out".to_owned(),
            Some(time) => format!("Runs out about {}", self.frame.time(time)),
            None => "Lasts to the end".to_owned(),
        }
    }
}

/// Each with its number, and the largest of them. An automatic offer may have orders with no coupons.
fn steps(&Funnel { viewers, claims, orders }: &Funnel) -> Vec<(&'static str, i64, i64)> {
    let widest = viewers.max(claims).max(orders).max(1);
    let coupons = (claims > 0 || orders == 0).then_some(("Coupons claimed or given", claims, widest));
    [Some(("Viewers", viewers, widest)), coupons, Some(("Orders", orders, widest))].into_iter().flatten().collect()
}

#[get("/templates/{id}/results")]
async fn show(caller: ReportAccess, mut frame: Frame, db: Data<Database>, id: Path<TemplateId>) -> Html {
    let (template, form) = (template_lookup::find_own(&**db, &caller, *id).await?, &mut frame.form);
    let day = |value: &str| Bound::try_from(times::read_date(value)?.to_string());
    let query = ResultsQuery {
        from: form.optional("first_day", day),
        to: form.optional("last_day", day),
        time_zone: frame.zone,
        by: form.value("by").parse().unwrap_or_default(),
    };
    let results = match form.is_valid() {
        true => form.accept(results::read(&db, &caller, *id, query).await, &[("to", "last_day")]),
        false => None,
    };
    match results {
        Some(results) if form.has("download") => {
            let period = downloads::period(&frame);
            let name = downloads::file_name(&["results", &template.terms.name, "by", results.by.as_ref(), &period]);
            results::csv::stream(results, Amounts::Decimal, &name).await
        }
        results => {
            let campaign = campaigns::to_show(&db, &caller, &template).await?;
            let uplift = store::reporting::uplift::of_template(&db, &template).await?;
            let (shown, chart) = (template.merchant_view(db.now()), results.as_ref().and_then(Chart::of_money));
            frame.render(ResultsPage { frame: &frame, shown, results, chart, campaign, uplift })
        }
    }
}
