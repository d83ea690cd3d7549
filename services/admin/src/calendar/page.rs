//! What runs when: a month, with a row for each template.

use std::ops::Range;

use actix_web::get;
use actix_web::web::{Data, ServiceConfig};
use askama::Template;
use auth::ShopAccess;
use chrono::{DateTime, Datelike, Months, NaiveDate, Utc};
use domain::offers::template::MerchantTemplate;
use domain::offers::wording::{for_merchants, phrases};
use domain::page::Page;
use domain::time_zone::TimeZone;
use service_kit::Problem;
use store::Database;

use crate::calendar;
use crate::console::form::text;
use crate::console::frame::{Frame, Html};
use crate::console::{times, usability, wording};

pub fn routes(config: &mut ServiceConfig) {
    config.service(show);
}

#[derive(Template)]
#[template(path = "calendar/page.html")]
struct CalendarPage<'a> {
    frame: &'a Frame,
    first: NaiveDate,
    days: Vec<CalendarDay>,
    /// The day that was clicked, to which the list is narrowed.
    chosen: Option<NaiveDate>,
    templates: Page<MerchantTemplate>,
}

struct CalendarDay {
    date: NaiveDate,
    period: Range<DateTime<Utc>>,
}

impl CalendarDay {
    fn new(date: NaiveDate, zone: TimeZone) -> Option<Self> {
        let start = |date| times::start_of(date, zone).ok().map(|time| time.get());
        Some(Self { date, period: start(date)?..start(date.succ_opt()?)? })
    }

    fn class(&self, now: DateTime<Utc>) -> &'static str {
        match self.date.weekday().num_days_from_monday() {
            _ if self.period.contains(&now) => "today",
            5.. => "weekend",
            _ => "",
        }
    }
}

impl CalendarPage<'_> {
    fn link_to(&self, first: Option<NaiveDate>) -> String {
        let month = first.map(|first| first.format("%Y-%m").to_string()).unwrap_or_default();
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!(
            "?{}",
            query.append_pair("month", &month).append_pair("shop_id", self.frame.form.value("shop_id")).finish()
        )
    }

    fn title_when_empty(&self) -> &'static str {
        if self.chosen.is_some() { "Nothing runs on this day" } else { "Nothing runs in this month" }
    }

    fn earlier(&self) -> String {
        self.link_to(self.first.checked_sub_months(Months::new(1)))
    }

    fn later(&self) -> String {
        self.link_to(self.first.checked_add_months(Months::new(1)))
    }
}

#[get("/calendar")]
async fn show(caller: ShopAccess, mut frame: Frame, db: Data<Database>) -> Html {
    let today = frame.zone.local(db.now()).date_naive();
    let month = times::read_date(&format!("{}-01", frame.form.value("month"))).ok();
    let first = month.or(today.with_day(1)).unwrap_or(today);
    let dates = first.iter_days().take(first.num_days_in_month().into());
    let days: Vec<CalendarDay> = dates.filter_map(|date| CalendarDay::new(date, frame.zone)).collect();
    let chosen = days.iter().find(|day| frame.form.id("day") == Some(day.date.day()));
    let (first_day, last_day) = (chosen.or(days.first()), chosen.or(days.last()));
    let running = first_day.zip(last_day).map(|(first, last)| first.period.start..last.period.end);
    let running = running.ok_or_else(|| Problem::not_found("page"))?;
    let shop_id: Option<String> = frame.form.optional("shop_id", text::<domain::input::ExternalId>).map(String::from);
    let templates = calendar::running_in(&db, &caller, running, shop_id.as_deref(), frame.form.id("cursor")).await?;
    frame.render(CalendarPage { frame: &frame, first, chosen: chosen.map(|day| day.date), days, templates })
}
