//! The customer's page, in a real browser at a phone's width.

use chrono::TimeDelta;
use serde_json::{Value, json};
use testkit::app::{App, Backing, Browser, Client, Key, MOVABLE_CLOCK, OPERATOR_KEY, Tier, from_now};
use testkit::{eventually, free_port};

const MARKUP: &str = r#"<script>hit=1</script>"><img src=x onerror=hit=1>"#;
const BERLIN: (f64, f64) = (52.52, 13.405);
const LISBON: (f64, f64) = (38.72, -9.14);

/// The page in a browser, and its API with no key.
async fn phone(address: &str, position: Option<(f64, f64)>) -> (Browser, Client) {
    let site = format!("http://{address}");
    let browser = Browser::start(&site).await;
    browser.resize(390, 844).await;
    browser.share_position(position).await;
    (browser, Client::new(&site))
}

/// Waits for a screen to show the words, checks what every screen must hold to, and photographs it.
async fn sees(browser: &Browser, screen: &str, words: &str) {
    browser.shows(words).await;
    browser.stops_showing("Loading…").await;
    let facts = "({
        fits: document.documentElement.scrollWidth <= innerWidth,
        titles: document.querySelectorAll('h1').length,
        unlabelled: [...document.querySelectorAll('input, select, button, a')]
            .filter(control => !control.labels?.length && !control.ariaLabel && !control.textContent).length,
        intruders: (window.hit ?? 0) + document.querySelectorAll('body script, [onerror]').length,
    })";
    let wanted = json!({"fits": true, "titles": 1, "unlabelled": 0, "intruders": 0});
    assert_eq!(browser.evaluate(facts).await, wanted, "{screen}");
    browser.photograph_dark_and_light(&format!("discovery-{screen}")).await;
}

/// Reaches a control with Tab, types the keys, and presses Enter.
async fn enter(browser: &Browser, control: &str, keys: &str) {
    browser.shows(control).await;
    browser.tab_to(control).await;
    browser.type_keys(&format!("{keys}{}", Key::Enter)).await;
}

async fn advance_phones_clock(browser: &Browser, by: TimeDelta) {
    browser.evaluate(&format!("Date.now = (now => () => now() + {})(Date.now)", by.num_milliseconds())).await;
}

