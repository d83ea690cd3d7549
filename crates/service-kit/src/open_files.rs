//! Shares out the files that a process may have open, so that a crowd of clients leaves some for the database.

use rlimit::Resource;

use crate::Settings;

/// For uploads, webhooks, Redis, Kafka and the runtime itself.
const KEPT_FOR_THE_PROCESS: u64 = 256;
/// SQLite's main file, its log and a temporary file.
const KEPT_FOR_A_CONNECTION: u64 = 3;
const ENOUGH: u64 = 4096;

/// Each connection takes a file, and the usual soft limit is 1,024.
pub(crate) fn raise_limit() {
    match rlimit::increase_nofile_limit(u64::MAX) {
        Ok(ENOUGH..) => {}
        Ok(limit) => tracing::warn!(limit, "the hard limit on open files is low, so clients may wait to connect"),
        Err(error) => tracing::warn!(%error, "the limit on open files could not be raised"),
    }
}

/// How many connections one server may accept. A process may have those of the admin service, the engine and discovery.
pub(crate) fn connections_of_a_server(settings: &Settings) -> usize {
    let limit = Resource::NOFILE.get_soft().unwrap_or(u64::MAX);
    let kept = KEPT_FOR_THE_PROCESS + KEPT_FOR_A_CONNECTION * u64::from(settings.database.max_connections.get());
    let servers = 2 + u64::from(settings.discovery.listen.is_some());
    ((limit - kept.min(limit / 2)) / servers).try_into().unwrap_or(usize::MAX)
}
