//! The automatic templates of shops and of the platform.

use chrono::{DateTime, Utc};
use db::sql;
use domain::Refusal;
use domain::id::TemplateId;
use domain::offers::template::Template;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, PaginatorTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use uuid::Uuid;

use super::{of_issuer, unended_at};
use crate::offers::tables::template::{Column, Entity};
use crate::{Reader, Result, Txn, locks};

/// Every quote weighs all of them.
const MAX_OF_ONE_ISSUER: u64 = 1000;

fn unended(at: DateTime<Utc>) -> Select<Entity> {
    // Written out, so that the partial index matches.
    Entity::find().filter(Expr::cust("automatic")).filter(unended_at(at))
}

/// Those that have not ended at that time, each with its issuer, newest first. `None` is the platform.
pub async fn ids_of(
    sql: &impl Reader,
    issuers: &[Option<&str>],
    at: DateTime<Utc>,
) -> Result<Vec<(Option<String>, TemplateId)>> {
    let shop_ids: Vec<String> = issuers.iter().flatten().map(|id| (*id).to_owned()).collect();
    let of_shops = Condition::any().add(sql::any_of(sql, Column::ShopId, shop_ids));
    let found = unended(at).filter(of_shops.add_option(issuers.contains(&None).then(|| of_issuer(None))));
    let rows = found.select_only().columns([Column::ShopId, Column::Id]).order_by_desc(Column::Id);
    let rows: Vec<(Option<String>, Uuid)> = rows.into_tuple().all(sql).await?;
    Ok(rows.into_iter().map(|(shop_id, id)| (shop_id, id.into())).collect())
}

/// Refuses a template that is about to be created or revived, if it would be one automatic template too many.
pub async fn check_room_for(txn: &Txn, template: &Template) -> Result<()> {
    if !template.terms.automatic {
        return Ok(());
    }
    let shop_id = template.terms.shop_id.as_deref();
    sql::lock(txn, locks::AUTOMATIC_TEMPLATES, shop_id.unwrap_or_default().as_bytes()).await?;
    let others = unended(txn.now()).filter(of_issuer(shop_id)).filter(Column::Id.ne(template.id.0));
    if others.count(txn).await? < MAX_OF_ONE_ISSUER { Ok(()) } else { Err(Refusal::TooManyAutomatic.into()) }
}
