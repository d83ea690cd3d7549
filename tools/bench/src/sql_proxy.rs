//! Stands between a server and PostgreSQL, to see which statements it runs in which round trips, and to make some reads slow.

use std::collections::HashMap;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use anyhow::Context;
use parking_lot::Mutex;
use reqwest::Url;

/// A reply that holds this text is late by [`SLOW_READ`]. Connecting, preparing and other rows cost nothing more.
pub const SLOW_ROW_TEXT: &str = "Slow to read";
pub const SLOW_READ: Duration = Duration::from_millis(50);

/// Runs on threads of its own until the benchmark ends.
pub struct SqlProxy {
    pub url: String,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    statements: Mutex<Vec<String>>,
    round_trips: Mutex<Vec<String>>,
    slow_reads: AtomicUsize,
}

impl SqlProxy {
    pub fn start(database_url: &str) -> anyhow::Result<Self> {
        let mut url = Url::parse(database_url)?;
        let database = *url.socket_addrs(|| Some(5432))?.first().context("the database's address")?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        url.set_host(Some("127.0.0.1"))?;
        url.set_port(Some(listener.local_addr()?.port())).ok().context("a URL with no host")?;
        url.set_query(Some("sslmode=disable"));

        let proxy = Self { url: url.into(), seen: Arc::default() };
        let seen = proxy.seen.clone();
        thread::spawn(move || listener.incoming().try_for_each(|client| relay(client?, database, &seen)));
        Ok(proxy)
    }

    /// The text of each statement run since the last call.
    pub fn take_statements(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.statements.lock())
    }

    /// What each round trip since the last call asked for. A ping, which asks for nothing, is left out.
    pub fn take_round_trips(&self) -> Vec<String> {
        std::mem::take(&mut self.seen.round_trips.lock())
    }

    /// How many slow rows were read since the last call.
    pub fn take_slow_reads(&self) -> usize {
        self.seen.slow_reads.swap(0, Ordering::Relaxed)
    }
}

fn relay(client: TcpStream, database: SocketAddr, seen: &Arc<Seen>) -> io::Result<()> {
    let server = TcpStream::connect(database)?;
    let requests: fn(&TcpStream, &TcpStream, &Seen) -> io::Result<()> = pass_requests;
    for (from, to, pass) in [(&client, &server, requests), (&server, &client, pass_replies)] {
        let (from, to, seen) = (from.try_clone()?, to.try_clone()?, seen.clone());
        to.set_nodelay(true)?;
        thread::spawn(move || {
            // An error is one side leaving, and the other is told by the shutdown.
            let _ = pass(&from, &to, &seen);
            to.shutdown(Shutdown::Both)
        });
    }
    Ok(())
}

fn pass_replies(mut server: &TcpStream, mut client: &TcpStream, seen: &Seen) -> io::Result<()> {
    let mut buffer = vec![0; 1 << 16];
    while let length @ 1.. = server.read(&mut buffer)? {
        if buffer[..length].windows(SLOW_ROW_TEXT.len()).any(|window| window == SLOW_ROW_TEXT.as_bytes()) {
            seen.slow_reads.fetch_add(1, Ordering::Relaxed);
            thread::sleep(SLOW_READ);
        }
        client.write_all(&buffer[..length])?;
    }
    Ok(())
}

/// Each message but the first is a letter, then a length that counts itself, then fields that end in NUL.
fn pass_requests(client: &TcpStream, mut server: &TcpStream, seen: &Seen) -> io::Result<()> {
    let (mut client, mut prepared, mut asked) = (BufReader::new(client), HashMap::new(), Vec::new());
    server.write_all(&read_counted(&mut client)?)?;
    loop {
        let mut letter = [0];
        client.read_exact(&mut letter)?;
        let message = read_counted(&mut client)?;
        let mut fields = message[4..].split(|byte| *byte == 0).map(|field| String::from_utf8_lossy(field).into_owned());
        let statement = match (&letter, fields.next(), fields.next()) {
            (b"P", Some(name), Some(text)) => {
                asked.push(format!("(prepare) {text}"));
                prepared.insert(name, text);
                None
            }
            (b"B", _, Some(name)) => Some(prepared.get(&name).cloned().unwrap_or(name)),
            (b"Q", text, _) => text,
            _ => None,
        };
        asked.extend(statement.clone());
        seen.statements.lock().extend(statement);
        // A client waits for the server after a simple query, a Sync or a Flush.
        if matches!(&letter, b"Q" | b"S" | b"H") && !asked.is_empty() {
            seen.round_trips.lock().push(std::mem::take(&mut asked).join("; "));
        }
        server.write_all(&[&letter, &*message].concat())?;
    }
}

fn read_counted(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 4];
    from.read_exact(&mut length)?;
    let mut message = length.to_vec();
    from.take(u32::from_be_bytes(length).saturating_sub(4).into()).read_to_end(&mut message)?;
    Ok(message)
}
