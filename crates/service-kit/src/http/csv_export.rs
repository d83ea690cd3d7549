//! CSV replies, streamed a page at a time and safe to open in a spreadsheet.

use actix_web::http::header::{self, Accept, Charset, ContentDisposition, DispositionParam, ExtendedValue, Header};
use actix_web::web::Bytes;
use actix_web::{HttpRequest, HttpResponse};
use chrono::{DateTime, SecondsFormat, Utc};
use domain::offers::wording::numbers::plain_money;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::Problem;

/// Whether the caller prefers CSV to JSON.
pub fn wants_csv(request: &HttpRequest) -> bool {
    Accept::parse(request).is_ok_and(|accept| accept.preference().essence_str() == "text/csv")
}

/// A cell of somebody's text. The apostrophe keeps a spreadsheet from running it as a formula.
pub fn text_cell(text: &str) -> String {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) { format!("'{text}") } else { text.to_owned() }
}

/// How a file writes money.
#[derive(Clone, Copy)]
pub enum Amounts {
    /// `9000`, as the API's JSON does.
    MinorUnits,
    /// `90.00`, for a person.
    Decimal,
}

impl Amounts {
    pub fn cell(self, amount: i64, currency: &str) -> String {
        match self {
            Self::MinorUnits => amount.to_string(),
            Self::Decimal => plain_money(amount, currency),
        }
    }
}

pub fn time_cell(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Micros, true)
}

/// Streams `header`, then the pages that `fetch` gives, starting from `first`, until one names no next.
///
/// The first page is read before the reply starts, so that its failure is a problem. A later failure breaks the
/// connection, so that half a file is never taken for the whole.
pub async fn stream_csv<Cursor: 'static, const COLUMNS: usize>(
    file_name: &str,
    header: [&str; COLUMNS],
    first: Cursor,
    fetch: impl AsyncFn(Cursor) -> Result<(Vec<[String; COLUMNS]>, Option<Cursor>), Problem> + 'static,
) -> Result<HttpResponse, Problem> {
    let (rows, next) = fetch(first).await?;
    let start = [encode([header]), encode(rows)];
    let rest = stream::try_unfold((fetch, next), |(fetch, cursor)| async move {
        let Some(cursor) = cursor else { return Ok(None) };
        let (rows, next) = fetch(cursor).await?;
        Ok(Some((encode(rows)?, (fetch, next))))
    });
    let body = stream::iter(start).chain(rest).try_filter(|piece| std::future::ready(!piece.is_empty()));
    Ok(HttpResponse::Ok()
        .insert_header((header::CONTENT_TYPE, "text/csv; charset=utf-8"))
        .insert_header(attachment(file_name))
        .streaming(body))
}

/// A name may hold somebody's text. It keeps only what every file system takes, and is also given in ASCII for old clients.
fn attachment(file_name: &str) -> ContentDisposition {
    let keeping = |is_letter: fn(&char) -> bool| -> String {
        file_name.chars().map(|c| if is_letter(&c) || matches!(c, '.' | '_') { c } else { '-' }).collect()
    };
    let mut attachment = ContentDisposition::attachment(keeping(char::is_ascii_alphanumeric));
    if !file_name.is_ascii() {
        let (charset, value) = (Charset::Ext("UTF-8".to_owned()), keeping(|c| c.is_alphanumeric()).into_bytes());
        attachment.parameters.push(DispositionParam::FilenameExt(ExtendedValue { charset, language_tag: None, value }));
    }
    attachment
}

fn encode<Cell: AsRef<[u8]>, const COLUMNS: usize>(
    rows: impl IntoIterator<Item = [Cell; COLUMNS]>,
) -> Result<Bytes, Problem> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    rows.into_iter().try_for_each(|row| writer.write_record(row)).map_err(Problem::internal)?;
    writer.into_inner().map(Bytes::from).map_err(Problem::internal)
}
