use sea_orm::ConnectionTrait;
use serde_json::{Value, json};
use testkit::app::{App, Client, Request, Tier, from_now, id_of};
use testkit::{eventually, on_both_tiers};

use super::{each, ids, start};

on_both_tiers!(
    locations_are_found_nearest_first_and_follow_their_changes,
    pages_have_no_repeats_or_gaps_across_the_180th_meridian,
    only_shops_with_offers_are_listed_on_request,
);

fn add(admin: &Client, shop: &str, category: &str, (latitude, longitude): (f64, f64)) -> Request {
    let location = json!({"name": "<b>Main", "category": category, "latitude": latitude, "longitude": longitude});
    admin.post(&format!("/admin/v1/shops/{shop}/locations"), location)
}

async fn added(app: &App, shop: &str, position: (f64, f64)) -> String {
    id_of(&add(&app.admin, shop, "Bakery", position).await.is(201))
}

async fn finds(discovery: &Client, query: &str, expected: &[&String]) -> Vec<Value> {
    let search = async || discovery.anonymous().list(&format!("/v1/nearby?{query}")).await;
    eventually(query, async || Some(search().await).filter(|found| ids(found).iter().eq(expected.iter().copied())))
        .await
}

async fn locations_are_found_nearest_first_and_follow_their_changes(tier: Tier) {
    const HERE: &str = "latitude=52.52&longitude=13.405";
    let (app, discovery) = start(tier).await;
    let (acme, other) = (app.shop("acme").await, app.shop("other").await);
    let (far, near) = (added(&app, "acme", (52.61, 13.405)).await, added(&app, "acme", (52.521, 13.405)).await);
    let books = id_of(&add(&other, "other", "Books", (52.53, 13.405)).await.is(201));

    let found = finds(&discovery, HERE, &[&near, &books]).await;
    assert_eq!(each(&found, "distance_m"), [111.2, 1111.95]);
    assert_eq!(
        [&found[0]["shop_id"], &found[0]["name"], &found[0]["address"]],
        [&json!("acme"), &json!("<b>Main"), &Value::Null]
    );
    finds(&discovery, &format!("{HERE}&radius_m=50000&category=BAKERY"), &[&near, &far]).await;

    let (path_of_far, path_of_near) = (format!("/admin/v1/locations/{far}"), format!("/admin/v1/locations/{near}"));
    other.request("DELETE", &path_of_far).await.is_problem(404, "location_not_found");
    other.get("/admin/v1/shops/acme/locations").await.is_problem(404, "shop_not_found");
    add(&other, "acme", "Books", (0.0, 0.0)).await.is_problem(404, "shop_not_found");
    acme.request("PATCH", &path_of_far).json(&json!({"latitude": 52.52, "address": "1 Square"})).await.is(200);
    acme.request("DELETE", &path_of_near).await.is(204);
    assert_eq!(finds(&discovery, HERE, &[&far, &books]).await[0]["address"], "1 Square");
    assert_eq!(ids(&acme.list("/admin/v1/shops/acme/locations").await), [far.as_str()]);
    assert_eq!(discovery.get("/v1/shops/acme").await.is(200)["locations"][0]["id"], far);

    // As if a process had missed more changes than are kept.
    let sql = app.backing.sql().await;
    sql.execute_unprepared("DELETE FROM locations WHERE shop_id = 'other'; DELETE FROM location_changes")
        .await
        .unwrap();
    finds(&discovery, HERE, &[&far]).await;
    let app = app.crash_and_restart().await;
    assert_eq!(ids(&app.discovery().list(&format!("/v1/nearby?{HERE}")).await), [far]);
}

async fn pages_have_no_repeats_or_gaps_across_the_180th_meridian(tier: Tier) {
    let (app, discovery) = start(tier).await;
    app.shop("acme").await;
    let mut expected = Vec::new();
    for longitude in [180.0, -179.99, -179.99, -179.99, -179.99, -179.99, 179.96] {
        expected.push(added(&app, "acme", (-16.8, longitude)).await);
    }

    finds(&discovery, "latitude=-16.8&longitude=179.999&limit=2", &Vec::from_iter(&expected)).await;
}

async fn only_shops_with_offers_are_listed_on_request(tier: Tier) {
    const QUERY: &str = "latitude=0&longitude=0&with_offers=true&limit=1";
    let (app, discovery) = start(tier).await;
    let mut locations = Vec::new();
    for (place, shop) in ["none", "none", "private", "sold-out", "none", "older", "soon"].into_iter().enumerate() {
        app.admin.post("/admin/v1/shops", json!({"id": shop, "name": shop})).await;
        locations.push(added(&app, shop, (place as f64 / 1000.0, 0.0)).await);
    }
    app.admin.template(json!({"shop_id": "private", "claimable": false})).await;
    app.admin.template(json!({"shop_id": "soon", "starts_at": from_now(3600)})).await;
    let older = app.admin.template(json!({"shop_id": "older"})).await;
    for shop in ["sold-out", "older", "older", "older"] {
        app.admin.template(json!({"shop_id": shop, "stock": 0})).await;
    }

    finds(&discovery, QUERY, &[&locations[5], &locations[6]]).await;
    app.admin.change_template(&older, "pause").await;
    finds(&discovery, QUERY, &[&locations[6]]).await;
}

#[tokio::test]
async fn bad_coordinates_and_a_radius_past_the_limit_are_refused_by_name() {
    let (app, discovery) = start(Tier::Embedded).await;
    app.shop("acme").await;

    add(&app.admin, "acme", "Books", (90.5, 0.0)).await.is_invalid("latitude");
    add(&app.admin, "acme", "Books", (0.0, -181.0)).await.is_invalid("longitude");
    add(&app.admin, "acme", "a\nb", (0.0, 0.0)).await.is_invalid("category");
    add(&app.admin, "nobody", "Books", (0.0, 0.0)).await.is_problem(404, "shop_not_found");
    for (field, query) in [
        ("latitude", "longitude=0"),
        ("latitude", "latitude=NaN&longitude=0"),
        ("latitude", "latitude=52,5&longitude=0"),
        ("longitude", "latitude=0&longitude=inf"),
        ("radius_m", "latitude=0&longitude=0&radius_m=50001"),
        ("radius_m", "latitude=0&longitude=0&radius_m=NaN"),
        ("cursor", "latitude=0&longitude=0&cursor=1.x"),
    ] {
        discovery.get(&format!("/v1/nearby?{query}")).await.is_invalid(field);
    }
}
