//! Why a whole file is refused.

use crate::reading::NAMES_SHOWN;
use crate::{SeenColumn, id};

/// The messages are for the uploader: each names the cause and the fix.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The file is past a stated limit on size.
    #[error("{0}")]
    TooLarge(String),
    /// The file is not one that ids can safely be read from.
    #[error("{0}")]
    Unreadable(String),
    /// The uploader must say what the columns of a file of codes are.
    #[error("{reason}")]
    Columns {
        /// With the fix.
        reason: String,
        /// 0 if there seems to be none.
        header_row: u32,
        columns: Vec<SeenColumn>,
    },
    /// The server's own disk failed.
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

impl Error {
    pub(crate) fn empty_file() -> Self {
        Self::Unreadable("the file is empty; put one customer id, or one code, on each row".into())
    }
}

/// Names from the file or the request, made short and safe enough for a message.
pub(crate) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names = names.into_iter();
    let mut shown: Vec<_> =
        names.by_ref().take(NAMES_SHOWN).map(|name| format!("\"{}\"", id::printable(name))).collect();
    if names.next().is_some() {
        shown.push("…".into());
    }
    shown.join(", ")
}
