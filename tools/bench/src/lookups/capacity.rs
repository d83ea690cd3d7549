//! An engine's memory and its filter's accuracy, with as many templates as the default filter is planned for.

use super::ids;
use super::setup::Setup;
use crate::report::{Report, grouped};
use crate::{load, machine};

pub const TEMPLATES: usize = 1_000_000;
const UNKNOWN_IDS: usize = 1_000_000;
/// The default of `cache.filter_false_positive_rate`.
const PLANNED_FALSE_POSITIVE_RATE: f64 = 0.001;
const MOST_MEGABYTES: f64 = 300.0;

pub async fn measure(setup: &Setup, report: &mut Report) -> anyhow::Result<()> {
    let engine = setup.backing.spawn("couponry-engine").await;
    let address = load::engine_address(&engine)?;
    ids::look_up_all(address, &setup.templates, true).await?;

    let loads_before = engine.template_loads().await;
    ids::look_up_all(address, &Vec::from_iter((0..UNKNOWN_IDS).map(|_| ids::unknown())), false).await?;
    let rate = (engine.template_loads().await - loads_before) as f64 / UNKNOWN_IDS as f64;
    let megabytes = machine::peak_memory_bytes(engine.pid())? / 1e6;

    let work = format!("{} templates", grouped(TEMPLATES as f64));
    let (measured, target) = (format!("{megabytes:.0} MB"), format!("< {MOST_MEGABYTES} MB"));
    report.target(&format!("{work}, the engine's peak memory"), measured, &target, megabytes < MOST_MEGABYTES);
    let most = 1.5 * PLANNED_FALSE_POSITIVE_RATE;
    let (measured, target) = (format!("{:.3}%", rate * 100.0), format!("≤ {:.2}%", most * 100.0));
    report.target(&format!("{work}, false positives"), measured, &target, rate <= most);
    Ok(())
}
