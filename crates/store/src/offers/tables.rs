//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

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
    listed_skus: i64,
    campaign_id: Uuid,
    campaign: Option<String>,
    is_replaced: bool,
    stock_of: Option<Uuid>,
    budget_of: Option<Uuid>,
    draft: Option<String>,
    for_support: bool,
});

table!(coupon_extension, "coupon_extensions", key { id: Uuid }, {
    template_id: Uuid,
    old_end: DateTimeUtc,
    new_end: DateTimeUtc,
    last_coupon_id: Option<Uuid>,
});

table!(template_sku, "template_skus", key { template_id: Uuid, sku: String }, { price: Option<i64> });

table!(template_slot, "template_slots", key { template_id: Uuid, slot: i64 }, { issued: i64 });

table!(template_id_floor, "template_id_floor", key { id: i32 }, { floor_ms: i64 });

table!(#[derive(serde::Deserialize)] coupon, "coupons", key { id: Uuid }, {
    template_id: Uuid,
    customer_id: String,
    status: String,
    source: String,
    source_id: Option<Uuid>,
    grant_id: Option<String>,
    code: Option<String>,
    metadata: Option<String>,
    held_until: Option<DateTimeUtc>,
    status_after_hold: Option<String>,
    was_restored: bool,
    remind_at: Option<DateTimeUtc>,
    valid_from: DateTimeUtc,
    expires_at: DateTimeUtc,
    version: i64,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] coupon_identity, "coupon_identities", key { customer_id: String, coupon_id: Uuid, identity: Uuid }, {
    template_id: Uuid,
    created_at: DateTimeUtc,
});

table!(revoked_coupon, "coupons", key { id: Uuid }, {
    customer_id: String,
    revoked_at: Option<DateTimeUtc>,
    revoked_because: Option<String>,
});

table!(template_alarm, "template_alarms", key { template_id: Uuid, is_end: bool }, { due_at: DateTimeUtc });

table!(code_batch, "code_batches", key { id: Uuid }, {
    template_id: Uuid,
    requested: i64,
    requested_before_cancelling: Option<i64>,
    generated: i64,
    prefix: String,
    length: i64,
    expires_at: Option<DateTimeUtc>,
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
    uses_before: i64,
    used_by: Option<String>,
    expires_at: Option<DateTimeUtc>,
    import_id: Option<Uuid>,
    is_current: bool,
    is_taken_over: bool,
    handed_from: Option<Uuid>,
    automation_id: Option<Uuid>,
    advocate_id: Option<String>,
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

table!(experiment, "experiments", key { id: Uuid }, {
    campaign_id: Uuid,
    version_ids: String,
    shop_id: Option<String>,
    currency: String,
    basis_points: i64,
    is_list: bool,
    starts_at: DateTimeUtc,
    ends_at: DateTimeUtc,
    figures: Option<String>,
    added_up_at: Option<DateTimeUtc>,
});

table!(experiment_customer, "experiment_customers", key { customer_id: String, experiment_id: Uuid }, {
    is_control: bool,
    assigned_at: DateTimeUtc,
});
