//! Just enough HTTP/1.1 for these servers. A general client would cost as much as the lookups that it measures.

use std::fmt::Arguments;
use std::io::Write;
use std::net::SocketAddr;

use anyhow::{Context, ensure};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use uuid::Uuid;

const READ_BYTES: usize = 4096;
const LENGTH: &[u8] = b"content-length:";

/// Each request fails unless its reply has the given status, and returns the reply's body.
pub struct Connection {
    stream: TcpStream,
    /// The request, and then its reply.
    buffer: Vec<u8>,
}

pub struct Post<'a> {
    pub path: &'a str,
    pub api_key: &'a str,
    pub idempotency_key: Option<Uuid>,
    pub body: &'a str,
}

impl Connection {
    pub async fn open(server: SocketAddr) -> anyhow::Result<Self> {
        let stream = TcpStream::connect(server).await?;
        stream.set_nodelay(true)?;
        Ok(Self { stream, buffer: Vec::with_capacity(READ_BYTES) })
    }

    pub async fn get(&mut self, path: Arguments<'_>, status: u16) -> anyhow::Result<&[u8]> {
        self.buffer.clear();
        write!(self.buffer, "GET {path} HTTP/1.1\r\nHost: bench\r\n\r\n")?;
        self.exchange(status).await
    }

    pub async fn get_with_key(&mut self, path: &str, api_key: &str, status: u16) -> anyhow::Result<&[u8]> {
        self.buffer.clear();
        write!(self.buffer, "GET {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {api_key}\r\n\r\n")?;
        self.exchange(status).await
    }

    pub async fn put(&mut self, path: Arguments<'_>, api_key: &str, status: u16) -> anyhow::Result<&[u8]> {
        self.buffer.clear();
        write!(self.buffer, "PUT {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {api_key}\r\n\r\n")?;
        self.exchange(status).await
    }

    pub async fn post(&mut self, post: Post<'_>, status: u16) -> anyhow::Result<&[u8]> {
        let Post { path, api_key, idempotency_key, body } = post;
        self.buffer.clear();
        write!(self.buffer, "POST {path} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {api_key}\r\n")?;
        if let Some(key) = idempotency_key {
            write!(self.buffer, "Idempotency-Key: {key}\r\n")?;
        }
        write!(self.buffer, "Content-Type: application/json\r\nContent-Length: {}\r\n\r\n{body}", body.len())?;
        self.exchange(status).await
    }

    async fn exchange(&mut self, expected: u16) -> anyhow::Result<&[u8]> {
        self.stream.write_all(&self.buffer).await?;
        self.buffer.clear();
        let head = loop {
            self.read_more().await?;
            if let Some(head) = Head::parse(&self.buffer)? {
                break head;
            }
        };
        while self.buffer.len() < head.bytes + head.body_bytes {
            self.read_more().await?;
        }
        let body = &self.buffer[head.bytes..];
        ensure!(head.status == expected, "{} in place of {expected}: {}", head.status, String::from_utf8_lossy(body));
        Ok(body)
    }

    async fn read_more(&mut self) -> anyhow::Result<()> {
        self.buffer.reserve(READ_BYTES);
        ensure!(self.stream.read_buf(&mut self.buffer).await? > 0, "the server closed the connection");
        Ok(())
    }
}

struct Head {
    status: u16,
    bytes: usize,
    body_bytes: usize,
}

impl Head {
    /// `None` until all of it has arrived.
    fn parse(reply: &[u8]) -> anyhow::Result<Option<Self>> {
        let (mut bytes, mut body_bytes) = (0, None);
        for line in reply.split_inclusive(|byte| *byte == b'\n') {
            bytes += line.len();
            if line == b"\r\n" {
                let status = reply.get("HTTP/1.1 ".len().."HTTP/1.1 200".len()).and_then(number);
                let body_bytes = body_bytes.or((status == Some(204)).then_some(0));
                let (status, body_bytes) = status.zip(body_bytes).context("a reply with no status or length")?;
                return Ok(Some(Self { status, bytes, body_bytes }));
            }
            let header = line.split_at_checked(LENGTH.len()).filter(|(name, _)| name.eq_ignore_ascii_case(LENGTH));
            body_bytes = body_bytes.or_else(|| number(header?.1));
        }
        Ok(None)
    }
}

fn number<N: std::str::FromStr>(digits: &[u8]) -> Option<N> {
    str::from_utf8(digits.trim_ascii()).ok()?.parse().ok()
}
