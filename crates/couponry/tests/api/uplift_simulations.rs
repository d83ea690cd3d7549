//! Shops with a known truth, whose order values are those of real invoices. Each is simulated 1,000 times.

use domain::offers::control_group::is_in_control;
use domain::reporting::uplift::{Doubt, Side, Sides, Uplift, Verdict};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

const TRIALS: usize = 1000;
/// Of buyers, so many order twice.
const SECOND_ORDERS: f64 = 0.2;

#[derive(Clone, Copy, Debug)]
struct Shop {
    control_share: f64,
    /// The share of customers who buy with no offer.
    buying: f64,
    customers: f64,
    /// What the offer multiplies the share who buy by, and what each pays.
    more_buyers: f64,
    prices: f64,
}

impl Shop {
    fn expecting(control_buyers: f64, control_share: f64, buying: f64) -> Self {
        Self {
            control_share,
            buying,
            customers: control_buyers / control_share / buying,
            more_buyers: 1.0,
            prices: 1.0,
        }
    }

    fn true_extra_revenue(&self, values: &[f64]) -> f64 {
        let per_buyer = values.iter().sum::<f64>() / values.len() as f64 * (1.0 + SECOND_ORDERS);
        self.customers * (1.0 - self.control_share) * self.buying * per_buyer * (self.more_buyers * self.prices - 1.0)
    }

    /// As a list, and as an automatic offer.
    fn run(&self, values: &[f64], random: &mut SmallRng) -> [Uplift; 2] {
        // Each customer's side is drawn for them alone, and the sum of so many draws is as good as normal.
        let normal = (0..12).map(|_| random.random::<f64>()).sum::<f64>() - 6.0;
        let expected = self.customers * self.control_share;
        let in_control = (expected + normal * (expected * (1.0 - self.control_share)).sqrt()).round();
        let mut side = |customers: f64, buying: f64, prices: f64| {
            let (mut side, mut passed, per_miss) =
                (Side { assigned: Some(customers), ..Side::default() }, 0.0, (1.0 - buying).ln());
            loop {
                passed += (random.random::<f64>().ln() / per_miss).floor() + 1.0;
                if passed > customers {
                    return side;
                }
                let orders = 1 + u8::from(random.random::<f64>() < SECOND_ORDERS);
                let paid = (0..orders).map(|_| values[random.random_range(0..values.len())]).sum::<f64>() * prices;
                side.buyers += 1.0;
                for (sums, amount) in [(&mut side.orders, f64::from(orders)), (&mut side.revenue, paid)] {
                    (sums.total, sums.of_squares) = (sums.total + amount, sums.of_squares + amount * amount);
                }
            }
        };
        let treated = side(self.customers - in_control, self.buying * self.more_buyers, self.prices);
        let listed = Sides { treated, control: side(in_control, self.buying, 1.0), discount: 0 };
        let automatic = Sides {
            treated: Side { assigned: None, ..treated },
            control: Side { assigned: None, ..listed.control },
            ..listed
        };
        [listed, automatic].map(|sides| sides.uplift((self.control_share * 10_000.0) as i64))
    }

    /// In how many trials it holds, as a list and as an automatic offer.
    fn count(&self, values: &[f64], holds: impl Fn(&Uplift) -> bool) -> [usize; 2] {
        let mut random = SmallRng::seed_from_u64((self.customers * self.more_buyers) as u64);
        let trials = Vec::from_iter((0..TRIALS).map(|_| self.run(values, &mut random)));
        [0, 1].map(|kind| trials.iter().filter(|trial| holds(&trial[kind])).count())
    }
}

fn invoices() -> Vec<f64> {
    let line = |line: &Value| line["unit_price"].as_f64().unwrap() * line["quantity"].as_f64().unwrap();
    let totals = crate::real_data::retail_sales().into_values().map(|lines| lines.iter().map(line).sum());
    totals.filter(|total| *total > 0.0).collect()
}

fn assert_honest(change: impl Fn(Shop) -> Shop) {
    let (values, mut coverage) = (invoices(), Vec::new());
    for (share, buying) in [0.1, 0.5].into_iter().flat_map(|share| [0.01, 0.05, 0.3].map(|buying| (share, buying))) {
        let shop = change(Shop::expecting(200.0, share, buying));
        let truth = shop.true_extra_revenue(&values);
        coverage.push((
            share,
            buying,
            shop.count(&values, |it| (it.extra_revenue.low..=it.extra_revenue.high).contains(&truth)),
        ));
    }
    println!("{coverage:?}");
    assert!(
        coverage.iter().flat_map(|(.., counts)| counts).all(|covered| (930..=970).contains(covered)),
        "{coverage:?}"
    );
}

#[test]
#[ignore = "needs the public data sets: run scripts/test"]
fn real_data_with_no_effect_has_zero_in_its_interval_95_times_in_100() {
    assert_honest(|shop| shop);
}

#[test]
#[ignore = "needs the public data sets: run scripts/test"]
fn real_data_with_a_planted_effect_has_that_in_its_interval_as_often() {
    assert_honest(|shop| Shop { more_buyers: 1.5, prices: 0.85, ..shop });
}

#[test]
#[ignore = "needs the public data sets: run scripts/test"]
fn real_data_shows_a_discount_on_what_sells_anyway_as_a_loss_and_is_unclear_while_it_is_small() {
    let values = invoices();
    let giveaway = Shop { prices: 0.75, ..Shop::expecting(1500.0, 0.5, 0.05) };
    assert!(giveaway.count(&values, |it| it.verdict == Verdict::Lowered).iter().all(|lowered| *lowered >= 950));

    let small = Shop { more_buyers: 3.0, ..Shop::expecting(40.0, 0.1, 0.05) };
    assert!(small.count(&values, |it| it.verdict == Verdict::Unclear) == [TRIALS; 2]);
    let with_a_wholesaler = [&values[..], &[100.0 * values.iter().copied().fold(0.0, f64::max)]].concat();
    let skewed =
        Shop::expecting(400.0, 0.5, 0.05).count(&with_a_wholesaler, |it| it.unclear_because == Some(Doubt::TooUneven));
    assert!(skewed.iter().all(|unclear| *unclear >= 980), "{skewed:?}");
}

#[test]
fn the_hash_gives_its_share_anew_for_each_campaign_and_a_wrong_split_is_noticed() {
    let is_in = |campaign: u128, number: u32| {
        is_in_control(uuid::Uuid::from_u128(campaign).into(), 1000, &format!("customer-{number}"))
    };
    let count = |holds: &dyn Fn(u32) -> bool| (0..100_000).filter(|number| holds(*number)).count();
    assert!((9700..10_300).contains(&count(&|number| is_in(1, number))));
    assert!((900..1100).contains(&count(&|number| is_in(1, number) && is_in(2, number))));

    let side = |customers| Side { assigned: Some(customers), ..Side::default() };
    assert_eq!(
        Sides { treated: side(90_500.0), control: side(9500.0), discount: 0 }.uplift(1000).unclear_because,
        Some(Doubt::WrongSplit)
    );
}
