//! Whether a request's client is still there. Actix runs a handler to its end even when the client has gone.

use std::future::{Ready, ready};
use std::os::fd::{AsRawFd, RawFd};
use std::time::{Duration, Instant};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use nix::errno::Errno;
use nix::sys::socket::{MsgFlags, recv};
use tokio::net::TcpStream;

use crate::Problem;

/// Some clients close their side of the connection once they have sent a request, and still read the reply. So a closed
/// connection only counts against a request that has waited this long.
const CLOSED_CONNECTION_GRACE: Duration = Duration::from_millis(500);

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
        self.since.elapsed() > CLOSED_CONNECTION_GRACE && self.is_closed()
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
