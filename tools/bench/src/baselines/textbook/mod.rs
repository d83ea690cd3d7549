//! The usual cached lookup: a Redis hash, and on a miss a Bloom filter, an absent marker, a lock and SQL.

pub mod filter;
mod hash;
mod lock;

use std::collections::HashMap;

use actix_web::HttpResponse;
use actix_web::error::ErrorInternalServerError;
use actix_web::web::{self, Data, Path, ServiceConfig};
use chrono::Utc;
use domain::offers::template::Template;
use lock::Locks;
use redis::aio::MultiplexedConnection;
use redis::{AsyncCommands, Script};
use store::{Config, Database, Tracer};
use uuid::Uuid;

use super::WorkerRedis;

pub(super) const DATABASE_URL_VARIABLE: &str = "TEXTBOOK_DATABASE_URL";
const SQL_CONNECTIONS: u32 = 4;
const HASH_SECONDS: u64 = 3600;
const ABSENT_MARKER_SECONDS: u64 = 1800;

struct Textbook {
    sql: Database,
    locks: Locks,
    store: Script,
}

pub(super) async fn routes(redis_url: &str) -> anyhow::Result<impl Fn(&mut ServiceConfig) + Clone + Send + use<>> {
    let client = redis::Client::open(redis_url)?;
    let textbook = Data::new(Textbook {
        sql: open_database().await?,
        locks: Locks::listen(&client).await?,
        store: Script::new(include_str!("store.lua")),
    });
    Ok(move |routes: &mut ServiceConfig| {
        routes.app_data(WorkerRedis::new(&client)).app_data(textbook.clone());
        routes.route("/v1/templates/{id}", web::get().to(look_up));
    })
}

async fn open_database() -> anyhow::Result<Database> {
    let config = Config {
        clock: store::Clock::default(),
        url: Some(std::env::var(DATABASE_URL_VARIABLE)?.into()),
        data_dir: Default::default(),
        max_connections: SQL_CONNECTIONS.try_into()?,
        tracer: Tracer { current_parent: || None, child_span: |_| tracing::Span::none() },
    };
    Database::open_existing(&config).await
}

async fn look_up(
    id: Path<Uuid>,
    textbook: Data<Textbook>,
    redis: Data<WorkerRedis>,
) -> actix_web::Result<HttpResponse> {
    let mut redis = redis.connection().await.map_err(ErrorInternalServerError)?;
    Ok(match textbook.find(&mut redis, *id).await.map_err(ErrorInternalServerError)? {
        Some(template) => HttpResponse::Ok().json(template.public_view(Utc::now(), false)),
        None => HttpResponse::NotFound().body(r#"{"code":"template_not_found"}"#),
    })
}

impl Textbook {
    async fn find(&self, redis: &mut MultiplexedConnection, id: Uuid) -> anyhow::Result<Option<Template>> {
        if let Some(template) = cached(redis, id).await? {
            return Ok(Some(template));
        }
        if !filter::may_hold(redis, id).await? || redis.exists(absent_key(id)).await? {
            return Ok(None);
        }
        let lock = self.locks.acquire(redis, id).await?;
        let found = Box::pin(self.find_under_lock(redis, id)).await;
        self.locks.release(redis, lock).await?;
        found
    }

    async fn find_under_lock(&self, redis: &mut MultiplexedConnection, id: Uuid) -> anyhow::Result<Option<Template>> {
        if let Some(template) = cached(redis, id).await? {
            return Ok(Some(template));
        }
        if redis.exists(absent_key(id)).await? {
            return Ok(None);
        }
        let Some(template) = store::offers::templates::find(&self.sql, id.into()).await? else {
            redis.set_ex::<_, _, ()>(absent_key(id), "", ABSENT_MARKER_SECONDS).await?;
            return Ok(None);
        };
        let fields = hash::from_template(&template)?;
        self.store.key(hash_key(id)).arg(HASH_SECONDS).arg(fields).invoke_async::<()>(redis).await?;
        Ok(Some(template))
    }
}

async fn cached(redis: &mut MultiplexedConnection, id: Uuid) -> anyhow::Result<Option<Template>> {
    let fields: HashMap<String, String> = redis.hgetall(hash_key(id)).await?;
    (!fields.is_empty()).then(|| hash::to_template(&fields)).transpose()
}

fn hash_key(id: Uuid) -> String {
    format!("template:{id}")
}

fn absent_key(id: Uuid) -> String {
    format!("absent:{id}")
}
