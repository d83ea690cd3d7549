//! Tests that SQLite reads a list through its narrowest index. With another, the list slows as its table grows.

use std::num::NonZeroU32;

use domain::page::Limit;
use parking_lot::Mutex;
use sea_orm::{ConnectionTrait, DbBackend, DbErr, ExecResult, QueryResult, Statement};
use uuid::Uuid;

use crate::offers::codes;
use crate::orders::{coupon_search, ledger, redemptions};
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
    let plan = plan_of_codes(|filter| filter.batch_id = Some(Uuid::new_v4().into())).await;

    assert_eq!(plan, "SEARCH codes USING INDEX codes_by_batch (batch_id=? AND template_id=?)");
}

#[tokio::test]
async fn a_few_codes_are_found_by_their_prefix_or_their_customer() {
    let by_prefix = plan_of_codes(|filter| filter.prefix = Some("AB".to_owned().try_into().unwrap())).await;
    let by_customer = plan_of_codes(|filter| filter.customer_id = Some("ann".into())).await;

    assert!(by_prefix.contains("codes_current_in_shop (code>? AND code<?)"), "{by_prefix}");
    assert!(by_customer.contains("codes_by_customer (customer_id=?)"), "{by_customer}");
}

async fn plan_of_codes(narrow: impl FnOnce(&mut codes::search::Filter)) -> String {
    let mut filter = codes::search::Filter {
        owners: vec![Uuid::new_v4().into()],
        batch_id: None,
        import_id: None,
        ids: None,
        single_use: None,
        prefix: None,
        customer_id: None,
    };
    narrow(&mut filter);
    plan_of(async |sql| drop(codes::search::list(sql, &filter, None, Limit::MAX).await.unwrap())).await
}

#[tokio::test]
async fn a_shops_orders_are_read_in_order_from_the_narrowest_index() {
    let (template_id, any) = (Some(Uuid::new_v4().into()), coupon_search::Filter::default);
    for (filter, first_step) in [
        (any(), "(shop_id=?)"),
        (coupon_search::Filter { template_id, ..any() }, "redemption_coupons_by_template (template_id=?)"),
        (coupon_search::Filter { template_id, order_id: Some("A"), ..any() }, "redemptions_by_order (order_id=?)"),
        (coupon_search::Filter { customer_id: Some("ann".into()), ..any() }, "redemptions_by_customer (customer_id=?)"),
    ] {
        let list = async |sql: &Explaining| {
            redemptions::search::list(sql, ShopScope::Only("acme"), filter, None, Limit::MAX).await.unwrap();
        };

        let plan = plan_of(list).await;

        assert!(plan.lines().next().unwrap().ends_with(first_step), "{plan}");
        assert!(!plan.contains("SUBQUERY") && !plan.contains("TEMP B-TREE"), "{plan}");
    }
}

#[tokio::test]
async fn an_orders_ledger_entries_are_found_by_their_times() {
    let list = async |sql: &Explaining| {
        let (id, time) = ("randomblob(16)", "'2026-01-01T00:00:00+00:00'");
        let order = format!(
            "INSERT INTO redemptions (id, order_id, made_by, customer_id, status, named, cart, price, returned, metadata, \
             expires_at, confirmed_at, version, created_at) \
             VALUES ({id}, 'A', '', 'ann', 'confirmed', '', '', '', '', '', {time}, {time}, 1, {time}); \
             INSERT INTO redemption_shops SELECT 'acme', id FROM redemptions; \
             INSERT INTO refunds (redemption_id, refund_id, request, reply, created_at) \
             SELECT id, 'r', '', '', {time} FROM redemptions"
        );
        sql.db.pools().writers.execute_unprepared(&order).await.unwrap();
        let filter =
            ledger::read::Filter { from: None, to: sql.now(), shop_id: None, template_id: None, order_id: Some("A") };
        ledger::read::list(sql, ShopScope::Only("acme"), filter, None, Limit::MAX).await.unwrap();
    };

    let plan = plan_of(list).await;

    let reads = Vec::from_iter(plan.lines().filter(|step| step.contains(" ledger_entries ")));
    assert!(!reads.is_empty() && reads.iter().all(|step| step.ends_with("(id>? AND id<?)")), "{plan}");
    assert!(!plan.contains("SUBQUERY"), "{plan}");
}
