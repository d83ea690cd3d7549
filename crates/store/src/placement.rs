//! Where each table lives. A migration that adds a table must add it here.
//!
//! Redemptions are placed by their own id and not by their order's, because confirmations and refunds name that id, and an
//! order's other tables have no other column in common.

use db::shards::placement::{Placed, Sharding, WidenedKey};

pub static SHARDING: Sharding = Sharding {
    placed: &PLACED,
    // The deletion lets the coordinator refuse an earlier version's commit, which no shard can.
    before_commit: "INSERT INTO current_orders SELECT '', NULL, '' WHERE false; DELETE FROM sharding WHERE false",
};

const fn placed(table: &'static str, column: &'static str) -> Placed {
    Placed { table, column, widened_keys: &[], dropped_keys: &[] }
}

/// A table comes after those that it refers to.
pub const PLACED: [Placed; 27] = [
    Placed {
        widened_keys: &[
            WidenedKey {
                name: "coupons_pkey",
                sql: "ALTER TABLE coupons DROP CONSTRAINT coupons_pkey, ADD PRIMARY KEY (id, customer_id)",
            },
            WidenedKey {
                name: "coupons_by_grant",
                sql: "DROP INDEX coupons_by_grant; CREATE UNIQUE INDEX coupons_by_grant \
                      ON coupons (grant_id, template_id, customer_id) WHERE grant_id IS NOT NULL",
            },
        ],
        ..placed("coupons", "customer_id")
    },
    Placed { dropped_keys: &["follows_shop_id_fkey"], ..placed("follows", "customer_id") },
    placed("coupon_identities", "customer_id"),
    placed("rewards", "customer_id"),
    placed("stamps", "customer_id"),
    placed("experiment_customers", "customer_id"),
    placed("experiment_orders", "customer_id"),
    placed("likes", "customer_id"),
    placed("check_ins", "customer_id"),
    placed("given_rewards", "customer_id"),
    placed("merged_customers", "customer_id"),
    placed("result_customers", "customer_id"),
    placed("customer_sessions", "token_hash"),
    Placed {
        widened_keys: &[WidenedKey {
            name: "codes_pkey",
            sql: "ALTER TABLE codes DROP CONSTRAINT codes_pkey, ADD PRIMARY KEY (id, code)",
        }],
        dropped_keys: &["codes_template_id_fkey"],
        ..placed("codes", "code")
    },
    placed("current_orders", "order_id"),
    placed("voided_orders", "order_id"),
    Placed {
        // The primary key of `current_orders` does its work.
        widened_keys: &[WidenedKey { name: "redemptions_current", sql: "DROP INDEX redemptions_current" }],
        ..placed("redemptions", "id")
    },
    placed("redemption_coupons", "redemption_id"),
    placed("redemption_shops", "redemption_id"),
    placed("order_identities", "redemption_id"),
    placed("amendments", "redemption_id"),
    placed("refunds", "redemption_id"),
    Placed {
        widened_keys: &[WidenedKey {
            name: "ledger_entries_pkey",
            sql: "ALTER TABLE ledger_entries DROP CONSTRAINT ledger_entries_pkey, ADD PRIMARY KEY (id, redemption_id)",
        }],
        ..placed("ledger_entries", "redemption_id")
    },
    placed("idempotency_records", "key_hash"),
    Placed {
        dropped_keys: &["distribution_chunks_distribution_id_fkey"],
        ..placed("distribution_chunks", "distribution_id")
    },
    Placed {
        dropped_keys: &["distribution_reports_distribution_id_fkey"],
        ..placed("distribution_reports", "distribution_id")
    },
    Placed { dropped_keys: &["code_import_chunks_import_id_fkey"], ..placed("code_import_chunks", "import_id") },
];

/// The other tables, under what bounds their size.
pub const ON_THE_COORDINATOR: [(&str, &[&str]); 4] = [
    (
        "They grow with what merchants make",
        &[
            "api_keys",
            "audit_records",
            "automations",
            "code_batches",
            "code_imports",
            "code_revocations",
            "distribution_held_coupons",
            "distributions",
            "erasures",
            "experiments",
            "issuers_needing_approval",
            "jobs",
            "like_counts",
            "locations",
            "people",
            "shops",
            "template_alarms",
            "template_skus",
            "templates",
            "webhooks",
        ],
    ),
    (
        "They grow with the time for which templates and shared codes are in use",
        &["result_gaps", "result_series", "result_totals", "template_slots", "template_viewers"],
    ),
    (
        "Their rows are deleted once they are served or old",
        &[
            "cache_marks",
            "console_sessions",
            "coupon_extensions",
            "event_log",
            "event_log_shops",
            "forecasts",
            "letters",
            "location_changes",
            "outbox",
            "password_attempts",
            "person_sessions",
            "sign_in_texts",
            "waiting_grants",
            "webhook_attempts",
            "webhook_given_up_events",
            "webhook_retries",
        ],
    ),
    (
        "They have a few rows",
        &[
            "discovery_settings",
            "event_log_marks",
            "identity_secret",
            "ledger_seal",
            "result_progress",
            "seaql_migrations",
            "sharding",
            "template_id_floor",
            "token_secrets",
        ],
    ),
];
