//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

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
    unserved: i64,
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
    source: String,
    kept_for: Option<Uuid>,
    was_displaced: bool,
});

table!(distribution_held_coupon, "distribution_held_coupons", key { distribution_id: Uuid, coupon_id: Uuid }, {
    customer_id: String,
});

table!(distribution_chunk, "distribution_chunks", key { distribution_id: Uuid, number: i32 }, {
    content: String,
    duplicate_rows: i32,
});

table!(distribution_report, "distribution_reports", key { distribution_id: Uuid, number: i32 }, { content: String });

table!(waiting_grant, "waiting_grants", key { template_id: Uuid, grant_id: String }, {
    position: Uuid,
    particulars: String,
    customer_id: String,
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
