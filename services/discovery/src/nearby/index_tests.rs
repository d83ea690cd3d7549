//! The index, against a haversine over every location.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use uuid::Uuid;

use super::*;

/// Far below the precision of a position, and far above that of the arithmetic.
const SAME_M: f64 = 0.001;

fn haversine_m((lat, lon): (f64, f64), (other_lat, other_lon): (f64, f64)) -> f64 {
    let half_sine = |degrees: f64| (degrees.to_radians() / 2.0).sin().powi(2);
    let share =
        half_sine(other_lat - lat) + lat.to_radians().cos() * other_lat.to_radians().cos() * half_sine(other_lon - lon);
    2.0 * EARTH_RADIUS_M * share.sqrt().asin()
}

/// On a coarse grid, so that many coincide. Around a pole, the steps go all the way round.
fn near((lat, lon): (f64, f64), (north, east): (i8, i8)) -> (f64, f64) {
    let east = f64::from(east) * if lat.abs() > 89.0 { 22.5 } else { 0.05 };
    ((lat + f64::from(north) * 0.05).clamp(-90.0, 90.0), (lon + east + 540.0) % 360.0 - 180.0)
}

fn place(number: usize, (latitude, longitude): (f64, f64)) -> Arc<Place> {
    let category = ["Bakery", "books", "bakery"][number % 3];
    let shop = Arc::new(Shop { id: "acme".to_owned(), name: "Acme".to_owned() });
    let texts = format!("Place\n{category}\n").into();
    Arc::new(Place { id: Uuid::from_u128(number as u128).into(), shop, latitude, longitude, texts })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 150, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_pages_together_are_what_brute_force_finds(
        area in prop::sample::select(vec![(52.5, 13.4), (90.0, 0.0), (-89.9, 77.0), (-16.8, 180.0), (65.0, -179.9), (0.0, 0.0)]),
        steps in prop::collection::vec((-8..8_i8, -8..8_i8), 0..300),
        own_step in (-3..3_i8, -3..3_i8),
        radius_m in 1.0..50_000.0,
        page_size in 1..40_usize,
        only_bakeries: bool,
    ) {
        let mut places: Vec<_> = steps.iter().enumerate().map(|(number, step)| place(number, near(area, *step))).collect();
        let (loaded, added) = places.split_at(places.len() / 2);
        let mut index = Index::new(loaded.to_vec());
        added.iter().for_each(|place| index.insert(place.clone()));
        places.extract_if(.., |place| place.id.0.as_u128() % 7 == 0).for_each(|place| index.remove(place.id));
        let centre = near(area, own_step);
        let category = only_bakeries.then(|| CategoryKey::of("BAKERY"));
        let mut search = Search { latitude: centre.0, longitude: centre.1, radius_m, category, after: None };

        let mut found = Vec::new();
        while let page @ [.., (last, _)] = &index.nearest(search, page_size)[..] {
            search.after = Some(*last);
            found.extend_from_slice(page);
        }

        let distance = |place: &Place| haversine_m(centre, (place.latitude, place.longitude));
        places.retain(|place| distance(place) <= radius_m && !(only_bakeries && place.texts()[1] == "books"));
        let mut ids: Vec<_> = found.iter().map(|(_, place)| place.id).collect();
        ids.sort();
        prop_assert_eq!(ids, places.iter().map(|place| place.id).collect::<Vec<_>>());
        prop_assert!(found.iter().all(|(rank, place)| (rank.distance_m() - distance(place)).abs() < SAME_M));
        prop_assert!(found.is_sorted_by(|this, next| distance(&this.1) < distance(&next.1) + SAME_M));
    }
}
