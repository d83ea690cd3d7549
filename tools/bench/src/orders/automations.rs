//! What automations cost orders, and how soon their rewards come.

use std::time::{Duration, Instant};

use anyhow::Context;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde_json::{Value, json};
use testkit::app::id_of;
use uuid::Uuid;

use super::CONNECTIONS;
use super::batch::{Batch, post};
use super::many_offers::{Calendar, Offers, USUAL_LINES};
use crate::installation::Installation;
use crate::load::{self, Sample, Until};
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};
use crate::rounds::Rounds;
use crate::templates;

const ORDERS_PER_ROUND: usize = 4000;
const CUSTOMERS: usize = 20_000;
const STEADY_RATE: usize = 500;
const TIMERS: i64 = 1_000_000;
const DUE_TOGETHER: i64 = 100_000;
const PAUSE: Duration = Duration::from_millis(100);

/// Four bear on every order: a stamp card, a win-back, a referral scheme and a cart left behind. The rest are each for one category.
fn triggers(for_friends: Uuid) -> impl Iterator<Item = Value> {
    let on_category = |number| json!({"type": "order", "line_tags": {"any": [format!("category:{number}")]}});
    let general = [
        json!({"type": "stamps", "count": "orders", "every": 10}),
        json!({"type": "inactivity", "seconds": 7_776_000}),
        json!({"type": "referral", "friend_template_id": for_friends}),
        json!({"type": "event", "name": "cart_left", "cancel_on_order": true}),
    ];
    general.into_iter().chain((0..16).map(on_category))
}

struct Shop<'a> {
    installation: &'a Installation,
    calendar: Calendar,
}

pub async fn measure(rounds: Rounds, installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let open = async |id| Shop {
        installation,
        calendar: Calendar::open(installation, id, &installation.app.shop(id).await).await,
    };
    let (automated, plain, admin) = (open("automated").await, open("plain").await, &installation.app.admin);
    let (terms, mut ids) = (json!({"shop_id": "automated", "per_customer_limit": null}), Vec::new());
    for trigger in triggers(templates::create(admin, json!({"shop_id": "automated"})).await?) {
        let body =
            json!({"name": "x", "template_id": templates::create(admin, terms.clone()).await?, "trigger": trigger});
        ids.push(id_of(&admin.post("/admin/v1/automations", body).await.is(201)));
    }

    let [with, without] = rounds.alternate([&automated, &plain], async |shop| shop.rush().await).await?;
    report.rates("cluster, orders", &[("with 20 automations", &with), ("with none", &without)]);
    report.ratio("orders with 20 automations, to with none", with.rate_to(&without), AtLeast(0.9));

    let slowest = automated.slowest_reward_at_a_steady_rate().await?;
    report.target(
        &format!("the slowest reward at {STEADY_RATE} orders a second"),
        format!("{slowest:.1} s"),
        "≤ 5 s",
        slowest <= 5.0,
    );
    plain.time_timers(&ids[1], report).await
}

