//! A distribution as a row of its table.

use domain::files::distribution::DistributionRecord;

use crate::Result;
use crate::files::tables::distribution::Model;

pub(super) fn from_row(row: Model) -> Result<DistributionRecord> {
    Ok(DistributionRecord {
        id: row.id.into(),
        template_id: row.template_id.into(),
        shop_id: row.shop_id,
        status: row.status.as_deref().map(str::parse).transpose()?,
        name: row.name,
        file_hash: row.file_hash,
        list_hash: row.list_hash,
        details: row.details.as_deref().map(serde_json::from_str).transpose()?.unwrap_or_default(),
        dry_run: row.dry_run,
        was_dry_run: row.was_rehearsed,
        rows: row.row_count,
        granted: row.granted,
        skipped: row.skipped,
        rejected: row.rejected,
        unserved: row.unserved,
        next_chunk: row.next_chunk,
        revoked: row.revoked,
        kept: row.kept,
        revoked_up_to: row.revoked_up_to.map(Into::into),
        failure: row.failure,
        due_at: row.due_at,
        trace_parent: row.trace_parent,
        send_at: row.send_at,
        started_at: row.started_at,
        finished_at: row.finished_at,
        version: row.version,
        created_at: row.created_at,
    })
}

pub(super) fn to_row(record: DistributionRecord) -> Result<Model> {
    Ok(Model {
        id: record.id.0,
        template_id: record.template_id.0,
        shop_id: record.shop_id,
        status: record.status.map(|status| status.as_ref().to_owned()),
        name: record.name,
        file_hash: record.file_hash,
        list_hash: record.list_hash,
        details: Some(serde_json::to_string(&record.details)?),
        dry_run: record.dry_run,
        was_rehearsed: record.was_dry_run,
        row_count: record.rows,
        granted: record.granted,
        skipped: record.skipped,
        rejected: record.rejected,
        unserved: record.unserved,
        next_chunk: record.next_chunk,
        revoked: record.revoked,
        kept: record.kept,
        revoked_up_to: record.revoked_up_to.map(Into::into),
        failure: record.failure,
        due_at: record.due_at,
        trace_parent: record.trace_parent,
        send_at: record.send_at,
        started_at: record.started_at,
        finished_at: record.finished_at,
        version: record.version,
        created_at: record.created_at,
    })
}
