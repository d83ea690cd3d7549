//! What a query runs on.

use chrono::{DateTime, Utc};
use sea_orm::ConnectionTrait;
use uuid::Uuid;

use crate::clock::Clock;
use crate::shards::placement::Sharding;

/// The database, or a transaction.
pub trait Reader: ConnectionTrait {
    /// `Some` if its statements must be in the forms that Citus can send to few shards.
    fn sharding(&self) -> Option<&'static Sharding>;

    fn clock(&self) -> &Clock;

    fn is_sharded(&self) -> bool {
        self.sharding().is_some()
    }

    fn now(&self) -> DateTime<Utc> {
        self.clock().now()
    }

    fn new_id(&self) -> Uuid {
        self.clock().new_id()
    }
}

/// Lets sea-orm's queries run on a type. `run` is a macro, which is given the value and the call to make.
#[macro_export]
macro_rules! runs_queries_on {
    ($type:ty, $run:ident, $backend:expr) => {
        #[async_trait::async_trait]
        impl sea_orm::ConnectionTrait for $type {
            fn get_database_backend(&self) -> sea_orm::DbBackend {
                let backend: fn(&Self) -> sea_orm::DbBackend = $backend;
                backend(self)
            }

            async fn execute_raw(&self, statement: sea_orm::Statement) -> Result<sea_orm::ExecResult, sea_orm::DbErr> {
                $run!(self, execute_raw(statement))
            }

            async fn execute_unprepared(&self, sql: &str) -> Result<sea_orm::ExecResult, sea_orm::DbErr> {
                $run!(self, execute_unprepared(sql))
            }

            async fn query_one_raw(
                &self,
                statement: sea_orm::Statement,
            ) -> Result<Option<sea_orm::QueryResult>, sea_orm::DbErr> {
                $run!(self, query_one_raw(statement))
            }

            async fn query_all_raw(
                &self,
                statement: sea_orm::Statement,
            ) -> Result<Vec<sea_orm::QueryResult>, sea_orm::DbErr> {
                $run!(self, query_all_raw(statement))
            }
        }
    };
}
