//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(automation, "automations", key { id: Uuid }, {
    shop_id: Option<String>,
    name: String,
    template_id: Uuid,
    currency: String,
    fired_by: String,
    kind: String,
    event_name: Option<String>,
    delay_seconds: i64,
    with_code: bool,
    status: String,
    active_since: DateTimeUtc,
    pauses: String,
    unread_before: Option<Uuid>,
    version: i64,
    created_at: DateTimeUtc,
});

table!(reward, "rewards", key { customer_id: String, automation_id: Uuid, id: Uuid }, {
    redemption_id: Option<Uuid>,
    event_id: Option<String>,
    status: String,
    reason: Option<String>,
    coupon_id: Option<Uuid>,
    caused_at: DateTimeUtc,
    due_at: DateTimeUtc,
    version: i64,
});

table!(stamp, "stamps", key { customer_id: String, automation_id: Uuid, redemption_id: Uuid }, { amount: i64 });
