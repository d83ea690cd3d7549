//! A TCP proxy that can hold back what a server sends, to put replies in the order that a test needs.

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicUsize, Ordering};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, watch};
use tokio::task::{JoinHandle, JoinSet};

/// Forwards a loopback port to another, until dropped.
pub struct FaultProxy {
    port: u16,
    faults: Arc<Faults>,
    acceptor: JoinHandle<()>,
}

#[derive(Default)]
struct Faults {
    server_port: AtomicU16,
    rule: watch::Sender<Rule>,
    held_replies: AtomicUsize,
    silencing: Notify,
    closing: Notify,
}

#[derive(Clone, Default, PartialEq)]
enum Rule {
    #[default]
    Pass,
    HoldRepliesWith(Vec<u8>),
    HoldSubscribers,
    HoldAllReplies,
    Sever,
}

impl FaultProxy {
    pub async fn start(server_port: u16) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.expect("a port for the proxy");
        let port = listener.local_addr().expect("the proxy's address").port();
        let faults = Arc::new(Faults { server_port: server_port.into(), ..Faults::default() });
        let acceptor = tokio::spawn({
            let faults = faults.clone();
            async move {
                let mut relays = JoinSet::new();
                while let Ok((client, _)) = listener.accept().await {
                    while relays.try_join_next().is_some() {}
                    relays.spawn(relay(client, faults.clone()));
                }
            }
        });
        Self { port, faults, acceptor }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Stalls each connection at the first reply that holds `text`.
    pub fn hold_replies_with(&self, text: &str) {
        self.faults.rule.send_replace(Rule::HoldRepliesWith(text.into()));
    }

    /// Stalls, without closing them, the connections that have sent a Redis `SUBSCRIBE`.
    pub fn hold_subscribers(&self) {
        self.faults.rule.send_replace(Rule::HoldSubscribers);
    }

    /// Lets requests through, and stalls every reply.
    pub fn hold_all_replies(&self) {
        self.faults.rule.send_replace(Rule::HoldAllReplies);
    }

    /// Closes every connection, and each new one.
    pub fn sever(&self) {
        self.faults.rule.send_replace(Rule::Sever);
    }

    /// The connections that are open now never get a reply or a close, as when a machine vanishes. New ones work.
    pub fn silence_open_connections(&self) {
        self.faults.silencing.notify_waiters();
    }

    /// The connections that are open now are closed when their client next sends, and what it sent is lost.
    pub fn close_open_connections_at_next_request(&self) {
        self.faults.closing.notify_waiters();
    }

    /// Sends new connections to another server, as when an address moves.
    pub fn redirect(&self, server_port: u16) {
        self.faults.server_port.store(server_port, Ordering::SeqCst);
    }

    /// Delivers what was held, and forwards everything again.
    pub fn heal(&self) {
        self.faults.rule.send_replace(Rule::Pass);
    }

    /// How many replies have been held so far.
    pub fn held_replies(&self) -> usize {
        self.faults.held_replies.load(Ordering::SeqCst)
    }
}

impl Drop for FaultProxy {
    fn drop(&mut self) {
        self.acceptor.abort();
    }
}

async fn relay(mut client: TcpStream, faults: Arc<Faults>) -> io::Result<()> {
    tokio::select! {
        biased;
        () = faults.silencing.notified() => tokio::io::copy(&mut client, &mut tokio::io::sink()).await.map(drop),
        () = faults.closing.notified() => client.read_u8().await.map(drop),
        ended = forward(&mut client, &faults) => ended,
    }
}

async fn forward(client: &mut TcpStream, faults: &Faults) -> io::Result<()> {
    let mut server = TcpStream::connect((Ipv4Addr::LOCALHOST, faults.server_port.load(Ordering::SeqCst))).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) = (client.split(), server.split());
    let is_subscriber = AtomicBool::new(false);

    let requests = async {
        let mut bytes = Vec::with_capacity(64 << 10);
        while from_client.read_buf(&mut bytes).await? > 0 {
            is_subscriber.fetch_or(contains(&bytes, b"SUBSCRIBE"), Ordering::SeqCst);
            to_server.write_all(&bytes).await?;
            bytes.clear();
        }
        Ok(())
    };
    let replies = async {
        let (mut bytes, mut rule) = (Vec::with_capacity(64 << 10), faults.rule.subscribe());
        while from_server.read_buf(&mut bytes).await? > 0 {
            let holds = |rule: &Rule| match rule {
                Rule::Pass => false,
                Rule::HoldRepliesWith(text) => contains(&bytes, text),
                Rule::HoldSubscribers => is_subscriber.load(Ordering::SeqCst),
                Rule::HoldAllReplies | Rule::Sever => true,
            };
            if holds(&rule.borrow()) {
                faults.held_replies.fetch_add(1, Ordering::SeqCst);
                rule.wait_for(|rule| !holds(rule)).await.map(drop).map_err(io::Error::other)?;
            }
            to_client.write_all(&bytes).await?;
            bytes.clear();
        }
        Ok(())
    };
    let severed = async { faults.rule.subscribe().wait_for(|rule| *rule == Rule::Sever).await.map(drop) };
    tokio::select! {
        biased;
        _ = severed => Ok(()),
        ended = requests => ended,
        ended = replies => ended,
    }
}

fn contains(bytes: &[u8], text: &[u8]) -> bool {
    bytes.windows(text.len()).any(|window| window == text)
}
