//! The API suite: real processes, called over HTTP. Each test is written once and runs on both tiers.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod access;
mod amendments;
mod automatic;
mod automations;
mod background_jobs;
mod backups;
mod bad_input;
mod browsers;
mod budgets;
mod caching;
mod campaigns;
mod checkout_model;
mod claims;
mod code_columns;
mod code_imports;
mod code_revocations;
mod code_uses;
mod codes;
mod codes_across_templates;
mod console;
mod console_accidents;
mod console_activity;
mod console_chromium;
mod console_chromium_cluster;
mod console_codes;
mod console_figures;
mod console_forms_chromium;
mod console_outcomes;
mod console_support;
mod console_usability;
mod contracts;
mod control_groups;
mod counter_chromium;
mod customer_limits;
mod customers;
mod database_tls_cluster;
mod deployment;
mod discovery;
mod discovery_chromium;
mod distribution_controls;
mod distribution_lists;
mod distributions;
mod distributions_chromium;
mod event_log;
mod events_cluster;
mod failover_cluster;
mod forecasts;
mod former_ids;
mod grants_cluster;
mod holds;
mod hosted_cluster;
mod idempotency;
mod idle_connections;
mod kafka_cluster;
mod large_orders;
mod late_sales;
mod ledger;
mod listing_prices;
mod many_offers;
mod neighbours;
mod offer_books;
mod order_groups_cluster;
mod own_codes;
mod people;
mod price_lists;
mod process;
mod promotion_examples;
mod promotions_chromium;
mod rate_limits;
mod readme;
mod real_data;
mod redis_cluster;
mod results;
mod results_model;
mod routes;
mod running_out;
mod sale_cluster;
mod sample;
mod settings;
mod shards;
mod single_call;
mod stalls;
mod storefront;
mod surroundings;
mod template_changes;
mod templates;
mod tills_and_refunds;
mod traces_cluster;
mod unserved_rows;
mod upgrades;
mod uplift_simulations;
mod victim;
mod visitor;
mod webhooks;
mod wrong_clock;

use futures_util::{StreamExt, stream};
use testkit::app::{Reply, Request};

/// Sends the requests, `at_once` at a time, and gives the replies in the same order.
async fn send_all(requests: impl IntoIterator<Item = Request>, at_once: usize) -> Vec<Reply> {
    let sent = requests.into_iter().enumerate().map(async |(place, request)| (place, request.await));
    let mut replies: Vec<_> = stream::iter(sent).buffer_unordered(at_once).collect().await;
    replies.sort_by_key(|(place, _)| *place);
    replies.into_iter().map(|(_, reply)| reply).collect()
}

fn count_status(replies: &[Reply], status: u16) -> usize {
    replies.iter().filter(|reply| reply.status == status).count()
}

/// The single number that a query gives.
async fn count(sql: &sea_orm::DatabaseConnection, query: &str) -> i64 {
    use sea_orm::ConnectionTrait;
    let statement = sea_orm::Statement::from_string(sql.get_database_backend(), query);
    sql.query_one_raw(statement).await.unwrap().unwrap().try_get_by_index(0).unwrap()
}

/// The first block of shell commands in a page of the docs that has the words.
fn shell_block<'p>(page: &'p str, words: &str) -> &'p str {
    let mut blocks = page.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    blocks.find(|block| block.contains(words)).unwrap_or_else(|| panic!("no block has {words}"))
}
