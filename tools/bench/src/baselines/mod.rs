//! What Couponry is compared with. Each runs in a process of its own. All but nginx use the same actix, and go
//! without Couponry's metrics, request ids, ETags and authentication.

mod floor;
pub mod geosearch;
mod redis_claims;
pub mod static_file;
pub mod textbook;

use std::net::{Ipv4Addr, SocketAddr};
use std::process::Stdio;

use actix_web::{App, HttpServer, web};
use anyhow::Context;
use redis::aio::MultiplexedConnection;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};

#[derive(clap::Subcommand)]
pub enum Baseline {
    Floor { reply: String },
    Textbook { redis_url: String },
    RedisClaims { redis_url: String },
    Geosearch { redis_url: String },
}

/// Killed when dropped.
pub struct BaselineProcess {
    pub address: SocketAddr,
    _child: Child,
}

impl Baseline {
    /// The database's URL goes by the environment, since it may hold a password.
    pub async fn spawn(self, database_url: Option<&str>) -> anyhow::Result<BaselineProcess> {
        let arguments = match &self {
            Self::Floor { reply } => ["floor", reply],
            Self::Textbook { redis_url } => ["textbook", redis_url],
            Self::RedisClaims { redis_url } => ["redis-claims", redis_url],
            Self::Geosearch { redis_url } => ["geosearch", redis_url],
        };
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("baseline").args(arguments).envs(database_url.map(|url| (textbook::DATABASE_URL_VARIABLE, url)));
        let mut child = command.stdout(Stdio::piped()).kill_on_drop(true).spawn()?;
        let first_line = BufReader::new(child.stdout.take().context("a pipe")?).lines().next_line().await?;
        let address = first_line.context("a baseline stopped while starting")?.parse()?;
        Ok(BaselineProcess { address, _child: child })
    }

    pub async fn serve(self) -> anyhow::Result<()> {
        match self {
            Self::Floor { reply } => listen(floor::routes(reply)).await,
            Self::Textbook { redis_url } => listen(textbook::routes(&redis_url).await?).await,
            Self::RedisClaims { redis_url } => listen(redis_claims::routes(&redis_url)?).await,
            Self::Geosearch { redis_url } => listen(geosearch::routes(&redis_url)?).await,
        }
    }
}

async fn listen(routes: impl Fn(&mut web::ServiceConfig) + Clone + Send + 'static) -> anyhow::Result<()> {
    let server = HttpServer::new(move || App::new().configure(routes.clone()));
    let server = server.tcp_nodelay(true).backlog(4096).bind((Ipv4Addr::LOCALHOST, 0))?;
    println!("{}", server.addrs().first().context("an address")?);
    Ok(server.run().await?)
}

/// One multiplexed connection for each worker, on the worker's own thread: the quickest way from actix to Redis.
struct WorkerRedis {
    client: redis::Client,
    connection: tokio::sync::OnceCell<MultiplexedConnection>,
}

impl WorkerRedis {
    fn new(client: &redis::Client) -> web::Data<Self> {
        web::Data::new(Self { client: client.clone(), connection: Default::default() })
    }

    async fn connection(&self) -> redis::RedisResult<MultiplexedConnection> {
        // A baseline that is overloaded must be slow, and not fail the round.
        let patient = redis::AsyncConnectionConfig::new().set_response_timeout(None);
        self.connection
            .get_or_try_init(|| self.client.get_multiplexed_async_connection_with_config(&patient))
            .await
            .cloned()
    }
}
