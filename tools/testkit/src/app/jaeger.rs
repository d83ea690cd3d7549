//! A real OTLP receiver, which keeps traces in memory and answers questions about them.

use std::process::Stdio;

use serde_json::{Value, json};
use tokio::process::{Child, Command};

use super::Client;
use crate::{eventually, free_port};

/// Killed when dropped.
pub struct Jaeger {
    _process: Child,
    query: Client,
    pub otlp_endpoint: String,
}

impl Jaeger {
    pub async fn start() -> Self {
        let [otlp, query, grpc] = [(); 3].map(|()| format!("127.0.0.1:{}", free_port()));
        let config = json!({
            "receivers": {"otlp": {"protocols": {"http": {"endpoint": otlp}}}},
            "exporters": {"jaeger_storage_exporter": {"trace_storage": "memory"}},
            "extensions": {
                "jaeger_storage": {"backends": {"memory": {"memory": {"max_traces": 1000}}}},
                "jaeger_query": {"storage": {"traces": "memory"}, "http": {"endpoint": query}, "grpc": {"endpoint": grpc}},
            },
            "service": {
                "extensions": ["jaeger_storage", "jaeger_query"],
                "pipelines": {"traces": {"receivers": ["otlp"], "exporters": ["jaeger_storage_exporter"]}},
                "telemetry": {"metrics": {"level": "none"}, "logs": {"level": "error"}},
            },
        });
        let mut command = Command::new("jaeger");
        // Or it would trace itself, and send that to a port that is not the test's.
        command.env("OTEL_TRACES_SAMPLER", "always_off").args(["--config", &format!("yaml:{config}")]);
        let process = command.stdout(Stdio::null()).kill_on_drop(true).spawn().expect("jaeger is on PATH");
        eventually("Jaeger", async || tokio::net::TcpStream::connect(&otlp).await.is_ok()).await;
        Self {
            _process: process,
            query: Client::new(&format!("http://{query}")),
            otlp_endpoint: format!("http://{otlp}"),
        }
    }

    /// Every trace in which the program has a part.
    pub async fn traces(&self, program: &str) -> Vec<Value> {
        let found = self.query.get("/api/traces").query("service", program).await.is(200);
        found["data"].as_array().cloned().unwrap_or_default()
    }
}
