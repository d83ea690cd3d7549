//! Tells a file's format from its first bytes, since an upload's name and content type are often wrong.

use std::{
    fs::File,
    io::{BufReader, Read, Seek},
};

use calamine::{Reader, Xlsx, XlsxError};

use crate::{Error, MAX_BYTES};

pub(crate) enum Format {
    Text,
    Workbook,
}

impl Format {
    pub(crate) fn of(file: &mut File) -> Result<Self, Error> {
        if file.metadata()?.len() > MAX_BYTES {
            return Err(Error::TooLarge(format!("the file is larger than {} MiB; split it", MAX_BYTES >> 20)));
        }
        let mut start = Vec::new();
        file.rewind()?;
        file.take(8).read_to_end(&mut start)?;

        let refusal = match start.as_slice() {
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => return Ok(Self::Workbook),
            [0xD0, 0xCF, 0x11, 0xE0, ..] if is_encrypted_workbook(file) => {
                "the workbook is password-protected; save a copy with no password"
            }
            [0xD0, 0xCF, 0x11, 0xE0, ..] => "the file is in the old .xls format; save it as .xlsx or CSV",
            [0x1F, 0x8B, ..] => "the file is compressed with gzip; unpack it and upload the CSV or xlsx file",
            [b'%', b'P', b'D', b'F', b'-', ..] => "the file is a PDF; upload a CSV or xlsx file",
            _ => return Ok(Self::Text),
        };
        Err(Error::Unreadable(refusal.into()))
    }
}

/// An encrypted xlsx file comes in the same container as an `.xls` file.
fn is_encrypted_workbook(file: &File) -> bool {
    matches!(Xlsx::new(BufReader::new(file)), Err(XlsxError::Password))
}
