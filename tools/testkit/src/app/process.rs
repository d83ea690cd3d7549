//! One of Couponry's binaries, running.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::time::{Duration, UNIX_EPOCH};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use tokio::process::{Child, Command};
use uuid::Uuid;

use super::Client;
use crate::{eventually, eventually_within};

/// A process may have to wait for a database that is frozen, or make the demo's sample on a busy machine.
const START_PATIENCE: Duration = Duration::from_secs(300);

/// Killed when dropped. If the test is failing, its log is printed first.
pub struct Process {
    child: Child,
    program: String,
    /// What it printed on starting.
    pub banner: String,
    log_path: PathBuf,
}

/// A binary of the same build as this test or benchmark, unless `COUPONRY_TEST_BINARIES` names another folder.
pub fn binary(name: &str) -> PathBuf {
    if let Some(dir) = std::env::var_os("COUPONRY_TEST_BINARIES") {
        return Path::new(&dir).join(name);
    }
    let own = std::env::current_exe().expect("this program's path");
    let found = own.ancestors().skip(1).take(2).map(|dir| dir.join(name)).find(|path| path.is_file());
    found.unwrap_or_else(|| panic!("{name} is not built: run cargo build --workspace"))
}

/// Tells one build from the next, so that a database which an earlier one made is not taken for this one's.
pub(super) fn build_number() -> u128 {
    let built_at = binary("couponry").metadata().and_then(|file| file.modified()).expect("the binary's time");
    built_at.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis()
}

/// Leaves the command no setting but these.
pub(super) fn with_settings(mut command: Command, settings: &[(String, String)], dir: &Path) -> Command {
    for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("COUPONRY_")) {
        command.env_remove(name);
    }
    command.envs(settings.iter().cloned()).current_dir(dir).kill_on_drop(true);
    command
}

impl Process {
    /// Fails with the log, if the program stops while starting.
    pub(super) async fn start(program: &str, mut command: Command, dir: &Path) -> Result<Self, String> {
        let stem = dir.join(format!("{program}-{}", Uuid::new_v4().simple()));
        let (banner_path, log_path) = (stem.with_extension("out"), stem.with_extension("log"));
        let create = |path| File::create(path).expect("a file for the output");
        let child = command.stdout(create(&banner_path)).stderr(create(&log_path)).spawn();
        let child = child.expect("the binary starts");
        let mut process = Self { child, program: program.to_owned(), banner: String::new(), log_path };
        process.banner = eventually_within(START_PATIENCE, "the process to be ready", async || {
            if !process.is_running() {
                return Some(Err(format!("{program} stopped while starting: {}", process.log())));
            }
            let printed = std::fs::read_to_string(&banner_path).ok()?;
            (printed.contains("  ops ") && printed.ends_with('\n')).then_some(Ok(printed))
        })
        .await?;
        Ok(process)
    }

    pub fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// `None` once it has stopped.
    pub fn resident_kib(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()?)).ok()?;
        status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?.trim().strip_suffix(" kB")?.parse().ok()
    }

    /// The URL of `admin`, `engine` or `ops`, if this process serves it.
    pub fn url(&self, service: &str) -> Option<&str> {
        self.banner.lines().find_map(|line| line.trim().strip_prefix(service)).map(str::trim)
    }

    /// A client with no key.
    pub fn client(&self, service: &str) -> Client {
        Client::new(self.url(service).expect("a service of this process"))
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log_path).unwrap_or_default()
    }

    /// The sum of the samples whose name and labels start with `series`.
    pub async fn metric(&self, series: &str) -> f64 {
        let text = self.client("ops").get("/metrics").await.text;
        let samples = text.lines().filter(|line| line.starts_with(series));
        samples.filter_map(|line| line.rsplit(' ').next()?.parse::<f64>().ok()).sum()
    }

    /// How many templates this process has read from SQL for its cache.
    pub async fn template_loads(&self) -> u64 {
        self.metric(r#"cache_source_loads_total{cache="templates"}"#).await as u64
    }

    pub fn pid(&self) -> u32 {
        self.child.id().expect("the process is running")
    }

    pub fn freeze(&self) {
        self.signal(Signal::SIGSTOP);
    }

    pub fn thaw(&self) {
        self.signal(Signal::SIGCONT);
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.pid().cast_signed()), signal).expect("the signal is sent");
    }

    /// Sends SIGTERM. The future ends when the process has.
    pub fn terminate(&mut self) -> impl Future<Output = ExitStatus> {
        self.signal(Signal::SIGTERM);
        eventually("the process to stop", async || self.child.try_wait().ok().flatten())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if let Some(pid) = self.child.id().map(|pid| Pid::from_raw(pid.cast_signed())) {
            let _ = kill(pid, Signal::SIGKILL);
            // Waiting makes sure that its port and files are free for the next process.
            while self.is_running() {
                std::thread::sleep(Duration::from_millis(1));
            }
        }
        if std::thread::panicking() {
            let log = self.log();
            let lines: Vec<_> = log.lines().collect();
            eprintln!("--- {} ---\n{}", self.program, lines[lines.len().saturating_sub(15)..].join("\n"));
        }
    }
}
