//! A price list's file. Nothing is stored: the form gets the prices as lines, which the merchant can look over.

use std::fs::File;
use std::ops::ControlFlow;

use actix_web::web::{Data, Payload};
use actix_web::{HttpRequest, HttpResponse, post};
use auth::MarketerAccess;
use customer_file::{Column, Companion, Error, Fault, Options, Row, Subject, WantedCompanion};
use serde::Deserialize;
use service_kit::Problem;
use service_kit::http::query::Query;

use super::prices::{self, PriceReader};
use crate::console::frame::{Frame, Html};
use crate::console::numbers::read_currency;
use crate::uploads::{self, UploadSlots};

#[derive(Deserialize)]
pub struct PriceFileQuery {
    currency: String,
    /// Each is a header, or a position from 1.
    sku_column: Option<String>,
    price_column: Option<String>,
    sheet: Option<String>,
    charset: Option<String>,
}

#[post("/templates/new/prices")]
pub async fn read_file(
    caller: MarketerAccess,
    slots: Data<UploadSlots>,
    query: Query<PriceFileQuery>,
    request: HttpRequest,
    file: Payload,
) -> Html {
    Frame::check_token_header(&request)?;
    let (spooled, _receiving) = slots.receive(caller.shop_id.as_deref(), &request, file.into_inner()).await?;
    let _reading = slots.wait_to_read(caller.shop_id.as_deref(), &spooled).await?;
    let lines =
        tokio::task::spawn_blocking(move || lines_of(spooled.file, &query.0)).await.map_err(Problem::internal)?;
    Ok(HttpResponse::Ok().content_type("text/plain; charset=utf-8").body(lines.map_err(uploads::problem_of)?))
}

fn lines_of(file: File, query: &PriceFileQuery) -> Result<String, Error> {
    let currency = read_currency(&query.currency).map_err(|reason| Error::Unreadable(reason.to_owned()))?;
    let (mut reader, mut mistake) = (PriceReader::new(currency.as_str()), None);
    let take = |row: Row| {
        mistake = add(&mut reader, &row).err().map(|reason| format!("Row {}: {reason}", row.number));
        if mistake.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let reading = customer_file::read(file, &options(query), take).map_err(|error| match error {
        Error::Columns { columns, .. } => ask_for_columns(columns.iter().map(|seen| &seen.column)),
        other => other,
    })?;
    if reading.companion_columns.is_empty() {
        return Err(ask_for_columns([&reading.column].into_iter().chain(&reading.ignored_columns)));
    }
    if let Some(mistake) = mistake {
        return Err(Error::Unreadable(mistake));
    }
    Ok(reader.finish().0.iter().map(|(sku, price)| prices::line(sku.as_str(), *price, currency.as_str())).collect())
}

fn options(query: &PriceFileQuery) -> Options {
    let column = query.sku_column.as_deref().unwrap_or("sku");
    let column_number = column.parse().ok();
    Options {
        column: column_number.is_none().then(|| column.to_owned()),
        column_number,
        // Only a file with no header needs its columns counted.
        header_row: column_number.map(|_| 0),
        sheet: query.sheet.clone(),
        charset: query.charset.clone(),
        subject: Subject::Codes { key: str::to_owned },
        companions: vec![WantedCompanion {
            name: "price",
            column: query.price_column.clone(),
            ..WantedCompanion::default()
        }],
        refuses_other_columns: false,
    }
}

fn add(reader: &mut PriceReader, row: &Row) -> Result<(), String> {
    match (row.fault, row.companions.first()) {
        (Some(Fault::DamagedId), _) => {
            Err(format!("A spreadsheet has rewritten the SKU as “{}”. Save the column as text.", row.id))
        }
        (Some(Fault::InvalidId), _) => {
            Err("It has no SKU, or more cells than the header. A price with a comma needs quotes round it.".to_owned())
        }
        _ if customer_file::is_total(&row.id) => {
            Err(format!("“{}” looks like a sum, and not a SKU. Remove that row.", row.id))
        }
        (_, Some(Companion::Value(price))) => reader.add(&row.id, price),
        _ => reader.add(&row.id, ""),
    }
}

fn ask_for_columns<'c>(columns: impl Iterator<Item = &'c Column>) -> Error {
    let name =
        |Column { number, header }: &Column| header.as_ref().map_or(number.to_string(), |header| format!("“{header}”"));
    let seen = Vec::from_iter(columns.map(name)).join(", ");
    Error::Unreadable(format!("Say which column has the SKUs, and which the prices. The file has these: {seen}."))
}
