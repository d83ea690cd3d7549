//! Likes, and each template's count of them, which changes in the same transaction.

use std::collections::HashMap;

use db::sql;
use domain::discovery::interest::Like;
use domain::id::TemplateId;
use domain::page::{Limit, Page};
use sea_orm::sea_query::{Expr, OnConflict};
use sea_orm::{
    ColumnTrait, ConnectionTrait, EntityTrait, ExprTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect,
    QueryTrait, Select,
};
use uuid::Uuid;

use super::tables::like::{Column, Entity, Model};
use super::tables::like_count as count;
use crate::offers::tables::template;
use crate::offers::templates;
use crate::{Error, Reader, Result, Txn, paging};

const TEMPLATES_AT_ONCE: usize = 10_000;

/// Each change is a customer, and whether they now like the template. A customer's last one counts.
pub async fn change(txn: &Txn, template_id: TemplateId, changes: &[(&str, bool)]) -> Result<()> {
    let lock = sql::statement(txn, include_str!("lock_like_count.sql"), [template_id.0.into()]);
    let last_number: i64 = txn.query_one_raw(lock).await?.ok_or(Error::NotFound("template"))?.try_get_by_index(0)?;
    let last_words: HashMap<&str, bool> = changes.iter().copied().collect();
    let (liking, leaving): (Vec<&str>, Vec<&str>) = changes.iter().map(|(id, _)| *id).partition(|id| last_words[id]);

    let mut gain = 0;
    if !liking.is_empty() && txn.is_sharded() {
        // From a query, Citus would open a connection for each shard, and count the rows that were there already.
        let (template_id, created_at) = (template_id.0, txn.now());
        let row = |(id, number): (&&str, i64)| Model { customer_id: (*id).to_owned(), template_id, number, created_at };
        let rows = liking.iter().zip(last_number + 1..).map(row).map(IntoActiveModel::into_active_model);
        let once = OnConflict::columns([Column::CustomerId, Column::TemplateId]).do_nothing().to_owned();
        gain += Entity::insert_many(rows).on_conflict(once).exec_without_returning(txn).await?.cast_signed();
    } else if !liking.is_empty() {
        let text = match sql::is_postgres(txn) {
            true => include_str!("insert_likes.postgres.sql"),
            false => include_str!("insert_likes.sqlite.sql"),
        };
        let values =
            [template_id.0.into(), last_number.into(), txn.now().into(), serde_json::to_string(&liking)?.into()];
        gain += txn.execute_raw(sql::statement(txn, text, values)).await?.rows_affected().cast_signed();
    }
    if !leaving.is_empty() {
        let theirs = sql::any_of(txn, Column::CustomerId, leaving.into_iter().map(String::from).collect::<Vec<_>>());
        let delete = Entity::delete_many().filter(Column::TemplateId.eq(template_id.0)).filter(theirs);
        gain -= delete.exec(txn).await?.rows_affected.cast_signed();
    }
    count::Entity::update_many()
        .col_expr(count::Column::Likes, count::Column::Likes.into_expr().add(gain))
        .col_expr(count::Column::LastNumber, Expr::val(last_number + liking.len() as i64))
        .filter(count::Column::TemplateId.eq(template_id.0))
        .exec(txn)
        .await?;
    Ok(())
}

/// A page of a template's likes, earliest first.
pub async fn of_template(sql: &impl Reader, id: TemplateId, cursor: Option<i64>, limit: Limit) -> Result<Page<Like>> {
    // Written out, so that the partial index matches.
    let likes = Entity::find().filter(Column::TemplateId.eq(id.0)).filter(Expr::cust("number > 0"));
    let rest = likes.filter(Column::Number.gt(cursor.unwrap_or(0))).order_by_asc(Column::Number);
    Ok(Page::new(rest.limit(limit.rows_to_fetch()).all(sql).await?, limit, |row| row.number).map(from_row))
}

/// A page of a customer's likes, those of the newest templates first.
pub async fn of_customer(
    sql: &impl Reader,
    customer_id: &str,
    template_id: Option<TemplateId>,
    cursor: Option<Uuid>,
    limit: Limit,
) -> Result<Page<Like>> {
    let likes = of(customer_id).apply_if(template_id, |select, id| select.filter(Column::TemplateId.eq(id.0)));
    Ok(paging::newest_first(sql, likes, Column::TemplateId, cursor, limit).await?.map(from_row))
}

/// The counts of the most liked templates that are claimable, and neither paused nor ended: highest, then newest.
pub async fn ranking(sql: &impl Reader, shop_id: Option<&str>, limit: u64) -> Result<Vec<(i64, TemplateId)>> {
    let its_template = template::Entity::find()
        .filter(template::Column::Id.into_expr().eq(count::Column::TemplateId.into_expr()))
        .filter(template::Column::Claimable.eq(true))
        .filter(template::Column::Paused.eq(false))
        .filter(templates::unended_at(sql.now()));
    let ranked = count::Entity::find()
        .apply_if(shop_id, |select, id| select.filter(count::Column::ShopId.eq(id)))
        .filter(count::Column::Likes.gt(0_i64))
        .filter(Expr::exists(its_template.into_query()))
        .order_by_desc(count::Column::Likes)
        .order_by_desc(count::Column::TemplateId);
    Ok(ranked.limit(limit).all(sql).await?.into_iter().map(|row| (row.likes, row.template_id.into())).collect())
}

pub(super) async fn remove_all(txn: &Txn, customer_id: &str, heir: Option<&str>) -> Result<()> {
    let liked_by = |id| of(id).select_only().column(Column::TemplateId);
    let liked: Vec<Uuid> = liked_by(customer_id).order_by_asc(Column::TemplateId).into_tuple().all(txn).await?;
    for ids in liked.chunks(TEMPLATES_AT_ONCE) {
        let counts = sql::any_of(txn, count::Column::TemplateId, ids.to_vec());
        let in_order = count::Entity::find().filter(counts.clone()).order_by_asc(count::Column::TemplateId);
        sql::for_writing(in_order).all(txn).await?;
        let own = Column::CustomerId.eq(customer_id).and(sql::any_of(txn, Column::TemplateId, ids.to_vec()));
        if let Some(heir) = heir {
            let lacking = Column::TemplateId.not_in_subquery(liked_by(heir).into_query());
            sql::set_placing_column::<Entity>(txn, own.clone().and(lacking), "customer_id", heir).await?;
        }
        count::Entity::update_many()
            .col_expr(count::Column::Likes, count::Column::Likes.into_expr().sub(1))
            .filter(counts)
            .filter(count::Column::TemplateId.in_subquery(liked_by(customer_id).into_query()))
            .exec(txn)
            .await?;
        Entity::delete_many().filter(own).exec(txn).await?;
    }
    Ok(())
}

fn of(customer_id: &str) -> Select<Entity> {
    Entity::find().filter(Column::CustomerId.eq(customer_id))
}

fn from_row(row: Model) -> Like {
    Like { template_id: row.template_id.into(), customer_id: row.customer_id, created_at: row.created_at }
}
