//! Rows written once and read back in order: in memory while they are few, then in a temporary file.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use crate::{Fault, Row};

const BUFFER_BYTES: usize = 32 << 10;

pub(crate) struct Spool(BufWriter<SpooledTempFile>);

impl Spool {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(BUFFER_BYTES)))
    }

    pub(crate) fn push(&mut self, number: u32, id: &str, fault: Option<Fault>) -> io::Result<()> {
        let [n0, n1, n2, n3] = number.to_le_bytes();
        let [l0, l1] = u16::try_from(id.len()).map_err(io::Error::other)?.to_le_bytes();
        let fault = match fault {
            None => 0,
            Some(Fault::InvalidId) => 1,
            Some(Fault::DamagedId) => 2,
            Some(Fault::DuplicateRow) => 3,
        };
        self.0.write_all(&[n0, n1, n2, n3, l0, l1, fault])?;
        self.0.write_all(id.as_bytes())
    }

    pub(crate) fn into_rows(self) -> io::Result<impl Iterator<Item = io::Result<Row>>> {
        let mut file = self.0.into_inner()?;
        file.rewind()?;
        let mut input = BufReader::with_capacity(BUFFER_BYTES, file);
        Ok(std::iter::from_fn(move || next_row(&mut input).transpose()))
    }
}

fn next_row(input: &mut BufReader<SpooledTempFile>) -> io::Result<Option<Row>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut head = [0; 7];
    input.read_exact(&mut head)?;
    let [n0, n1, n2, n3, l0, l1, fault] = head;
    let fault = match fault {
        0 => None,
        1 => Some(Fault::InvalidId),
        2 => Some(Fault::DamagedId),
        _ => Some(Fault::DuplicateRow),
    };
    let mut id = vec![0; u16::from_le_bytes([l0, l1]).into()];
    input.read_exact(&mut id)?;
    let id = String::from_utf8(id).map_err(io::Error::other)?;
    Ok(Some(Row { number: u32::from_le_bytes([n0, n1, n2, n3]), id, fault }))
}
