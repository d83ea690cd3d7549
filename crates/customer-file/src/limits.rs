//! The stated limits. Past any but the id's length, the file is refused.

/// The size of the file as uploaded.
pub const MAX_BYTES: u64 = 1 << 30;

/// Rows below the header, not counting empty ones.
pub const MAX_ROWS: u32 = 20_000_000;

/// The length of an id.
pub const MAX_ID_CHARS: usize = 128;

/// One row: its text as UTF-8 in a CSV file, its XML in an xlsx file.
pub const MAX_LINE_BYTES: usize = 1 << 20;

/// Cells in one row, which is as many as a spreadsheet has.
pub const MAX_COLUMNS: usize = 16_384;

/// All the parts of an xlsx file, unpacked.
pub const MAX_UNPACKED_BYTES: u64 = 1 << 30;

/// An xlsx file's table of distinct texts, unpacked. It is held in memory.
pub const MAX_SHARED_STRINGS_BYTES: u64 = 128 << 20;

/// The entries of that table.
pub const MAX_SHARED_STRINGS: u64 = 3_000_000;
