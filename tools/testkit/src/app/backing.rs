//! What an installation's processes run on, and the ways to start them.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Output;

use sea_orm::DatabaseConnection;
use tempfile::TempDir;
use tokio::process::Command;
use uuid::Uuid;

use super::{OPERATOR_KEY, Postgres, Process, Tier, binary, citus, connect, process, stack_setting};
use crate::redis::RedisServer;

/// The databases of one installation, and the settings that point at them.
pub struct Backing {
    pub tier: Tier,
    pub settings: Vec<(String, String)>,
    /// The folder of the binaries for processes started from now on, if they are not to be this build's.
    pub binaries: Option<PathBuf>,
    /// A PEM file that takes the place of the system's certificate authorities, for processes started from now on.
    pub authorities: Option<PathBuf>,
    pub redis: Option<RedisServer>,
    pub postgres: Option<Postgres>,
    pub dir: TempDir,
}

impl Backing {
    /// On the cluster tier, the database has its tables already, and is sharded if `COUPONRY_TEST_CITUS_URL` is set.
    pub async fn new(tier: Tier) -> Self {
        let postgres = match tier {
            Tier::Embedded => None,
            Tier::Cluster if let Some(sharded) = Box::pin(citus::sharded_database()).await => Some(sharded),
            Tier::Cluster => Some(Box::pin(Postgres::create_migrated()).await),
        };
        Self::on(postgres).await
    }

    pub async fn with(tier: Tier, settings: &[(&str, &str)]) -> Self {
        let mut backing = Self::new(tier).await;
        settings.iter().for_each(|(name, value)| backing.set(name, value));
        backing
    }

    /// For a test that makes the tables itself, or fills them from a dump.
    pub async fn without_tables(tier: Tier) -> Self {
        Self::on(if tier == Tier::Cluster { Some(Postgres::create().await) } else { None }).await
    }