impl Shop<'_> {
    async fn number(&self, query: &str) -> anyhow::Result<f64> {
        let row = self.installation.sql.query_one_raw(Statement::from_string(DbBackend::Postgres, query)).await?;
        Ok(row.context("no row")?.try_get_by_index(0)?)
    }

    async fn wait_for_rewards(&self) -> anyhow::Result<()> {
        const WAITING: &str = "SELECT count(*)::float8 FROM jobs WHERE kind IN ('follow_orders', 'grant_rewards') \
            AND (owner IS NOT NULL OR due_at < now() + interval '10 seconds')";
        self.installation.wait_until_idle().await;
        while self.number(WAITING).await? > 0.0 {
            tokio::time::sleep(PAUSE).await;
        }
        Ok(())
    }

    /// Customers come back, so that cards fill and timers move.
    fn orders(&self, count: usize) -> Vec<Value> {
        let order = |number| {
            let mut order = self.calendar.hold(number, USUAL_LINES, Offers::OneForAll);
            order["customer_id"] = json!(format!("regular-{}", Uuid::new_v4().as_u128() as usize % CUSTOMERS));
            order
        };
        (0..count).map(order).collect()
    }

    async fn rush(&self) -> anyhow::Result<Sample> {
        let sample = Batch::of(self.installation, self.orders(ORDERS_PER_ROUND)).buy_all(CONNECTIONS).await?;
        self.wait_for_rewards().await?;
        self.installation.wait_for_results().await;
        Ok(sample)
    }

    /// In seconds, from the order's confirmation to its coupon.
    async fn slowest_reward_at_a_steady_rate(&self) -> anyhow::Result<f64> {
        let (orders, began) = (self.orders(20 * STEADY_RATE), tokio::time::Instant::now());
        let since = self.number("SELECT extract(epoch FROM now())::float8").await?;
        let sales =
            load::run(self.installation.engine, CONNECTIONS, Until::Steps(orders.len()), async |connection, number| {
                let mut order = orders[number].clone();
                order["confirm"] = json!(true);
                tokio::time::sleep_until(began + Duration::from_secs_f64(number as f64 / STEADY_RATE as f64)).await;
                connection.post(post(self.installation, "/v1/redemptions", &order.to_string()), 201).await.map(drop)
            });
        sales.await?;
        self.wait_for_rewards().await?;
        self.number(&format!(
            "SELECT extract(epoch FROM max(created_at - caused_at))::float8 FROM rewards JOIN coupons ON coupons.id = coupon_id \
             WHERE caused_at > to_timestamp({since})"
        ))
        .await
    }

    async fn time_timers(&self, automation: &str, report: &mut Report) -> anyhow::Result<()> {
        let sql = &self.installation.sql;
        let idle = async || -> anyhow::Result<f64> {
            const READ: &str = "SELECT (heap_blks_hit + heap_blks_read + idx_blks_hit + idx_blks_read)::float8 \
                FROM pg_statio_user_tables WHERE relname = 'rewards'";
            // A session reports its figures up to ten seconds late.
            tokio::time::sleep(Duration::from_secs(12)).await;
            let before = self.number(READ).await?;
            tokio::time::sleep(Duration::from_secs(15)).await;
            Ok((self.number(READ).await? - before) / 15.0)
        };
        let timers = format!(
            "INSERT INTO rewards (customer_id, automation_id, id, status, caused_at, due_at, version) \
             SELECT 'away-' || number, '{automation}', gen_random_uuid(), 'pending', now(), \
             now() + interval '50 days' - (number <= {DUE_TOGETHER})::int * interval '1 day', 1 FROM generate_series(1, {TIMERS}) AS number"
        );
        sql.execute_unprepared(&timers).await?;
        sql.execute_unprepared("VACUUM ANALYZE").await?;
        let pages = idle().await?;
        report.target(
            "pages of rewards read each second, with a million timers waiting",
            format!("{pages:.1}"),
            "0",
            pages == 0.0,
        );

        let due = format!(
            "UPDATE rewards SET due_at = now() WHERE automation_id = '{automation}' AND status = 'pending' AND due_at < now() + interval '49 days'"
        );
        sql.execute_unprepared(&due).await?;
        let began = Instant::now();
        self.installation.app.admin.act(&format!("/admin/v1/automations/{automation}/retry")).await.is(202);
        let (left, mut orders) = (
            "SELECT count(*)::float8 FROM jobs WHERE kind = 'grant_rewards' AND (owner IS NOT NULL OR due_at < now() + interval '1 day')",
            0,
        );
        while self.number(left).await? > 0.0 {
            Batch::of(self.installation, self.orders(500)).buy_all(CONNECTIONS).await?;
            orders += 500;
        }
        let took = began.elapsed().as_secs_f64();
        let granted = self.number("SELECT count(*)::float8 FROM coupons WHERE customer_id LIKE 'away-%'").await?;
        anyhow::ensure!(granted == DUE_TOGETHER as f64, "{granted} timers were granted");
        report.target("100,000 rewards that fall due together", format!("{took:.1} s"), "≤ 60 s", took <= 60.0);
        report.figure("orders a second meanwhile", grouped(orders as f64 / took));
        Ok(())
    }
}