async fn await_listed(api: &Client, path: &str, name: &str) {
    let is_named = |item: &Value| item["name"] == name;
    eventually(&format!("{path} to list {name}"), async || api.list(path).await.iter().any(is_named)).await;
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_new_customer_follows_likes_claims_and_checks_in_and_has_both_coupons_after_a_restart() {
    let (mut backing, address) = (Backing::new(Tier::Embedded).await, format!("127.0.0.1:{}", free_port()));
    backing.set("DISCOVERY__LISTEN", &address);
    backing.set(MOVABLE_CLOCK.0, MOVABLE_CLOCK.1);
    let process = backing.spawn("couponry serve --demo").await;
    let (browser, api) = phone(&address, Some(BERLIN)).await;
    browser.open("/").await;
    sees(&browser, "nearby", "Crumb & Co").await;
    enter(&browser, "Crumb & Co", "").await;
    sees(&browser, "shop", "Where to find it").await;
    assert_eq!(browser.evaluate("document.activeElement.matches('h1')").await, true);

    browser.click("Follow").await;
    sees(&browser, "sign-in", "Phone number").await;
    enter(&browser, "Phone number", "12").await;
    sees(&browser, "sign-in-mistyped", "This must be a phone number").await;
    browser.fill("Phone number", "+49 151 2345 6789").await;
    browser.click("Send me a code").await;
    sees(&browser, "sign-in-code", "This is a demo, so no text was sent to +4915123456789").await;
    let code = browser.remark("Six-digit code").await.rsplit(' ').next().unwrap().replace('.', "");
    browser.evaluate("window.isOld = true, location.reload()").await;
    eventually("the reload", async || browser.evaluate("window.isOld ?? false").await == false).await;
    enter(&browser, "Six-digit code", if code == "000000" { "111111" } else { "000000" }).await;
    browser.shows("The code is wrong").await;
    browser.fill("Six-digit code", &code).await;
    enter(&browser, "Confirm", "").await;
    browser.shows("Where to find it").await;
    browser.shows("Unfollow").await;

    // The phone's clock is an hour fast, which must not shorten the countdown.
    advance_phones_clock(&browser, TimeDelta::hours(1)).await;
    let countdown = TimeDelta::minutes(10);
    let starts_at = backing.now() + countdown;
    let offer = json!({"shop_id": "crumb", "name": "Midnight buns", "starts_at": starts_at, "per_customer_limit": 1});
    process.client("admin").with_key(OPERATOR_KEY).template(offer).await;
    await_listed(&api, "/v1/shops/crumb/offers", "Midnight buns").await;
    browser.click("Following").await;
    sees(&browser, "following", "Midnight buns").await;
    enter(&browser, "Midnight buns", "").await;
    browser.shows("How it works").await;
    enter(&browser, "Like", "").await;
    browser.shows("Liked").await;
    assert_eq!(browser.evaluate("document.querySelector('[role=timer]') !== null").await, true);
    backing.advance_clock(countdown);
    advance_phones_clock(&browser, countdown).await;
    browser.click("Claim").await;
    sees(&browser, "offer-claimed", "See it in your wallet").await;

    await_listed(&api, "/v1/popular", "Midnight buns").await;
    browser.click("Popular").await;
    sees(&browser, "popular", "Midnight buns").await;
    browser.click("Check-in").await;
    sees(&browser, "check-in", "0 days in a row").await;
    enter(&browser, "Check in for today", "").await;
    sees(&browser, "checked-in", "Earned").await;
    backing.advance_clock(TimeDelta::days(1));
    browser.evaluate("document.dispatchEvent(new Event('visibilitychange'))").await;
    browser.shows("Check in for today").await;

    drop(process);
    browser.click("Wallet").await;
    sees(&browser, "error", "We could not reach the server").await;
    let _process = backing.spawn("couponry serve --demo").await;
    enter(&browser, "Try again", "").await;
    browser.shows("Midnight buns").await;
    browser.open("/").await;
    browser.click("Wallet").await;
    enter(&browser, "How it works", "").await;
    sees(&browser, "wallet", "Coupon number").await;
    browser.shows("Midnight buns").await;
    assert_eq!(browser.evaluate("document.querySelectorAll('.coupon').length").await, 2);

    browser.click("Account").await;
    sees(&browser, "account", "Signed in as +4915123456789").await;
    enter(&browser, "Sign out", "").await;
    browser.shows("Crumb & Co").await;
    browser.resize(1280, 800).await;
    sees(&browser, "nearby", "Sign in").await;
    browser.resize(390, 844).await;
    browser.click("Wallet").await;
    sees(&browser, "wallet-signed-out", "Sign in to start").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_handed_over_customer_with_no_position_meets_empty_lists_markup_and_offers_that_are_gone() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = App::start_with(Tier::Embedded, &[("DISCOVERY__LISTEN", &address)]).await;
    let (browser, api) = phone(&address, None).await;
    browser.open("/#/wallet").await;
    sees(&browser, "sign-in-off", "own app or site").await;
    browser.open("/#token=a-token.of.nobody").await;
    browser.shows("That sign-in link does not work").await;

    let token = app.engine.act("/v1/customers/zo%C3%AB%2F7/tokens").await.is(201);
    browser.open(&format!("/?from=app#token={}", token["token"].as_str().unwrap())).await;
    sees(&browser, "nearby-empty", "No shops found").await;
    assert_eq!(browser.evaluate("location.hash").await, "#/nearby");
    let popular = async {
        browser.click("Popular").await;
        browser.shows("Loading…").await;
        browser.photograph_dark_and_light("discovery-loading").await;
    };
    browser.holding_requests(popular).await;
    sees(&browser, "popular-empty", "No favourites yet").await;
    for (tab, words) in [("Following", "Nothing new yet"), ("Wallet", "No coupons to use yet")] {
        browser.click(tab).await;
        sees(&browser, &format!("{}-empty", tab.to_lowercase()), words).await;
    }

    let name = &format!("{MARKUP}{}", "W".repeat(40));
    app.admin.post("/admin/v1/shops", json!({"id": "odd", "name": name})).await.is(201);
    let place = json!({"name": name, "category": MARKUP, "address": name, "latitude": BERLIN.0, "longitude": BERLIN.1});
    app.admin.post("/admin/v1/shops/odd/locations", place).await.is(201);
    let last_one = app.admin.template(json!({"shop_id": "odd", "name": name, "description": name, "stock": 1})).await;
    await_listed(&api, "/v1/nearby?latitude=52.52&longitude=13.405&with_offers=true", name).await;
    browser.open("/").await;
    sees(&browser, "nearby-refused", "We do not have your location, so these shops are round the centre").await;
    browser.shows(MARKUP).await;
    assert_eq!(browser.evaluate("document.querySelector('.distance')").await, Value::Null);
    browser.share_position(Some(LISBON)).await;
    browser.click("Use my location").await;
    sees(&browser, "nearby-far", "No shop is within 50 km of you").await;
    browser.click(name).await;
    sees(&browser, "shop-markup", "Only 1 left").await;
    browser.click(name).await;
    sees(&browser, "offer-markup", "1 of 1 left").await;
    app.engine.claim(&last_one, "quicker").await.is(201);
    enter(&browser, "Claim", "").await;
    sees(&browser, "offer-sold-out", "All of these have gone").await;
    app.admin.change_template(&last_one, "end").await;
    let path = format!("/v1/offers/{last_one}");
    eventually("the offer to end", async || api.get(&path).await.status == 410).await;
    browser.open("/").await;
    browser.open(&format!("/#/offers/{last_one}")).await;
    sees(&browser, "offer-ended", "This offer has ended").await;
    browser.open("/#/shops/nobody").await;
    sees(&browser, "not-found", "Nothing here").await;

    let tiers = json!([
        {"min_spend": 2000, "discount": {"type": "percent_off", "basis_points": 1000}},
        {"min_spend": 5000, "discount": {"type": "percent_off", "basis_points": 2550, "max_amount": 1999}},
    ]);
    let flash_sale = json!({
        "name": "Happy hour", "starts_at": from_now(7200), "discount": {"type": "tiered", "tiers": tiers},
        "schedule": {"time_zone": "Europe/Berlin", "days": ["fri"], "from": "17:00", "to": "19:00"},
    });
    browser.open(&format!("/#/offers/{}", app.admin.template(flash_sale).await)).await;
    sees(&browser, "offer-countdown", "Starts in").await;
    browser.shows("25.5% off when you spend €50, saving at most €19.99").await;
    browser.shows("On Fridays from 17:00 to 19:00 (Europe/Berlin time)").await;

    browser.click("Account").await;
    browser.shows("Signed in as zoë/7").await;
    browser.click("Sign out").await;
    browser.shows("Sign in").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

/// The lowest contrast between a text and its ground, among brand colours from all over the RGB cube.
const LOWEST_CONTRAST: &str = r"(() => {
    const canvas = new OffscreenCanvas(1, 1).getContext('2d', {willReadFrequently: true});
    const probe = document.body.appendChild(document.createElement('i'));
    const luminance = name => {
        probe.style.color = `var(--${name})`;
        canvas.fillStyle = getComputedStyle(probe).color;
        canvas.fillRect(0, 0, 1, 1);
        const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data]
            .map(byte => byte <= 10 ? byte / 3294.6 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    };
    const levels = [0, 51, 102, 153, 204, 255];
    const brands = levels.flatMap(red => levels.flatMap(green => levels.map(blue => `rgb(${red} ${green} ${blue})`)));
    return Math.min(...brands.flatMap(brand => {
        document.documentElement.style.setProperty('--brand', brand);
        return [['on-fill', 'fill'], ['accent', 'tint'], ['accent', 'page'], ['accent', 'surface']]
            .map(pair => pair.map(luminance)).map(pair => Math.max(...pair) / Math.min(...pair));
    }));
})()";

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_long_list_is_paged_filtered_and_found_again_and_any_brand_colour_is_legible() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = App::start_with(Tier::Embedded, &[("DISCOVERY__LISTEN", &address)]).await;
    app.shop("chain").await;
    for number in 1..=22 {
        let (name, latitude) = (format!("Branch {number}"), BERLIN.0 + f64::from(number) / 1000.0);
        let category = if number == 2 { "kiosk" } else { "bakery" };
        let place = json!({"name": name, "category": category, "latitude": latitude, "longitude": BERLIN.1});
        app.admin.post("/admin/v1/shops/chain/locations", place).await.is(201);
    }
    let (browser, api) = phone(&address, Some(BERLIN)).await;
    await_listed(&api, "/v1/nearby?latitude=52.52&longitude=13.405", "Branch 22").await;
    let focus_is_on = async |words: &str| {
        let card = "document.activeElement.closest('li')?.innerText";
        eventually(words, async || browser.evaluate(card).await.as_str().is_some_and(|text| text.contains(words)))
            .await;
    };
    browser.open("/").await;
    enter(&browser, "Show more", "").await;
    focus_is_on("Branch 21").await;
    browser.type_keys(&format!("{}{}", Key::Tab, Key::Enter)).await;
    sees(&browser, "shop-empty", "No offers right now").await;
    browser.back().await;
    focus_is_on("Branch 21").await;
    assert_eq!(browser.evaluate("scrollY > innerHeight").await, true);

    browser.fill("Kind of shop", "Kiosk").await;
    browser.stops_showing("Branch 1").await;
    browser.shows("Kiosk · Branch 2").await;
    browser.click("Has offers").await;
    browser.shows("No shops found").await;

    // Its customer is `ann`, and its signature is nobody's.
    browser.open("/#token=e30.eyJzdWIiOiJhbm4ifQ.AAAA").await;
    browser.shows("Account").await;
    browser.click("Wallet").await;
    browser.shows("own app or site").await;

    for scheme in ["dark", "light"] {
        browser.prefer_colour_scheme(scheme).await;
        let contrast = browser.evaluate(LOWEST_CONTRAST).await;
        assert!(contrast.as_f64().unwrap() >= 4.5, "{scheme}: {contrast}");
    }
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}