    /// From a recorded database: a dump of PostgreSQL, or SQLite's file.
    pub async fn restored(tier: Tier, database: &Path) -> Self {
        let (mut backing, file) = (Self::without_tables(tier).await, database.display());
        // Or its holds would be deleted as the recording grew old.
        backing.set("HOLDS__RETENTION_DAYS", "65535");
        let load = match tier {
            Tier::Cluster => format!(r#"psql --quiet --set ON_ERROR_STOP=1 --file '{file}' "$COUPONRY_DATABASE__URL""#),
            Tier::Embedded => format!(r#"install -D -m 600 '{file}' "$COUPONRY_DATA_DIR/couponry.db""#),
        };
        backing.shell(&load).await;
        backing
    }

    /// With no PostgreSQL, it is the embedded tier.
    pub async fn on(postgres: Option<Postgres>) -> Self {
        let tier = if postgres.is_some() { Tier::Cluster } else { Tier::Embedded };
        let dir = TempDir::new().expect("a temporary directory");
        let mut backing =
            Self { tier, settings: Vec::new(), binaries: None, authorities: None, redis: None, postgres: None, dir };
        for section in ["ADMIN", "ENGINE", "OPS"] {
            backing.set(&format!("{section}__LISTEN"), "127.0.0.1:0");
        }
        backing.set("OPERATOR_KEY", OPERATOR_KEY);
        backing.set("DATA_DIR", &backing.dir.path().join("data").to_string_lossy());
        if let Some(postgres) = postgres {
            let redis = RedisServer::start().await;
            backing.set("DATABASE__URL", postgres.url());
            backing.set("REDIS__URL", &redis.url());
            backing.set("KAFKA__BROKERS", &stack_setting("COUPONRY_KAFKA__BROKERS"));
            backing.set("KAFKA__PREFIX", &format!("test-{}", Uuid::new_v4().simple()));
            backing.set("KAFKA__PARTITIONS", "2");
            (backing.postgres, backing.redis) = (Some(postgres), Some(redis));
        }
        backing
    }

    /// Sets `COUPONRY_<name>` for processes started from now on. An empty value unsets it.
    pub fn set(&mut self, name: &str, value: &str) {
        self.settings.push((format!("COUPONRY_{name}"), value.to_owned()));
    }

    pub fn get(&self, name: &str) -> &str {
        let name = format!("COUPONRY_{name}");
        self.settings.iter().rfind(|(known, _)| *known == name).map_or("", |(_, value)| value)
    }

    /// `program` may have arguments after it.
    pub async fn spawn(&self, program: &str) -> Process {
        self.spawn_with(program, &[]).await
    }

    /// Starts a process with some settings of its own.
    pub async fn spawn_with(&self, program: &str, own: &[(&str, &str)]) -> Process {
        self.try_spawn_with(program, own, &[]).await.unwrap_or_else(|failure| panic!("{failure}"))
    }

    /// `own` are settings, named without their prefix. `variables` go into the environment as they are.
    pub async fn try_spawn_with(
        &self,
        program: &str,
        own: &[(&str, &str)],
        variables: &[(String, String)],
    ) -> Result<Process, String> {
        let own = own.iter().map(|(name, value)| (format!("COUPONRY_{name}"), (*value).to_owned()));
        let mut command = self.command_for(program);
        command.envs(own).envs(variables.iter().cloned());
        Process::start(program, command, self.dir.path()).await
    }

    /// The variables that give a process a wrong clock, through libfaketime. An offset is written as `+8h` or `-30d`.
    pub async fn variables_of_clock(&self, offset: &str) -> [(String, String); 3] {
        // It fails when a killed process that had its pid has left a semaphore behind. The next try has another pid.
        let ask =
            async || Some(self.shell("faketime now printenv LD_PRELOAD || true").await).filter(|it| !it.is_empty());
        let library = crate::eventually("faketime to name its library", ask).await;
        [("LD_PRELOAD", library.trim()), ("FAKETIME", offset), ("FAKETIME_DONT_FAKE_MONOTONIC", "1")]
            .map(|(name, value)| (name.to_owned(), value.to_owned()))
    }

    fn command_for(&self, program: &str) -> Command {
        let mut words = program.split(' ');
        let mut command = Command::new(self.binary(words.next().unwrap_or_default()));
        command.args(words);
        let mut command = process::with_settings(command, &self.settings, self.dir.path());
        command.envs(self.authorities.iter().map(|file| ("SSL_CERT_FILE", file)));
        command
    }

    fn binary(&self, name: &str) -> PathBuf {
        self.binaries.as_ref().map_or_else(|| binary(name), |folder| folder.join(name))
    }

    /// Has `couponry` start from a shell script from now on. The script must end with `exec` and the program's place, `"$@"`.
    pub fn launch_through(&mut self, script: &str) {
        let (launcher, program) = (self.dir.path().join("couponry"), binary("couponry"));
        let text = format!("#!/bin/sh -e\nset -- '{}' \"$@\"\n{script}\n", program.display());
        // A child process writes it, because one that another test forked would keep this one's file open and busy.
        let write = ["-c", r#"printf %s "$1" >"$0" && chmod +x "$0""#, &launcher.to_string_lossy(), &text];
        assert!(std::process::Command::new("sh").args(write).status().expect("sh runs").success());
        self.binaries = Some(self.dir.path().to_owned());
    }

    /// Runs `couponry` to its end.
    pub async fn command(&self, arguments: &[&str]) -> Output {
        self.command_for("couponry").args(arguments).output().await.expect("couponry runs")
    }

    /// Runs `couponry`, checks that it succeeds, and gives what it printed.
    pub async fn output(&self, arguments: &[&str]) -> String {
        printed_on_success(&arguments.join(" "), self.command(arguments).await)
    }

    /// Runs a shell script with these settings and with `couponry` on its path, and gives what it printed.
    pub async fn shell(&self, script: &str) -> String {
        let path =
            format!("{}:{}", self.binary("couponry").with_file_name("").display(), env::var("PATH").expect("a PATH"));
        let mut shell = process::with_settings(Command::new("sh"), &self.settings, self.dir.path());
        printed_on_success(script, shell.args(["-ec", script]).env("PATH", path).output().await.expect("sh runs"))
    }

    /// The database itself, for looking behind the API and for injecting faults.
    pub async fn sql(&self) -> DatabaseConnection {
        match self.get("DATABASE__URL") {
            "" => connect(&format!("sqlite://{}/couponry.db", self.get("DATA_DIR"))).await,
            url => connect(url).await,
        }
    }
}

fn printed_on_success(what: &str, output: Output) -> String {
    let printed = String::from_utf8_lossy(&output.stdout).into_owned();
    assert!(output.status.success(), "{what}: {printed}{}", String::from_utf8_lossy(&output.stderr));
    printed
}
