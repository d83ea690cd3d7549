//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(#[derive(serde::Deserialize)] redemption, "redemptions", key { id: Uuid }, {
    order_id: String,
    made_by: String,
    customer_id: String,
    status: String,
    named: String,
    cart: String,
    price: String,
    #[serde(deserialize_with = "db::sql::optional_bytes_from_json")] contents: Option<Vec<u8>>,
    reply_bytes: Option<i64>,
    returned: String,
    amendments: i64,
    retaken_at: Option<DateTimeUtc>,
    was_moved: bool,
    metadata: String,
    expires_at: DateTimeUtc,
    confirmed_at: Option<DateTimeUtc>,
    version: i64,
    created_at: DateTimeUtc,
});

table!(#[derive(serde::Deserialize)] redemption_coupon, "redemption_coupons", key { redemption_id: Uuid, template_id: Uuid }, {
    coupon_id: Uuid,
    has_coupon: bool,
    code_id: Option<Uuid>,
    amount: i64,
    first_amount: Option<i64>,
    is_presented: bool,
    reversed: i64,
    restored: bool,
});

// Only a sharded database has it.
table!(current_order, "current_orders", key { order_id: String, made_by: String }, { redemption_id: Uuid });

table!(#[derive(serde::Deserialize)] voided_order, "voided_orders", key { order_id: String, made_by: String }, {
    voided_at: DateTimeUtc,
});

table!(redemption_shop, "redemption_shops", key { shop_id: String, redemption_id: Uuid }, {});

table!(#[derive(serde::Deserialize)] refund, "refunds", key { redemption_id: Uuid, refund_id: String }, {
    request: String,
    reply: String,
    created_at: DateTimeUtc,
});

table!(amendment, "amendments", key { redemption_id: Uuid, amendment_id: String }, {
    number: i64,
    request: String,
    reply: String,
    contents: Vec<u8>,
    created_at: DateTimeUtc,
});

table!(order_identity, "order_identities", key { identity: Uuid, redemption_id: Uuid }, {});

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

table!(ledger_seal, "ledger_seal", key { id: i32 }, { sealed_at_micros: i64 });
