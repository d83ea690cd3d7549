//! A sea-orm entity for each table. The migrations say what the columns mean.

use db::table;

table!(shop, "shops", key { id: String }, { position: Uuid, name: String, created_at: DateTimeUtc });

table!(api_key, "api_keys", key { id: Uuid }, {
    role: String,
    shop_id: Option<String>,
    name: Option<String>,
    secret_hash: Vec<u8>,
    made_at_start: bool,
    revoked_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
    expires_at: Option<DateTimeUtc>,
    last_used_at: Option<DateTimeUtc>,
});

table!(person, "people", key { id: Uuid }, {
    email: String,
    name: Option<String>,
    role: String,
    shop_id: Option<String>,
    password_hash: Option<String>,
    totp_secret: Option<Vec<u8>>,
    totp_step: i64,
    link_hash: Option<Vec<u8>>,
    link_expires_at: Option<DateTimeUtc>,
    link_made_by: Option<Uuid>,
    last_signed_in_at: Option<DateTimeUtc>,
    removed_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});

table!(person_session, "person_sessions", key { token_hash: Vec<u8> }, {
    person_id: Uuid,
    time_zone: String,
    expires_at: DateTimeUtc,
});

table!(password_attempt, "password_attempts", key { id: Uuid }, {
    email_hash: Vec<u8>,
    address: String,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] template, "templates", key { id: Uuid }, {
    terms: String,
    shop_id: Option<String>,
    search_name: String,
    claimable: bool,
    automatic: bool,
    starts_at: DateTimeUtc,
    ends_at: DateTimeUtc,
    per_customer_limit: Option<i64>,
    stock: Option<i64>,
    issued: i64,
    budget: Option<i64>,
    budget_used: i64,
    pinned: bool,
    paused: bool,
    ended_at: Option<DateTimeUtc>,
    archived: bool,
    metadata: String,
    version: i64,
    created_at: DateTimeUtc,
});

table!(coupon_extension, "coupon_extensions", key { id: Uuid }, {
    template_id: Uuid,
    old_end: DateTimeUtc,
    new_end: DateTimeUtc,
    last_coupon_id: Option<Uuid>,
});

table!(template_sku, "template_skus", key { template_id: Uuid, sku: String }, {});

table!(template_day, "template_days", key { template_id: Uuid, day: String }, { issued: i64 });

table!(template_id_floor, "template_id_floor", key { id: i32 }, { floor_ms: i64 });

table!(cache_mark, "cache_marks", key { id: i64 }, { template_id: Uuid, shop_id: Option<String>, kind: String });

table!(#[derive(serde::Deserialize)] coupon, "coupons", key { id: Uuid }, {
    template_id: Uuid,
    customer_id: String,
    status: String,
    source: String,
    source_id: Option<Uuid>,
    grant_id: Option<String>,
    held_until: Option<DateTimeUtc>,
    status_after_hold: Option<String>,
    was_restored: bool,
    remind_at: Option<DateTimeUtc>,
    valid_from: DateTimeUtc,
    expires_at: DateTimeUtc,
    version: i64,
    created_at: DateTimeUtc,
});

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

table!(event_log, "event_log", key { position: i64 }, {
    name: String,
    event_count: i64,
    payload: String,
    trace_parent: Option<String>,
    logged_at: DateTimeUtc,
});

table!(event_log_shop, "event_log_shops", key { shop_id: String, position: i64 }, {});

table!(event_log_mark, "event_log_marks", key { name: String }, { position: i64 });

table!(template_alarm, "template_alarms", key { template_id: Uuid, is_end: bool }, { due_at: DateTimeUtc });

