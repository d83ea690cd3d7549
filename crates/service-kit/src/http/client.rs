//! What every HTTP client must do when a failed request reaches its caller.

use std::time::Duration;

use reqwest::{Client, ClientBuilder};

/// A request that is sent while the server closes an idle connection is lost, and nothing tells whether it is safe to
/// send again. So the client must give the connection up first. This is well under the least `http.keep_alive_seconds`,
/// since the client does not know the server's.
const LONGEST_IDLE: Duration = Duration::from_millis(250);

/// Its client reuses a connection only while that is busy.
pub fn builder() -> ClientBuilder {
    Client::builder().pool_idle_timeout(LONGEST_IDLE)
}
