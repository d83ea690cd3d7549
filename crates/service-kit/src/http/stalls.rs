//! Two ways to keep a connection for ever that actix has no timeout for.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use actix_web::HttpMessage;
use actix_web::dev::{Extensions, Payload, ServiceRequest};
use actix_web::http::header;
use futures_util::{StreamExt, stream};

/// A connection's latest chunked body.
#[derive(Default)]
struct KeptBody(Cell<Option<Rc<RefCell<Payload>>>>);

pub(crate) fn prepare_connection(connection: &dyn Any, data: &mut Extensions, unread_reply_timeout: Duration) {
    data.insert(KeptBody::default());
    if let Some(stream) = connection.downcast_ref::<tokio::net::TcpStream>() {
        data.insert(super::connection::Socket::of(stream));
        // The kernel closes a connection whose client takes none of its reply. This only fails on a closed one.
        #[cfg(target_os = "linux")]
        let _ = socket2::SockRef::from(stream).set_tcp_user_timeout(Some(unread_reply_timeout));
    }
}

/// Once a chunked body is dropped, actix waits for the rest of it for as long as that takes, whatever the reply said.
/// If the body is unfinished and still kept after the reply, it closes the connection.
pub(crate) fn keep_chunked_body(request: &mut ServiceRequest) {
    if !request.headers().contains_key(header::TRANSFER_ENCODING) {
        return;
    }
    let body = Rc::new(RefCell::new(request.take_payload()));
    if let Some(kept) = request.conn_data::<KeptBody>() {
        kept.0.set(Some(body.clone()));
    }
    let pieces = stream::poll_fn(move |context| body.borrow_mut().poll_next_unpin(context));
    request.set_payload(Payload::Stream { payload: pieces.boxed_local() });
}
