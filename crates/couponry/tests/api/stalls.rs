//! No client can keep a connection by being slow.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::json;
use testkit::app::{App, OPERATOR_KEY, Tier};
use testkit::eventually_within;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

const SHORT_TIMEOUTS: [(&str, &str); 2] = [("HTTP__KEEP_ALIVE_SECONDS", "5"), ("HTTP__UNREAD_REPLY_SECONDS", "5")];
/// Well over the 30 seconds that a body may take, but under the defaults of those settings, so both must take effect.
const PATIENCE: Duration = Duration::from_secs(55);

async fn connect(app: &App, sending: &str) -> TcpStream {
    let mut socket = TcpStream::connect(app.admin.base_url.trim_start_matches("http://")).await.unwrap();
    socket.write_all(sending.as_bytes()).await.unwrap();
    socket
}

/// Sends `drip` every second, and gives the status of each reply once the server has closed the connection.
async fn statuses_until_closed(mut socket: TcpStream, drip: &str) -> Vec<String> {
    let mut received = Vec::new();
    loop {
        match tokio::time::timeout(Duration::from_secs(1), socket.read_buf(&mut received)).await {
            Ok(Ok(1..)) => {}
            Err(_) if socket.write_all(drip.as_bytes()).await.is_ok() => {}
            _ => {
                return String::from_utf8_lossy(&received)
                    .split("HTTP/1.1 ")
                    .skip(1)
                    .map(|reply| reply[..3].to_owned())
                    .collect();
            }
        }
    }
}

#[tokio::test]
async fn slow_and_stalled_clients_are_cut_off_and_their_uploads_grant_nothing() {
    let app = App::start_with(Tier::Embedded, &SHORT_TIMEOUTS).await;
    let template = app.admin.template(json!({})).await;
    let head = |line: &str| format!("{line} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {OPERATOR_KEY}\r\n");
    let (list, create) = (head("GET /admin/v1/shops"), head("POST /admin/v1/shops"));
    let upload = head(&format!("POST /admin/v1/templates/{template}/distributions"));
    let chunked = "Transfer-Encoding: chunked\r\n\r\n";
    let cases = [
        ("silence", String::new(), "", &["408"][..]),
        ("dripping headers", format!("{list}X: "), "x", &["408"]),
        ("an idle connection", format!("{list}\r\n"), "", &["200"]),
        ("a dripping body", format!("{create}Content-Length: 999\r\n\r\n{{"), " ", &["408"]),
        ("a stalled upload", format!("{upload}Content-Length: 999\r\n\r\ncustomer_id\nann\n"), "", &["408"]),
        ("a stalled chunked upload", format!("{upload}{chunked}4\r\nann\n\r\n"), "", &["408"]),
        (
            "a refused chunked body",
            format!("POST /admin/v1/shops HTTP/1.1\r\nHost: x\r\n{chunked}"),
            "1\r\n \r\n",
            &["401"],
        ),
        ("an ignored chunked body", format!("{list}{chunked}"), "1\r\n \r\n", &["200"]),
        ("a whole chunked body", format!("{create}{chunked}2\r\n{{}}\r\n0\r\n\r\n{list}\r\n"), "", &["422", "200"]),
    ];

    let senders = cases.iter().map(async |(case, sending, drip, expected)| {
        let statuses = tokio::time::timeout(PATIENCE, statuses_until_closed(connect(&app, sending).await, drip)).await;
        assert_eq!(statuses.unwrap_or_else(|_| panic!("{case} is never cut off")), *expected, "{case}");
    });
    let non_reader = async {
        let mut socket = connect(&app, &format!("{}\r\n", head("GET /openapi.json")).repeat(200)).await;
        eventually_within(PATIENCE, "a client that reads nothing to be cut off", async || {
            socket.write_all(b"\r\n").await.is_err()
        })
        .await;
    };
    tokio::join!(join_all(senders), non_reader);

    assert!(app.admin.list("/admin/v1/distributions").await.is_empty());
}
