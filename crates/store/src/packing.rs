//! Compressing the JSON that every order leaves. PostgreSQL compresses no row under 2 kB, and SQLite none at all.

use std::cell::RefCell;

use sea_orm::DbErr;
use zstd::bulk::{Compressor, Decompressor};
use zstd::zstd_safe::get_frame_content_size;

use crate::Result;

/// Higher levels gain nothing on JSON that is mostly ids, and an order waits for this.
const LEVEL: i32 = 1;
/// Far above the largest entry of the event log. Only a damaged row claims more.
const MAX_BYTES: u64 = 1 << 30;

thread_local! {
    // Setting one up takes longer than using it on an order.
    static COMPRESSOR: RefCell<Compressor<'static>> = RefCell::default();
    static DECOMPRESSOR: RefCell<Decompressor<'static>> = RefCell::default();
}

pub(crate) fn pack(json: &str) -> Result<Vec<u8>> {
    let packed = COMPRESSOR.with_borrow_mut(|compressor| {
        compressor.set_compression_level(LEVEL)?;
        compressor.compress(json.as_bytes())
    });
    Ok(packed.map_err(failed)?)
}

pub(crate) fn unpack(packed: &[u8]) -> Result<String> {
    let size = get_frame_content_size(packed).ok().flatten().filter(|size| *size <= MAX_BYTES);
    let size = size.ok_or_else(|| failed("its header is damaged"))?;
    let json = DECOMPRESSOR.with_borrow_mut(|decompressor| decompressor.decompress(packed, size as usize));
    Ok(String::from_utf8(json.map_err(failed)?).map_err(failed)?)
}

fn failed(cause: impl std::fmt::Display) -> DbErr {
    DbErr::Type(format!("compressed JSON: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn damaged_bytes_are_an_error_and_spoil_no_later_read() {
        let json = format!("{:?}", Vec::from_iter(0..1000));
        let packed = pack(&json).unwrap();

        for length in 0..packed.len() {
            assert!(unpack(&packed[..length]).is_err(), "{length} bytes");
        }
        assert_eq!(unpack(&packed).unwrap(), json);
    }
}
