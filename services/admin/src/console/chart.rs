//! Two figures for each day, as pairs of bars in a box of 100 by 100.

use chrono::{Days, NaiveDate};
use domain::reporting::results::TemplateResults;
use domain::reporting::stats::DayFigures;
use domain::time_zone::TimeZone;

use super::numbers::{count, money};
use super::times::show_date;

/// So that one day's bars are not as wide as the page.
const MIN_DAYS: u64 = 14;
/// Past this, a bar stands for several days.
const MAX_BARS: u64 = 60;

pub struct Chart {
    pub subject: Subject,
    pub periods: Vec<Period>,
    pub days_in_period: u64,
    pub bar_width: f64,
    /// The figure at the top of the box.
    pub top: i64,
    pub first_day: String,
    pub last_day: String,
}

pub struct Subject {
    pub title: &'static str,
    pub names: [&'static str; 2],
    pub zone: TimeZone,
    /// `None` for counts.
    currency: Option<String>,
}

pub struct Period {
    pub label: String,
    pub x: f64,
    pub figures: [i64; 2],
}

impl Chart {
    /// `None` if nothing has happened. `today` extends the chart of a template that is still running.
    pub fn of_coupons(days: &[DayFigures], zone: TimeZone, today: Option<NaiveDate>) -> Option<Self> {
        let dated =
            days.iter().filter_map(|day| Some((day.date.parse().ok()?, [day.figures.issued, day.figures.redeemed])));
        let subject = Subject { title: "Coupons", names: ["Issued", "Redeemed"], zone, currency: None };
        Self::new(subject, dated.collect(), today)
    }

    /// `None` unless the results are by day, and have one.
    pub fn of_money(results: &TemplateResults) -> Option<Self> {
        let dated =
            results.data.iter().filter_map(|row| Some((row.date?, [row.figures.revenue, row.figures.discount])));
        let (zone, currency) = (results.time_zone, Some(results.currency.clone()));
        Self::new(Subject { title: "Money", names: ["Revenue", "Discount"], zone, currency }, dated.collect(), None)
    }

    fn new(subject: Subject, dated: Vec<(NaiveDate, [i64; 2])>, today: Option<NaiveDate>) -> Option<Self> {
        let last = Some(dated.last()?.0).max(today)?;
        let first = dated.first()?.0.min(last - Days::new(MIN_DAYS - 1));
        let day_index = |date: NaiveDate| (date - first).num_days().unsigned_abs();
        let days_in_period = (day_index(last) + 1).div_ceil(MAX_BARS);
        let bars = day_index(last) / days_in_period + 1;
        let width = 100.0 / bars as f64;

        let empty = |number| Period {
            label: show_date(&(first + Days::new(number * days_in_period))),
            x: (number as f64 + 0.12) * width,
            figures: [0; 2],
        };
        let mut periods: Vec<_> = (0..bars).map(empty).collect();
        for (date, figures) in dated {
            let period = periods.get_mut((day_index(date) / days_in_period) as usize)?;
            period.figures = [0, 1].map(|index| period.figures[index].saturating_add(figures[index]));
        }
        let top = round_up(periods.iter().flat_map(|period| period.figures).max()?);
        let (first_day, last_day) = (show_date(&first), show_date(&last));
        Some(Self { subject, periods, days_in_period, bar_width: 0.38 * width, top, first_day, last_day })
    }

    /// Anything at all shows as a sliver. A day with more discount reversed than given has no bar.
    pub fn height(&self, figure: &i64) -> f64 {
        if *figure <= 0 { 0.0 } else { (100.0 * *figure as f64 / self.top as f64).max(0.8) }
    }

    pub fn show(&self, figure: &i64) -> String {
        self.subject.currency.as_ref().map_or_else(|| count(figure), |currency| money(figure, currency))
    }

    pub fn scale(&self) -> [String; 3] {
        [self.top, self.top / 2, 0].map(|figure| self.show(&figure))
    }
}

/// To a round figure whose half is whole.
fn round_up(figure: i64) -> i64 {
    let step = 2 * 10_i64.pow((figure / 2).max(1).ilog10());
    figure.max(1).saturating_add(step - 1) / step * step
}

#[cfg(test)]
mod tests {
    use domain::reporting::stats::Figures;

    use super::*;

    #[test]
    fn a_long_campaign_keeps_every_coupon_in_fewer_bars() {
        let day = |date: &str, issued| DayFigures {
            date: date.to_owned(),
            figures: Figures { issued, redeemed: 1, ..Figures::default() },
        };
        let days = [day("2030-01-01", 700), day("2030-01-02", 30), day("2030-12-31", 5)];

        let chart = Chart::of_coupons(&days, TimeZone::UTC, "2031-01-10".parse().ok()).unwrap();

        let issued: Vec<_> =
            chart.periods.iter().map(|period| period.figures[0]).filter(|issued| *issued > 0).collect();
        assert_eq!((issued, chart.days_in_period, chart.periods.len(), chart.top), (vec![730, 5], 7, 54, 800));
        assert_eq!(chart.periods.iter().map(|period| period.figures[1]).sum::<i64>(), 3);
    }
}
