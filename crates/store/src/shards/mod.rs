//! What differs once Citus has spread the large tables over its workers.

pub(crate) mod commit;
pub mod conversion;
pub(crate) mod locking;
mod obstacles;
pub mod placement;
pub(crate) mod snapshot;
pub(crate) mod waiting;

use sea_orm::{ConnectionTrait, DbErr};

use crate::sql;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Layout {
    OneServer,
    /// `couponry shard` has begun, and has not finished.
    Converting,
    Sharded,
}

impl Layout {
    pub async fn read(sql: &impl ConnectionTrait) -> Result<Self, DbErr> {
        let finds = async |query| Ok::<_, DbErr>(sql.query_one_raw(sql::statement(sql, query, [])).await?.is_some());
        if !sql::is_postgres(sql) || !finds("SELECT WHERE to_regclass('sharding') IS NOT NULL").await? {
            return Ok(Self::OneServer);
        }
        Ok(if finds("SELECT FROM sharding WHERE is_finished").await? { Self::Sharded } else { Self::Converting })
    }
}
