//! What every file that the console gives has in common.

use std::pin::Pin;

use actix_web::body::{BodyStream, BoxBody, MessageBody};
use actix_web::dev::ServiceResponse;
use actix_web::http::Uri;
use actix_web::http::header::CONTENT_TYPE;
use actix_web::web::Bytes;
use chrono::NaiveDate;
use futures_util::{StreamExt, stream};

use super::frame::Frame;
use super::times::read_date;

/// Keeps a whole name well within the 255 bytes that file systems allow.
const MAX_PART_BYTES: usize = 60;

/// Without the mark, Excel reads UTF-8 in the system's own charset. The API's files have none, since programs read them.
pub fn with_byte_order_mark(reply: ServiceResponse) -> ServiceResponse {
    if !reply.headers().get(CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"text/csv")) {
        return reply;
    }
    reply.map_body(|_, mut body| {
        let rest = stream::poll_fn(move |context| Pin::new(&mut body).poll_next(context));
        BoxBody::new(BodyStream::new(stream::iter([Ok(Bytes::from("\u{feff}"))]).chain(rest)))
    })
}

/// `ledger-acme-2031-03-01-to-2031-03-31.csv`
pub fn file_name(parts: &[&str]) -> String {
    let parts: Vec<&str> = parts.iter().map(|part| &part[..part.floor_char_boundary(MAX_PART_BYTES)]).collect();
    format!("{}.csv", parts.join("-"))
}

/// `2031-03-01-to-2031-03-31`, from the form's first and last day. A day that is yet to come has nothing in the file.
pub fn period(frame: &Frame) -> String {
    let (today, day) = (frame.zone.local(frame.now).date_naive(), |name| read_date(frame.form.value(name)));
    let first = day("first_day").map_or("start".to_owned(), |day| day.to_string());
    format!("{first}-to-{}", day("last_day").map_or(today, |day| day.min(today)))
}

/// `report-acme-2031-03-01-members.csv`, for the upload of `members.xlsx`.
pub fn report_name(shop_id: Option<&str>, uploaded: NaiveDate, upload: Option<&str>) -> String {
    let stem = upload.map_or("file", |name| name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    file_name(&["report", shop_id.unwrap_or("platform"), &uploaded.to_string(), stem])
}

/// If the address is a file's, the page that offers that file, with what was filled in there.
pub fn page_offering(address: &Uri) -> Option<String> {
    let (page, last) = address.path().rsplit_once('/')?;
    let query = || form_urlencoded::parse(address.query().unwrap_or_default().as_bytes());
    let mut kept = form_urlencoded::Serializer::new(String::new());
    let page = if ["export", "report", "skus.csv"].contains(&last) {
        page
    } else {
        query().find(|(name, _)| name == "download")?;
        kept.extend_pairs(query().filter(|(name, _)| name != "download"));
        address.path()
    };
    Some(format!("{page}?{}", kept.append_pair("done", "signed_in_for_file").finish()))
}
