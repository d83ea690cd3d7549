//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(event_log, "event_log", key { position: i64 }, {
    name: String,
    event_count: i64,
    payload: String,
    packed_payload: Option<Vec<u8>>,
    payload_bytes: Option<i64>,
    trace_parent: Option<String>,
    logged_at: DateTimeUtc,
});

table!(event_log_shop, "event_log_shops", key { shop_id: String, position: i64 }, {});

table!(event_log_mark, "event_log_marks", key { name: String }, { position: i64 });

table!(webhook, "webhooks", key { id: Uuid }, {
    shop_id: Option<String>,
    url: String,
    types: Option<String>,
    content_type: String,
    secret: String,
    former_secret: Option<String>,
    former_secret_until: Option<DateTimeUtc>,
    next_entry: i64,
    next_index: i64,
    disabled_because: Option<String>,
    failures_in_a_row: i64,
    failing_since: Option<DateTimeUtc>,
    last_error: Option<String>,
    last_error_at: Option<DateTimeUtc>,
    last_success_at: Option<DateTimeUtc>,
    given_up: i64,
    paused_until: Option<DateTimeUtc>,
    turn: i64,
    created_at: DateTimeUtc,
});

table!(webhook_given_up, "webhook_given_up_events", key { webhook_id: Uuid, entry: i64, event_index: i64 }, {});

table!(webhook_retry, "webhook_retries", key { webhook_id: Uuid, entry: i64, event_index: i64 }, {
    failures: i64,
    first_failed_at: DateTimeUtc,
    scheduled_at: DateTimeUtc,
    due_at: DateTimeUtc,
});

table!(webhook_attempt, "webhook_attempts", key { webhook_id: Uuid, id: Uuid }, {
    event_id: Uuid,
    event_type: String,
    outcome: String,
    status: Option<i32>,
    duration_ms: i64,
    reply: String,
    created_at: DateTimeUtc,
});
