//! What every request leaves behind: an id, a metric, a log line if it failed, and a span if it is sampled.

use std::borrow::Cow;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Instant;

use actix_web::HttpMessage;
use actix_web::dev::{Service, ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::http::{Method, StatusCode};
use foldhash::HashMap;
use metrics::Histogram;
use tracing::field::Empty;
use tracing::{Instrument, Span};

use crate::Problem;
use crate::telemetry::{self, TRACE_PARENT, TRACED};

static REQUEST_ID: HeaderName = HeaderName::from_static("x-request-id");
static TRACE_PARENT_HEADER: HeaderName = HeaderName::from_static(TRACE_PARENT);
const MAX_REQUEST_ID_BYTES: usize = 128;

/// The method, route and status of a request.
type Labels = (&'static str, Cow<'static, str>, StatusCode);

/// The pattern of a request that was routed without one. Actix would have to search all its patterns for it.
pub struct RoutedAs(pub &'static str);

/// One worker's observer. Nothing in it is shared with another thread.
#[derive(Clone)]
pub(crate) struct Observer {
    service: &'static str,
    /// `None` when traces are not exported.
    sample_ratio: Option<f64>,
    durations: Rc<RefCell<HashMap<Labels, Histogram>>>,
}

impl Observer {
    pub(crate) fn new(service: &'static str, sample_ratio: Option<f64>) -> Self {
        Self { service, sample_ratio, durations: Rc::default() }
    }

    pub(crate) fn observe<S>(
        &self,
        request: ServiceRequest,
        service: &S,
    ) -> impl Future<Output = actix_web::Result<ServiceResponse>> + use<S>
    where
        S: Service<ServiceRequest, Response = ServiceResponse, Error = actix_web::Error>,
    {
        let started = Instant::now();
        let span = self.span_if_sampled(&request);
        let reply = service.call(request).instrument(span.clone());
        let observer = self.clone();
        async move {
            let mut reply = reply.await?;
            super::forbid_storing_by_default(reply.response_mut());
            observer.record(&mut reply, started, &span);
            Ok(reply)
        }
    }

    fn span_if_sampled(&self, request: &ServiceRequest) -> Span {
        let Some(ratio) = self.sample_ratio else { return Span::none() };
        let parent = request.headers().get(&TRACE_PARENT_HEADER).and_then(|value| value.to_str().ok());
        let flags = parent.and_then(|parent| u8::from_str_radix(parent.rsplit('-').next()?, 16).ok());
        if !flags.map_or_else(|| rand::random_bool(ratio), |flags| flags & 1 == 1) {
            return Span::none();
        }
        let name = format!("{} {}", method_label(request.method()), request.match_pattern().unwrap_or_default());
        let span = tracing::info_span!(
            target: TRACED, "request",
            otel.name = name, otel.kind = "server", http.response.status_code = Empty, request_id = Empty
        );
        if let Some(parent) = parent {
            telemetry::set_parent(&span, parent);
        }
        span
    }

    fn record(&self, reply: &mut ServiceResponse, started: Instant, span: &Span) {
        let request = reply.request();
        let id = request_id(request.headers().get(&REQUEST_ID));
        let request_id = id.to_str().unwrap_or_default();
        let routed_as = request.extensions().get::<RoutedAs>().map(|pattern| Cow::Borrowed(pattern.0));
        let route = routed_as.or_else(|| request.match_pattern().map(Cow::Owned)).unwrap_or(Cow::Borrowed("unmatched"));
        let labels = (method_label(request.method()), route, reply.status());
        let (method, route, status) = (labels.0, &*labels.1, labels.2.as_u16());

        if !span.is_none() {
            span.record("http.response.status_code", status).record("request_id", request_id);
        }
        match reply.response().error().and_then(|error| error.as_error::<Problem>()?.cause()) {
            Some(cause) => tracing::error!(request_id, method, route, status, cause, "request failed"),
            None => tracing::debug!(request_id, method, route, status, "request"),
        }
        let mut durations = self.durations.borrow_mut();
        let duration = durations.entry(labels).or_insert_with_key(|(method, route, status)| {
            metrics::histogram!(
                "http_request_duration_seconds",
                "service" => self.service,
                "method" => *method,
                "route" => route.to_string(),
                "status" => status.as_str().to_owned(),
            )
        });
        duration.record(started.elapsed());
        reply.headers_mut().insert(REQUEST_ID.clone(), id);
    }
}

/// The caller's id if it is plain text of a sensible length, or else a new one.
fn request_id(given: Option<&HeaderValue>) -> HeaderValue {
    given
        .filter(|id| (1..=MAX_REQUEST_ID_BYTES).contains(&id.len()) && id.as_bytes().iter().all(u8::is_ascii_graphic))
        .cloned()
        .unwrap_or_else(|| HeaderValue::from(rand::random::<u64>()))
}

/// Callers can invent methods, and must not be able to invent labels.
fn method_label(method: &Method) -> &'static str {
    ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS"]
        .into_iter()
        .find(|known| method == known)
        .unwrap_or("other")
}
