//! A page whose items can be megabytes each, sent a part at a time.

use actix_web::HttpResponse;
use actix_web::http::header::ContentType;
use actix_web::web::Bytes;
use domain::page::{Limit, Page};
use futures_util::{StreamExt, stream};
use serde::Serialize;

use crate::Problem;

/// `fetch` may end a part before the limit that it is given. It is then called again with that part's `next_cursor`.
///
/// A failure after the first part breaks the connection, so that half a page is never taken for the whole.
pub async fn stream_page<T: Serialize + 'static>(
    limit: Limit,
    fetch: impl AsyncFn(Option<String>, Limit) -> store::Result<Page<T>> + 'static,
) -> Result<HttpResponse, Problem> {
    let (start, rest) = encode(r#"{"data":["#, fetch(None, limit).await?, limit)?;
    let mut reply = HttpResponse::Ok();
    reply.insert_header(ContentType::json());
    if rest.is_none() {
        return Ok(reply.body(start));
    }
    let parts = stream::try_unfold((fetch, rest), |(fetch, rest)| async move {
        let Some((cursor, limit)) = rest else { return Ok::<_, Problem>(None) };
        let part = fetch(Some(cursor), limit).await?;
        let (text, rest) = encode(if part.data.is_empty() { "" } else { "," }, part, limit)?;
        Ok(Some((text, (fetch, rest))))
    });
    Ok(reply.streaming(stream::iter([Ok(start)]).chain(parts)))
}

/// Where the page goes on, and how many more items it may have.
type Rest = Option<(String, Limit)>;

fn encode<T: Serialize>(before: &str, part: Page<T>, limit: Limit) -> Result<(Bytes, Rest), Problem> {
    let items: Result<Vec<String>, _> = part.data.iter().map(serde_json::to_string).collect();
    let (items, room) = (items.map_err(Problem::internal)?.join(","), limit.get() - part.data.len());
    Ok(match part.next_cursor {
        Some(cursor) if room > 0 => (format!("{before}{items}").into(), Some((cursor, limit.at_most(room)))),
        cursor => (format!(r#"{before}{items}],"next_cursor":{}}}"#, serde_json::json!(cursor)).into(), None),
    })
}
