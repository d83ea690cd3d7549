//! The resident memory of the services that are never killed.

use std::time::Duration;

use crate::Run;
use crate::cluster::SERVICES;
use crate::history::Rule;

const PAUSE: Duration = Duration::from_secs(2);
/// A shorter run is mostly warming up.
const JUDGED_FROM: Duration = Duration::from_secs(20 * 60);
/// From the second quarter of a run to the last. The template cache grows by a few MiB, as templates are made.
const ALLOWED_GROWTH_MIB: u64 = 16;

/// Each service's samples, in MiB.
pub struct Memory([Vec<u64>; SERVICES.len()]);

impl Memory {
    pub async fn follow(run: &Run) -> Self {
        let mut samples = <[Vec<u64>; SERVICES.len()]>::default();
        while run.is_on() {
            for (service, samples) in run.cluster.sides[1].services.iter().zip(&mut samples) {
                samples.extend(
                    service.process.borrow().as_ref().and_then(|process| process.resident_kib()).map(|kib| kib / 1024),
                );
            }
            tokio::time::sleep(PAUSE).await;
        }
        Self(samples)
    }

    pub fn report(mut self, run: &Run) {
        println!("\nResident MiB: the median of each quarter of the run, and the most");
        for (service, samples) in run.cluster.sides[1].services.iter().zip(&mut self.0) {
            let (most, quarter) = (samples.iter().copied().max().unwrap_or(0), samples.len().div_ceil(4).max(1));
            let medians: Vec<u64> =
                samples.chunks_mut(quarter).map(|part| *part.select_nth_unstable(part.len() / 2).1).collect();
            println!("  {:<16}{medians:?}  {most}", service.name);
            if let ([_, second, _, last], true) = (&medians[..], run.length >= JUDGED_FROM) {
                let how = || format!("{} grew from {second} to {last} MiB", service.name);
                run.history.require(*last <= second + ALLOWED_GROWTH_MIB, Rule::MemoryGrows, how);
            }
        }
    }
}
