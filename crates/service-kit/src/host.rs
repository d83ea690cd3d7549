//! The life of a process: start its servers and jobs, wait for a signal, then drain.

use std::io::Write;
use std::net::SocketAddr;
use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use actix_web::web::{Data, ServiceConfig};
use actix_web::{App, HttpServer};
use anyhow::{Context, anyhow};
use futures_util::future::BoxFuture;
use futures_util::{FutureExt, StreamExt, stream};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use crate::clock::DatabaseClock;
use crate::http::observe::Observer;
use crate::http::{methods, stalls};
use crate::ops::{Dependency, Ops};
use crate::settings::{LogFormat, Settings, SettingsFile, local_url};
use crate::telemetry::Telemetry;
use crate::{memory, open_files};

/// How long requests and jobs may take to finish after a signal. Orchestrators allow 30 seconds by default.
const DRAIN_SECONDS: u64 = 20;
const LAST_ACTS_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_CONNECTIONS_OF_A_WORKER: usize = 25_000;
const HEADERS_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Host {
    settings: Arc<Settings>,
    database_clock: DatabaseClock,
    stopping: CancellationToken,
    tasks: JoinSet<anyhow::Result<()>>,
    dependencies: Vec<Dependency>,
    last_acts: Vec<BoxFuture<'static, ()>>,
    banner: Vec<String>,
    hints: Vec<String>,
}

/// Runs a program to its end with settings, telemetry and a runtime, and prints its error, if any.
pub fn run_command(
    name: &'static str,
    file: &SettingsFile,
    command: impl AsyncFnOnce(Arc<Settings>) -> anyhow::Result<ExitCode>,
) -> ExitCode {
    let run = || {
        // An error here means that a provider is installed already, which is all that is wanted.
        #[allow(deprecated, reason = "ring lacks post-quantum key exchange, but the database driver links it anyway")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let settings = Arc::new(file.load()?);
        let _telemetry = Telemetry::start(name, &settings)?;
        let runtime = tokio::runtime::Runtime::new()?;
        let outcome = runtime.block_on(command(settings.clone()));
        runtime.shutdown_timeout(Duration::from_secs(1));
        match (outcome, settings.log.format) {
            (Err(error), LogFormat::Json) => {
                tracing::error!(cause = with_causes(&error), "stopped by an error");
                Ok(ExitCode::FAILURE)
            }
            (outcome, _) => outcome,
        }
    };
    run().unwrap_or_else(|error| {
        eprintln!("{name}: {}", with_causes(&error));
        ExitCode::FAILURE
    })
}

