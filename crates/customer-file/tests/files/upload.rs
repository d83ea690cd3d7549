//! Puts bytes in a file and reads it.

use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;

use customer_file::{Error, Fault, Options, Reading, Row};

pub struct Upload {
    file: File,
    options: Options,
}

pub fn upload(bytes: impl AsRef<[u8]>) -> Upload {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    file.into()
}

pub fn good(number: u32, id: &str) -> Row {
    Row { number, id: id.into(), fault: None, companions: Vec::new() }
}

pub fn bad(number: u32, id: &str, fault: Fault) -> Row {
    Row { number, id: id.into(), fault: Some(fault), companions: Vec::new() }
}

impl From<File> for Upload {
    fn from(file: File) -> Self {
        Self { file, options: Options::default() }
    }
}

impl Upload {
    pub fn charset(mut self, name: &str) -> Self {
        self.options.charset = Some(name.into());
        self
    }

    pub fn column(mut self, name: &str) -> Self {
        self.options.column = Some(name.into());
        self
    }

    pub fn column_number(mut self, number: u32) -> Self {
        self.options.column_number = Some(number.try_into().unwrap());
        self
    }

    pub fn header_row(mut self, number: u32) -> Self {
        self.options.header_row = Some(number);
        self
    }

    pub fn sheet(mut self, name: &str) -> Self {
        self.options.sheet = Some(name.into());
        self
    }

    pub fn each(self, each: impl FnMut(Row) -> ControlFlow<()>) -> Result<Reading, Error> {
        customer_file::read(self.file, &self.options, each)
    }

    pub fn outcome(self) -> Result<Vec<Row>, Error> {
        let mut rows = Vec::new();
        let outcome = self.each(|row| {
            rows.push(row);
            ControlFlow::Continue(())
        });
        assert_eq!(outcome.is_err(), rows.is_empty(), "a file gives rows or is refused: {outcome:?}");
        outcome.map(|_| rows)
    }

    #[track_caller]
    pub fn rows(self) -> Vec<Row> {
        self.outcome().unwrap()
    }

    #[track_caller]
    pub fn reading(self) -> Reading {
        self.each(|_| ControlFlow::Continue(())).unwrap()
    }

    /// The code and the count of each.
    #[track_caller]
    pub fn warnings(self) -> Vec<(&'static str, u32)> {
        self.reading().warnings.iter().map(|warning| (warning.code, warning.count)).collect()
    }

    /// The ids of a file that has no bad row.
    #[track_caller]
    pub fn ids(self) -> Vec<String> {
        let rows = self.rows();
        assert!(rows.iter().all(|row| row.fault.is_none()), "{rows:?}");
        rows.into_iter().map(|row| row.id).collect()
    }

    #[track_caller]
    pub fn assert_unreadable(self, saying: &str) {
        let outcome = self.outcome();
        assert!(matches!(&outcome, Err(Error::Unreadable(message)) if message.contains(saying)), "{outcome:?}");
    }

    #[track_caller]
    pub fn assert_too_large(self, saying: &str) {
        let outcome = self.outcome();
        assert!(matches!(&outcome, Err(Error::TooLarge(message)) if message.contains(saying)), "{outcome:?}");
    }
}
