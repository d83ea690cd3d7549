//! Splits text into rows and cells.
//!
//! This drives `csv_core` itself, because the `csv` reader above it hides blank lines, lets a row grow without
//! bound, and accepts a quote that is never closed.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Chain, Read};

use csv_core::ReadRecordResult;

use crate::table::{Cell, Table};
use crate::{Error, MAX_COLUMNS, MAX_LINE_BYTES};

pub(super) struct Records<R> {
    input: BufReader<Chain<R, &'static [u8]>>,
    parser: csv_core::Reader,
    number: u32,
    /// Whether a line feed now would only complete a CRLF.
    after_carriage_return: bool,
    /// The current row as it was written, with its line break.
    raw_row: Vec<u8>,
    /// The current row's cells, end to end.
    contents: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
}

impl<R: Read> Records<R> {
    pub(super) fn new(utf8: R, delimiter: u8) -> Self {
        Self {
            // With a final line break, a quote left open on the last line is caught like any other.
            input: BufReader::with_capacity(64 << 10, utf8.chain(&b"\n"[..])),
            parser: csv_core::ReaderBuilder::new().delimiter(delimiter).build(),
            number: 0,
            after_carriage_return: false,
            raw_row: Vec::new(),
            contents: vec![0; MAX_LINE_BYTES + 1],
            ends: vec![0; MAX_COLUMNS],
            width: 0,
        }
    }

    /// Returns whether a row follows them.
    fn count_blank_lines(&mut self) -> Result<bool, Error> {
        loop {
            match self.input.fill_buf()?.first() {
                None => return Ok(false),
                Some(b'\n') if self.after_carriage_return => self.after_carriage_return = false,
                Some(&byte @ (b'\r' | b'\n')) => {
                    self.number += 1;
                    self.after_carriage_return = byte == b'\r';
                }
                Some(_) => return Ok(true),
            }
            self.input.consume(1);
        }
    }

    fn parse_row(&mut self) -> Result<(), Error> {
        let mut length = 0;
        self.width = 0;
        self.raw_row.clear();
        loop {
            let input = self.input.fill_buf()?;
            let (outcome, bytes_read, bytes_made, cells_made) =
                self.parser.read_record(input, &mut self.contents[length..], &mut self.ends[self.width..]);
            self.raw_row.extend_from_slice(&input[..bytes_read]);
            self.input.consume(bytes_read);
            length += bytes_made;
            self.width += cells_made;

            let is_too_long = self.raw_row.len() > MAX_LINE_BYTES + 1;
            match outcome {
                ReadRecordResult::InputEmpty if !is_too_long => {}
                ReadRecordResult::Record | ReadRecordResult::End if !is_too_long => break,
                ReadRecordResult::OutputEndsFull => {
                    return Err(
                        self.refusal(&format!("has more than {MAX_COLUMNS} columns; put each id on its own row"))
                    );
                }
                _ => {
                    return Err(self.refusal(&format!(
                        "is longer than {} MiB; look for a quote (\") that is not closed, and put each id on its own row",
                        MAX_LINE_BYTES >> 20
                    )));
                }
            }
        }
        self.after_carriage_return = self.raw_row.ends_with(b"\r");
        Ok(())
    }

    /// A cell may span lines only if it is quoted exactly by the rules. Otherwise its opening quote was a stray, and
    /// the lines after it are rows that it has swallowed.
    fn has_stray_quote(&self) -> bool {
        self.raw_row.contains(&b'"')
            && self.texts().filter(|text| text.contains(['\r', '\n'])).any(|text| {
                !String::from_utf8_lossy(&self.raw_row).contains(&format!("\"{}\"", text.replace('"', "\"\"")))
            })
    }

    fn texts(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.ends[..self.width].iter().scan(0, |start, &end| {
            let cell = &self.contents[std::mem::replace(start, end)..end];
            Some(String::from_utf8_lossy(cell))
        })
    }

    fn refusal(&self, problem: &str) -> Error {
        Error::Unreadable(format!("row {} {problem}", self.number))
    }
}

impl<R: Read> Table for Records<R> {
    const CELLS_CAN_SHIFT: bool = true;

    fn advance(&mut self) -> Result<Option<u32>, Error> {
        if !self.count_blank_lines()? {
            return Ok(None);
        }
        let is_first_line = self.number == 0 && self.raw_row.is_empty();
        self.number += 1;
        self.parse_row()?;
        // Excel takes `sep=;` as a hint, and does not show it as a row.
        if is_first_line && matches!(self.raw_row[..], [b's', b'e', b'p', b'=', _, b'\r' | b'\n']) {
            self.number = 0;
            return self.advance();
        }
        if self.has_stray_quote() {
            return Err(self.refusal(
                "opens a quote (\") that is not closed; close or remove it, or upload the file again if it is truncated",
            ));
        }
        Ok(Some(self.number))
    }

    fn cells(&self) -> impl Iterator<Item = (usize, Cell<'_>)> {
        self.texts().map(|text| Cell::Text(without_quotes_after_space(text))).enumerate()
    }
}

/// In `Ada, "c1"` the space hides the quotes from the parser, and they are no part of the id.
fn without_quotes_after_space(text: Cow<'_, str>) -> Cow<'_, str> {
    if text.starts_with([' ', '\t'])
        && let Some(inner) = text.trim().strip_prefix('"').and_then(|rest| rest.strip_suffix('"'))
    {
        return inner.replace("\"\"", "\"").into();
    }
    text
}
