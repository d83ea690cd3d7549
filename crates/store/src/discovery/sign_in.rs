//! Sign-in codes, and the limits on the texts that carry them. Both are counted here, and so across processes.

use chrono::{DateTime, TimeDelta, Utc};
use db::clock::FAR_AHEAD;
use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, Condition, EntityTrait, QueryFilter, QueryOrder, QuerySelect, Select};
use uuid::Uuid;

use super::tables::sign_in_text::{Column, Entity, Model};
use crate::identity::customer_sessions;
use crate::identity::customer_sessions::CustomerSession;
use crate::{Database, Reader, Result, Txn, locks};

const CODE_LIFETIME: TimeDelta = TimeDelta::minutes(5);
const MAX_WRONG_TRIES: i64 = 5;
const COUNTED_FOR: TimeDelta = TimeDelta::hours(1);

pub struct Text<'a> {
    pub id: Uuid,
    pub phone: &'a str,
    /// Of the client that asks for it.
    pub address: &'a str,
    pub code_hash: [u8; 32],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextLimit {
    OfNumber,
    OfAddress,
    InAll,
}

/// Each limit, with the texts that it allows in an hour.
pub type TextLimits = [(TextLimit, u64); 3];

/// Records a text, whose code replaces the number's earlier one. If a limit forbids it, gives that and how long it lasts.
pub async fn add_text(db: &Database, text: &Text<'_>, limits: &TextLimits) -> Result<Option<(TextLimit, TimeDelta)>> {
    // Asked first with no lock, so that a flood of refused requests holds nobody up.
    if let Some(reached) = limit_reached(db, text, limits).await? {
        return Ok(Some(reached));
    }
    let add = |txn: Txn| async move {
        sql::lock(&txn, locks::SIGN_IN_TEXTS, &[]).await?;
        if let Some(reached) = limit_reached(&txn, text, limits).await? {
            return Ok(Some(reached));
        }
        void_codes(&txn, text.phone).await?;
        let row = Model {
            id: text.id,
            phone: text.phone.to_owned(),
            address: text.address.to_owned(),
            code_hash: Some(text.code_hash.to_vec()),
            wrong_tries: 0,
            created_at: db.now(),
        };
        sql::insert(&txn, [row]).await?;
        Ok(None)
    };
    db.write(add).await
}

/// For a text that did not go out, and so should not count.
pub async fn take_back(db: &Database, text: &Text<'_>) -> Result<()> {
    let delete = || Entity::delete_many().filter(Column::Id.eq(text.id));
    db.write(|txn| async move { Ok(delete().exec(&txn).await?) }).await.map(drop)
}

async fn limit_reached(
    sql: &impl Reader,
    text: &Text<'_>,
    limits: &TextLimits,
) -> Result<Option<(TextLimit, TimeDelta)>> {
    for (limit, allowed) in *limits {
        let counted = match limit {
            TextLimit::OfNumber => sent_within(COUNTED_FOR, sql.now()).filter(Column::Phone.eq(text.phone)),
            TextLimit::OfAddress => sent_within(COUNTED_FOR, sql.now()).filter(Column::Address.eq(text.address)),
            TextLimit::InAll => sent_within(COUNTED_FOR, sql.now()),
        };
        if let Some(oldest) = counted.order_by_desc(Column::CreatedAt).offset(allowed - 1).one(sql).await? {
            return Ok(Some((limit, oldest.created_at + COUNTED_FOR - sql.now())));
        }
    }
    Ok(None)
}

/// Starts the session if the code is the live one of the session's customer, and says whether it was.
pub async fn trade_code(db: &Database, code_hash: [u8; 32], session: &CustomerSession) -> Result<bool> {
    let phone = session.customer_id.as_str();
    let live =
        || sent_within(CODE_LIFETIME, db.now()).filter(Column::Phone.eq(phone)).filter(Column::CodeHash.is_not_null());
    if !sql::reaches(db, live(), 1).await? {
        return Ok(false);
    }
    let try_code = |txn: Txn| async move {
        let Some(text) = sql::for_writing(live()).one(&txn).await? else { return Ok(false) };
        let (is_right, wrong_tries) = (text.code_hash.as_deref() == Some(&code_hash[..]), text.wrong_tries + 1);
        let code_left = text.code_hash.filter(|_| !is_right && wrong_tries < MAX_WRONG_TRIES);
        let tried =
            Entity::update_many().filter(Column::Id.eq(text.id)).col_expr(Column::CodeHash, Expr::val(code_left));
        tried.col_expr(Column::WrongTries, Expr::val(wrong_tries)).exec(&txn).await?;
        if is_right {
            customer_sessions::insert(&txn, session.clone()).await?;
        }
        Ok(is_right)
    };
    db.write(try_code).await
}

/// Deletes the texts that no limit counts any more.
pub async fn delete_old(txn: &Txn) -> Result<()> {
    Entity::delete_many().filter(Column::CreatedAt.lt(txn.now() - COUNTED_FOR)).exec(txn).await?;
    Ok(())
}

/// The texts were paid for, so they go on counting in all.
pub(super) async fn forget(txn: &Txn, phone: &str) -> Result<()> {
    void_codes(txn, phone).await?;
    let texts = Entity::update_many().filter(Column::Phone.eq(phone));
    texts.col_expr(Column::Phone, Expr::val("")).col_expr(Column::Address, Expr::val("")).exec(txn).await?;
    Ok(())
}

async fn void_codes(txn: &Txn, phone: &str) -> Result<()> {
    let live = Condition::all().add(Column::Phone.eq(phone)).add(Column::CodeHash.is_not_null());
    Entity::update_many().filter(live).col_expr(Column::CodeHash, Expr::val(None::<Vec<u8>>)).exec(txn).await?;
    Ok(())
}

/// A text that a wrong clock has dated far ahead is left out.
fn sent_within(time: TimeDelta, now: DateTime<Utc>) -> Select<Entity> {
    Entity::find().filter(Column::CreatedAt.gt(now - time)).filter(Column::CreatedAt.lt(now + FAR_AHEAD))
}
