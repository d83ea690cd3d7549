//! Reading results. The time that it takes depends on the number of days or codes, and not on that of orders.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use chrono::NaiveDate;
use db::sql;
use domain::offers::template::Template;
use domain::reporting::results::{
    Breakdown, CodeGroup, Funnel, Pace, Part, Period, ResultFigures, ResultRow, Series, Slot, Sums, TemplateResults,
};
use domain::time_zone::TimeZone;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, ExprTrait, QueryFilter, QuerySelect};
use uuid::Uuid;

use super::figures::{self, Stretch};
use super::roll_up::Freshness;
use super::series::{CODE, SHOP, WHOLE, owner_of, part_of, row_of};
use super::tables::series;
use crate::discovery::viewers;
use crate::offers::codes;
use crate::offers::tables::{code, template_slot};
use crate::{Database, Reader, Result, ShopScope, Txn};

const MAX_ROWS: usize = 10_000;
const BEST_CODES: usize = 5;

pub struct Request<'a> {
    pub template: &'a Template,
    /// For a shop that reads its part of a platform template. It cannot be given the codes.
    pub only_shop: Option<&'a str>,
    pub period: Period,
    pub by: Breakdown,
}

fn series_id(template: &Template, part: Part) -> Uuid {
    row_of(&Series { template_id: Some(template.id), currency: template.terms.currency.clone(), part }).id
}

pub async fn of_template(db: &Database, request: &Request<'_>, freshness: Freshness) -> Result<TemplateResults> {
    db.at_one_moment(async |txn| read(txn, request, freshness).await).await
}

async fn read(txn: &Txn, request: &Request<'_>, freshness: Freshness) -> Result<TemplateResults> {
    let Request { template, only_shop, ref period, by } = *request;
    let id = series_id(template, only_shop.map_or(Part::Whole, |shop_id| Part::Shop(Some(shop_id.to_owned()))));
    let totals = figures::with_customers(txn, &[(id, period.slots.clone())]).await?.pop();
    let totals = totals.unwrap_or(ResultFigures::new(Sums::default(), 0));
    let mut data = match (by, only_shop.or(template.terms.shop_id.as_deref())) {
        (Breakdown::Day, _) => by_day(txn, id, period).await?,
        (Breakdown::Code, _) if only_shop.is_some() => Vec::new(),
        (Breakdown::Code, _) => ranked(txn, request, CODE, MAX_ROWS + 1).await?,
        (Breakdown::Shop, None) => ranked(txn, request, SHOP, MAX_ROWS + 1).await?,
        (Breakdown::Shop, Some(shop_id)) => {
            vec![ResultRow { shop_id: Some(shop_id.to_owned()), ..ResultRow::unnamed(totals) }]
        }
    };
    let has_more = by != Breakdown::Day && data.len() > MAX_ROWS;
    data.truncate(data.len() - usize::from(has_more));
    data.retain(|row| row.figures != ResultFigures::new(Sums::default(), 0));

    let (mut best_codes, mut outlook) = (Vec::new(), None);
    if only_shop.is_none() {
        let codes = ranked(txn, request, CODE, BEST_CODES + 1).await?.into_iter();
        best_codes.extend(codes.filter(|row| row.is_of_codes() && row.figures.orders > 0).take(BEST_CODES));
        outlook = Some(funnel_and_pace(txn, template).await?);
    }
    let (funnel, pace) = outlook.unzip();
    Ok(TemplateResults {
        template_id: template.id,
        currency: template.terms.currency.clone(),
        time_zone: period.zone,
        by,
        as_of: freshness.as_of,
        is_up_to_date: freshness.is_up_to_date,
        totals,
        data,
        has_more,
        best_codes,
        funnel,
        pace,
    })
}

async fn by_day(txn: &Txn, id: Uuid, period: &Period) -> Result<Vec<ResultRow>> {
    let (dates, stretches) = figures::days(txn, id, period).await?;
    let days = dates.into_iter().zip(figures::with_customers(txn, &stretches).await?);
    Ok(days.map(|(date, figures)| ResultRow { date: Some(date), ..ResultRow::unnamed(figures) }).collect())
}

