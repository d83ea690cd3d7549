//! Rows written once and read back in order: in memory while they are few, then in a temporary file.

use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};

use tempfile::SpooledTempFile;

use crate::{Companion, Fault, Row};

const BUFFER_BYTES: usize = 32 << 10;
/// No value has a control character.
const BAD_COMPANION: &str = "\0";

pub(crate) struct Spool(BufWriter<SpooledTempFile>);

impl Spool {
    pub(crate) fn new() -> Self {
        Self(BufWriter::with_capacity(BUFFER_BYTES, SpooledTempFile::new(BUFFER_BYTES)))
    }

    pub(crate) fn push(
        &mut self,
        number: u32,
        id: &str,
        fault: Option<Fault>,
        companions: &[Companion],
    ) -> io::Result<()> {
        let [n0, n1, n2, n3] = number.to_le_bytes();
        let fault = match fault {
            None => 0,
            Some(Fault::InvalidId) => 1,
            Some(Fault::DamagedId) => 2,
            Some(Fault::DuplicateRow) => 3,
        };
        self.0.write_all(&[n0, n1, n2, n3, fault, companions.len() as u8])?;
        self.push_text(id)?;
        companions.iter().try_for_each(|companion| match companion {
            Companion::Blank => self.push_text(""),
            Companion::Value(text) => self.push_text(text),
            Companion::Bad => self.push_text(BAD_COMPANION),
        })
    }

    fn push_text(&mut self, text: &str) -> io::Result<()> {
        self.0.write_all(&u16::try_from(text.len()).map_err(io::Error::other)?.to_le_bytes())?;
        self.0.write_all(text.as_bytes())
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
    let mut head = [0; 6];
    input.read_exact(&mut head)?;
    let [n0, n1, n2, n3, fault, companions] = head;
    let fault = match fault {
        0 => None,
        1 => Some(Fault::InvalidId),
        2 => Some(Fault::DamagedId),
        _ => Some(Fault::DuplicateRow),
    };
    let id = next_text(input)?;
    let companion = |text: String| match text.as_str() {
        "" => Companion::Blank,
        BAD_COMPANION => Companion::Bad,
        _ => Companion::Value(text),
    };
    let companions = (0..companions).map(|_| next_text(input).map(companion)).collect::<io::Result<_>>()?;
    Ok(Some(Row { number: u32::from_le_bytes([n0, n1, n2, n3]), id, fault, companions }))
}

fn next_text(input: &mut impl Read) -> io::Result<String> {
    let mut length = [0; 2];
    input.read_exact(&mut length)?;
    let mut text = vec![0; u16::from_le_bytes(length).into()];
    input.read_exact(&mut text)?;
    String::from_utf8(text).map_err(io::Error::other)
}
