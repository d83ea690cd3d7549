//! Reading the ledger. What has been served never changes: no entry appears behind a cursor or a `to`.

use std::time::Duration;

use actix_web::web::Data;
use actix_web::{HttpRequest, HttpResponse, get};
use auth::ShopAccess;
use chrono::{DateTime, SecondsFormat, Utc};
use domain::input::{ExternalId, Time};
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QueryOrder, QuerySelect, QueryTrait, Select};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::csv_export::{stream_csv, text_cell, wants_csv};
use domain::page::{Limit, Page};
use service_kit::http::query::Query;
use store::Database;
use store::ledger::{self, first_id_at};
use store::tables::ledger_entry::{Column, Entity, Model};
use utoipa::{IntoParams, ToSchema};
use uuid::Uuid;

/// A `to` this little ahead is the caller's "now" on another clock, and is waited for.
const CLOCK_TOLERANCE: Duration = Duration::from_secs(5);

const CSV_HEADER: [&str; 13] = [
    "id",
    "type",
    "occurred_at",
    "order_id",
    "redemption_id",
    "refund_id",
    "line_id",
    "shop_id",
    "template_id",
    "coupon_id",
    "funder",
    "currency",
    "amount",
];

#[derive(Serialize, ToSchema)]
struct LedgerEntry {
    id: Uuid,
    /// `confirmation` or `refund`.
    r#type: String,
    occurred_at: DateTime<Utc>,
    order_id: String,
    redemption_id: Uuid,
    refund_id: Option<String>,
    line_id: String,
    /// The line's shop, whoever funds the discount.
    shop_id: Option<String>,
    template_id: Uuid,
    coupon_id: Uuid,
    /// `shop` or `platform`.
    funder: String,
    currency: String,
    /// The discount given; negative when it is reversed.
    amount: i64,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct LedgerQuery {
    #[param(value_type = Option<DateTime<Utc>>)]
    pub from: Option<Time>,
    /// Exclusive, and not in the future: the same `to` always gives the same entries.
    #[param(value_type = Option<DateTime<Utc>>)]
    pub to: Option<Time>,
    #[param(value_type = Option<String>)]
    pub shop_id: Option<ExternalId>,
    pub template_id: Option<Uuid>,
    #[serde(default)]
    pub limit: Limit,
    /// Any entry's id will do, so the last one seen continues the list later.
    pub cursor: Option<Uuid>,
}

/// Lists the ledger, oldest first. With `Accept: text/csv` it streams all that match. A shop sees every entry on its lines.
#[utoipa::path(tag = "ledger", params(LedgerQuery), responses(
    (status = 200, description = "A page, or the file.", content((Page<LedgerEntry> = "application/json"), (String = "text/csv"))),
))]
#[get("/ledger")]
pub async fn list_ledger(
    caller: ShopAccess,
    db: Data<Database>,
    request: HttpRequest,
    query: Query<LedgerQuery>,
) -> Result<HttpResponse, Problem> {
    let query = query.0;
    if wants_csv(&request) {
        return export(&db, &caller, &query).await;
    }
    let entries = matching(&db, &caller, &query).await?;
    Ok(HttpResponse::Ok().json(oldest_first(&db, entries, query.cursor, query.limit).await?.map(view)))
}

pub async fn export(db: &Database, caller: &ShopAccess, query: &LedgerQuery) -> Result<HttpResponse, Problem> {
    let (entries, db) = (matching(db, caller, query).await?, db.clone());
    let pages = async move |cursor| {
        Ok(oldest_first(&db, entries.clone(), cursor, Limit::EXPORT).await?.for_export(|row| row.id, csv_row))
    };
    stream_csv("ledger.csv", CSV_HEADER, query.cursor, pages).await
}

async fn matching(db: &Database, caller: &ShopAccess, query: &LedgerQuery) -> Result<Select<Entity>, Problem> {
    Ok(caller
        .own(Entity::find(), Column::ShopId)
        .filter(Column::Id.lt(first_id_at(complete_until(db, query.to).await?)))
        .apply_if(query.from, |select, from| select.filter(Column::Id.gte(first_id_at(from.get()))))
        .apply_if(query.shop_id.as_ref(), |select, id| select.filter(Column::ShopId.eq(id.as_str())))
        .apply_if(query.template_id, |select, id| select.filter(Column::TemplateId.eq(id))))
}

/// The time to serve up to: `to`, or else now. Nothing will ever be added before it.
async fn complete_until(db: &Database, to: Option<Time>) -> Result<DateTime<Utc>, Problem> {
    let in_the_future =
        || Problem::invalid("to", "is in the future, so entries could still appear before it; leave it out for now");
    let mut sealed = ledger::seal(db).await?;
    let Some(to) = to.map(Time::get) else { return Ok(sealed) };
    if let Ok(ahead) = (to - sealed).to_std() {
        if ahead > CLOCK_TOLERANCE {
            return Err(in_the_future());
        }
        tokio::time::sleep(ahead).await;
        sealed = ledger::seal(db).await?;
    }
    if to <= sealed { Ok(to) } else { Err(in_the_future()) }
}

async fn oldest_first(
    db: &Database,
    entries: Select<Entity>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> store::Result<Page<Model>> {
    let entries = entries.apply_if(cursor, |select, cursor| select.filter(Column::Id.gt(cursor)));
    Ok(Page::new(entries.order_by_asc(Column::Id).limit(limit.rows_to_fetch()).all(db).await?, limit, |row| row.id))
}

fn view(row: Model) -> LedgerEntry {
    LedgerEntry {
        id: row.id,
        r#type: row.kind,
        occurred_at: row.occurred_at,
        order_id: row.order_id,
        redemption_id: row.redemption_id,
        refund_id: row.refund_id,
        line_id: row.line_id,
        shop_id: row.shop_id,
        template_id: row.template_id,
        coupon_id: row.coupon_id,
        funder: row.funder,
        currency: row.currency,
        amount: row.amount,
    }
}

fn csv_row(row: Model) -> [String; 13] {
    [
        row.id.to_string(),
        row.kind,
        row.occurred_at.to_rfc3339_opts(SecondsFormat::Micros, true),
        text_cell(&row.order_id),
        row.redemption_id.to_string(),
        text_cell(&row.refund_id.unwrap_or_default()),
        text_cell(&row.line_id),
        text_cell(&row.shop_id.unwrap_or_default()),
        row.template_id.to_string(),
        row.coupon_id.to_string(),
        row.funder,
        row.currency,
        row.amount.to_string(),
    ]
}
