//! The data and the servers that lookups are measured on.

use std::net::SocketAddr;

use anyhow::{Context, ensure};
use sea_orm::ConnectionTrait;
use serde_json::json;
use testkit::app::{Backing, OPERATOR_KEY, Process, Tier};
use testkit::redis::RedisServer;
use uuid::Uuid;

use crate::baselines::static_file::StaticFile;
use crate::baselines::{Baseline, BaselineProcess, textbook};
use crate::load::{self, Connection};
use crate::machine::Pinned;
use crate::sql_proxy::{SLOW_ROW_TEXT, SqlProxy};
use crate::templates;

/// Enough for the most rounds that can be asked for, of both contenders.
const SLOW_TEMPLATES: usize = 512;

pub struct Setup {
    pub templates: Vec<Uuid>,
    /// Never read yet, and slow to read through the proxy.
    pub slow_templates: Vec<Uuid>,
    pub proxy: SqlProxy,
    textbook_redis: RedisServer,
    /// It keeps the filter.
    _admin: Process,
    pub backing: Backing,
}

/// All on one core.
pub struct Servers {
    pub engine: Process,
    pub engine_behind_proxy: Process,
    pub floor: BaselineProcess,
    pub nginx: StaticFile,
    pub textbook: BaselineProcess,
}

impl Setup {
    pub async fn prepare(template_count: usize) -> anyhow::Result<Self> {
        let backing = Backing::new(Tier::Cluster).await;
        let admin = backing.spawn("couponry-admin").await;
        let (operator, sql) = (admin.client("admin").with_key(OPERATOR_KEY), backing.sql().await);
        let ordinary = templates::create(&operator, json!({})).await?;
        let slow = templates::create(&operator, json!({"name": SLOW_ROW_TEXT})).await?;
        let templates = templates::copy(&sql, ordinary, template_count).await?;
        let slow_templates = templates::copy(&sql, slow, SLOW_TEMPLATES).await?;
        // Now, so that PostgreSQL does not do either in the middle of a round.
        sql.execute_unprepared("VACUUM ANALYZE templates").await?;
        sql.execute_unprepared("CHECKPOINT").await?;

        backing.output(&["cache", "rebuild-filter"]).await;
        let textbook_redis = RedisServer::start().await;
        textbook::filter::build(&textbook_redis.url(), templates.iter().chain(&slow_templates).copied()).await?;
        let proxy = SqlProxy::start(backing.get("DATABASE__URL"))?;
        Ok(Self { templates, slow_templates, proxy, textbook_redis, _admin: admin, backing })
    }

    pub fn hot_template(&self) -> Uuid {
        self.templates[0]
    }

    pub fn redis(&self) -> anyhow::Result<&RedisServer> {
        self.backing.redis.as_ref().context("the cluster tier")
    }

    pub async fn start_servers(&self) -> anyhow::Result<Servers> {
        let _pinned = Pinned::to_server_core()?;
        let engine = self.backing.spawn("couponry-engine").await;
        let engine_behind_proxy =
            self.backing.spawn_with("couponry-engine", &[("DATABASE__URL", &self.proxy.url)]).await;
        let textbook = Baseline::Textbook { redis_url: self.textbook_redis.url() }.spawn(Some(&self.proxy.url)).await?;

        let reply = self.hot_reply(load::engine_address(&engine)?).await?;
        for source in ["SQL", "Redis"] {
            ensure!(self.hot_reply(textbook.address).await? == reply, "the textbook's reply from {source} differs");
        }
        let nginx = StaticFile::serve(self.hot_template(), &reply).await?;
        ensure!(self.hot_reply(nginx.address).await? == reply, "nginx's reply differs");
        Ok(Servers {
            engine,
            engine_behind_proxy,
            nginx,
            floor: Baseline::Floor { reply }.spawn(None).await?,
            textbook,
        })
    }

    async fn hot_reply(&self, server: SocketAddr) -> anyhow::Result<String> {
        let mut connection = Connection::open(server).await?;
        let reply = connection.get(format_args!("/v1/templates/{}", self.hot_template()), 200).await?;
        Ok(str::from_utf8(reply)?.to_owned())
    }
}
