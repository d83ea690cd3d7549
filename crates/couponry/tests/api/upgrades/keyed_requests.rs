//! A recorded request with an `Idempotency-Key` to every route of version 0.1.0 that takes one. Where a request has optional
//! parts, it was sent once with none of them and once with them all.

use serde::Deserialize;
use serde_json::Value;
use testkit::app::{App, Reply};

use crate::count;

#[derive(Deserialize)]
pub struct KeyedRequests(Vec<Exchange>);

#[derive(Deserialize)]
struct Exchange {
    path: String,
    caller: String,
    key: String,
    body: Body,
    status: u16,
    reply: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Body {
    None,
    Json(Value),
    File(Vec<u8>),
}

impl Exchange {
    async fn send(&self, app: &App) -> Reply {
        let service = if self.path.starts_with("/admin") { &app.admin } else { &app.engine };
        let request = service.with_key(&self.caller).act(&self.path).idempotency_key(&self.key);
        match &self.body {
            Body::None => request.await,
            Body::Json(body) => request.json(body).await,
            Body::File(bytes) => request.body(bytes.clone()).await,
        }
    }
}

impl KeyedRequests {
    /// Checks that each retry gets the first reply, byte for byte.
    pub async fn retry(&self, app: &App) {
        let (sql, records) = (app.backing.sql().await, "SELECT count(*) FROM idempotency_records");
        assert_eq!(count(&sql, records).await, self.0.len() as i64);
        for exchange in &self.0 {
            let reply = exchange.send(app).await;
            assert_eq!((reply.status, &reply.text), (exchange.status, &exchange.reply), "{}", exchange.path);
            // Some requests get the same reply without their record, but they would then leave a second one.
            assert_eq!(count(&sql, records).await, self.0.len() as i64, "{}", exchange.path);
        }
    }
}
