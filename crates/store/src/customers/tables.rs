//! The entities of this subject's tables. The migrations say what the columns mean.

use db::table;

table!(erasure, "erasures", key { id: Uuid }, {
    customer_id: Option<String>,
    replacement: Option<String>,
    found: Option<String>,
    finished_at: Option<DateTimeUtc>,
    created_at: DateTimeUtc,
});
