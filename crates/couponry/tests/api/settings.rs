//! Reading the settings, and showing them.

use testkit::app::{App, Backing, OPERATOR_KEY, Tier};

/// Of every setting.
pub async fn names(backing: &Backing) -> Vec<String> {
    let shown = backing.output(&["config"]).await;
    shown.lines().filter_map(|line| line.trim_start_matches("# ").split(' ').next()).map(str::to_owned).collect()
}

#[tokio::test]
async fn a_wrong_setting_stops_the_start_and_is_named() {
    for (name, value, named) in [
        ("DATABASE_URL", "postgres://user:hunter2@127.0.0.1/db", "database_url"),
        ("DATABASE__URL", "mysql://user:hunter2@127.0.0.1/db", "database.url"),
        ("DATABASE__URL", "postgres://user:hunter2@127.0.0.1:port/db", "database.url"),
        ("REDIS__URL", "http://user:hunter2@127.0.0.1", "redis.url"),
        ("DATABASE", "postgres://user:hunter2@127.0.0.1/db", "database"),
        ("LOG__LEVEL", "warning", "log.level"),
        ("CONFIG", "unquoted.toml", "line 2"),
        ("CONFIG", "missing.toml", "missing.toml"),
        ("ENGINE__LISTEN", "8080", "engine.listen"),
        ("ENGINE__LISTN", "127.0.0.1:0", "listn"),
        ("ENGINE__CORS_ORIGINS", "shop.example", "engine.cors_origins"),
        ("ENGINE__TRUSTED_PROXIES", "proxy", "engine.trusted_proxies"),
        ("TRACING__SAMPLE_RATIO", "2", "tracing.sample_ratio"),
    ] {
        let mut backing = Backing::new(Tier::Embedded).await;
        std::fs::write(backing.dir.path().join("unquoted.toml"), "[database]\nurl = postgres://user:hunter2@db")
            .unwrap();
        backing.set(name, value);
        let output = backing.command(&["serve"]).await;
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(
            !output.status.success() && message.contains(named) && !message.contains("hunter2"),
            "{name}: {message}"
        );
    }
}

#[tokio::test]
async fn the_environment_overrides_a_settings_file_saved_on_windows() {
    let mut backing = Backing::new(Tier::Embedded).await;
    let file = backing.dir.path().join("couponry.toml");
    std::fs::write(&file, "\u{feff}operator_key = \"from-the-file\"\r\n[admin]\r\nlisten = \"overridden\"\r\n")
        .unwrap();
    backing.set("CONFIG", file.to_str().unwrap());
    backing.set("OPERATOR_KEY", "");
    for from_kubernetes in ["ENGINE_SERVICE_HOST", "REDIS_PORT"] {
        backing.set(from_kubernetes, "tcp://127.0.0.1:1");
    }

    let app = App::start_on(backing).await;

    app.admin.with_key("from-the-file").get("/admin/v1/keys").await.is(200);
}

#[tokio::test]
async fn config_shows_what_is_in_force_and_no_secret() {
    let mut backing = Backing::new(Tier::Embedded).await;
    std::fs::write(backing.dir.path().join("couponry.toml"), "[cache]\nleases = 3\nwait_ms = 1").unwrap();
    for (name, value) in [
        ("CONFIG", "couponry.toml"),
        ("CACHE__WAIT_MS", "77"),
        ("DATABASE__URL", "postgres://user:hunter2/#hunter2@db:5432/shop?password=hunter2"),
        ("REDIS__URL", "redis://:hunter2@one,redis://:hunter2?hunter2@two"),
        ("REDIS__SENTINEL_PASSWORD", "hunter2"),
        ("KAFKA__PROPERTIES__SASL_PASSWORD", "hunter2"),
        ("TRACING__OTLP_ENDPOINT", "http://user:hunter2@127.0.0.1:4318"),
    ] {
        backing.set(name, value);
    }

    let shown = backing.output(&["config"]).await;

    assert!(!shown.contains("hunter2") && !shown.contains(OPERATOR_KEY), "{shown}");
    for line in [
        "cache.leases = 3",
        "cache.wait_ms = 77",
        "cache.fresh_seconds = 300",
        r#"database.url = "postgres://(hidden)@db:5432/shop?(hidden)""#,
        r#"kafka.properties.sasl_password = "(hidden)""#,
        "# kafka.brokers is not set",
    ] {
        assert!(shown.lines().any(|shown| shown == line), "{line}: {shown}");
    }
}

#[tokio::test]
async fn no_setting_is_ignored_for_having_one_underscore() {
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.set("ENGINE_URL", "the shop's own");
    for setting in names(&backing).await.iter().filter(|setting| setting.contains('.')) {
        backing.set(&setting.to_uppercase().replace('.', "_"), "1");
        let message = String::from_utf8(backing.command(&["config"]).await.stderr).unwrap();
        assert!(message.contains(&setting.replace('.', "_")), "{setting}: {message}");
        backing.settings.pop();
    }
}

#[tokio::test]
async fn a_single_service_needs_its_database_named_and_says_why_it_stopped_in_the_logs_format() {
    let mut backing = Backing::new(Tier::Embedded).await;
    backing.set("LOG__FORMAT", "json");
    let cause = async |program: &str, url: &str| {
        let failure = backing.try_spawn_with(program, &[("DATABASE__URL", url)], &[]).await.err().unwrap();
        serde_json::from_str::<serde_json::Value>(failure.split_once("starting: ").unwrap().1).unwrap()["cause"]
            .to_string()
    };

    for program in ["couponry-admin", "couponry-engine", "couponry-distribution"] {
        assert!(cause(program, "").await.contains("database.url must name"));
    }
    let nowhere = format!("postgres://127.0.0.1:{}/db", testkit::free_port());
    assert!(cause("couponry-engine", &nowhere).await.contains("Connection refused"));
}
