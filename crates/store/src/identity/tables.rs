//! The entities of this subject's tables. The migrations say what the columns mean.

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

table!(token_secret, "token_secrets", key { id: Uuid }, { secret: Vec<u8>, created_at: DateTimeUtc });

table!(console_session, "console_sessions", key { token_hash: Vec<u8> }, {
    key_id: Uuid,
    time_zone: String,
    expires_at: DateTimeUtc,
});

table!(customer_session, "customer_sessions", key { token_hash: Vec<u8> }, { customer_id: String, expires_at: DateTimeUtc });

table!(#[derive(serde::Deserialize)] merged_customer, "merged_customers", key { customer_id: String, merged_into: String }, {
    means_account: bool,
    settle_at: Option<DateTimeUtc>,
});

table!(issuer_needing_approval, "issuers_needing_approval", key { issuer: String }, {});

table!(identity_secret, "identity_secret", key { id: i32 }, { secret: Vec<u8> });

table!(letter, "letters", key { id: Uuid }, {
    person_id: Uuid,
    topic: String,
    about: Uuid,
    stands_for: Option<Vec<u8>>,
    token_hash: Option<Vec<u8>>,
    sent_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});
