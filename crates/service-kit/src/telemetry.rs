//! Logs and traces.

use std::collections::HashMap;
use std::io::IsTerminal;

use anyhow::Context;
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::TracerProvider;
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::{Sampler, SdkTracerProvider};
use secrecy::ExposeSecret;
use tracing::{Level, Span};
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{EnvFilter, fmt};

use crate::settings::{LogFormat, Settings};

/// The W3C header that carries a trace, over HTTP and Kafka alike.
pub const TRACE_PARENT: &str = "traceparent";

/// The target of every exported span. Libraries' spans are left out, since they would each start a trace.
pub const TRACED: &str = "couponry::traced";

/// Libraries that narrate routine work at `info`. A directive in `log.level` overrides these.
const QUIET_LIBRARIES: &str = "actix_server=warn,sea_orm_migration=warn,sqlx=warn";

/// Sends the last spans when dropped.
pub(crate) struct Telemetry(Option<SdkTracerProvider>);

impl Telemetry {
    pub(crate) fn start(service: &'static str, settings: &Settings) -> anyhow::Result<Self> {
        // A bare word that is no level would be taken for a module's name, and turn every other log off.
        for level in settings.log.level.split(',').filter(|directive| !directive.contains('=')) {
            level.trim().parse::<LevelFilter>().context("log.level")?;
        }
        let filter = EnvFilter::try_new(format!("{QUIET_LIBRARIES},{}", settings.log.level)).context("log.level")?;
        let logs = fmt::layer().with_writer(std::io::stderr);
        let logs = match settings.log.format {
            LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
            LogFormat::Json => logs.json().flatten_event(true).boxed(),
        };
        let provider = settings
            .tracing
            .otlp_endpoint
            .as_ref()
            .map(|url| exporting_to(url.expose_secret(), service))
            .transpose()?;
        let traces = provider.as_ref().map(|provider| {
            tracing_opentelemetry::layer()
                .with_tracer(provider.tracer("couponry"))
                .with_filter(Targets::new().with_target(TRACED, Level::INFO))
        });
        tracing_subscriber::registry().with(logs.with_filter(filter)).with(traces).try_init()?;
        Ok(Self(provider))
    }
}

fn exporting_to(endpoint: &str, service: &'static str) -> anyhow::Result<SdkTracerProvider> {
    let exporter = SpanExporter::builder()
        .with_http()
        .with_endpoint(format!("{}/v1/traces", endpoint.trim_end_matches('/')))
        .build()
        .context("tracing.otlp_endpoint")?;
    Ok(SdkTracerProvider::builder()
        // Requests are sampled before a span is built, because building one costs a third of a lookup.
        .with_sampler(Sampler::AlwaysOn)
        .with_resource(Resource::builder().with_service_name(service).build())
        .with_batch_exporter(exporter)
        .build())
}

impl Drop for Telemetry {
    fn drop(&mut self) {
        if let Some(Err(error)) = self.0.take().map(|provider| provider.shutdown()) {
            tracing::warn!(%error, "the last spans were not sent");
        }
    }
}

/// The current trace, to store beside work that continues elsewhere. `None` when this work is not traced.
pub fn current_trace_parent() -> Option<String> {
    let mut fields = HashMap::new();
    TraceContextPropagator::new().inject_context(&Span::current().context(), &mut fields);
    fields.remove(TRACE_PARENT)
}

/// A span that continues a stored trace, or no span when there is none.
pub fn continue_trace(name: &'static str, trace_parent: Option<&str>) -> Span {
    let Some(trace_parent) = trace_parent else { return Span::none() };
    let span = tracing::info_span!(target: TRACED, "work", otel.name = name);
    set_parent(&span, trace_parent);
    span
}

/// A span for one part of the current work, or no span when that is not traced.
pub fn part_of_trace(name: &'static str) -> Span {
    let is_traced = Span::current().metadata().is_some_and(|current| current.target() == TRACED);
    if is_traced { tracing::info_span!(target: TRACED, "part", otel.name = name) } else { Span::none() }
}

pub(crate) fn set_parent(span: &Span, trace_parent: &str) {
    let fields = HashMap::from([(TRACE_PARENT.to_owned(), trace_parent.to_owned())]);
    // This only fails when traces are not exported, and then there is nothing to join.
    let _ = span.set_parent(TraceContextPropagator::new().extract(&fields));
}