#[tokio::test]
#[ignore = "needs Chromium: run scripts/test"]
async fn a_branch_is_found_by_its_town_or_a_late_position_with_its_sale_and_the_platforms_offer() {
    let address = format!("127.0.0.1:{}", free_port());
    let app = App::start_with(Tier::Embedded, &[("DISCOVERY__LISTEN", &address)]).await;
    let shop = app.shop("chain").await;
    for number in 0..=50 {
        let (name, town) = (format!("Branch {number}"), if number == 0 { "Köln" } else { "Berlin" });
        let place =
            json!({"name": name, "category": "bakery", "address": town, "latitude": BERLIN.0, "longitude": BERLIN.1});
        app.admin.post("/admin/v1/shops/chain/locations", place).await.is(201);
    }
    shop.template(json!({"name": "Open sale", "automatic": true})).await;
    shop.template(json!({"name": "Staff only", "automatic": true, "cart_tags": {"all": ["staff"]}})).await;
    app.admin.template(json!({"name": "Anywhere"})).await;
    let (browser, api) = phone(&address, None).await;
    await_listed(&api, "/v1/locations?words=branch+50", "Branch 50").await;
    await_listed(&api, "/v1/shops/chain/offers?with_automatic=true", "Open sale").await;
    assert!(api.list("/v1/shops/chain/offers").await.is_empty());

    browser.open("/").await;
    browser.fill("Search by name or town", "CHAIN, kÖln").await;
    browser.type_keys(&Key::Enter).await;
    browser.stops_showing("Branch 1").await;
    sees(&browser, "search", "Branch 0 €5 off").await;
    browser.click("chain").await;
    sees(&browser, "shop-with-sale", "Where to find it Branch 0 Köln").await;
    for words in ["Open sale", "At every shop Anywhere"] {
        browser.shows(words).await;
    }
    browser.stops_showing("Staff only").await;

    // The wait for a position ends at once, and the answer is given by hand, from 2 km away.
    browser.open("/?again#/popular").await;
    sees(&browser, "popular-with-platform", "Anywhere").await;
    let held_back =
        "window.setTimeout = (wait => (act, ms, ...rest) => wait(act, ms === 8000 ? 0 : ms, ...rest))(setTimeout),
        navigator.geolocation.getCurrentPosition = answer => { window.answer = answer }";
    browser.evaluate(held_back).await;
    browser.click("Nearby").await;
    browser.shows("We do not have your location").await;
    browser.evaluate("answer({coords: {latitude: 52.538, longitude: 13.405}})").await;
    browser.shows("€5 off 2 km").await;
    browser.fill("Distance", "Within 1 km").await;
    browser.shows("No shops found").await;
    assert_eq!(browser.complaints().await, [json!(null); 0]);
}
