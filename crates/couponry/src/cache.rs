//! `couponry cache …`

use std::process::ExitCode;

use anyhow::ensure;
use cache_core::FilterPlan;
use catalog::Catalog;
use clap::{Args, Subcommand};
use domain::id::TemplateId;
use service_kit::Settings;
use store::Database;
use store::offers::templates::scan::Unended;

#[derive(Subcommand)]
pub enum CacheCommand {
    /// Work out the size of a Bloom filter; nothing is contacted
    Plan(FilterSize),
    /// Show the filter in Redis, and the changes that the cache has yet to be told of
    Status,
    /// Load templates into Redis: those named, or else the pinned ones
    Warm {
        #[arg(value_name = "TEMPLATE_ID")]
        ids: Vec<TemplateId>,
        /// Every template that has not ended
        #[arg(long, conflicts_with = "ids")]
        all: bool,
    },
    /// Build the filter anew while it goes on serving, at the same size or another
    RebuildFilter(FilterSize),
}

#[derive(Args)]
pub struct FilterSize {
    /// How many templates to make room for [default: the setting cache.filter_keys]
    #[arg(long, value_name = "N")]
    keys: Option<u64>,
    /// The share of unknown ids that may pass, such as 0.001 [default: cache.filter_false_positive_rate]
    #[arg(long, value_name = "P")]
    false_positive_rate: Option<f64>,
}

impl FilterSize {
    fn plan(&self, settings: &Settings) -> anyhow::Result<FilterPlan> {
        let keys = self.keys.unwrap_or(settings.cache.filter_keys.get());
        Ok(FilterPlan::new(keys, self.false_positive_rate.unwrap_or(settings.cache.filter_false_positive_rate))?)
    }
}

impl CacheCommand {
    pub async fn run(self, settings: &Settings) -> anyhow::Result<ExitCode> {
        let report = match self {
            Self::Plan(size) => describe(size.plan(settings)?),
            Self::Status => status(settings).await?,
            Self::Warm { ids, all } => warm(settings, &ids, all).await?,
            Self::RebuildFilter(size) => rebuild(settings, size.plan(settings)?).await?,
        };
        crate::print(&report)?;
        Ok(ExitCode::SUCCESS)
    }
}

async fn open(settings: &Settings) -> anyhow::Result<(Database, Catalog)> {
    ensure!(settings.redis.url.is_some(), "redis.url is not set; without Redis, each process keeps its own cache");
    let db = Database::open_existing(&settings.store_config()).await?;
    let catalog = Catalog::open(settings, &db)?;
    catalog.check_origin().await?;
    Ok((db, catalog))
}

fn describe(plan: FilterPlan) -> String {
    table([
        ("keys", plan.keys().to_string()),
        ("false positive rate", plan.false_positive_rate().to_string()),
        ("shards", plan.shards().to_string()),
        ("bits in each shard", plan.bits_per_shard().to_string()),
        ("bits", plan.bits().to_string()),
        ("hashes", plan.hashes().to_string()),
        ("memory", memory(plan.bytes())),
    ])
}

async fn status(settings: &Settings) -> anyhow::Result<String> {
    let (db, catalog) = open(settings).await?;
    let filter = catalog.filter_status().await?;
    let behind =
        |watermark_ms: u64| settings.clock.now().timestamp_millis().unsigned_abs().saturating_sub(watermark_ms);
    let evictable = match filter.evictable {
        Some(true) => "yes: set maxmemory-policy to volatile-lfu",
        Some(false) => "no",
        None => "unknown",
    };
    Ok(table([
        ("shards ready", format!("{} of {}", filter.shards_ready, filter.shards)),
        ("watermark", filter.watermark_ms.map_or("none".to_owned(), |ms| format!("{} ms ago", behind(ms)))),
        ("memory", memory(filter.bytes)),
        ("keys, estimated", filter.estimated_keys.to_string()),
        ("false positive rate, estimated", format!("{:.6}", filter.estimated_false_positive_rate)),
        ("Redis may evict it", evictable.to_owned()),
        ("changes waiting", store::platform::cache_marks::count(&db).await?.to_string()),
    ]))
}

async fn warm(settings: &Settings, ids: &[TemplateId], all: bool) -> anyhow::Result<String> {
    let (_, catalog) = open(settings).await?;
    let warmed = match ids {
        [] => catalog.warm_unended(if all { Unended::All } else { Unended::Pinned }).await?,
        ids => catalog.warm(ids).await?,
    };
    ensure!(warmed >= ids.len(), "only {warmed} of the {} templates exist; those are warm", ids.len());
    Ok(table([("templates warmed", warmed.to_string())]))
}

async fn rebuild(settings: &Settings, plan: FilterPlan) -> anyhow::Result<String> {
    let pass = open(settings).await?.1.rebuild_filter(plan).await?;
    let mut report = describe(plan) + &table([("templates read", pass.keys_scanned.to_string())]);
    if plan != (FilterSize { keys: None, false_positive_rate: None }).plan(settings)? {
        report += "To keep this size through a loss of Redis, put it in the admin service's cache.filter_… settings.\n";
    }
    Ok(report)
}

fn table<const ROWS: usize>(rows: [(&str, String); ROWS]) -> String {
    rows.iter().map(|(name, value)| format!("{name:<32}{value}\n")).collect()
}

fn memory(bytes: u64) -> String {
    let mib = bytes as f64 / f64::from(1 << 20);
    if mib < 1024.0 { format!("{mib:.1} MiB") } else { format!("{:.1} GiB", mib / 1024.0) }
}
