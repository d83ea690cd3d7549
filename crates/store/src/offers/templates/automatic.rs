//! The automatic templates of shops and of the platform.

use chrono::{DateTime, Utc};
use db::sql;
use domain::Refusal;
use domain::id::TemplateId;
use domain::offers::book::{MAX_SKUS, MAX_TEMPLATES};
use domain::offers::template::Template;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QuerySelect, Select};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{of_issuer, unended_at};
use crate::offers::tables::template::{Column, Entity};
use crate::{Reader, Result, Txn, locks};

/// All that tells whether a copy of a template is up to date, and its counters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    pub id: TemplateId,
    pub version: i64,
    /// 0 for a template with no stock, so that its sales change nothing here.
    pub issued: i64,
    pub budget_used: i64,
}

impl Standing {
    pub fn of(template: &Template) -> Self {
        let Template { id, version, stock, issued, budget_used, .. } = *template;
        Self { id, version, issued: stock.map_or(0, |_| issued), budget_used }
    }
}

fn unended(at: DateTime<Utc>) -> Select<Entity> {
    // Written out, so that the partial index matches.
    Entity::find().filter(Expr::cust("automatic")).filter(unended_at(at))
}

/// Those that have not ended at that time, each with its issuer, newest first. `None` is the platform.
pub async fn standings_of(
    sql: &impl Reader,
    issuers: &[Option<&str>],
    at: DateTime<Utc>,
) -> Result<Vec<(Option<String>, Standing)>> {
    let shop_ids: Vec<String> = issuers.iter().flatten().map(|id| (*id).to_owned()).collect();
    let of_shops = Condition::any().add(sql::any_of(sql, Column::ShopId, shop_ids));
    let found = unended(at).filter(of_shops.add_option(issuers.contains(&None).then(|| of_issuer(None))));
    let rows = found.select_only().columns([Column::ShopId, Column::Id, Column::Version, Column::BudgetUsed]);
    let rows = rows.expr(Expr::cust("CASE WHEN stock IS NULL THEN 0 ELSE issued END"));
    let mut rows: Vec<(Option<String>, Uuid, i64, i64, i64)> = rows.into_tuple().all(sql).await?;
    rows.sort_unstable_by_key(|(_, id, ..)| std::cmp::Reverse(*id));
    let standing = |(shop_id, id, version, budget_used, issued)| {
        (shop_id, Standing { id: TemplateId(id), version, issued, budget_used })
    };
    Ok(rows.into_iter().map(standing).collect())
}

/// Refuses a template that is about to be created or revived, if its issuer's book has no room for it.
pub async fn check_room_for(txn: &Txn, template: &Template) -> Result<()> {
    if !template.terms.automatic {
        return Ok(());
    }
    let shop_id = template.terms.shop_id.as_deref();
    sql::lock(txn, locks::AUTOMATIC_TEMPLATES, shop_id.unwrap_or_default().as_bytes()).await?;
    let others = unended(txn.now()).filter(of_issuer(shop_id)).filter(Column::Id.ne(template.id.0)).select_only();
    let sums = others.expr(Expr::cust("count(*)")).expr(Expr::cust("CAST(coalesce(sum(listed_skus), 0) AS bigint)"));
    let (templates, skus): (i64, i64) = sums.into_tuple().one(txn).await?.unwrap_or_default();
    let has_room =
        templates < MAX_TEMPLATES as i64 && template.terms.sku_count.is_none_or(|own| skus + own <= MAX_SKUS as i64);
    if has_room { Ok(()) } else { Err(Refusal::TooManyAutomatic.into()) }
}
