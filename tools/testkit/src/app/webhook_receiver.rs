//! A receiver of webhooks, which answers as it is told to and keeps what it is sent.

use std::net::Ipv4Addr;
use std::sync::Mutex;
use std::time::Duration;

use actix_web::http::StatusCode;
use actix_web::web::{self, Bytes, Data};
use actix_web::{HttpRequest, HttpResponse, HttpServer};
use chrono::{DateTime, Utc};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;

/// The setting that lets a server reach a receiver on this machine.
pub const LOCAL_RECEIVERS: (&str, &str) = ("WEBHOOKS__ALLOWED_NETWORKS", "127.0.0.1/32");

/// Serves until the test's runtime ends.
pub struct WebhookReceiver {
    pub url: String,
    shared: Data<Shared>,
}

type Answering = Box<dyn FnMut(&Delivery) -> Answer + Send>;

struct Shared {
    answering: Mutex<Answering>,
    deliveries: Mutex<Vec<(Delivery, u16)>>,
}

#[derive(Clone)]
pub struct Delivery {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    pub time: DateTime<Utc>,
}

#[derive(Clone, Copy, Default)]
pub struct Answer {
    pub status: u16,
    pub header: Option<(&'static str, &'static str)>,
    pub delay: Duration,
    pub body: Option<&'static str>,
}

impl Answer {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }
}

impl Delivery {
    pub fn id(&self) -> &str {
        self.headers["webhook-id"].to_str().expect("an id")
    }

    pub fn event(&self) -> Value {
        serde_json::from_slice(&self.body).expect("a body of JSON")
    }

    /// How far the sender's clock was ahead of the receiver's.
    pub fn seconds_ahead(&self) -> i64 {
        let sent = self.headers["webhook-timestamp"].to_str().ok().and_then(|seconds| seconds.parse::<i64>().ok());
        sent.expect("a timestamp") - self.time.timestamp()
    }

    /// By the Standard Webhooks project's own library.
    pub fn is_signed_by(&self, secret: &str) -> bool {
        standardwebhooks::Webhook::new(secret).expect("a secret").verify(&self.body, &self.headers).is_ok()
    }
}

impl WebhookReceiver {
    /// It answers 200 until it is told otherwise.
    pub fn start() -> Self {
        let answering: Answering = Box::new(|_| Answer::status(200));
        let shared = Data::new(Shared { answering: Mutex::new(answering), deliveries: Mutex::default() });
        let for_server = shared.clone();
        let app = move || actix_web::App::new().app_data(for_server.clone()).default_service(web::to(receive));
        let server = HttpServer::new(app).workers(1).disable_signals().bind((Ipv4Addr::LOCALHOST, 0)).expect("a port");
        let url = format!("http://{}/", server.addrs()[0]);
        tokio::spawn(server.run());
        Self { url, shared }
    }

    pub fn answer(&self, answering: impl FnMut(&Delivery) -> Answer + Send + 'static) {
        *self.shared.answering.lock().expect("no panic under the lock") = Box::new(answering);
    }

    /// In the order of their arrival.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.those_answered(|_| true)
    }

    /// Those that it answered with success.
    pub fn accepted(&self) -> Vec<Delivery> {
        self.those_answered(|status| status < 300)
    }

    pub fn count(&self) -> usize {
        self.shared.deliveries.lock().expect("no panic under the lock").len()
    }

    fn those_answered(&self, is_wanted: fn(u16) -> bool) -> Vec<Delivery> {
        let all = self.shared.deliveries.lock().expect("no panic under the lock");
        all.iter().filter(|(_, status)| is_wanted(*status)).map(|(delivery, _)| delivery.clone()).collect()
    }
}

async fn receive(request: HttpRequest, body: Bytes, shared: Data<Shared>) -> HttpResponse {
    let headers = request.headers().iter().filter_map(|(name, value)| {
        Some((HeaderName::try_from(name.as_str()).ok()?, HeaderValue::from_bytes(value.as_bytes()).ok()?))
    });
    // A copy, since the request's bytes would keep the connection's whole buffer alive.
    let delivery = Delivery {
        path: request.path().to_owned(),
        headers: headers.collect(),
        body: Bytes::copy_from_slice(&body),
        time: Utc::now(),
    };
    let Answer { status, header, delay, body } = shared.answering.lock().expect("no panic under the lock")(&delivery);
    tokio::time::sleep(delay).await;
    shared.deliveries.lock().expect("no panic under the lock").push((delivery, status));
    let mut reply = HttpResponse::build(StatusCode::from_u16(status).expect("a status"));
    header.into_iter().for_each(|header| _ = reply.insert_header(header));
    reply.body(body.map_or(format!("answered {status}"), String::from))
}
