//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(cache_mark, "cache_marks", key { id: i64 }, { template_id: Uuid, shop_id: Option<String>, kind: String });

table!(#[derive(serde::Deserialize)] idempotency_record, "idempotency_records", key {
    #[serde(deserialize_with = "db::sql::bytes_from_json")] key_hash: Vec<u8>
}, {
    #[serde(deserialize_with = "db::sql::bytes_from_json")] request_hash: Vec<u8>,
    status: i32,
    body: String,
    created_at: DateTimeUtc,
});

table!(outbox, "outbox", key { id: i64 }, {
    payload: String,
    trace_parent: Option<String>,
    available_at: DateTimeUtc,
    created_at: DateTimeUtc,
});

table!(job, "jobs", key { subject: Uuid, kind: String }, {
    shop_id: Option<String>,
    due_at: DateTimeUtc,
    owner: Option<Uuid>,
    again_at: Option<DateTimeUtc>,
    attempts: i64,
    cursor: Option<String>,
    last_error: Option<String>,
    failing_since: Option<DateTimeUtc>,
    scheduled_at: DateTimeUtc,
});
