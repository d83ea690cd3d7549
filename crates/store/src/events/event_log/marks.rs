//! The positions that the log keeps of itself.

use db::sql;
use sea_orm::sea_query::Expr;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter};

use crate::events::tables::event_log_mark;
use crate::{Error, Reader, Result, Txn};

#[derive(Clone, Copy, strum::AsRefStr)]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Mark {
    End,
    Cleared,
    Kafka,
    Automations,
}

impl Mark {
    pub async fn read(self, sql: &impl Reader) -> Result<i64> {
        Ok(event_log_mark::Entity::find_by_id(self.as_ref())
            .one(sql)
            .await?
            .ok_or(Error::NotFound("event_log"))?
            .position)
    }

    pub async fn lock(self, txn: &Txn) -> Result<i64> {
        Ok(sql::for_writing(event_log_mark::Entity::find_by_id(self.as_ref()))
            .one(txn)
            .await?
            .ok_or(Error::NotFound("event_log"))?
            .position)
    }

    /// It never goes back.
    pub async fn advance(self, txn: &Txn, position: i64) -> Result<()> {
        use event_log_mark::{Column, Entity};
        let behind = Entity::update_many().filter(Column::Name.eq(self.as_ref())).filter(Column::Position.lt(position));
        behind.col_expr(Column::Position, Expr::val(position)).exec(txn).await?;
        Ok(())
    }
}
