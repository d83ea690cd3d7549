//! A suite's results as Markdown: what was measured, and how that stands to its targets.

use std::fmt;

use crate::load::Sample;
use crate::rounds::Series;

pub struct Report {
    title: &'static str,
    targets: Vec<[String; 4]>,
    rates: Vec<[String; 6]>,
}

/// What a ratio must be.
#[derive(Clone, Copy)]
pub enum Bound {
    AtLeast(f64),
    AtMost(f64),
}

impl Report {
    pub fn new(title: &'static str) -> Self {
        Self { title, targets: Vec::new(), rates: Vec::new() }
    }

    /// Adds a row of rates and latencies for each contender.
    pub fn rates(&mut self, work: &str, contenders: &[(&str, &Series<Sample>)]) {
        contenders.iter().for_each(|(contender, series)| self.rate(work, contender, series));
    }

    fn rate(&mut self, work: &str, contender: &str, series: &Series<Sample>) {
        let (rate, (least, most)) = (series.median(|round| round.per_second), series.range(|round| round.per_second));
        let (p50_ms, p99_ms) = (series.median(|round| round.p50_ms), series.median(|round| round.p99_ms));
        eprintln!("{work}, {contender}: {}/s", grouped(rate));
        self.rates.push([
            work.to_owned(),
            contender.to_owned(),
            grouped(rate),
            format!("{} to {}", grouped(least), grouped(most)),
            format!("{p50_ms:.2}"),
            format!("{p99_ms:.1}"),
        ]);
    }

    pub fn ratio(&mut self, what: &str, ratio: f64, bound: Bound) {
        let (target, is_met) = match bound {
            Bound::AtLeast(least) => (format!("≥ {least}×"), ratio >= least),
            Bound::AtMost(most) => (format!("≤ {most}×"), ratio <= most),
        };
        self.target(what, format!("{ratio:.2}×"), &target, is_met);
    }

    pub fn target(&mut self, what: &str, measured: String, target: &str, is_met: bool) {
        let verdict = if is_met { "met" } else { "**missed**" };
        self.targets.push([what.to_owned(), measured, target.to_owned(), verdict.to_owned()]);
    }

    /// Adds a figure that has no target.
    pub fn figure(&mut self, what: &str, measured: String) {
        self.targets.push([what.to_owned(), measured, String::new(), String::new()]);
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "\n## {}", self.title)?;
        table(f, ["what", "measured", "target", "verdict"], &self.targets)?;
        table(f, ["work", "contender", "per second", "range", "p50, ms", "p99, ms"], &self.rates)
    }
}

fn table<const N: usize>(f: &mut fmt::Formatter<'_>, headings: [&str; N], rows: &[[String; N]]) -> fmt::Result {
    if rows.is_empty() {
        return Ok(());
    }
    writeln!(f, "\n| {} |\n{}|", headings.join(" | "), "|---".repeat(N))?;
    rows.iter().try_for_each(|row| writeln!(f, "| {} |", row.join(" | ")))
}

/// A whole number, with commas between its thousands.
pub fn grouped(number: f64) -> String {
    match number.round() as u64 {
        small @ ..1000 => small.to_string(),
        large => format!("{},{:03}", grouped((large / 1000) as f64), large % 1000),
    }
}