async fn ranked(txn: &Txn, request: &Request<'_>, kind: &str, limit: usize) -> Result<Vec<ResultRow>> {
    let (template_id, slots) = (request.template.id.0, &request.period.slots);
    let values = [template_id.into(), kind.into(), slots.start.0.into(), slots.end.0.into(), (limit as i64).into()];
    let ranked = sql::statement(txn, include_str!("ranked_series.sql"), values);
    let all = series::Entity::find().from_raw_sql(ranked).all(txn).await?;
    let stretches: Vec<Stretch> = all.iter().map(|series| (series.id, slots.clone())).collect();
    let parts: Vec<Part> = all.iter().map(part_of).collect();
    let code_ids =
        parts.iter().filter_map(|part| if let Part::Code(CodeGroup::Shared(id)) = part { Some(id.0) } else { None });
    let mut texts = HashMap::new();
    if let Some(ids) = sql::nonempty(code_ids) {
        let rows = code::Entity::find().filter(sql::any_of(txn, code::Column::Id, ids)).all(txn).await?;
        texts.extend(rows.into_iter().map(codes::from_row).map(|code| (code.id, code.code)));
    }
    let named = |(part, figures)| {
        let row = ResultRow::unnamed(figures);
        match part {
            Part::Shop(shop_id) => ResultRow { shop_id, ..row },
            Part::Code(CodeGroup::Shared(id)) => ResultRow { code: texts.remove(&id), ..row },
            Part::Code(CodeGroup::Batch(id)) => ResultRow { batch_id: Some(id.0), ..row },
            Part::Code(CodeGroup::Personal) => ResultRow { personal: Some(true), ..row },
            Part::Code(CodeGroup::NoCode) | Part::Whole => row,
        }
    };
    Ok(parts.into_iter().zip(figures::with_customers(txn, &stretches).await?).map(named).collect())
}

async fn funnel_and_pace(txn: &Txn, template: &Template) -> Result<(Funnel, Pace)> {
    let (id, now) = (series_id(template, Part::Whole), txn.now());
    let measured_from = Pace::measured_from(now);
    let sums = figures::sums(txn, &[(id, Period::ALL_TIME.slots), (id, measured_from..Slot::NEVER)]).await?;
    let [in_all, lately] = sums.try_into().unwrap_or_default();
    let slots = template_slot::Entity::find().filter(template_slot::Column::TemplateId.eq(template.id.0)).select_only();
    let slots = slots.columns([template_slot::Column::Slot, template_slot::Column::Issued]);
    let slots: Vec<(i64, i64)> = slots.into_tuple().all(txn).await?;
    let issued_from = |first: Slot| slots.iter().filter(|(slot, _)| *slot >= first.0).map(|(_, issued)| issued).sum();
    let (claims, issued_lately) = (issued_from(Period::ALL_TIME.slots.start), issued_from(measured_from));
    let funnel = Funnel { viewers: viewers::counts(txn, template.id).await?.0, claims, orders: in_all.orders };
    Ok((funnel, Pace::of(template, issued_lately, lately.discount, now)))
}

/// For all time, in the order of the templates.
pub async fn sums_of(db: &Database, templates: &[&Template]) -> Result<Vec<Sums>> {
    let stretches = Vec::from_iter(templates.iter().map(|it| (series_id(it, Part::Whole), Period::ALL_TIME.slots)));
    db.at_one_moment(async |txn| figures::sums(txn, &stretches).await).await
}

/// Those on which something may have happened.
pub(crate) async fn days(sql: &impl Reader, template: &Template, zone: TimeZone) -> Result<Vec<(NaiveDate, Sums)>> {
    let period = Period { zone, ..Period::ALL_TIME };
    let (dates, stretches) = figures::days(sql, series_id(template, Part::Whole), &period).await?;
    Ok(dates.into_iter().zip(figures::sums(sql, &stretches).await?).collect())
}

/// The orders of one period that had a discount.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Overall {
    /// Its discount is the reader's own: for a shop, without what the platform paid.
    pub sums: Sums,
    /// What the platform paid for discounts on a shop's lines. It is 0 for the platform itself.
    pub paid_by_platform: i64,
}

/// For each currency, each period. A shop has its own lines of the orders.
pub async fn of_all_templates<const PERIODS: usize>(
    db: &Database,
    scope: ShopScope<'_>,
    periods: [Range<Slot>; PERIODS],
) -> Result<BTreeMap<String, [Overall; PERIODS]>> {
    let wanted = match scope.shop_id() {
        // Written out, so that the partial index matches. Only the platform's templates have a series for each shop.
        Some(id) => Expr::cust("kind = 'shop'").and(series::Column::Name.eq(id)),
        None => series::Column::TemplateId.eq(owner_of(None)).and(series::Column::Kind.eq(WHOLE)),
    };
    let read = async |txn: &Txn| {
        let all = series::Entity::find().filter(wanted.clone()).all(txn).await?;
        let stretches = Vec::from_iter(all.iter().flat_map(|series| periods.clone().map(|slots| (series.id, slots))));
        figures::sums(txn, &stretches).await.map(|sums| (sums, all))
    };
    let ((sums, all), mut currencies) = (db.at_one_moment(read).await?, BTreeMap::new());
    for (series, sums) in all.into_iter().zip(sums.as_chunks::<PERIODS>().0) {
        let periods = currencies.entry(series.currency).or_insert([Overall::default(); PERIODS]);
        for (overall, sums) in periods.iter_mut().zip(sums) {
            if series.template_id == owner_of(None) {
                overall.sums = overall.sums + *sums;
            } else {
                overall.sums.discount = overall.sums.discount.saturating_sub(sums.discount);
                overall.paid_by_platform = overall.paid_by_platform.saturating_add(sums.discount);
            }
        }
    }
    Ok(currencies)
}
