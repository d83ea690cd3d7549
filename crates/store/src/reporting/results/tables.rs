//! The entities of the results' tables.

use db::table;

table!(progress, "result_progress", key { id: i32 }, { added_until_micros: i64 });

table!(series, "result_series", key { id: Uuid }, { template_id: Uuid, kind: String, name: String, currency: String });

table!(total, "result_totals", key { series_id: Uuid, slot: i64 }, {
    orders: i64,
    revenue: i64,
    discount: i64,
    discount_reversed: i64,
    refunded: i64,
    latest_orders: String,
});

table!(gap, "result_gaps", key { series_id: Uuid, slot: i64, next_slot: i64 }, { customers: i64 });

table!(customer, "result_customers", key { customer_id: String, template_id: Uuid }, {
    latest_slots: String,
    packed_slots: Option<Vec<u8>>,
});
