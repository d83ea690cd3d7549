//! Contenders alternate in short rounds, so that a machine whose speed drifts treats them alike.

use std::fmt;
use std::time::Duration;

use crate::load::{Sample, Until};

#[derive(Clone, Copy, clap::Args)]
pub struct Rounds {
    /// Rounds for each contender, after one that is not counted
    #[arg(long = "rounds", value_name = "N", default_value_t = 5, value_parser = clap::value_parser!(u8).range(1..=50))]
    count: u8,
    /// The length of a round
    #[arg(long = "round-ms", value_name = "N", default_value_t = 2000, value_parser = clap::value_parser!(u64).range(500..=60_000))]
    length_ms: u64,
}

/// One contender's rounds.
pub struct Series<Outcome>(Vec<Outcome>);

impl Rounds {
    pub fn length(self) -> Until {
        Until::Elapsed(self.duration())
    }

    pub fn duration(self) -> Duration {
        Duration::from_millis(self.length_ms)
    }

    /// The same time in five times as many rounds. Work that is quick to start and stop then feels less of the drift.
    pub fn brief(self) -> Self {
        Self { count: self.count * 5, length_ms: self.length_ms / 5 }
    }

    /// For work whose every round takes many seconds.
    pub fn fewest(self) -> Self {
        Self { count: 3, ..self }
    }

    pub async fn alternate<Contender: Copy, Outcome, const N: usize>(
        self,
        contenders: [Contender; N],
        mut round: impl AsyncFnMut(Contender) -> anyhow::Result<Outcome>,
    ) -> anyhow::Result<[Series<Outcome>; N]> {
        for contender in contenders {
            round(contender).await?;
        }
        let mut all = contenders.map(|_| Series(Vec::new()));
        for _ in 0..self.count {
            for (contender, series) in contenders.into_iter().zip(&mut all) {
                series.0.push(round(contender).await?);
            }
        }
        Ok(all)
    }
}

impl fmt::Display for Rounds {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let brief = self.brief();
        write!(
            f,
            "medians of {} rounds of {} ms, or {} of {} ms",
            self.count, self.length_ms, brief.count, brief.length_ms
        )
    }
}

impl Series<Sample> {
    pub fn rate_to(&self, baseline: &Self) -> f64 {
        self.ratio_to(baseline, |round| round.per_second)
    }
}

impl<Outcome> Series<Outcome> {
    pub fn median(&self, figure: impl Fn(&Outcome) -> f64) -> f64 {
        let sorted = self.sorted(figure);
        sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
    }

    /// The median of each round's ratio to the baseline's round with the same number.
    pub fn ratio_to(&self, baseline: &Self, figure: impl Fn(&Outcome) -> f64) -> f64 {
        let ratios = self.0.iter().zip(&baseline.0).map(|(own, baseline)| figure(own) / figure(baseline));
        Series(ratios.collect()).median(|ratio| *ratio)
    }

    pub fn range(&self, figure: impl Fn(&Outcome) -> f64) -> (f64, f64) {
        let sorted = self.sorted(figure);
        (sorted[0], sorted[sorted.len() - 1])
    }

    fn sorted(&self, figure: impl Fn(&Outcome) -> f64) -> Vec<f64> {
        let mut figures: Vec<f64> = self.0.iter().map(figure).collect();
        figures.sort_by(f64::total_cmp);
        figures
    }
}
