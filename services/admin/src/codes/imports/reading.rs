//! How a file of codes is read.

use std::num::NonZeroU32;

use actix_web::HttpRequest;
use chrono::{DateTime, Utc};
use customer_file::{Companion, Fault, Options, Row, Subject, WantedCompanion};
use domain::files::code_cells::CodeCells;
use domain::files::code_import::{CodeRow, CodeRowReason};
use domain::input::{Name, is_default};
use domain::offers::code_text::Code;
use domain::time_zone::TimeZone;
use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use service_kit::Problem;
use utoipa::IntoParams;

use crate::uploads;

/// The headers by which one of Couponry's own exports is known.
const OF_AN_EXPORT: &[&str] = &["status", "used_by", "customer_id", "max_uses"];

#[skip_serializing_none]
#[derive(Serialize, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ImportQuery {
    /// To tell imports apart, such as the file's name.
    #[param(value_type = Option<String>)]
    pub name: Option<Name>,
    /// The header of the column that holds the codes, when it is not `code`.
    #[param(value_type = Option<String>)]
    column: Option<Name>,
    /// The position of that column, from 1, in place of its header.
    #[param(value_type = Option<u32>, minimum = 1)]
    column_number: Option<NonZeroU32>,
    /// With `column_number`: the row that the codes are below, or 0 if they start at the top.
    header_row: Option<u32>,
    /// The sheet of an xlsx file that holds the codes.
    #[param(value_type = Option<String>)]
    sheet: Option<Name>,
    /// The header, or the position, of the column with the only customer who may use a code, when it is not `customer_id`.
    #[param(value_type = Option<String>)]
    customer_id_column: Option<Name>,
    /// The header, or the position, of the column with how often a code may be used in all, when it is not `max_uses`.
    #[param(value_type = Option<String>)]
    max_uses_column: Option<Name>,
    /// The header, or the position, of the column with how often a code has been used, or whether it is used up, when it is not `uses`.
    #[param(value_type = Option<String>)]
    uses_column: Option<Name>,
    /// The header, or the position, of the column with whether a code works, when it is not `status`.
    #[param(value_type = Option<String>)]
    status_column: Option<Name>,
    /// The header, or the position, of the column with the end of a code, when it is not `expires_at`.
    #[param(value_type = Option<String>)]
    expires_at_column: Option<Name>,
    /// Imports the file although it has columns that are not read.
    #[serde(default, skip_serializing_if = "is_default")]
    ignore_other_columns: bool,
    /// Of the dates and times that name none. UTC when left out.
    #[param(value_type = Option<String>)]
    pub time_zone: Option<TimeZone>,
    /// Count and report, but import nothing.
    #[serde(default)]
    pub dry_run: bool,
}

impl ImportQuery {
    pub fn reading_options(&self, request: &HttpRequest) -> Result<Options, Problem> {
        let key = |text: &str| Code::try_from(text.to_owned()).map_or_else(|_| text.to_owned(), |code| code.key());
        let chosen = |name, column: &Option<Name>| WantedCompanion {
            name,
            column: column.clone().map(String::from),
            ..Default::default()
        };
        let exported = |name| WantedCompanion { name, only_beside: OF_AN_EXPORT, ..Default::default() };
        Ok(Options {
            subject: Subject::Codes { key },
            charset: uploads::charset_of(request)?,
            column: self.column.clone().map(String::from),
            column_number: self.column_number,
            header_row: self.header_row,
            sheet: self.sheet.clone().map(String::from),
            // In the order in which `code_row` takes them. It has no use for the last three.
            companions: vec![
                WantedCompanion { is_customer_id: true, ..chosen("customer_id", &self.customer_id_column) },
                chosen("max_uses", &self.max_uses_column),
                chosen("uses", &self.uses_column),
                chosen("status", &self.status_column),
                chosen("expires_at", &self.expires_at_column),
                WantedCompanion { is_customer_id: true, ..exported("used_by") },
                exported("kind"),
                exported("id"),
                exported("batch_id"),
                exported("created_at"),
            ],
            refuses_other_columns: !self.ignore_other_columns,
        })
    }
}

pub fn code_row(Row { number, id, fault, companions }: Row, zone: TimeZone, now: DateTime<Utc>) -> CodeRow {
    let plain = CodeRow { row: number, code: id, ..CodeRow::default() };
    let described = match fault {
        Some(Fault::InvalidId) => Err(CodeRowReason::InvalidCode),
        Some(Fault::DamagedId) => Err(CodeRowReason::DamagedCode),
        Some(Fault::DuplicateRow) => Err(CodeRowReason::DuplicateRow),
        None if companions.is_empty() => return plain,
        None if companions.contains(&Companion::Bad) => Err(CodeRowReason::InvalidCustomerId),
        None => {
            let mut texts =
                companions.into_iter().map(|it| if let Companion::Value(text) = it { Some(text) } else { None });
            let [customer_id, max_uses, uses, status, expires_at, used_by, kind] =
                std::array::from_fn(|_| texts.next().flatten());
            CodeCells { customer_id, max_uses, uses, status, expires_at, used_by, kind }.describe(
                plain.clone(),
                zone,
                now,
            )
        }
    };
    described.unwrap_or_else(|reason| CodeRow { reason: Some(reason), ..plain })
}
