//! An upload: receive the file, store its rows out of sight, then start the distribution in one transaction.

use actix_web::web::{self, Data, Path};
use actix_web::{HttpMessage, HttpRequest, post};
use auth::ShopAccess;
use customer_file::Options;
use domain::Refusal;
use domain::distribution::{Distribution, DistributionStatus};
use domain::input::Name;
use domain::template::{Template, TemplateStatus};
use sea_orm::{ColumnTrait, ConnectionTrait, EntityTrait, QueryFilter};
use serde::{Deserialize, Serialize};
use service_kit::Problem;
use service_kit::http::idempotency::{IdempotencyKey, Reply};
use service_kit::http::query::Query;
use service_kit::telemetry::current_trace_parent;
use sha2::Digest;
use store::idempotency::Records;
use store::tables::distribution::{Column, Entity, Model};
use store::{Database, Txn, distributions, sql, templates};
use tokio::sync::Semaphore;
use utoipa::IntoParams;
use uuid::Uuid;

use super::spool::spool;
use super::store_rows::{ABANDONED_AFTER, store_rows};
use crate::audit::Action;

/// Bounds the temporary files, and apart from them the memory that reading takes.
pub struct UploadSlots {
    receiving: Semaphore,
    reading: Semaphore,
}

impl Default for UploadSlots {
    fn default() -> Self {
        Self { receiving: Semaphore::new(32), reading: Semaphore::new(4) }
    }
}

#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct UploadQuery {
    /// The header of the column that holds the ids, when it is not `customer_id`, `user_id` or `用户ID`.
    #[param(value_type = Option<String>)]
    column: Option<Name>,
    /// The sheet of an xlsx file that holds the ids.
    #[param(value_type = Option<String>)]
    sheet: Option<Name>,
    /// Distribute the file even though this template has had it before.
    #[serde(default)]
    repeat: bool,
}

/// Grants a coupon to each customer in a CSV or xlsx file, which is the body.
#[utoipa::path(tag = "distributions", params(UploadQuery),
    request_body(content((String = "text/csv"), ("application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"))),
    responses((status = 202, description = "The whole file is stored, and the distribution will run.", body = Distribution)),
)]
#[post("/templates/{id}/distributions")]
pub async fn create_distribution(
    caller: ShopAccess,
    (db, slots): (Data<Database>, Data<UploadSlots>),
    id: Path<Uuid>,
    key: IdempotencyKey,
    query: Query<UploadQuery>,
    request: HttpRequest,
    payload: web::Payload,
) -> Result<Reply, Problem> {
    let (db, query) = (&**db, &query.0);
    let template = crate::templates::find_own(db, &caller, *id).await?;
    let options = reading_options(&request, query)?;
    let _receiving = slots.receiving.try_acquire().map_err(|_| Problem::overloaded())?;
    let spooled = spool(&request, payload.into_inner()).await?;

    let idempotency = caller.idempotency(&key, &(spooled.hash.clone().finalize().to_vec(), query))?;
    // This spares the reading of a large file that was accepted before. The last transaction checks again.
    let records = Records::read(db, idempotency).await?;
    if let Some(first) = idempotency.and_then(|request| records.replay(&request)) {
        return Ok(first?);
    }

    let _reading = slots.reading.acquire().await.map_err(Problem::internal)?;
    let row = &hidden_row(&template);
    db.write(|txn| async move { Ok(sql::insert(&txn, [row.clone()]).await?) }).await?;
    let started = async {
        let file_hash = store_rows(db, row.id, spooled, options).await?;
        let upload = Upload { caller: &caller, query, id: row.id, file_hash };
        Ok(db.write_once(idempotency, |txn| upload.start(txn)).await?)
    };
    let outcome = started.await;
    if outcome.is_err() {
        // If this fails too, the sweeper finds the rows by itself a little later.
        let _ = distributions::abandon_upload(db, row.id).await;
    }
    outcome
}

fn reading_options(request: &HttpRequest, query: &UploadQuery) -> Result<Options, Problem> {
    let media_type = request.mime_type().map_err(|_| Problem::invalid("Content-Type", "is not a media type"))?;
    if media_type.as_ref().is_some_and(|media_type| media_type.type_() == "multipart" || media_type.subtype() == "json")
    {
        return Err(Problem::invalid(
            "Content-Type",
            "send the file itself as the body, not a form or JSON (curl: --data-binary)",
        ));
    }
    Ok(Options {
        charset: media_type.and_then(|media_type| Some(media_type.get_param("charset")?.to_string())),
        column: query.column.clone().map(String::from),
        sheet: query.sheet.clone().map(String::from),
    })
}

fn hidden_row(template: &Template) -> Model {
    let now = store::now();
    Model {
        id: Uuid::now_v7(),
        template_id: template.id,
        shop_id: template.terms.shop_id.clone(),
        status: None,
        file_hash: Vec::new(),
        row_count: 0,
        granted: 0,
        skipped: 0,
        rejected: 0,
        next_chunk: 0,
        due_at: Some(now + ABANDONED_AFTER),
        trace_parent: current_trace_parent(),
        finished_at: None,
        version: 0,
        created_at: now,
    }
}

struct Upload<'a> {
    caller: &'a ShopAccess,
    query: &'a UploadQuery,
    id: Uuid,
    file_hash: Vec<u8>,
}

impl Upload<'_> {
    async fn admit(&self, sql: &impl ConnectionTrait, template: &Template) -> store::Result<()> {
        if template.status_at(store::now()) == TemplateStatus::Ended {
            return Err(Refusal::TemplateEnded.into());
        }
        let standing = [DistributionStatus::Scheduled, DistributionStatus::Running, DistributionStatus::Completed];
        let same_file = Entity::find()
            .filter(Column::TemplateId.eq(template.id))
            .filter(Column::FileHash.eq(self.file_hash.clone()))
            .filter(Column::Status.is_in(standing.iter().map(AsRef::<str>::as_ref)));
        if !self.query.repeat && same_file.one(sql).await?.is_some() {
            return Err(Refusal::DuplicateDistribution.into());
        }
        Ok(())
    }

    async fn start(&self, txn: Txn) -> store::Result<Reply> {
        let mut row = distributions::lock(&txn, self.id).await?;
        distributions::check_still_uploading(&row)?;
        // The template's lock makes two uploads of one file take turns.
        self.admit(&txn, &templates::lock(&txn, row.template_id).await?).await?;
        row.file_hash = self.file_hash.clone();
        row.status = Some(DistributionStatus::Running.as_ref().to_owned());
        distributions::save_and_continue(&txn, &mut row).await?;

        let distribution = distributions::from_row(&row)?;
        Action::new("distribution.created", row.id, row.shop_id.as_deref())
            .record(&txn, self.caller, &distribution)
            .await?;
        Ok(Reply::accepted(&distribution)?)
    }
}
