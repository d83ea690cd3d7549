//! A worker's step on an import.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use db::sql;
use db::sql::Writes;
use domain::files::DRY_RUN_KEPT_FOR;
use domain::files::code_import::{CodeRow, CodeRowReason};
use domain::id::CodeImportId;
use domain::offers::code_text::Code;
use sea_orm::{ColumnTrait, EntityTrait, QueryFilter, QuerySelect, QueryTrait};

use super::{Locked, Stage};
use crate::files::tables::code_import::Entity;
use crate::files::tables::code_import_chunk as chunk;
use crate::offers::codes::texts;
use crate::offers::codes::texts::{Imported, NewCode};
use crate::offers::templates;
use crate::{Error, Result, Txn};

const CHUNKS_DELETED_AT_ONCE: u64 = 50;

/// Takes a step if one is due, and gives the time of the next.
pub async fn advance(txn: &Txn, id: CodeImportId) -> Result<Option<DateTime<Utc>>> {
    let row = sql::for_writing(Entity::find_by_id(id.0)).one(txn).await?;
    let Some(mut locked) = row.map(Locked::from_row).transpose()? else { return Ok(None) };
    if locked.due_at.is_none_or(|due_at| due_at > txn.now()) {
        return Ok(locked.due_at);
    }
    let key = (id.0, false, locked.next_chunk);
    if locked.stage != Stage::Running {
        return delete_some_rows(txn, locked).await;
    }
    match chunk::Entity::find_by_id(key).one(txn).await? {
        Some(stored) => {
            let mut rows: Vec<CodeRow> = serde_json::from_str(&stored.content)?;
            import_rows(txn, &locked, &mut rows).await?;
            locked.import.count(&rows);
            rows.retain(|row| row.reason.is_some());
            if !rows.is_empty() {
                sql::insert(txn, [chunk::Model { is_report: true, content: serde_json::to_string(&rows)?, ..stored }])
                    .await?;
            }
            if !locked.import.dry_run {
                chunk::Entity::delete_by_id(key).exec(txn).await?;
            }
            locked.next_chunk += 1;
        }
        None => {
            (locked.stage, locked.import.finished_at) = (Stage::Completed, Some(txn.now()));
            locked.due_at = locked.import.dry_run.then_some(locked.import.created_at + DRY_RUN_KEPT_FOR);
            if !locked.import.dry_run {
                let import = domain::files::code_import::CodeImport {
                    status: domain::offers::promo_code::BatchStatus::Completed,
                    ..locked.import.clone()
                };
                crate::offers::announce::of_codes(txn, "code_import.completed", id, &import, import.template_id)
                    .await?;
            }
        }
    }
    locked.save(txn).await.map(|()| locked.due_at)
}

/// Gives a reason to each row that is not imported.
async fn import_rows(txn: &Txn, Locked { import, .. }: &Locked, rows: &mut [CodeRow]) -> Result<()> {
    if !import.dry_run {
        texts::lock(txn).await?;
    }
    let template = templates::find(txn, import.template_id).await?.ok_or(Error::NotFound("template"))?;
    let has_ended = templates::campaigns::has_dead_codes(txn, &template).await?;
    let owners = template.code_owners();
    let with_code = |row: &CodeRow| Code::try_from(row.code.clone()).ok().map(|code| (code.key(), code));
    let mut good: Vec<_> =
        rows.iter_mut().filter(|row| row.reason.is_none()).map(|row| (with_code(row), row)).collect();
    // In order, they reach each page of the index once.
    good.sort_unstable_by(|this, that| this.0.cmp(&that.0));
    let keys: Vec<String> = good.iter().filter_map(|(code, _)| Some(code.as_ref()?.0.clone())).collect();
    let clashes = texts::clashes(txn, &template, keys.clone()).await?;
    let former: HashSet<String> = texts::former_of(txn, &owners, keys).await?.into_iter().collect();

    let mut codes = Vec::with_capacity(good.len());
    for (code, row) in good {
        row.reason = match code.as_ref().map(|(key, _)| (clashes.taken.get(key), former.contains(key))) {
            None => Some(CodeRowReason::InvalidCode),
            _ if has_ended => Some(CodeRowReason::TemplateEnded),
            Some((Some(owner), false)) if !owners.contains(owner) && row.is_disabled => None,
            Some((Some(owner), _)) if !owners.contains(owner) => Some(CodeRowReason::CodeTaken),
            Some((Some(_), _) | (_, true)) => Some(CodeRowReason::AlreadyImported),
            Some((None, false)) => None,
        };
        let new = |(_, code)| NewCode {
            code,
            customer_id: row.customer_id.clone(),
            max_uses: (!row.is_unlimited).then(|| row.max_uses.unwrap_or(1)),
            expires_at: row.expires_at,
            imported: Some(Imported {
                import_id: Some(import.id),
                uses: row.uses,
                used_by: row.used_by.clone(),
                is_disabled: row.is_disabled,
            }),
        };
        codes.extend(code.filter(|_| row.reason.is_none() && !import.dry_run).map(new));
    }
    let mut writes = Writes::default();
    writes.insert(texts::prepare(txn, &template, codes, clashes).await?);
    Ok(writes.run(txn).await?)
}

/// For an abandoned upload, or a dry run that nobody started. It stays due until its rows and its report are gone.
async fn delete_some_rows(txn: &Txn, mut locked: Locked) -> Result<Option<DateTime<Utc>>> {
    let id = locked.import.id.0;
    let own = || chunk::Column::ImportId.eq(id);
    let some = chunk::Entity::find().filter(own()).select_only().column(chunk::Column::Number);
    let some = chunk::Column::Number.in_subquery(some.limit(CHUNKS_DELETED_AT_ONCE).into_query());
    let deleted = chunk::Entity::delete_many().filter(own()).filter(some).exec(txn).await?;
    match locked.stage {
        // It must look due by every clock from now on, or one that is behind this process's would use what is left.
        _ if deleted.rows_affected >= CHUNKS_DELETED_AT_ONCE => locked.due_at = Some(DateTime::UNIX_EPOCH),
        Stage::Uploading => return Ok(Entity::delete_by_id(id).exec(txn).await.map(|_| None)?),
        _ => locked.due_at = None,
    }
    locked.save(txn).await.map(|()| locked.due_at)
}
