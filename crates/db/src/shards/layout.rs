//! Whether a database is sharded. Its table `sharding` says so.

use sea_orm::{ConnectionTrait, DbErr};

use crate::sql::statements::{is_postgres, statement};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    OneServer,
    /// `couponry shard` has begun, and has not finished.
    Converting,
    Sharded,
}

impl Layout {
    pub(crate) async fn read(sql: &impl ConnectionTrait) -> Result<Self, DbErr> {
        let finds = async |query| Ok::<_, DbErr>(sql.query_one_raw(statement(sql, query, [])).await?.is_some());
        if !is_postgres(sql) || !finds("SELECT WHERE to_regclass('sharding') IS NOT NULL").await? {
            return Ok(Self::OneServer);
        }
        Ok(if finds("SELECT FROM sharding WHERE is_finished").await? { Self::Sharded } else { Self::Converting })
    }
}
