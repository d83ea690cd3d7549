//! Two of each service, on a PostgreSQL, a Redis and a Kafka of their own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;
use std::time::Duration;

use futures_util::future::join_all;
use reqwest::Url;
use sea_orm::DatabaseConnection;
use testkit::app::{Backing, Client, LOCAL_RECEIVERS, OPERATOR_KEY, PrivateServer, Process, Tier, citus, connect};
use testkit::redis::RedisServer;
use testkit::{FaultProxy, free_port};

pub const SERVICES: [&str; 4] = ["admin", "engine", "distribution", "discovery"];
/// Two workers can share them evenly, and so can three.
const SHARDS: u16 = 6;
const RESTART_PAUSE: Duration = Duration::from_millis(500);

pub struct Cluster {
    /// Declared first, so that the services stop before their servers go.
    pub sides: [Side; 2],
    pub backing: Backing,
    postgres: RefCell<Rc<PrivateServer>>,
    /// With Citus: two that have the shards, and one that is added during the run.
    pub workers: Vec<PrivateServer>,
    pub redis: RedisServer,
    pub kafka: PrivateServer,
    /// A broker has one address for all its clients, so the sides share this.
    pub to_kafka: FaultProxy,
}

/// One of each service, with links of their own, so that a side can be cut off while the other goes on.
pub struct Side {
    pub services: [Service; SERVICES.len()],
    pub to_postgres: FaultProxy,
    pub to_redis: FaultProxy,
}

pub struct Service {
    pub name: String,
    pub process: RefCell<Option<Process>>,
    pub api: Client,
    pub ops: Client,
    program: String,
    settings: Vec<(&'static str, String)>,
}

impl Cluster {
    pub async fn start(on_citus: bool) -> Self {
        let ((postgres, workers), kafka, redis) =
            tokio::join!(start_postgres(on_citus), PrivateServer::start("kafka"), RedisServer::start());
        let to_kafka = FaultProxy::start(kafka.port()).await;
        kafka.advertise(to_kafka.port()).await;
        let mut backing = Backing::new(Tier::Embedded).await;
        backing.set("KAFKA__BROKERS", &format!("127.0.0.1:{}", to_kafka.port()));
        backing.set("KAFKA__PREFIX", "chaos");
        backing.set(LOCAL_RECEIVERS.0, LOCAL_RECEIVERS.1);
        let sides = [Side::new(1, &postgres, &redis).await, Side::new(2, &postgres, &redis).await];
        backing.set("DATABASE__URL", &url_through(&sides[0].to_postgres, &postgres));
        let cluster = Self { sides, backing, postgres: Rc::new(postgres).into(), workers, redis, kafka, to_kafka };
        join_all(cluster.services().map(|service| cluster.start_service(service, &[]))).await;
        cluster
    }

    pub fn services(&self) -> impl Iterator<Item = &Service> {
        self.sides.iter().flat_map(|side| &side.services)
    }

    /// The clients of `admin`, `engine` or `discovery`, one for each side.
    pub fn apis(&self, service: &str) -> Vec<&Client> {
        self.services().filter(|known| known.name.starts_with(service)).map(|known| &known.api).collect()
    }

    /// Starts a service as a supervisor would: again and again, since it stops if it cannot reach its database.
    pub async fn start_service(&self, service: &Service, variables: &[(String, String)]) {
        let settings: Vec<_> = service.settings.iter().map(|(name, value)| (*name, value.as_str())).collect();
        loop {
            if let Ok(process) = self.backing.try_spawn_with(&service.program, &settings, variables).await {
                service.process.replace(Some(process));
                return;
            }
            tokio::time::sleep(RESTART_PAUSE).await;
        }
    }

    /// The primary.
    pub fn postgres(&self) -> Rc<PrivateServer> {
        self.postgres.borrow().clone()
    }

    /// Sends the services to another server, and deletes the one before.
    pub fn replace_postgres(&self, server: PrivateServer) {
        self.sides.iter().for_each(|side| side.to_postgres.redirect(server.port()));
        self.postgres.replace(Rc::new(server));
    }

    pub async fn sql(&self) -> DatabaseConnection {
        connect(&self.postgres().address).await
    }

    pub fn keep_logs(&self) -> std::io::Result<PathBuf> {
        let kept = std::env::temp_dir().join(format!("couponry-chaos-{}", std::process::id()));
        std::fs::create_dir(&kept)?;
        for entry in std::fs::read_dir(self.backing.dir.path())?.flatten() {
            std::fs::copy(entry.path(), kept.join(entry.file_name()))?;
        }
        Ok(kept)
    }

    pub fn dump_database(&self, file: &Path) -> anyhow::Result<()> {
        let address = &self.postgres().address;
        let status =
            Command::new("pg_dump").args(["--format=custom", "--dbname", address, "--file"]).arg(file).status()?;
        anyhow::ensure!(status.success(), "pg_dump ended with {status}");
        Ok(())
    }
}

async fn start_postgres(on_citus: bool) -> (PrivateServer, Vec<PrivateServer>) {
    if !on_citus {
        return (PrivateServer::start("postgres").await, Vec::new());
    }
    let (coordinator, mut workers) = citus::start_private(2, SHARDS).await;
    workers.push(citus::start_spare_worker(&coordinator).await);
    (coordinator, workers)
}

fn url_through(proxy: &FaultProxy, postgres: &PrivateServer) -> String {
    let mut url = Url::parse(&postgres.address).expect("a URL");
    url.set_port(Some(proxy.port())).expect("a URL with a host");
    url.into()
}

impl Side {
    async fn new(number: u8, postgres: &PrivateServer, redis: &RedisServer) -> Self {
        let (to_postgres, to_redis) = (FaultProxy::start(postgres.port()).await, FaultProxy::start(redis.port()).await);
        let service = |name: &str| {
            let [api, ops] = [(); 2].map(|()| format!("127.0.0.1:{}", free_port()));
            Service {
                name: format!("{name} {number}"),
                process: RefCell::default(),
                api: Client::new(&format!("http://{api}")).with_key(OPERATOR_KEY),
                ops: Client::new(&format!("http://{ops}")),
                program: format!("couponry-{name}"),
                settings: vec![
                    ("DATABASE__URL", url_through(&to_postgres, postgres)),
                    ("REDIS__URL", format!("redis://127.0.0.1:{}", to_redis.port())),
                    ("ADMIN__LISTEN", api.clone()),
                    ("ENGINE__LISTEN", api.clone()),
                    ("DISCOVERY__LISTEN", api),
                    ("OPS__LISTEN", ops),
                ],
            }
        };
        Self { services: SERVICES.map(service), to_postgres, to_redis }
    }
}