/// The database's driver repeats the cause of an error in its message, so `{:#}` would say it twice.
pub fn with_causes(error: &anyhow::Error) -> String {
    let causes = error.chain().map(ToString::to_string);
    causes
        .reduce(|text, cause| if text.ends_with(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}

/// Runs whatever `start` puts on the host, until SIGTERM or SIGINT.
pub fn run_service(
    name: &'static str,
    file: &SettingsFile,
    start: impl AsyncFnOnce(&mut Host) -> anyhow::Result<()>,
) -> ExitCode {
    run_command(name, file, async |settings| {
        let mut host = Host {
            database_clock: DatabaseClock::new(settings.clock.clone()),
            settings,
            stopping: CancellationToken::new(),
            tasks: JoinSet::new(),
            dependencies: Vec::new(),
            last_acts: Vec::new(),
            banner: Vec::new(),
            hints: Vec::new(),
        };
        open_files::raise_limit();
        let end_of_start = memory::release_at_once_while_starting();
        let ops = Ops::install(&mut host)?;
        start(&mut host).await?;
        let dependencies = std::mem::take(&mut host.dependencies);
        ops.serve(&mut host, dependencies)?;
        tokio::spawn(end_of_start.then(|()| memory::keep_releasing()));
        host.run().await.map(|()| ExitCode::SUCCESS)
    })
}

impl Host {
    pub fn settings(&self) -> Arc<Settings> {
        self.settings.clone()
    }

    /// Cancelled when the process starts to drain.
    pub fn stopping(&self) -> CancellationToken {
        self.stopping.clone()
    }

    /// Tells the metrics that this process runs a service, so that an alert can notice when none does.
    pub fn runs(&self, service: &'static str) {
        metrics::gauge!("service_info", "service" => service, "version" => env!("CARGO_PKG_VERSION")).set(1);
    }

    /// Serves HTTP, and returns the URL. `name` is the section that holds the `listen` setting.
    pub fn serve(
        &mut self,
        name: &'static str,
        address: SocketAddr,
        workers: Option<NonZeroUsize>,
        routes: impl Fn(&mut ServiceConfig) + Clone + Send + 'static,
    ) -> anyhow::Result<String> {
        let tracing = &self.settings.tracing;
        let sample_ratio = tracing.otlp_endpoint.as_ref().map(|_| tracing.sample_ratio);
        let clock = Data::new(self.settings.clock.clone());
        let app = move || {
            tokio::spawn(memory::keep_releasing());
            let observer = Observer::new(name, sample_ratio);
            App::new().app_data(clock.clone()).configure(crate::http::conventions).configure(routes.clone()).wrap_fn(
                move |mut request, service| {
                    stalls::keep_chunked_body(&mut request);
                    methods::route_head_as_get(&mut request);
                    observer.observe(request, service)
                },
            )
        };
        let unread_reply_timeout = Duration::from_secs(self.settings.http.unread_reply_seconds.get().into());
        let workers = workers.or(std::thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let connections = open_files::connections_of_a_server(&self.settings) / workers;
        let server = HttpServer::new(app)
            .workers(workers)
            .max_connections(connections.clamp(1, MAX_CONNECTIONS_OF_A_WORKER))
            .tcp_nodelay(true)
            .keep_alive(Duration::from_secs(self.settings.http.keep_alive_seconds.get().into()))
            .client_request_timeout(HEADERS_TIMEOUT)
            .on_connect(move |connection, data| stalls::prepare_connection(connection, data, unread_reply_timeout))
            .backlog(4096)
            .shutdown_signal(self.stopping().cancelled_owned())
            .shutdown_timeout(DRAIN_SECONDS)
            .bind(address)
            .with_context(|| format!("cannot listen on {address}; {name}.listen chooses another address"))?;
        let url = local_url(server.addrs().first().copied().unwrap_or(address));
        self.banner.push(format!("  {name:<7} {url}"));
        self.tasks.spawn(server.run().map(|outcome| Ok(outcome?)));
        Ok(url)
    }

    /// Runs a task that must last until [`Host::stopping`]. If it ends sooner, the process stops with a failure.
    pub fn spawn(&mut self, task: impl Future<Output = ()> + Send + 'static) {
        self.tasks.spawn(task.map(Ok));
    }

    /// Stops the process with a failure, once `cause` gives one.
    pub(crate) fn stop_when(&mut self, cause: impl Future<Output = anyhow::Error> + Send + 'static) {
        self.tasks.spawn(self.stopping().run_until_cancelled_owned(cause).map(|cause| cause.map_or(Ok(()), Err)));
    }

    pub fn database_clock(&self) -> &DatabaseClock {
        &self.database_clock
    }

    /// Adds a line to `/readyz`. The process is unready without a `required` dependency, and degraded without another.
    pub fn depend_on<Probe>(
        &mut self,
        name: &'static str,
        required: bool,
        probe: impl Fn() -> Probe + Send + Sync + 'static,
    ) where
        Probe: Future<Output = bool> + Send + 'static,
    {
        self.dependencies.push(Dependency { name, required, probe: Box::new(move || probe().boxed()) });
    }

    /// Runs once the servers and jobs have stopped. The last to be added runs first, and so still has the database.
    pub fn after_draining(&mut self, act: impl Future<Output = ()> + Send + 'static) {
        self.last_acts.push(act.boxed());
    }

    /// Adds a paragraph to what is printed once everything listens.
    pub fn hint(&mut self, text: String) {
        self.hints.push(text);
    }

    async fn run(mut self) -> anyhow::Result<()> {
        let mut terminate = signal(SignalKind::terminate())?;
        let mut interrupt = signal(SignalKind::interrupt())?;
        let hints: String = self.hints.iter().map(|hint| format!("\n{hint}\n")).collect();
        // A closed standard output is no reason to stop serving.
        let _ = write!(std::io::stdout(), "Couponry is ready.\n{}\n{hints}", self.banner.join("\n"));

        let outcome = tokio::select! {
            _ = terminate.recv() => Ok(()),
            _ = interrupt.recv() => Ok(()),
            Some(ended) = self.tasks.join_next() => match ended {
                Ok(Err(cause)) => Err(cause),
                ended => Err(anyhow!("a server or job ended by itself: {ended:?}")),
            },
        };
        tracing::info!("draining");
        self.stopping.cancel();
        let drained = async { while self.tasks.join_next().await.is_some() {} };
        if tokio::time::timeout(Duration::from_secs(DRAIN_SECONDS + 2), drained).await.is_err() {
            tracing::warn!("some work was abandoned; whatever it had not committed is rolled back");
        }
        self.tasks.abort_all();
        // A database that does not answer must not keep the process alive.
        let last_acts = stream::iter(self.last_acts.into_iter().rev()).for_each(|act| act);
        let _ = tokio::time::timeout(LAST_ACTS_TIMEOUT, last_acts).await;
        outcome
    }
}
