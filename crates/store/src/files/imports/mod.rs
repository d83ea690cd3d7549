//! Imports of codes. A file's rows are stored in chunks, and each chunk is imported in the transaction that deletes it, so
//! a crash repeats none and loses none.

mod advance;

pub use advance::advance;
use chrono::{DateTime, TimeDelta, Utc};
use db::sql;
use domain::Refusal;
use domain::files::code_import::{CodeImport, CodeRow, ImportedFile};
use domain::id::{CodeImportId, TemplateId};
use domain::offers::promo_code::BatchStatus;
use domain::offers::template::Template;
use domain::page::{Limit, Page};
use sea_orm::{
    ActiveModelTrait, ColumnTrait, EntityTrait, IntoActiveModel, QueryFilter, QueryOrder, QuerySelect, QueryTrait,
};

use crate::files::distributions::upload::{MAX_PENDING_FILES, unless_given_up};
use crate::files::tables::code_import::{Column, Entity, Model};
use crate::files::tables::code_import_chunk as chunk;
use crate::offers::tables::template;
use crate::offers::templates;
use crate::platform::jobs;
use crate::platform::jobs::{AT_ONCE, Kind};
use crate::{Error, Reader, Result, Txn, paging};

/// Its subject is the import.
pub const JOB: Kind = Kind("import_codes");
const RESOURCE: &str = "code_import";
/// An upload that stores nothing for this long has lost its process.
const ABANDONED_AFTER: TimeDelta = TimeDelta::hours(1);

#[derive(Clone, Copy, PartialEq, Eq, strum::AsRefStr, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
enum Stage {
    Uploading,
    Running,
    Completed,
}

/// An import that this transaction has locked.
struct Locked {
    import: CodeImport,
    stage: Stage,
    next_chunk: i32,
    due_at: Option<DateTime<Utc>>,
}

pub async fn begin_upload(
    txn: &Txn,
    id: CodeImportId,
    template: &Template,
    name: Option<String>,
    dry_run: bool,
) -> Result<()> {
    let of_issuer = template::Entity::find().filter(templates::of_issuer(template.terms.shop_id.as_deref()));
    let own = Column::TemplateId.in_subquery(of_issuer.select_only().column(template::Column::Id).into_query());
    if sql::reaches(txn, Entity::find().filter(Column::DueAt.is_not_null()).filter(own), MAX_PENDING_FILES).await? {
        return Err(Refusal::TooManyFiles.into());
    }
    let (template_id, created_at) = (template.id, txn.now());
    let (status, file) = (BatchStatus::Running, ImportedFile::default());
    let import = CodeImport {
        id,
        template_id,
        name,
        status,
        dry_run,
        rows: 0,
        imported: 0,
        skipped: 0,
        rejected: 0,
        file,
        created_at,
        finished_at: None,
    };
    let new = Locked { import, stage: Stage::Uploading, next_chunk: 0, due_at: Some(created_at + ABANDONED_AFTER) };
    sql::insert(txn, [new.row()?]).await?;
    jobs::enqueue(txn, JOB, id, template.terms.shop_id.as_deref(), created_at + ABANDONED_AFTER).await
}

/// `content` is the JSON of `row_count` rows.
pub async fn add_chunk(txn: &Txn, id: CodeImportId, number: i32, row_count: usize, content: String) -> Result<()> {
    let mut locked = Locked::lock_upload(txn, id).await?;
    locked.import.rows += row_count as i64;
    locked.due_at = Some(txn.now() + ABANDONED_AFTER);
    locked.save(txn).await?;
    Ok(sql::insert(txn, [chunk::Model { import_id: id.0, is_report: false, number, content }]).await?)
}

/// With no `file` the upload has failed, and a worker deletes its rows.
pub async fn end_upload(txn: &Txn, id: CodeImportId, file: Option<ImportedFile>) -> Result<CodeImport> {
    let mut locked = Locked::lock_upload(txn, id).await?;
    // The commit of an upload can succeed, and yet seem to have failed.
    if locked.stage != Stage::Uploading {
        return Ok(locked.import);
    }
    if let Some(file) = file {
        (locked.import.file, locked.stage) = (file, Stage::Running);
    }
    locked.due_at = Some(DateTime::UNIX_EPOCH);
    locked.save_for_worker(txn).await
}

/// Imports the rows of a dry run.
pub async fn start(txn: &Txn, id: CodeImportId) -> Result<CodeImport> {
    let locked = Locked::lock(txn, id).await?;
    let (has_its_rows, import) = (locked.has_its_rows(txn.now()), locked.import);
    if !has_its_rows || !import.is_startable(txn.now()) {
        return Err(Refusal::NotStartable.into());
    }
    chunk::Entity::delete_many()
        .filter(chunk::Column::ImportId.eq(id.0))
        .filter(chunk::Column::IsReport.eq(true))
        .exec(txn)
        .await?;
    let import = CodeImport {
        status: BatchStatus::Running,
        dry_run: false,
        imported: 0,
        skipped: 0,
        rejected: 0,
        finished_at: None,
        ..import
    };
    let started = Locked { import, stage: Stage::Running, next_chunk: 0, due_at: Some(DateTime::UNIX_EPOCH) };
    started.save_for_worker(txn).await
}

