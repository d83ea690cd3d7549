//! A receiver of traces, which speaks OTLP's protobuf over HTTP and keeps the spans in memory.

use std::net::Ipv4Addr;
use std::sync::Mutex;

use actix_web::error::{ErrorBadRequest, ErrorUnsupportedMediaType};
use actix_web::web::{self, Bytes, Data};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, HttpServer};
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::common::v1::any_value::Value;
use opentelemetry_proto::tonic::resource::v1::Resource;
use prost::Message;

const PROTOBUF: &str = "application/x-protobuf";
const MAX_EXPORT_BYTES: usize = 16 << 20;

/// Serves until the test's runtime ends.
pub struct OtlpReceiver {
    pub endpoint: String,
    spans: Data<Mutex<Vec<Span>>>,
}

/// Ids are in hexadecimal, as in a `traceparent` header.
#[derive(Clone, Debug)]
pub struct Span {
    pub program: String,
    pub name: String,
    pub trace_id: String,
    pub id: String,
    pub parent_id: String,
}

impl OtlpReceiver {
    pub fn start() -> Self {
        let spans = Data::new(Mutex::default());
        let shared = spans.clone();
        let app = move || {
            let app = actix_web::App::new().app_data(shared.clone());
            app.app_data(web::PayloadConfig::new(MAX_EXPORT_BYTES)).route("/v1/traces", web::post().to(receive))
        };
        let server = HttpServer::new(app).workers(1).disable_signals().bind((Ipv4Addr::LOCALHOST, 0)).expect("a port");
        let endpoint = format!("http://{}", server.addrs()[0]);
        tokio::spawn(server.run());
        Self { endpoint, spans }
    }

    /// Every span received so far.
    pub fn spans(&self) -> Vec<Span> {
        self.spans.lock().expect("no panic under the lock").clone()
    }
}

async fn receive(request: HttpRequest, body: Bytes, spans: Data<Mutex<Vec<Span>>>) -> actix_web::Result<HttpResponse> {
    if request.content_type() != PROTOBUF {
        return Err(ErrorUnsupportedMediaType(format!("only {PROTOBUF} is read")));
    }
    for batch in ExportTraceServiceRequest::decode(body).map_err(ErrorBadRequest)?.resource_spans {
        let program = batch.resource.and_then(service_name).ok_or_else(|| ErrorBadRequest("no service.name"))?;
        let received = batch.scope_spans.into_iter().flat_map(|scope| scope.spans).map(|span| Span {
            program: program.clone(),
            name: span.name,
            trace_id: hex::encode(span.trace_id),
            id: hex::encode(span.span_id),
            parent_id: hex::encode(span.parent_span_id),
        });
        spans.lock().expect("no panic under the lock").extend(received);
    }
    // A response with no field set, which means full success, is no bytes in protobuf.
    Ok(HttpResponse::Ok().content_type(PROTOBUF).finish())
}

fn service_name(resource: Resource) -> Option<String> {
    match resource.attributes.into_iter().find(|attribute| attribute.key == "service.name")?.value?.value? {
        Value::StringValue(name) => Some(name),
        _ => None,
    }
}
