//! `couponry distribute`: a client of the admin API.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use backon::{ExponentialBuilder, Retryable};
use clap::Args;
use domain::files::distribution::DistributionStatus::{Completed, Running, Scheduled};
use domain::files::distribution::{DistributionStatus, DistributionWarning, FileReading};
use domain::id::{DistributionId, TemplateId};
use indicatif::{ProgressBar, ProgressStyle};
use reqwest::header::{CONTENT_LENGTH, CONTENT_TYPE};
use reqwest::{Body, Client, Method, RequestBuilder, Response};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use service_kit::Settings;
use service_kit::settings::local_url;
use tokio::io::AsyncWriteExt;
use tokio_util::io::ReaderStream;
use uuid::Uuid;

const POLL_PAUSE: Duration = Duration::from_millis(250);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const READ_TIMEOUT: Duration = Duration::from_secs(30);
/// The server allows an hour to send a file, and then has to read it.
const UPLOAD_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
/// About half a minute in all: enough for the admin service to restart.
const RETRIES: ExponentialBuilder = ExponentialBuilder::new().with_max_delay(Duration::from_secs(8)).with_max_times(6);

#[derive(Args)]
pub struct Distribute {
    /// A CSV or xlsx file of customer ids
    file: PathBuf,
    #[arg(long, value_name = "ID")]
    template: TemplateId,
    /// The admin service [default: the setting admin.listen]
    #[arg(long, env = "COUPONRY_URL")]
    url: Option<String>,
    /// A shop's or the operator's key [default: the setting operator_key]
    #[arg(long, env = "COUPONRY_KEY", hide_env_values = true)]
    key: Option<SecretString>,
    /// The header of the column that holds the ids
    #[arg(long, value_name = "NAME")]
    column: Option<String>,
    /// The position of that column, from 1, in place of its header
    #[arg(long, value_name = "N", conflicts_with = "column")]
    column_number: Option<u32>,
    /// The row that the ids are below, or 0 if they start at the top
    #[arg(long, value_name = "N", requires = "column_number")]
    header_row: Option<u32>,
    /// The sheet that holds the ids
    #[arg(long, value_name = "NAME")]
    sheet: Option<String>,
    /// The encoding of a CSV file that is not UTF-8 and has no byte-order mark, such as gbk
    #[arg(long, value_name = "NAME")]
    charset: Option<String>,
    /// Count and report, but grant nothing
    #[arg(long)]
    dry_run: bool,
    /// Grant to the whole list, even though the template has had it before
    #[arg(long)]
    repeat: bool,
    /// Grant at this RFC 3339 time, and do not wait for it
    #[arg(long, value_name = "TIME")]
    send_at: Option<String>,
    /// Save the rows that were not granted, as CSV
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

#[derive(Deserialize)]
struct Progress {
    id: DistributionId,
    status: Status,
    rows: u64,
    granted: u64,
    skipped: u64,
    rejected: u64,
    reading: Option<FileReading>,
    #[serde(default)]
    warnings: Vec<DistributionWarning>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Status {
    Known(DistributionStatus),
    /// From a server of a later version.
    Unknown(String),
}

impl Status {
    fn name(&self) -> &str {
        match self {
            Self::Known(status) => status.as_ref(),
            Self::Unknown(name) => name,
        }
    }
}

/// A reply that is not a success.
#[derive(Debug, Deserialize, thiserror::Error)]
#[error("{detail} ({code})")]
struct Refused {
    status: u16,
    code: String,
    detail: String,
}

struct Admin {
    http: Client,
    url: String,
    key: SecretString,
}

impl Admin {
    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/admin/v1/{path}", self.url)).bearer_auth(self.key.expose_secret().trim())
    }

    async fn read(&self, path: &str) -> anyhow::Result<Response> {
        send(self.request(Method::GET, path).timeout(READ_TIMEOUT)).await
    }
}

async fn send(request: RequestBuilder) -> anyhow::Result<Response> {
    let reply = request.send().await.context("cannot reach the admin service; --url names it")?;
    if reply.status().is_success() {
        return Ok(reply);
    }
    let status = reply.status();
    let unexplained =
        Refused { status: status.as_u16(), code: status.to_string(), detail: "The request failed.".to_owned() };
    Err(reply.json::<Refused>().await.unwrap_or(unexplained).into())
}

fn is_temporary(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Refused>().is_none_or(|refused| refused.status >= 500)
}

impl Distribute {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let has_report_now = self.dry_run || self.send_at.is_none();
        ensure!(
            has_report_now || self.report.is_none(),
            "a scheduled distribution has no report yet; --dry-run foretells it"
        );
        let url = self.url.clone().unwrap_or_else(|| local_url(settings.admin.listen));
        let admin = Admin {
            http: service_kit::http::client::builder().connect_timeout(CONNECT_TIMEOUT).build()?,
            url: url.trim_end_matches('/').to_owned(),
            key: self.key.clone().or_else(|| settings.operator_key.clone()).context("set COUPONRY_KEY to a key")?,
        };
        let metadata =
            tokio::fs::metadata(&self.file).await.with_context(|| format!("cannot read {}", self.file.display()))?;
        ensure!(metadata.is_file(), "{} is not a file", self.file.display());
        // A wrong key or template is refused now, and not by a broken connection in the middle of a large file.
        admin.read(&format!("templates/{}", self.template)).await?;

