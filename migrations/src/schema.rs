//! Every step, in order. To change the schema, write a file in `sql/` under the next number, and add its line at the
//! end. A released step is never edited.

use crate::Kind::{Batches, Index, Statements};
use crate::Step;

/// A step from its files. Both databases run `NAME.sql`, unless the step is `for postgres` alone, which runs
/// `NAME.postgres.sql`, or `for each`, which also has a `NAME.sqlite.sql`.
macro_rules! step {
    ($name:literal, $kind:expr) => {
        Step { name: $name, kind: $kind, postgres: step!(@file $name, ""), sqlite: step!(@file $name, "") }
    };
    ($name:literal, $kind:expr, for postgres) => {
        Step { name: $name, kind: $kind, postgres: step!(@file $name, ".postgres"), sqlite: None }
    };
    ($name:literal, $kind:expr, for each) => {
        Step { sqlite: step!(@file $name, ".sqlite"), ..step!($name, $kind, for postgres) }
    };
    (@file $name:literal, $database:literal) => {
        Some(include_str!(concat!("../sql/", $name, $database, ".sql")))
    };
}

pub const STEPS: &[Step] = &[
    // Version 0.1.0.
    step!("0001_templates_and_coupons", Statements),
    step!("0002_distributions", Statements),
    step!("0003_checkout", Statements),
    step!("0004_token_secrets", Statements),
    step!("0005_console_sessions", Statements),
    // Version 0.2.0, in the order in which it ran them.
    step!("0006_template_terms", Statements, for each),
    step!("0007_fill_template_terms", Batches, for postgres),
    step!("0011_distribution_lists", Statements),
    step!("0013_code_revocations", Statements),
    step!("0015_promotions", Statements),
    step!("0017_codes_and_customers", Statements),
    step!("0022_events_and_webhooks", Statements),
    step!("0025_compress_quickly", Statements, for postgres),
    step!("0026_cancelled_batches", Statements),
    step!("0028_discovery", Statements),
    step!("0029_people", Statements),
    step!("0030_key_limits", Statements, for each),
    step!("0031_results", Statements),
    step!("0008_require_template_terms", Statements, for postgres),
    step!("0009_check_template_terms", Statements, for postgres),
    step!("0010_drop_term_columns", Statements, for each),
    step!("0012_mark_spent_coupons_of_revoked_lists", Batches, for each),
    step!("0014_shared_codes", Index("shared_codes")),
    step!("0016_automatic_templates", Index("automatic_templates")),
    step!("0018_codes_by_shop", Index("codes_current_in_shop")),
    step!("0019_drop_global_code_index", Statements),
    step!("0020_codes_by_customer", Index("codes_by_customer")),
    step!("0021_mark_restored_coupons", Batches, for each),
    step!("0023_coupons_to_remind", Index("coupons_to_remind")),
    step!("0024_set_template_alarms", Batches, for each),
    step!("0027_codes_by_batch", Index("codes_by_batch")),
    step!("0032_refunds_by_time", Index("refunds_by_time")),
    // Version 0.3.0.
    step!("0033_current_orders", Statements, for postgres),
    step!("0034_jobs", Statements),
    step!("0035_count_listed_skus", Statements),
    step!("0036_uses_without_coupons", Statements),
    step!("0037_packed_orders", Statements),
    step!("0038_ended_holds", Statements),
    step!("0039_drop_key_of_uses", Statements, for postgres),
    step!("0040_drop_key_of_coupons", Statements, for postgres),
    step!("0041_order_makers", Statements),
    step!("0042_order_ids_by_maker", Statements, for each),
    step!("0043_former_ids", Statements),
    step!("0044_former_ids_to_settle", Index("former_ids_to_settle")),
    step!("0045_imported_codes", Statements),
    step!("0046_codes_used_elsewhere", Index("codes_used_elsewhere")),
    step!("0047_unserved_rows", Statements),
    step!("0048_given_up_events", Statements),
    step!("0049_revocation_causes", Statements),
    step!("0050_issues_by_slot", Statements, for each),
    step!("0051_results_by_shop", Index("result_series_by_shop")),
    step!("0052_price_lists", Statements),
    step!("0053_campaigns", Statements, for each),
    step!("0054_identities_and_amendments", Statements),
    step!("0055_place_identities_and_amendments", Statements, for postgres),
    step!("0056_coupons_by_own_code", Statements),
    step!("0057_presented_coupons", Statements),
    step!("0058_automations", Statements),
    step!("0059_place_rewards", Statements, for postgres),
    step!("0060_codes_by_advocate", Statements),
    step!("0061_coupons_by_automation", Statements),
    step!("0062_rewards_of_check_ins", Statements, for each),
    step!("0063_experiments", Statements),
    step!("0064_place_experiments", Statements, for postgres),
    step!("0065_letters", Statements),
    step!("0066_sizes_of_orders", Statements),
    step!("0067_packed_events", Statements),
    step!("0068_packed_result_customers", Statements),
];
