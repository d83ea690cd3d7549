//! A zip archive describes each part twice, and some programs let the two differ, as by writing the time afresh.
//! Spreadsheets go by the directory at the end and open such a file, but calamine refuses it.

use std::fs::File;
use std::io::{BufReader, BufWriter};

use zip::read::ZipReadOptions;
use zip::result::ZipError;
use zip::{ZipArchive, ZipWriter};

use super::damaged_file;
use crate::Error;

/// A copy in which the parts' headers agree with the directory; `None` if they do already. Nothing is unpacked.
pub(super) fn with_consistent_headers(file: &File) -> Result<Option<File>, Error> {
    let mut archive = ZipArchive::new(BufReader::new(file)).map_err(damaged_file)?;
    let strictly = || ZipReadOptions::new().enforce_header_consistency(true);
    if (0..archive.len()).all(|index| archive.by_index_with_options(index, strictly()).is_ok()) {
        return Ok(None);
    }
    if archive.has_duplicate_names() {
        return Err(damaged_file("two of its parts have one name"));
    }
    // Parts that overlap would make the copy larger than the file.
    if archive.has_overlapping_files().map_err(damaged_file)? {
        return Err(damaged_file("its parts overlap"));
    }
    let mut copy = ZipWriter::new(BufWriter::new(tempfile::tempfile()?));
    for index in 0..archive.len() {
        copy.raw_copy_file(archive.by_index_raw(index).map_err(damaged_file)?).map_err(write_error)?;
    }
    Ok(Some(copy.finish().map_err(write_error)?.into_inner().map_err(|error| error.into_error())?))
}

fn write_error(error: ZipError) -> Error {
    match error {
        ZipError::Io(error) if error.raw_os_error().is_some() => error.into(),
        error => damaged_file(error),
    }
}
