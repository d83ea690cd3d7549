//! `/healthz`, `/readyz` and `/metrics`, on a port of their own.

use std::collections::BTreeMap;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::time::Duration;

use actix_web::HttpResponse;
use actix_web::web::{self, Data};
use futures_util::future::{BoxFuture, join_all};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use serde_json::json;

use crate::host::Host;
use crate::repeat::Backlog;

const PROBE_TIMEOUT: Duration = Duration::from_secs(2);
const PROBE_PAUSE: Duration = Duration::from_secs(5);
const LATENCY_BUCKETS_SECONDS: [f64; 12] = [0.0001, 0.0005, 0.001, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 5.0, 30.0];

pub(crate) struct Dependency {
    pub name: &'static str,
    pub required: bool,
    pub probe: Box<dyn Fn() -> BoxFuture<'static, bool> + Send + Sync>,
}

pub(crate) struct Ops(PrometheusHandle);

impl Ops {
    /// Must come before anything makes a metric, or that metric goes nowhere.
    pub(crate) fn install(host: &mut Host) -> anyhow::Result<Self> {
        let metrics = PrometheusBuilder::new().set_buckets(&LATENCY_BUCKETS_SECONDS)?.install_recorder()?;
        // Histograms keep every sample until this folds them into buckets.
        host.repeat("metrics_upkeep", Duration::from_secs(1), metrics.clone(), |metrics| async move {
            metrics.run_upkeep();
            Ok::<_, Infallible>(Backlog::Cleared)
        });
        Ok(Self(metrics))
    }

    pub(crate) fn serve(self, host: &mut Host, dependencies: Vec<Dependency>) -> anyhow::Result<()> {
        let (metrics, dependencies) = (Data::new(self.0), Data::new(dependencies));
        host.repeat("probe_dependencies", PROBE_PAUSE, dependencies.clone(), |dependencies| async move {
            for (dependency, is_up) in probe(&dependencies).await {
                metrics::gauge!("dependency_up", "dependency" => dependency.name).set(u8::from(is_up));
            }
            Ok::<_, Infallible>(Backlog::Cleared)
        });
        let routes = move |routes: &mut web::ServiceConfig| {
            routes
                .app_data(metrics.clone())
                .app_data(dependencies.clone())
                .route("/healthz", web::get().to(async || web::Json(json!({"status": "alive"}))))
                .route("/readyz", web::get().to(readiness))
                .route("/metrics", web::get().to(render_metrics));
        };
        host.serve("ops", host.settings().ops.listen, Some(NonZeroUsize::MIN), routes).map(drop)
    }
}

async fn render_metrics(metrics: Data<PrometheusHandle>) -> HttpResponse {
    HttpResponse::Ok().content_type("text/plain; version=0.0.4; charset=utf-8").body(metrics.render())
}

async fn probe(dependencies: &[Dependency]) -> Vec<(&Dependency, bool)> {
    let probes = dependencies.iter().map(|dependency| async move {
        (dependency, tokio::time::timeout(PROBE_TIMEOUT, (dependency.probe)()).await.unwrap_or(false))
    });
    join_all(probes).await
}

async fn readiness(dependencies: Data<Vec<Dependency>>) -> HttpResponse {
    let probed = probe(&dependencies).await;
    let worst_is_required = probed.iter().filter(|(_, up)| !up).map(|(dependency, _)| dependency.required).max();
    let (mut reply, status) = match worst_is_required {
        None => (HttpResponse::Ok(), "ready"),
        Some(false) => (HttpResponse::Ok(), "degraded"),
        Some(true) => (HttpResponse::ServiceUnavailable(), "unready"),
    };
    let states: BTreeMap<_, _> =
        probed.iter().map(|(dependency, up)| (dependency.name, if *up { "up" } else { "down" })).collect();
    reply.json(json!({"status": status, "dependencies": states}))
}