        let idempotency_key = Uuid::new_v4().to_string();
        let upload = || self.upload(&admin, metadata.len(), &idempotency_key);
        let accepted = upload.retry(RETRIES).when(is_temporary).await?;
        let id = accepted.id;
        crate::print(&format!(
            "Distribution {id} has {} rows. It goes on even if this command is stopped.\n",
            accepted.rows
        ))?;
        crate::print(&crate::file_reading::describe(accepted.reading.as_ref(), &accepted.warnings))?;
        let done = follow(&admin, accepted).await?;

        let granted = if self.dry_run { "would be granted" } else { "granted" };
        crate::print(&format!(
            "{}: {} {granted}, {} skipped, {} rejected\n",
            done.status.name(),
            done.granted,
            done.skipped,
            done.rejected
        ))?;
        if let Some(path) = &self.report {
            save_report(&admin, id, path)
                .await
                .with_context(|| format!("cannot save the report as {}", path.display()))?;
        }
        let is_as_asked = matches!(done.status, Status::Known(Completed | Scheduled));
        ensure!(is_as_asked, "the distribution did not complete: it is {}", done.status.name());
        Ok(ExitCode::SUCCESS)
    }

    /// The file's name, as far as the API allows one.
    fn name(&self) -> Option<String> {
        let name = self.file.file_name()?.to_string_lossy();
        Some(name.chars().filter(|c| !c.is_control()).take(200).collect::<String>()).filter(|name| !name.is_empty())
    }

    async fn upload(&self, admin: &Admin, bytes: u64, idempotency_key: &str) -> anyhow::Result<Progress> {
        let bar = bar(bytes, "uploading {wide_bar} {bytes}/{total_bytes} {bytes_per_sec}")?;
        let file = bar.wrap_async_read(tokio::fs::File::open(&self.file).await?);
        let charset = self.charset.as_ref().map(|name| format!("; charset={name}")).unwrap_or_default();
        let request = admin
            .request(Method::POST, &format!("templates/{}/distributions", self.template))
            .query(&[
                ("name", &self.name()),
                ("column", &self.column),
                ("sheet", &self.sheet),
                ("send_at", &self.send_at),
            ])
            .query(&[("column_number", self.column_number), ("header_row", self.header_row)])
            .query(&[("dry_run", self.dry_run), ("repeat", self.repeat)])
            .header("Idempotency-Key", idempotency_key)
            .header(CONTENT_TYPE, format!("application/octet-stream{charset}"))
            .header(CONTENT_LENGTH, bytes)
            .body(Body::wrap_stream(ReaderStream::with_capacity(file, 256 * 1024)));
        let accepted = send(request.timeout(UPLOAD_TIMEOUT)).await;
        bar.finish_and_clear();
        Ok(accepted?.json().await?)
    }
}

async fn follow(admin: &Admin, mut progress: Progress) -> anyhow::Result<Progress> {
    let bar = bar(progress.rows, "granting  {wide_bar} {human_pos}/{human_len} rows, {eta} left")?;
    let path = format!("distributions/{}", progress.id);
    while matches!(progress.status, Status::Known(Running)) {
        tokio::time::sleep(POLL_PAUSE).await;
        progress = (|| admin.read(&path)).retry(RETRIES).when(is_temporary).await?.json().await?;
        bar.set_position(progress.granted + progress.skipped + progress.rejected);
    }
    bar.finish_and_clear();
    Ok(progress)
}

async fn save_report(admin: &Admin, id: DistributionId, path: &Path) -> anyhow::Result<()> {
    let mut report =
        send(admin.request(Method::GET, &format!("distributions/{id}/report")).timeout(UPLOAD_TIMEOUT)).await?;
    let mut file = tokio::fs::File::create(path).await?;
    while let Some(piece) = report.chunk().await? {
        file.write_all(&piece).await?;
    }
    Ok(file.flush().await?)
}

/// It is drawn on standard error, and only if that is a terminal.
fn bar(length: u64, template: &str) -> anyhow::Result<ProgressBar> {
    Ok(ProgressBar::new(length).with_style(ProgressStyle::with_template(template)?))
}
