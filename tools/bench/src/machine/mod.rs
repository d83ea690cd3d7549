//! The machine that the benchmarks share with what they measure.

mod cores;
mod lock;

use anyhow::Context;
pub use cores::Pinned;
pub use lock::MachineLock;

pub fn describe() -> anyhow::Result<String> {
    let (cores, model) = (std::thread::available_parallelism()?, proc_field("cpuinfo", "model name"));
    let memory_gib = kibibytes(&proc_field("meminfo", "MemTotal")?)? / f64::from(1 << 20);
    Ok(format!("{cores} cores ({}), {memory_gib:.0} GiB", model.as_deref().unwrap_or(std::env::consts::ARCH)))
}

/// The most memory that the process has ever had resident.
pub fn peak_memory_bytes(pid: u32) -> anyhow::Result<f64> {
    status_bytes(pid, "VmHWM")
}

/// The part of a process's resident memory that is pages of files.
pub fn resident_file_bytes(pid: u32) -> anyhow::Result<f64> {
    status_bytes(pid, "RssFile")
}

fn status_bytes(pid: u32, name: &str) -> anyhow::Result<f64> {
    Ok(kibibytes(&proc_field(&format!("{pid}/status"), name)?)? * 1024.0)
}

fn proc_field(file: &str, name: &str) -> anyhow::Result<String> {
    let text = std::fs::read_to_string(format!("/proc/{file}"))?;
    let field = text.lines().filter_map(|line| line.split_once(':')).find(|(known, _)| known.trim() == name);
    Ok(field.with_context(|| format!("no {name} in /proc/{file}"))?.1.trim().to_owned())
}

fn kibibytes(field: &str) -> anyhow::Result<f64> {
    Ok(field.trim_end_matches(" kB").parse()?)
}
