//! Tests that SQLite reads a list through its narrowest index. With another, the list slows as its table grows.

use std::num::NonZeroU32;

use domain::page::Limit;
use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, ExecResult, QueryResult, Statement};
use uuid::Uuid;

use crate::offers::codes;
use crate::orders::coupon_search;
use crate::{Config, Database, Reader, ShopScope, Tracer};

/// Notes the plan of each query that it runs.
struct Explaining {
    db: Database,
    steps: Mutex<Vec<String>>,
}

impl Reader for Explaining {
    fn sharding(&self) -> Option<&'static db::shards::placement::Sharding> {
        None
    }

    fn clock(&self) -> &db::Clock {
        self.db.clock()
    }
}

#[async_trait::async_trait]
impl ConnectionTrait for Explaining {
    fn get_database_backend(&self) -> DbBackend {
        DbBackend::Sqlite
    }

    async fn execute_raw(&self, statement: Statement) -> Result<ExecResult, DbErr> {
        self.db.execute_raw(statement).await
    }

    async fn execute_unprepared(&self, sql: &str) -> Result<ExecResult, DbErr> {
        self.db.execute_unprepared(sql).await
    }

    async fn query_one_raw(&self, statement: Statement) -> Result<Option<QueryResult>, DbErr> {
        Ok(self.query_all_raw(statement).await?.pop())
    }

    async fn query_all_raw(&self, statement: Statement) -> Result<Vec<QueryResult>, DbErr> {
        let explain = Statement { sql: format!("EXPLAIN QUERY PLAN {}", statement.sql), ..statement.clone() };
        let steps = self.db.query_all_raw(explain).await?;
        self.steps.lock().extend(steps.iter().map(|step| step.try_get::<String>("", "detail").unwrap()));
        self.db.query_all_raw(statement).await
    }
}

async fn plan_of(read: impl AsyncFnOnce(&Explaining)) -> String {
    let dir = tempfile::tempdir().unwrap();
    let tracer = Tracer { current_parent: || None, child_span: |_| tracing::Span::none() };
    let config = Config {
        url: None,
        data_dir: dir.path().into(),
        max_connections: NonZeroU32::MIN,
        tracer,
        clock: db::Clock::default(),
    };
    let explaining = Explaining { db: Database::open_migrated(&config).await.unwrap().0, steps: Mutex::default() };
    read(&explaining).await;
    explaining.steps.into_inner().join("\n")
}

#[tokio::test]
async fn a_customers_coupons_of_a_template_are_found_by_the_customer() {
    let template_id = Some(Uuid::new_v4().into());
    for scope in [ShopScope::Everything, ShopScope::Only("acme")] {
        let filter = coupon_search::Filter { customer_id: Some("ann".into()), template_id, ..Default::default() };

        let plan =
            plan_of(async |sql| drop(coupon_search::list(sql, scope, filter, None, Limit::MAX).await.unwrap())).await;

        let reads: Vec<&str> = plan.lines().filter(|step| step.contains(" coupons ")).collect();
        assert!(
            !reads.is_empty()
                && reads.iter().all(|step| step.contains("(customer_id=?")
                    || step.ends_with(" id=?)")
                    || step.ends_with("(id=?)")),
            "{plan}"
        );
    }
}

#[tokio::test]
async fn the_codes_of_a_batch_are_found_by_the_batch() {
    let (template_id, batch_id) = (Uuid::new_v4().into(), Some(Uuid::new_v4().into()));
    let filter = codes::search::Filter {
        owners: vec![template_id],
        batch_id,
        import_id: None,
        ids: None,
        single_use: None,
        prefix: None,
        customer_id: None,
    };

    let plan = plan_of(async |sql| drop(codes::search::list(sql, &filter, None, Limit::MAX).await.unwrap())).await;

    assert_eq!(plan, "SEARCH codes USING INDEX codes_by_batch (batch_id=? AND template_id=?)");
}
