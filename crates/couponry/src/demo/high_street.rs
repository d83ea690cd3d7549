//! What the page for customers shows in the demo: made-up shops in the middle of Berlin, with offers and rewards.

use std::time::Duration;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Api, SHOP, amount_off, id_of};

/// Long enough to sign in and find the sale, and short enough to wait for.
const UNTIL_THE_FLASH_SALE: Duration = Duration::from_secs(180);

const SHOPS: [(&str, &str); 5] = [
    ("crumb", "Crumb & Co"),
    ("steam", "Steam Coffee Bar"),
    ("margin", "Margin Books"),
    ("stem", "Stem Flowers"),
    ("spoke", "Spoke Bicycle Repair"),
];

/// A shop, and its location's name, category, latitude, longitude and address.
const LOCATIONS: [(&str, &str, &str, f64, f64, &str); 7] = [
    ("crumb", "Market Square", "Bakery", 52.5211, 13.4040, "4 Market Square"),
    ("steam", "Station Road", "Café", 52.5228, 13.4089, "18 Station Road"),
    ("margin", "Old Town", "Books", 52.5168, 13.4073, "7 Chapel Lane"),
    (SHOP, "High Street", "Homeware", 52.5247, 13.3985, "52 High Street"),
    ("stem", "Riverside", "Flowers", 52.5132, 13.4141, "3 River Walk"),
    ("crumb", "North Park", "Bakery", 52.5354, 13.4122, "90 Park Avenue"),
    ("spoke", "The Arches", "Repairs", 52.5041, 13.3902, "Arch 12"),
];

pub async fn make(admin: &Api<'_>, engine: &Api<'_>, discovery: &Api<'_>) -> anyhow::Result<()> {
    for (id, name) in SHOPS {
        admin.post("shops", json!({"id": id, "name": name})).await?;
    }
    for (shop, name, category, latitude, longitude, address) in LOCATIONS {
        let location = json!({"name": name, "category": category, "latitude": latitude, "longitude": longitude, "address": address});
        admin.post(&format!("shops/{shop}/locations"), location).await?;
    }
    for (name, likes, terms) in offers() {
        let id = admin.template(name, 0..14, terms).await?;
        for number in 1..=likes {
            discovery.send(Method::PUT, &format!("customers/customer-{number}/likes/{id}"), String::new()).await?;
        }
        discovery.view(&id, likes).await?;
    }
    let gone = json!({"shop_id": "stem", "discount": percent_off(50), "stock": 3});
    engine.claim(&admin.template("Half-price tulips", 0..14, gone).await?, 1..4).await?;

    let starts_at = admin.clock.now() + UNTIL_THE_FLASH_SALE;
    let flash_sale = json!({
        "shop_id": "steam", "name": "A free flat white", "description": "For the first fifty. One for each customer.",
        "currency": "EUR", "discount": amount_off(420), "stock": 50, "claimable": true,
        "starts_at": starts_at, "ends_at": starts_at + Duration::from_secs(7 * 86_400),
    });
    let flash_sale = id_of(&admin.post("templates", flash_sale).await?)?;
    discovery.send(Method::PUT, &format!("customers/customer-1/likes/{flash_sale}"), String::new()).await?;

    let mut rewards = Vec::new();
    for (streak, name, amount) in [(1, "Welcome gift", 200), (3, "Three-day treat", 400), (7, "A whole week", 1000)] {
        let terms = json!({"discount": amount_off(amount), "stock": null, "claimable": false, "valid_for_seconds": 30 * 86_400});
        rewards.push(json!({"streak": streak, "template_id": admin.template(name, 0..365, terms).await?}));
    }
    let rewards = json!({"time_zone": "Europe/Berlin", "rewards": rewards});
    admin.send(Method::PUT, "check-in-rewards", rewards.to_string()).await.map(drop)
}

/// Each one's name, likes and terms.
fn offers() -> [(&'static str, u32, Value); 5] {
    let offer = |shop: &str, discount: Value, min_spend: u32, description: &str| json!({"shop_id": shop, "discount": discount, "min_spend": min_spend, "description": description, "stock": 200});
    [
        ("Sourdough mornings", 12, offer("crumb", percent_off(20), 0, "Any loaf, still warm from the oven.")),
        ("Cake for the office", 3, offer("crumb", amount_off(500), 2500, "Order a whole cake by noon the day before.")),
        ("Your next good read", 9, offer("margin", percent_off(15), 2000, "New and second-hand, on both floors.")),
        ("Beans to take home", 6, offer("steam", amount_off(300), 1200, "Roasted this week, and ground as you like.")),
        ("A bunch for Friday", 2, offer("stem", percent_off(10), 0, "Seasonal flowers, tied while you wait.")),
    ]
}

fn percent_off(percent: u32) -> Value {
    json!({"type": "percent_off", "basis_points": percent * 100})
}