table!(webhook, "webhooks", key { id: Uuid }, {
    shop_id: Option<String>,
    url: String,
    types: Option<String>,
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

table!(audit_record, "audit_records", key { id: Uuid }, {
    key_id: Uuid,
    role: String,
    shop_id: Option<String>,
    action: String,
    resource_id: String,
    template_id: Option<Uuid>,
    details: String,
    created_at: DateTimeUtc,
});

table!(distribution, "distributions", key { id: Uuid }, {
    template_id: Uuid,
    shop_id: Option<String>,
    status: Option<String>,
    name: Option<String>,
    file_hash: Vec<u8>,
    list_hash: Option<Vec<u8>>,
    details: Option<String>,
    dry_run: bool,
    was_rehearsed: bool,
    row_count: i64,
    granted: i64,
    skipped: i64,
    rejected: i64,
    next_chunk: i32,
    revoked: i64,
    kept: i64,
    revoked_up_to: Option<Uuid>,
    failure: Option<String>,
    due_at: Option<DateTimeUtc>,
    trace_parent: Option<String>,
    send_at: Option<DateTimeUtc>,
    started_at: Option<DateTimeUtc>,
    finished_at: Option<DateTimeUtc>,
    version: i64,
    created_at: DateTimeUtc,
});

// The columns of a coupon that say which distribution it belongs to. Checkout has no use for `kept_for`.
table!(distributed_coupon, "coupons", key { id: Uuid }, {
    template_id: Uuid,
    customer_id: String,
    source_id: Option<Uuid>,
    kept_for: Option<Uuid>,
});

table!(distribution_held_coupon, "distribution_held_coupons", key { distribution_id: Uuid, coupon_id: Uuid }, {
    customer_id: String,
});

table!(distribution_chunk, "distribution_chunks", key { distribution_id: Uuid, number: i32 }, {
    content: String,
    duplicate_rows: i32,
});

table!(distribution_report, "distribution_reports", key { distribution_id: Uuid, number: i32 }, { content: String });

table!(merged_customer, "merged_customers", key { customer_id: String, merged_into: String }, {});

table!(waiting_grant, "waiting_grants", key { template_id: Uuid, grant_id: String }, {
    position: Uuid,
    customer_id: String,
});

table!(code_batch, "code_batches", key { id: Uuid }, {
    template_id: Uuid,
    requested: i64,
    requested_before_cancelling: Option<i64>,
    generated: i64,
    prefix: String,
    length: i64,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] code, "codes", key { id: Uuid }, {
    template_id: Uuid,
    code: String,
    shown_as: Option<String>,
    shop_id: Option<String>,
    batch_id: Option<Uuid>,
    customer_id: Option<String>,
    max_uses: Option<i64>,
    uses: i64,
    used_by: Option<String>,
    is_current: bool,
    is_taken_over: bool,
    handed_from: Option<Uuid>,
    created_at: DateTimeUtc,
});

table!(code_import, "code_imports", key { id: Uuid }, {
    template_id: Uuid,
    stage: String,
    name: Option<String>,
    dry_run: bool,
    row_count: i64,
    imported: i64,
    skipped: i64,
    rejected: i64,
    next_chunk: i32,
    details: String,
    due_at: Option<DateTimeUtc>,
    finished_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});

table!(code_import_chunk, "code_import_chunks", key { import_id: Uuid, is_report: bool, number: i32 }, { content: String });

table!(erasure, "erasures", key { id: Uuid }, {
    customer_id: Option<String>,
    replacement: Option<String>,
    finished_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});

table!(code_revocation, "code_revocations", key { code_id: Uuid }, {
    template_id: Uuid,
    last_coupon_id: Option<Uuid>,
    revoked: i64,
    held: i64,
    finished_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] redemption, "redemptions", key { id: Uuid }, {
    order_id: String,
    customer_id: String,
    status: String,
    named: String,
    cart: String,
    price: String,
    returned: String,
    metadata: String,
    expires_at: DateTimeUtc,
    confirmed_at: Option<DateTimeUtc>,
    version: i64,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] redemption_coupon, "redemption_coupons", key { redemption_id: Uuid, template_id: Uuid }, {
    coupon_id: Uuid,
    code_id: Option<Uuid>,
    amount: i64,
    reversed: i64,
    restored: bool,
});

// Only a sharded database has it.
table!(current_order, "current_orders", key { order_id: String }, { redemption_id: Uuid });

table!(redemption_shop, "redemption_shops", key { shop_id: String, redemption_id: Uuid }, {});

table!(#[derive(serde::Deserialize)] refund, "refunds", key { redemption_id: Uuid, refund_id: String }, {
    request: String,
    reply: String,
    created_at: DateTimeUtc,
});

table!(ledger_entry, "ledger_entries", key { id: Uuid }, {
    kind: String,
    occurred_at: DateTimeUtc,
    order_id: String,
    redemption_id: Uuid,
    refund_id: Option<String>,
    line_id: String,
    shop_id: Option<String>,
    template_id: Uuid,
    coupon_id: Uuid,
    funder: String,
    currency: String,
    amount: i64,
});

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

table!(ledger_seal, "ledger_seal", key { id: i32 }, { sealed_at_micros: i64 });

table!(token_secret, "token_secrets", key { id: Uuid }, { secret: Vec<u8>, created_at: DateTimeUtc });

table!(console_session, "console_sessions", key { token_hash: Vec<u8> }, {
    key_id: Uuid,
    time_zone: String,
    expires_at: DateTimeUtc,
});

table!(customer_session, "customer_sessions", key { token_hash: Vec<u8> }, { customer_id: String, expires_at: DateTimeUtc });
