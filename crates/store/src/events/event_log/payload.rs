//! An entry's events, which are packed unless 0.2.0 logged them.

use sea_orm::sea_query::Expr;

use crate::events::tables::event_log::Model;
use crate::{Result, packing, paging};

pub(super) fn size_in_sql() -> Expr {
    paging::size_in_sql("coalesce(payload_bytes, octet_length(payload))")
}

/// As JSON.
pub(super) fn of(entry: &Model) -> Result<String> {
    entry.packed_payload.as_deref().map_or_else(|| Ok(entry.payload.clone()), packing::unpack)
}
