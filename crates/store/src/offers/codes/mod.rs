//! Promo codes.

pub mod generate;
pub mod manage;
pub mod revocations;
pub mod search;
pub mod texts;
pub mod typed;
pub mod uses;

use db::sql;
use domain::offers::code::{CodeRecord, CodeUsage};
use sea_orm::sea_query::Expr;
use sea_orm::{EntityTrait, QueryFilter, Select};

use crate::Reader;
use crate::offers::tables::code::{Column, Entity, Model};

/// The rows that typing finds, or those that it no longer does. The condition is written out, so that a partial index matches.
fn with_keys(sql: &impl Reader, keys: Vec<String>, is_current: bool) -> Select<Entity> {
    Entity::find().filter(sql::any_of(sql, Column::Code, keys)).filter(Expr::cust(if is_current {
        "is_current"
    } else {
        "NOT is_current"
    }))
}

pub(crate) fn from_row(row: Model) -> CodeRecord {
    CodeRecord {
        id: row.id.into(),
        template_id: row.template_id.into(),
        code: row.shown_as.unwrap_or_else(|| row.code.clone()),
        key: row.code,
        shop_id: row.shop_id,
        batch_id: row.batch_id.map(Into::into),
        customer_id: row.customer_id,
        max_uses: row.max_uses,
        uses_before: row.uses_before,
        expires_at: row.expires_at,
        usage: CodeUsage { used_by: row.used_by, uses: row.uses },
        is_current: row.is_current,
        is_taken_over: row.is_taken_over,
        referral: row
            .automation_id
            .zip(row.advocate_id)
            .map(|(id, advocate_id)| domain::offers::code::Referral { automation_id: id.into(), advocate_id }),
        created_at: row.created_at,
    }
}
