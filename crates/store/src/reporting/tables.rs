//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(forecast, "forecasts", key { id: Uuid }, {
    shop_id: Option<String>,
    status: String,
    draft: Option<String>,
    period_start: DateTimeUtc,
    period_end: DateTimeUtc,
    time_zone: String,
    result: Option<String>,
    created_at: DateTimeUtc,
});

table!(experiment_order, "experiment_orders", key { customer_id: String, experiment_id: Uuid, redemption_id: Uuid }, {
    is_control: bool,
    revenue: i64,
    discount: i64,
});
