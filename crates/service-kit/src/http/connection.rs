//! Whether a request's client is still there. Actix runs a handler to its end even when the client has gone.

use std::future::{Ready, ready};
use std::os::fd::{AsRawFd, RawFd};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use tokio::net::TcpStream;

use crate::Problem;

/// Some clients close their side of the connection once they have sent a request, and still read the reply. So a closed
/// connection only counts against a request that has waited this long. A test may lengthen it, so as not to
/// depend on the speed of its machine.
static CLOSED_CONNECTION_GRACE: LazyLock<Duration> = LazyLock::new(|| {
    let for_a_test = std::env::var("COUPONRY_TEST_CLOSED_CONNECTION_GRACE_MS").ok().and_then(|ms| ms.parse().ok());
    Duration::from_millis(for_a_test.unwrap_or(500))
});

/// It only means something while the request's handler runs, since that keeps the socket open.
#[derive(Clone, Copy)]
pub struct ClientConnection {
    socket: Socket,
    /// When the request arrived. It may wait in several places, and the grace is for all of them together.
    since: Instant,
}

#[derive(Clone, Copy)]
pub(crate) struct Socket(RawFd);

impl Socket {
    pub(crate) fn of(stream: &TcpStream) -> Self {
        Self(stream.as_raw_fd())
    }
}

impl ClientConnection {
    /// Whether the client has gone while its request waited.
    pub fn was_abandoned(self) -> bool {
        self.was_abandoned_after(self.since.elapsed())
    }

    fn was_abandoned_after(self, wait: Duration) -> bool {
        wait > *CLOSED_CONNECTION_GRACE && self.is_closed()
    }

    /// Whether the client has closed its side. This takes no bytes from the connection, and does not wait.
    fn is_closed(self) -> bool {
        matches!(
            recv(self.socket.0, &mut [0], MsgFlags::MSG_PEEK | MsgFlags::MSG_DONTWAIT),
            Ok(0) | Err(Errno::ECONNRESET)
        )
    }
}

impl FromRequest for ClientConnection {
    type Error = Problem;
    type Future = Ready<Result<Self, Problem>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let connection = request.conn_data().map(|&socket| Self { socket, since: Instant::now() });
        ready(connection.ok_or_else(|| Problem::internal("the request has no TCP connection")))
    }
}

#[cfg(test)]
mod tests {
    use std::net::Shutdown;
    use std::os::unix::net::UnixStream;

    use super::*;

    #[test]
    fn a_client_has_gone_once_it_has_closed_its_side_and_waited_over_half_a_second() {
        let (client, server) = UnixStream::pair().unwrap();
        let connection = ClientConnection { socket: Socket(server.as_raw_fd()), since: Instant::now() };
        let has_gone_after = |ms| connection.was_abandoned_after(Duration::from_millis(ms));
        assert!(!has_gone_after(60_000));

        client.shutdown(Shutdown::Write).unwrap();

        assert_eq!([has_gone_after(500), has_gone_after(501)], [false, true]);
    }
}
