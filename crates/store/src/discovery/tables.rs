//! The entities of discovery's tables.

use db::table;

table!(location, "locations", key { id: Uuid }, {
    shop_id: String,
    name: String,
    category: String,
    latitude: f64,
    longitude: f64,
    address: Option<String>,
    created_at: DateTimeUtc,
});

table!(location_change, "location_changes", key { number: i64 }, { location_id: Uuid });

table!(follow, "follows", key { customer_id: String, shop_id: String }, { position: Uuid, created_at: DateTimeUtc });

table!(like_count, "like_counts", key { template_id: Uuid }, { shop_id: Option<String>, likes: i64, last_number: i64 });

table!(like, "likes", key { customer_id: String, template_id: Uuid }, { number: i64, created_at: DateTimeUtc });

table!(check_in, "check_ins", key { customer_id: String, month: String }, { days: i64 });

table!(given_reward, "given_rewards", key { customer_id: String, streak: i64, template_id: Uuid }, {
    day: String,
    coupon_id: Uuid,
    coupon: String,
});

table!(template_viewer, "template_viewers", key { template_id: Uuid, period: String }, { sketch: Vec<u8>, viewers: i64 });

table!(sign_in_text, "sign_in_texts", key { id: Uuid }, {
    phone: String,
    address: String,
    code_hash: Option<Vec<u8>>,
    wrong_tries: i64,
    created_at: DateTimeUtc,
});

table!(setting, "discovery_settings", key { name: String }, { document: String });