pub async fn find(sql: &impl Reader, id: CodeImportId) -> Result<CodeImport> {
    let row = Entity::find_by_id(id.0).filter(Column::Stage.ne(Stage::Uploading.as_ref())).one(sql).await?;
    Ok(Locked::from_row(row.ok_or(Error::NotFound(RESOURCE))?)?.import)
}

/// A page of some templates' imports, newest first.
pub async fn list(
    sql: &impl Reader,
    owners: Vec<TemplateId>,
    cursor: Option<CodeImportId>,
    limit: Limit,
) -> Result<Page<CodeImport>> {
    let imports = Entity::find()
        .filter(sql::any_id(sql, Column::TemplateId, owners))
        .filter(Column::Stage.ne(Stage::Uploading.as_ref()));
    paging::newest_first(sql, imports, Column::Id, cursor.map(Into::into), limit)
        .await?
        .try_map(|row| Ok(Locked::from_row(row)?.import))
}

/// The rows that were not imported from the first chunk, from this number on, that has any; and the number to go on from.
pub async fn report_page(sql: &impl Reader, id: CodeImportId, from: i32) -> Result<(Vec<CodeRow>, Option<i32>)> {
    let parts = chunk::Entity::find().filter(chunk::Column::ImportId.eq(id.0)).filter(chunk::Column::IsReport.eq(true));
    match parts.filter(chunk::Column::Number.gte(from)).order_by_asc(chunk::Column::Number).one(sql).await? {
        Some(part) => Ok((serde_json::from_str(&part.content)?, Some(part.number + 1))),
        None => Ok((Vec::new(), None)),
    }
}

impl Locked {
    async fn lock(txn: &Txn, id: CodeImportId) -> Result<Self> {
        Self::from_row(sql::for_writing(Entity::find_by_id(id.0)).one(txn).await?.ok_or(Error::NotFound(RESOURCE))?)
    }

    async fn lock_upload(txn: &Txn, id: CodeImportId) -> Result<Self> {
        unless_given_up(Self::lock(txn, id).await, |locked| {
            locked.stage != Stage::Uploading || locked.has_its_rows(txn.now())
        })
    }

    /// False once a worker may have begun to delete them.
    fn has_its_rows(&self, now: DateTime<Utc>) -> bool {
        self.stage == Stage::Running || self.due_at > Some(now)
    }

    async fn save_for_worker(self, txn: &Txn) -> Result<CodeImport> {
        self.save(txn).await?;
        templates::enqueue_for(txn, self.import.template_id, JOB, self.import.id, AT_ONCE).await.map(|()| self.import)
    }

    async fn save(&self, txn: &Txn) -> Result<()> {
        Entity::update_many()
            .set(self.row()?.into_active_model().reset_all())
            .filter(Column::Id.eq(self.import.id.0))
            .exec(txn)
            .await?;
        Ok(())
    }

    fn from_row(row: Model) -> Result<Self> {
        let Model { name, dry_run, imported, skipped, rejected, next_chunk, due_at, finished_at, created_at, .. } = row;
        let stage = row.stage.parse()?;
        let status = if stage == Stage::Completed { BatchStatus::Completed } else { BatchStatus::Running };
        let (id, template_id, rows, file) =
            (row.id.into(), row.template_id.into(), row.row_count, serde_json::from_str(&row.details)?);
        let import = CodeImport {
            id,
            template_id,
            name,
            status,
            dry_run,
            rows,
            imported,
            skipped,
            rejected,
            file,
            created_at,
            finished_at,
        };
        Ok(Self { import, stage, next_chunk, due_at })
    }

    fn row(&self) -> Result<Model> {
        let CodeImport {
            id,
            template_id,
            ref name,
            dry_run,
            rows,
            imported,
            skipped,
            rejected,
            ref file,
            created_at,
            finished_at,
            ..
        } = self.import;
        Ok(Model {
            id: id.0,
            template_id: template_id.0,
            stage: self.stage.as_ref().to_owned(),
            name: name.clone(),
            dry_run,
            row_count: rows,
            imported,
            skipped,
            rejected,
            next_chunk: self.next_chunk,
            details: serde_json::to_string(file)?,
            due_at: self.due_at,
            finished_at,
            created_at,
        })
    }
}

/// For a draft that is being deleted.
pub async fn delete_all_of(txn: &Txn, template_id: TemplateId) -> Result<()> {
    let own = || Column::TemplateId.eq(template_id.0);
    let ids = sql::for_writing(Entity::find().filter(own())).all(txn).await?.into_iter().map(|row| row.id);
    chunk::Entity::delete_many().filter(sql::any_id(txn, chunk::Column::ImportId, ids)).exec(txn).await?;
    Entity::delete_many().filter(own()).exec(txn).await?;
    Ok(())
}
