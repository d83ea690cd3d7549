//! Orders of which each line has another offer, against the same carts on one offer.

use std::ops::RangeInclusive;

use anyhow::Context;
use sea_orm::{ConnectionTrait, DbBackend, Statement};
use serde_json::{Value, json};
use testkit::app::{Client, cart, id_of};
use uuid::Uuid;

use super::CONNECTIONS;
use super::batch::Batch;
use crate::calendar::offers::pick;
use crate::calendar::shop::Shop;
use crate::installation::Installation;
use crate::report::Bound::AtLeast;
use crate::report::{Report, grouped};
use crate::rounds::Rounds;

const OFFERS: u64 = 200;
const ORDERS_PER_ROUND: usize = 3000;
pub const USUAL_LINES: RangeInclusive<u64> = 5..=20;

pub struct Calendar {
    shop: Shop,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Offers {
    OneForEachLine,
    OneForAll,
}

impl Calendar {
    /// A fifth of its offers have a budget, and a tenth a limit for each customer. The last is on everything.
    pub async fn open(installation: &Installation, shop_id: &'static str, admin: &Client) -> Self {
        Self::with_control_groups(installation, shop_id, admin, None).await
    }

    pub async fn with_control_groups(
        installation: &Installation,
        shop_id: &'static str,
        admin: &Client,
        basis_points: Option<u32>,
    ) -> Self {
        let offer = |number: u64| {
            json!({
                "name": format!("Offer {number} on its category"), "automatic": true, "stock": null,
                "control_basis_points": basis_points,
                "discount": {"type": "percent_off", "basis_points": 500 + 10 * number},
                "line_tags": (number < OFFERS).then(|| json!({"any": [format!("category:{number}")]})),
                "budget": (number % 5 == 1).then_some(1_000_000_000_000_i64),
                "per_customer_limit": (number % 10 == 2).then_some(3),
            })
        };
        Self { shop: Shop::fill(installation, shop_id, admin, (0..=OFFERS).map(offer)).await }
    }

    /// The same cart for the same number, and a new order and customer each time.
    pub fn hold(&self, number: usize, lines: RangeInclusive<u64>, offers: Offers) -> Value {
        let count = lines.start() + pick("lines", number, lines.end() - lines.start() + 1);
        let mut categories = Vec::new();
        for turn in (0..).map(|turn| format!("{number} {turn}")) {
            if categories.len() as u64 == count {
                break;
            }
            categories.extend(Some(pick("category", turn, OFFERS)).filter(|it| !categories.contains(it)));
        }
        let line = |category: &u64| {
            let (sku, tags) = (format!("SKU-{category}"), [format!("category:{category}")]);
            json!({"shop_id": self.shop.id, "sku": sku, "unit_price": 299 + 37 * category, "quantity": 1 + category % 3, "tags": tags})
        };
        let applied = if offers == Offers::OneForAll { &[OFFERS] } else { &categories[..] };
        let template_ids = Vec::from_iter(applied.iter().map(|place| id_of(&self.shop.templates[*place as usize])));
        let cart = cart(categories.iter().map(line).collect());
        json!({"order_id": Uuid::new_v4(), "customer_id": Uuid::new_v4(), "template_ids": template_ids, "cart": cart})
    }

    fn batch<'a>(&self, installation: &'a Installation, lines: RangeInclusive<u64>, offers: Offers) -> Batch<'a> {
        Batch::of(installation, (0..ORDERS_PER_ROUND).map(|number| self.hold(number, lines.clone(), offers)))
    }
}

pub async fn measure(
    rounds: Rounds,
    installation: &Installation,
    tier: &str,
    report: &mut Report,
) -> anyhow::Result<()> {
    let calendar = Calendar::open(installation, "calendar", &installation.app.shop("calendar").await).await;
    let round = async |offers| {
        let sample = calendar.batch(installation, USUAL_LINES, offers).buy_all(CONNECTIONS).await?;
        installation.wait_until_idle().await;
        installation.wait_for_results().await;
        Ok(sample)
    };
    let [many, one] = rounds.alternate([Offers::OneForEachLine, Offers::OneForAll], round).await?;
    report.rates(&format!("{tier}, 5 to 20 lines"), &[("an offer for each line", &many), ("one offer", &one)]);
    report.ratio(&format!("{tier}, an offer for each line, to one offer"), many.rate_to(&one), AtLeast(0.7));
    Ok(())
}

/// For an installation that has no orders yet.
pub async fn stored_bytes(installation: &Installation, report: &mut Report) -> anyhow::Result<()> {
    let calendar = Calendar::open(installation, "stored", &installation.app.shop("stored").await).await;
    let sizes = async || -> anyhow::Result<Vec<(String, i64)>> {
        installation.wait_until_idle().await;
        installation.wait_for_results().await;
        installation.sql.execute_unprepared("VACUUM FULL").await?;
        let tables = "SELECT relname::text, pg_total_relation_size(relid) FROM pg_stat_user_tables ORDER BY 1";
        let rows = installation.sql.query_all_raw(Statement::from_string(DbBackend::Postgres, tables)).await?;
        rows.iter().map(|row| row.try_get_many_by_index().context("a table's size")).collect()
    };
    let before = sizes().await?;
    calendar.batch(installation, 8..=8, Offers::OneForEachLine).buy_all(CONNECTIONS).await?;
    let grown = sizes().await?.into_iter().zip(before);
    let each =
        Vec::from_iter(grown.map(|((table, after), (_, before))| (table, (after - before) / ORDERS_PER_ROUND as i64)));
    let in_all: i64 = each.iter().map(|(_, bytes)| bytes).sum();
    report.target(
        "stored bytes of an order of eight lines and offers",
        grouped(in_all as f64),
        "≤ 7,450",
        in_all <= 7450,
    );
    for (table, bytes) in each.into_iter().filter(|(_, bytes)| *bytes >= 50) {
        report.figure(&format!("of those, in {table}"), grouped(bytes as f64));
    }
    Ok(())
}
